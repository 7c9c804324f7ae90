;; Trees of integer vector operations that NEON does in one instruction, and tests of masks.
;; targets: armv7 aarch64

(func (export "immediates") (param v128) (result v128)
  (v128.or (i32x4.add (local.get 0) (v128.const i32x4 -2 -2 -2 -2)) (v128.const i16x8 1 1 1 1 1 1 1 1)))

(func (export "compare_with_zero") (param v128) (result v128)
  (i16x8.le_s (local.get 0) (v128.const i64x2 0 0)))

(func (export "test_bits") (param v128 v128) (result v128)
  (i8x16.ne (v128.and (local.get 0) (local.get 1)) (v128.const i64x2 0 0)))

(func (export "bit_select") (param v128 v128 v128) (result v128)
  (v128.bitselect (local.get 0) (local.get 1) (local.get 2)))

(func (export "shift_and_add") (param v128 v128) (result v128)
  (i32x4.add (local.get 0) (i32x4.shr_u (local.get 1) (i32.const 7))))

(func (export "rotate") (param v128) (result v128)
  (v128.or (i32x4.shl (local.get 0) (i32.const 7)) (i32x4.shr_u (local.get 0) (i32.const 25))))

(func (export "add_long") (param v128 v128) (result v128)
  (i16x8.add (i16x8.extend_low_i8x16_u (local.get 0)) (i16x8.extend_low_i8x16_u (local.get 1))))

(func (export "multiply_add_long") (param v128 v128 v128) (result v128)
  (i32x4.add (local.get 0) (i32x4.extmul_high_i16x8_s (local.get 1) (local.get 2))))

(func (export "accumulate_pairs") (param v128 v128) (result v128)
  (i32x4.add (local.get 0) (i32x4.extadd_pairwise_i16x8_u (local.get 1))))

(func (export "shift_and_narrow") (param v128 v128) (result v128)
  (i8x16.narrow_i16x8_u (i16x8.shr_s (local.get 0) (i32.const 6)) (i16x8.shr_s (local.get 1) (i32.const 6))))

(func (export "rounding_shift") (param v128) (result v128)
  (i16x8.shr_u (i16x8.add (i16x8.extend_low_i8x16_u (local.get 0)) (v128.const i16x8 2 2 2 2 2 2 2 2)) (i32.const 2)))

(func (export "absolute_difference") (param v128 v128) (result v128)
  (v128.or (i8x16.sub_sat_u (local.get 0) (local.get 1)) (i8x16.sub_sat_u (local.get 1) (local.get 0))))

(func (export "dot") (param v128 v128) (result v128)
  (i32x4.dot_i16x8_s (local.get 0) (local.get 1)))

(func (export "one_where_true") (param v128 v128) (result v128)
  (v128.and (i32x4.eq (local.get 0) (local.get 1)) (v128.const i32x4 1 1 1 1)))

(func (export "low_bit_to_mask") (param v128) (result v128)
  (i16x8.shr_s (i16x8.shl (local.get 0) (i32.const 15)) (i32.const 15)))

(func (export "bitmask") (param v128 v128) (result i32)
  (i8x16.bitmask (i8x16.eq (local.get 0) (local.get 1))))

(func (export "any_true") (param v128 v128)
  (if (v128.any_true (i8x16.eq (local.get 0) (local.get 1))) (then unreachable)))

(func (export "all_true") (param v128)
  (if (i16x8.all_true (local.get 0)) (then unreachable)))

;; ==== armv7
;; immediates:
;;     vmvn.i32 q1, #1
;;     vadd.i32 q0, q0, q1
;;     vorr.i16 q0, #1
;;     bx lr
;;
;; compare_with_zero:
;;     vcle.s16 q0, q0, #0
;;     bx lr
;;
;; test_bits:
;;     vtst.8 q0, q0, q1
;;     bx lr
;;
;; bit_select:
;;     vbif q0, q1, q2
;;     bx lr
;;
;; shift_and_add:
;;     vsra.u32 q0, q1, #7
;;     bx lr
;;
;; rotate:
;;     vshl.i32 q1, q0, #7
;;     vsri.32 q1, q0, #0x19
;;     vorr q0, q1, q1
;;     bx lr
;;
;; add_long:
;;     vaddl.u8 q0, d0, d2
;;     bx lr
;;
;; multiply_add_long:
;;     vmlal.s16 q0, d3, d5
;;     bx lr
;;
;; accumulate_pairs:
;;     vpadal.u16 q0, q1
;;     bx lr
;;
;; shift_and_narrow:
;;     vqshrun.s16 d0, q0, #6
;;     vqshrun.s16 d1, q1, #6
;;     bx lr
;;
;; rounding_shift:
;;     vmovl.u8 q0, d0
;;     vrshr.u16 q0, q0, #2
;;     bx lr
;;
;; absolute_difference:
;;     vabd.u8 q0, q0, q1
;;     bx lr
;;
;; dot:
;;     vmull.s16 q2, d0, d2
;;     vmull.s16 q0, d1, d3
;;     vpadd.i32 d4, d4, d5
;;     vpadd.i32 d5, d0, d1
;;     vorr q0, q2, q2
;;     bx lr
;;
;; one_where_true:
;;     vceq.i32 q0, q0, q1
;;     vshr.u32 q0, q0, #0x1f
;;     bx lr
;;
;; low_bit_to_mask:
;;     vshl.i16 q0, q0, #0xf
;;     vshr.s16 q0, q0, #0xf
;;     bx lr
;;
;; bitmask:
;;     vceq.i8 q0, q0, q1
;;     vldr d2, [const 08040201 80402010]
;;     vldr d3, [const 08040201 80402010]
;;     vand q0, q1, q0
;;     vpadd.i8 d0, d0, d1
;;     vpadd.i8 d0, d0, d0
;;     vpadd.i8 d0, d0, d0
;;     vmov.u16 r0, d0[0]
;;     bx lr
;;
;; any_true:
;;     vceq.i8 q0, q0, q1
;;     vorr d0, d0, d1
;;     vmov r0, r1, d0
;;     orrs r12, r0, r1
;;     bne L1
;;     bx lr
;; L1:
;;     udf unreachable
;;
;; all_true:
;;     vceq.i16 q0, q0, #0
;;     vorr d0, d0, d1
;;     vmov r0, r1, d0
;;     orrs r12, r0, r1
;;     beq L1
;;     bx lr
;; L1:
;;     udf unreachable

;; ==== aarch64
;; immediates:
;;     mvni v1.4s, #1
;;     add v0.4s, v0.4s, v1.4s
;;     orr v0.8h, #1
;;     ret
;;
;; compare_with_zero:
;;     cmle v0.8h, v0.8h, #0
;;     ret
;;
;; test_bits:
;;     cmtst v0.16b, v0.16b, v1.16b
;;     ret
;;
;; bit_select:
;;     bif v0.16b, v1.16b, v2.16b
;;     ret
;;
;; shift_and_add:
;;     usra v0.4s, v1.4s, #7
;;     ret
;;
;; rotate:
;;     shl v1.4s, v0.4s, #7
;;     sri v1.4s, v0.4s, #0x19
;;     mov v0.16b, v1.16b
;;     ret
;;
;; add_long:
;;     uaddl v0.8h, v0.8b, v1.8b
;;     ret
;;
;; multiply_add_long:
;;     smlal2 v0.4s, v1.8h, v2.8h
;;     ret
;;
;; accumulate_pairs:
;;     uadalp v0.4s, v1.8h
;;     ret
;;
;; shift_and_narrow:
;;     sqshrun v0.8b, v0.8h, #6
;;     sqshrun2 v0.16b, v1.8h, #6
;;     ret
;;
;; rounding_shift:
;;     ushll v0.8h, v0.8b, #0
;;     urshr v0.8h, v0.8h, #2
;;     ret
;;
;; absolute_difference:
;;     uabd v0.16b, v0.16b, v1.16b
;;     ret
;;
;; dot:
;;     smull v2.4s, v0.4h, v1.4h
;;     smull2 v0.4s, v0.8h, v1.8h
;;     addp v0.4s, v2.4s, v0.4s
;;     ret
;;
;; one_where_true:
;;     cmeq v0.4s, v0.4s, v1.4s
;;     ushr v0.4s, v0.4s, #0x1f
;;     ret
;;
;; low_bit_to_mask:
;;     shl v0.8h, v0.8h, #0xf
;;     sshr v0.8h, v0.8h, #0xf
;;     ret
;;
;; bitmask:
;;     cmeq v0.16b, v0.16b, v1.16b
;;     ldr q1, [const 08040201 80402010 08040201 80402010]
;;     and v0.16b, v1.16b, v0.16b
;;     ldr q1, [const 09010800 0b030a02 0d050c04 0f070e06]
;;     tbl v0.16b, {v0.16b}, v1.16b
;;     addv h0, v0.8h
;;     fmov w0, s0
;;     ret
;;
;; any_true:
;;     cmeq v0.16b, v0.16b, v1.16b
;;     umaxp v0.4s, v0.4s, v0.4s
;;     fmov x0, d0
;;     cbnz x0, L1
;;     ret
;; L1:
;;     udf unreachable
;;
;; all_true:
;;     uminv h0, v0.8h
;;     fmov w0, s0
;;     cbnz w0, L1
;;     ret
;; L1:
;;     udf unreachable
