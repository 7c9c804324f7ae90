;; Interleaved data: adjacent accesses with their shuffles are one `vld2` to `vld4`, or `vst2` to `vst4`.
;; targets: armv7 aarch64
(memory 1)

(func (export "sum_of_pairs") (param $p i32) (result v128) (local $a v128) (local $b v128)
  (local.set $a (v128.load (local.get $p))) (local.set $b (v128.load offset=16 (local.get $p)))
  (i16x8.sub
    (i8x16.shuffle 0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29 (local.get $a) (local.get $b))
    (i8x16.shuffle 2 3 6 7 10 11 14 15 18 19 22 23 26 27 30 31 (local.get $a) (local.get $b))))

(func (export "red_and_green") (param $p i32) (param $q i32) (param $n i32) (local $a v128) (local $b v128) (local $c v128)
  (loop
    (local.set $a (v128.load (local.get $p)))
    (local.set $b (v128.load offset=16 (local.get $p)))
    (local.set $c (v128.load (i32.add (local.get $p) (i32.const 32))))
    (v128.store (local.get $q) (i8x16.avgr_u
      (i8x16.shuffle 0 1 2 3 4 5 6 7 8 9 10 17 20 23 26 29
        (i8x16.shuffle 0 3 6 9 12 15 18 21 24 27 30 0 0 0 0 0 (local.get $a) (local.get $b)) (local.get $c))
      (i8x16.shuffle 0 1 2 3 4 5 6 7 8 9 10 18 21 24 27 30
        (i8x16.shuffle 1 4 7 10 13 16 19 22 25 28 31 0 0 0 0 0 (local.get $a) (local.get $b)) (local.get $c))))
    (local.set $p (i32.add (local.get $p) (i32.const 48)))
    (local.set $q (i32.add (local.get $q) (i32.const 16)))
    (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

(func (export "transposed") (param $p i32) (param $a v128) (param $b v128) (param $c v128) (param $d v128)
  (local $ab v128) (local $cd v128)
  (local.set $ab (i8x16.shuffle 8 9 10 11 24 25 26 27 12 13 14 15 28 29 30 31 (local.get $a) (local.get $b)))
  (local.set $cd (i8x16.shuffle 8 9 10 11 24 25 26 27 12 13 14 15 28 29 30 31 (local.get $c) (local.get $d)))
  (v128.store offset=48 (local.get $p) (i8x16.shuffle 8 9 10 11 12 13 14 15 24 25 26 27 28 29 30 31 (local.get $ab) (local.get $cd)))
  (v128.store offset=32 (local.get $p) (i8x16.shuffle 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 (local.get $ab) (local.get $cd)))
  (local.set $ab (i8x16.shuffle 0 1 2 3 16 17 18 19 4 5 6 7 20 21 22 23 (local.get $a) (local.get $b)))
  (local.set $cd (i8x16.shuffle 0 1 2 3 16 17 18 19 4 5 6 7 20 21 22 23 (local.get $c) (local.get $d)))
  (v128.store offset=16 (local.get $p) (i8x16.shuffle 8 9 10 11 12 13 14 15 24 25 26 27 28 29 30 31 (local.get $ab) (local.get $cd)))
  (v128.store (local.get $p) (i8x16.shuffle 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 (local.get $ab) (local.get $cd))))

;; The first store must be seen even if the second traps, so these stay apart.
(func (export "upwards") (param $p i32) (param $a v128) (param $b v128)
  (v128.store (local.get $p) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 (local.get $a) (local.get $b)))
  (v128.store offset=16 (local.get $p) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 (local.get $a) (local.get $b))))

;; ==== armv7
;; sum_of_pairs:
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;;     vld2.16 {d28, d29, d30, d31}, [r0]!
;;     vsub.i16 q0, q14, q15
;;     bx lr
;;
;; red_and_green:
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;;     uqadd16 r1, r1, r9
;;     add r1, r1, r11
;; L1:
;;     vld3.8 {d26, d28, d30}, [r0]!
;;     vld3.8 {d27, d29, d31}, [r0]!
;;     vrhadd.u8 q13, q13, q14
;;     ldrb r12, [r1, #0xf]
;;     vst1.8 {d26, d27}, [r1]!
;;     subs r2, r2, #1
;;     bne L1
;;     bx lr
;;
;; transposed:
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;;     ldrb r12, [r0, #0x3f]
;;     vorr q12, q0, q0
;;     vorr q13, q1, q1
;;     vorr q14, q2, q2
;;     vorr q15, q3, q3
;;     vst4.32 {d24, d26, d28, d30}, [r0]!
;;     vst4.32 {d25, d27, d29, d31}, [r0]!
;;     bx lr
;;
;; upwards:
;;     vzip.8 q0, q1
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;;     ldrb r12, [r0, #0xf]
;;     vst1.8 {d0, d1}, [r0]!
;;     ldrb r12, [r0, #0xf]
;;     vst1.8 {d2, d3}, [r0]
;;     bx lr

;; ==== aarch64
;; sum_of_pairs:
;;     add x0, x28, w0, uxtw
;;     ld2 {v30.8h, v31.8h}, [x0]
;;     sub v0.8h, v30.8h, v31.8h
;;     ret
;;
;; red_and_green:
;;     ldr q0, [const 03020100 07060504 120a0908 1e1b1815]
;;     ldr q1, [const 0a070401 1613100d ff1f1c19 ffffffff]
;;     ldr q2, [const 03020100 07060504 110a0908 1d1a1714]
;;     ldr q3, [const 09060300 15120f0c ff1e1b18 ffffffff]
;; L1:
;;     add x3, x28, w0, uxtw
;;     ldp q30, q31, [x3]
;;     add w3, w0, #0x20
;;     ldr q4, [x28, w3, uxtw]
;;     tbl v5.16b, {v30.16b, v31.16b}, v3.16b
;;     mov v6.16b, v31.16b
;;     mov v7.16b, v30.16b
;;     mov v30.16b, v5.16b
;;     mov v31.16b, v4.16b
;;     tbl v5.16b, {v30.16b, v31.16b}, v2.16b
;;     mov v30.16b, v7.16b
;;     mov v31.16b, v6.16b
;;     tbl v30.16b, {v30.16b, v31.16b}, v1.16b
;;     mov v31.16b, v4.16b
;;     tbl v4.16b, {v30.16b, v31.16b}, v0.16b
;;     urhadd v4.16b, v5.16b, v4.16b
;;     ldr q5, [x28, w1, uxtw]
;;     str q4, [x28, w1, uxtw]
;;     add w0, w0, #0x30
;;     add w1, w1, #0x10
;;     sub w2, w2, #1
;;     cbnz w2, L1
;;     ret
;;
;; transposed:
;;     add x0, x28, w0, uxtw
;;     ldr xzr, [x0, #0x38]
;;     mov v28.16b, v0.16b
;;     mov v29.16b, v1.16b
;;     mov v30.16b, v2.16b
;;     mov v31.16b, v3.16b
;;     st4 {v28.4s, v29.4s, v30.4s, v31.4s}, [x0]
;;     ret
;;
;; upwards:
;;     zip1 v2.16b, v0.16b, v1.16b
;;     add x0, x28, w0, uxtw
;;     ldr xzr, [x0, #8]
;;     str q2, [x0]
;;     zip2 v0.16b, v0.16b, v1.16b
;;     ldr xzr, [x0, #0x18]
;;     str q0, [x0, #0x10]
;;     ret
