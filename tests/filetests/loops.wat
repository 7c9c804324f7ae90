;; The values that a loop carries stay in their registers: the back edge needs no moves.
;; targets: ir x86-64-v2 x86-64-v3
(module
  (memory 1)
  (func (export "dot") (param $a i32) (param $b i32) (param $n i32) (result v128) (local $sum v128)
    (loop $next
      (local.set $sum (f32x4.add (local.get $sum) (f32x4.mul (v128.load (local.get $a)) (v128.load (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 16)))
      (local.set $b (i32.add (local.get $b) (i32.const 16)))
      (br_if $next (local.tee $n (i32.add (local.get $n) (i32.const -1)))))
    (local.get $sum))
  (func (export "hash") (param $at i32) (param $end i32) (result i32) (local $hash i32)
    (block $done
      (loop $next
        (br_if $done (i32.eq (local.get $at) (local.get $end)))
        (local.set $hash (i32.mul (i32.xor (i32.load8_u (local.get $at)) (local.get $hash)) (i32.const 16777619)))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (br $next)))
    (local.get $hash))
  (func (export "nested") (param $rows i32) (param $width i32) (result i64) (local $x i32) (local $sum i64)
    (loop $row
      (local.set $x (i32.const 0))
      (loop $column
        (local.set $sum (i64.add (i64.load (local.get $x)) (local.get $sum)))
        (br_if $column (i32.lt_u (local.tee $x (i32.add (local.get $x) (i32.const 8))) (local.get $width))))
      (br_if $row (local.tee $rows (i32.sub (local.get $rows) (i32.const 1)))))
    (local.get $sum)))
