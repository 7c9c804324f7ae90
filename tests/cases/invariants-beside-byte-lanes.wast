;; What is the same in every iteration is computed in 32 bits, although it shares a vector with what fits in 8.
(module
  (memory 1)
  (data (i32.const 0) "\c8")
  (func (export "absolute") (param $p i32) (param $end i32) (local $x i32)
    (loop $next
      (local.set $x (i32.load8_u (i32.const 0)))
      (i32.store8 (local.get $p) (i32.sub (i32.xor (local.get $x) (i32.shr_s (local.get $x) (i32.const 31))) (i32.shr_s (local.get $x) (i32.const 31))))
      (i32.store8 offset=1 (local.get $p) (i32.shr_u (i32.load8_u offset=1000 (local.get $p)) (i32.const 7)))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 2))) (local.get $end)))))
  (func (export "product") (param $p i32) (param $end i32) (local $x i32)
    (loop $next
      (local.set $x (i32.load8_u (i32.const 0)))
      (i32.store8 (local.get $p) (i32.mul (local.get $x) (i32.const 3)))
      (i32.store8 offset=1 (local.get $p) (i32.shr_u (i32.load8_u offset=1000 (local.get $p)) (i32.const 7)))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 2))) (local.get $end)))))
  (func (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0))))

(invoke "absolute" (i32.const 100) (i32.const 300))
(assert_return (invoke "byte" (i32.const 110)) (i32.const 200))
(invoke "product" (i32.const 100) (i32.const 300))
(assert_return (invoke "byte" (i32.const 110)) (i32.const 88))
