;; A scalar loop that runs in vectors still sees its own stores, and a trap leaves just the stores before it.
(module
  (memory 1)
  (func (export "add_one") (param $to i32) (param $from i32) (param $count i32)
    (loop $next
      (i32.store8 (local.get $to) (i32.add (i32.load8_u (local.get $from)) (i32.const 1)))
      (local.set $to (i32.add (local.get $to) (i32.const 1)))
      (local.set $from (i32.add (local.get $from) (i32.const 1)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  ;; Its rare path is a call, which starts afresh.
  (func $halve (param $x i32) (result i32)
    (if (i32.eq (local.get $x) (i32.const 150)) (then (unreachable)))
    (i32.shr_u (i32.add (i32.mul (local.get $x) (i32.const 2)) (i32.const 1)) (i32.const 2)))
  (func (export "halve") (param $p i32) (param $end i32)
    (loop $next
      (i32.store8 (local.get $p) (call $halve (i32.load8_u (local.get $p))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 1))) (local.get $end)))))

  (func (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0))))

(invoke "add_one" (i32.const 1) (i32.const 0) (i32.const 200))
(assert_return (invoke "byte" (i32.const 200)) (i32.const 200))
(assert_return (invoke "byte" (i32.const 201)) (i32.const 0))

(assert_trap (invoke "add_one" (i32.const 65436) (i32.const 0) (i32.const 101)) "out of bounds memory access")
(assert_return (invoke "byte" (i32.const 65535)) (i32.const 100))
(assert_trap (invoke "add_one" (i32.const 1000) (i32.const 65436) (i32.const 128)) "out of bounds memory access")
(assert_return (invoke "byte" (i32.const 1099)) (i32.const 101))
(assert_return (invoke "byte" (i32.const 1100)) (i32.const 0))

(assert_trap (invoke "halve" (i32.const 0) (i32.const 200)) "unreachable")
(assert_return (invoke "byte" (i32.const 149)) (i32.const 74))
(assert_return (invoke "byte" (i32.const 150)) (i32.const 150))
(assert_return (invoke "byte" (i32.const 151)) (i32.const 151))
