;; Spends its time in the loop of its second function, and then traps.
(module
  (func $start (export "_start") (drop (call $spin (i32.const 100_000_000))) (unreachable))
  (func $spin (param $count i32) (result i32) (local $state i32)
    (loop $next
      (local.set $state (i32.xor (i32.mul (local.get $state) (local.get $state)) (local.get $count)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $state)))
