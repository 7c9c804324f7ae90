;; Scalar loops whose addresses do not move by a small constant, and a nest whose inner loop is a float sum.
;; targets: x86-64-v3 aarch64
(module
  (memory 1)

  ;; Two swizzles and a choice between them.
  (func (export "look_up") (param $p i32) (param $end i32) (param $table i32)
    (loop $next
      (i32.store8 (local.get $p)
        (i32.load8_u (i32.add (local.get $table) (i32.and (i32.load8_u (local.get $p)) (i32.const 31)))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 1))) (local.get $end)))))

  ;; Each row is one load.
  (func (export "rows") (param $p i32) (param $stride i32) (param $left i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum
        (i32.add (i32.add (i32.add (i32.add (local.get $sum)
          (i32.load8_u offset=0 (local.get $p))) (i32.load8_u offset=1 (local.get $p)))
          (i32.load8_u offset=2 (local.get $p))) (i32.load8_u offset=3 (local.get $p))))
      (local.set $p (i32.add (local.get $p) (local.get $stride)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum))

  ;; Each lane is an output.
  (func (export "filter") (param $to i32) (param $from i32) (param $taps i32) (param $end i32) (local $k i32) (local $sum f32)
    (loop $output
      (local.set $k (i32.const 0))
      (local.set $sum (f32.const 0))
      (loop $tap
        (local.set $sum
          (f32.add (local.get $sum)
            (f32.mul (f32.load (i32.add (local.get $from) (local.get $k))) (f32.load offset=64 (local.get $k)))))
        (br_if $tap (i32.ne (local.tee $k (i32.add (local.get $k) (i32.const 4))) (local.get $taps))))
      (f32.store (local.get $to) (local.get $sum))
      (local.set $from (i32.add (local.get $from) (i32.const 4)))
      (br_if $output (i32.ne (local.tee $to (i32.add (local.get $to) (i32.const 4))) (local.get $end))))))
