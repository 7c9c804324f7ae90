;; Vector code for look-ups, strides and outer loops leaves the memory as the scalar code would. The results are V8's.
(module
  (memory 1)

  (func (export "look_up") (param $p i32) (param $end i32) (param $table i32)
    (loop $next
      (i32.store8 (local.get $p)
        (i32.load8_u (i32.add (local.get $table) (i32.and (i32.load8_u (local.get $p)) (i32.const 31)))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 1))) (local.get $end)))))

  (func (export "rows") (param $p i32) (param $stride i32) (param $left i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum
        (i32.add (i32.add (i32.add (i32.add (local.get $sum)
          (i32.load8_u offset=0 (local.get $p))) (i32.load8_u offset=1 (local.get $p)))
          (i32.load8_u offset=2 (local.get $p))) (i32.load8_u offset=3 (local.get $p))))
      (local.set $p (i32.add (local.get $p) (local.get $stride)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum))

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
      (br_if $output (i32.ne (local.tee $to (i32.add (local.get $to) (i32.const 4))) (local.get $end)))))

  (func (export "column") (param $p i32) (param $stride i32) (param $left i32)
    (loop $next
      (f32.store (local.get $p) (f32.div (f32.sqrt (f32.abs (f32.load (local.get $p)))) (f32.const 0.25)))
      (local.set $p (i32.add (local.get $p) (local.get $stride)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1))))))

  ;; Gives a hash of the memory, and fills it anew with floats from 1 to 2.
  (func (export "hash") (result i32) (local $p i32) (local $hash i32)
    (loop $next
      (local.set $hash (i32.add (i32.mul (local.get $hash) (i32.const 31)) (i32.load (local.get $p))))
      (i32.store (local.get $p)
        (i32.or (i32.shr_u (i32.mul (local.get $p) (i32.const 0x9e3779b1)) (i32.const 9)) (i32.const 0x3f800000)))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 4))) (i32.const 65536))))
    (local.get $hash)))
(invoke "hash")

;; A table apart, among what is written, and with unused entries past the end.
(assert_return (invoke "look_up" (i32.const 1000) (i32.const 1100) (i32.const 4000)))
(assert_return (invoke "hash") (i32.const 93820559))
(assert_return (invoke "look_up" (i32.const 1000) (i32.const 1100) (i32.const 1010)))
(assert_return (invoke "hash") (i32.const -1813232904))
(assert_return (invoke "look_up" (i32.const 1000) (i32.const 1100) (i32.const 65504)))
(assert_return (invoke "hash") (i32.const -433634695))
(assert_trap (invoke "look_up" (i32.const 1000) (i32.const 1100) (i32.const 65505)) "out of bounds memory access")
(assert_return (invoke "hash") (i32.const 709289663))

;; Strides that are zero, negative and shorter than a row, and rows that leave the memory.
(assert_return (invoke "rows" (i32.const 1000) (i32.const 100) (i32.const 40)) (i32.const 19972))
(assert_return (invoke "rows" (i32.const 1000) (i32.const 0) (i32.const 40)) (i32.const 18280))
(assert_return (invoke "rows" (i32.const 9000) (i32.const -100) (i32.const 40)) (i32.const 20616))
(assert_trap (invoke "rows" (i32.const 3000) (i32.const -100) (i32.const 40)) "out of bounds memory access")
(assert_return (invoke "column" (i32.const 1000) (i32.const 100) (i32.const 40)))
(assert_return (invoke "hash") (i32.const -747298674))
(assert_return (invoke "column" (i32.const 1000) (i32.const 0) (i32.const 40)))
(assert_return (invoke "hash") (i32.const 2119936238))
(assert_return (invoke "column" (i32.const 9000) (i32.const -4) (i32.const 40)))
(assert_return (invoke "hash") (i32.const -2004458504))
(assert_trap (invoke "column" (i32.const 62536) (i32.const 100) (i32.const 40)) "out of bounds memory access")
(assert_return (invoke "hash") (i32.const 709519758))
(assert_trap (invoke "column" (i32.const 3000) (i32.const -100) (i32.const 40)) "out of bounds memory access")
(assert_return (invoke "hash") (i32.const 834259461))

;; Outputs apart, ahead of their inputs, among the taps, and where the inputs or the outputs leave the memory.
(assert_return (invoke "filter" (i32.const 8000) (i32.const 1000) (i32.const 20) (i32.const 8128)))
(assert_return (invoke "hash") (i32.const -495798406))
(assert_return (invoke "filter" (i32.const 8000) (i32.const 1000) (i32.const 20) (i32.const 8148)))
(assert_return (invoke "hash") (i32.const -867370420))
(assert_return (invoke "filter" (i32.const 1008) (i32.const 1000) (i32.const 20) (i32.const 1156)))
(assert_return (invoke "hash") (i32.const -1938134205))
(assert_return (invoke "filter" (i32.const 40) (i32.const 1000) (i32.const 20) (i32.const 188)))
(assert_return (invoke "hash") (i32.const 1177738973))
(assert_trap (invoke "filter" (i32.const 8000) (i32.const 65436) (i32.const 20) (i32.const 8148)) "out of bounds memory access")
(assert_return (invoke "hash") (i32.const 2036351986))
(assert_trap (invoke "filter" (i32.const 65436) (i32.const 1000) (i32.const 20) (i32.const 65584)) "out of bounds memory access")
(assert_return (invoke "hash") (i32.const 816394677))
