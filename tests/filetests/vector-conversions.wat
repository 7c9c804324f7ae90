;; Conversions between lanes of different sizes and kinds.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "i16x8.extend_low_i8x16_s") (param v128) (result v128)
    (i16x8.extend_low_i8x16_s (local.get 0)))
  (func (export "i32x4.extend_high_i16x8_u") (param v128) (result v128)
    (i32x4.extend_high_i16x8_u (local.get 0)))
  (func (export "i8x16.narrow_i16x8_u") (param v128 v128) (result v128)
    (i8x16.narrow_i16x8_u (local.get 0) (local.get 1)))
  (func (export "f32x4.convert_i32x4_u") (param v128) (result v128)
    (f32x4.convert_i32x4_u (local.get 0)))
  (func (export "f64x2.convert_low_i32x4_u") (param v128) (result v128)
    (f64x2.convert_low_i32x4_u (local.get 0)))
  (func (export "i32x4.trunc_sat_f32x4_s") (param v128) (result v128)
    (i32x4.trunc_sat_f32x4_s (local.get 0)))
  (func (export "i32x4.trunc_sat_f32x4_u") (param v128) (result v128)
    (i32x4.trunc_sat_f32x4_u (local.get 0)))
  (func (export "i32x4.trunc_sat_f64x2_u_zero") (param v128) (result v128)
    (i32x4.trunc_sat_f64x2_u_zero (local.get 0)))
  (func (export "i32x4.relaxed_trunc_f32x4_s") (param v128) (result v128)
    (i32x4.relaxed_trunc_f32x4_s (local.get 0)))
  (func (export "f32x4.demote_f64x2_zero") (param v128) (result v128)
    (f32x4.demote_f64x2_zero (local.get 0))))

;; ==== x86-64-v2
;; i16x8.extend_low_i8x16_s:
;;     pmovsxbw xmm0, xmm0
;;     ret
;;
;; i32x4.extend_high_i16x8_u:
;;     xorps xmm1, xmm1
;;     punpckhwd xmm0, xmm1
;;     ret
;;
;; i8x16.narrow_i16x8_u:
;;     packuswb xmm0, xmm1
;;     ret
;;
;; f32x4.convert_i32x4_u:
;;     movups xmm1, [const 0000ffff 0000ffff 0000ffff 0000ffff]
;;     pand xmm1, xmm0
;;     psrld xmm0, 0x10
;;     cvtdq2ps xmm1, xmm1
;;     cvtdq2ps xmm0, xmm0
;;     mulps xmm0, [const 47800000 47800000 47800000 47800000]
;;     addps xmm0, xmm1
;;     ret
;;
;; f64x2.convert_low_i32x4_u:
;;     pmovzxdq xmm0, xmm0
;;     movups xmm1, [const 00000000 43300000 00000000 43300000]
;;     por xmm0, xmm1
;;     subpd xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f32x4_s:
;;     movaps xmm1, xmm0
;;     cmpeqps xmm1, xmm0
;;     andps xmm1, xmm0
;;     movups xmm0, [const 4f000000 4f000000 4f000000 4f000000]
;;     cmpleps xmm0, xmm1
;;     cvttps2dq xmm1, xmm1
;;     pxor xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f32x4_u:
;;     xorps xmm1, xmm1
;;     maxps xmm0, xmm1
;;     movups xmm1, [const 4f000000 4f000000 4f000000 4f000000]
;;     movaps xmm2, xmm0
;;     subps xmm2, xmm1
;;     cmpleps xmm1, xmm2
;;     cvttps2dq xmm0, xmm0
;;     cvttps2dq xmm2, xmm2
;;     movaps xmm3, xmm0
;;     psrad xmm0, 0x1f
;;     pand xmm0, xmm2
;;     por xmm0, xmm3
;;     por xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f64x2_u_zero:
;;     xorps xmm1, xmm1
;;     maxpd xmm0, xmm1
;;     minpd xmm0, [const ffe00000 41efffff ffe00000 41efffff]
;;     roundpd xmm0, xmm0, 0xb
;;     addpd xmm0, [const 00000000 43300000 00000000 43300000]
;;     shufps xmm0, xmm1, 0x88
;;     ret
;;
;; i32x4.relaxed_trunc_f32x4_s:
;;     cvttps2dq xmm0, xmm0
;;     ret
;;
;; f32x4.demote_f64x2_zero:
;;     cvtpd2ps xmm0, xmm0
;;     ret

;; ==== x86-64-v3
;; i16x8.extend_low_i8x16_s:
;;     vpmovsxbw xmm0, xmm0
;;     ret
;;
;; i32x4.extend_high_i16x8_u:
;;     vxorps xmm1, xmm1, xmm1
;;     vpunpckhwd xmm0, xmm0, xmm1
;;     ret
;;
;; i8x16.narrow_i16x8_u:
;;     vpackuswb xmm0, xmm0, xmm1
;;     ret
;;
;; f32x4.convert_i32x4_u:
;;     vpand xmm1, xmm0, [const 0000ffff 0000ffff 0000ffff 0000ffff]
;;     vpsrld xmm0, xmm0, 0x10
;;     vcvtdq2ps xmm1, xmm1
;;     vcvtdq2ps xmm0, xmm0
;;     vmulps xmm0, xmm0, [const 47800000 47800000 47800000 47800000]
;;     vaddps xmm0, xmm0, xmm1
;;     ret
;;
;; f64x2.convert_low_i32x4_u:
;;     vpmovzxdq xmm0, xmm0
;;     vmovups xmm1, [const 00000000 43300000 00000000 43300000]
;;     vpor xmm0, xmm0, xmm1
;;     vsubpd xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f32x4_s:
;;     vcmpeqps xmm1, xmm0, xmm0
;;     vandps xmm0, xmm1, xmm0
;;     vmovups xmm1, [const 4f000000 4f000000 4f000000 4f000000]
;;     vcmpleps xmm1, xmm1, xmm0
;;     vcvttps2dq xmm0, xmm0
;;     vpxor xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f32x4_u:
;;     vxorps xmm1, xmm1, xmm1
;;     vmaxps xmm0, xmm0, xmm1
;;     vmovups xmm1, [const 4f000000 4f000000 4f000000 4f000000]
;;     vsubps xmm2, xmm0, xmm1
;;     vcmpleps xmm1, xmm1, xmm2
;;     vcvttps2dq xmm0, xmm0
;;     vcvttps2dq xmm2, xmm2
;;     vpsrad xmm3, xmm0, 0x1f
;;     vpand xmm2, xmm2, xmm3
;;     vpor xmm0, xmm0, xmm2
;;     vpor xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.trunc_sat_f64x2_u_zero:
;;     vxorps xmm1, xmm1, xmm1
;;     vmaxpd xmm0, xmm0, xmm1
;;     vminpd xmm0, xmm0, [const ffe00000 41efffff ffe00000 41efffff]
;;     vroundpd xmm0, xmm0, 0xb
;;     vaddpd xmm0, xmm0, [const 00000000 43300000 00000000 43300000]
;;     vshufps xmm0, xmm0, xmm1, 0x88
;;     ret
;;
;; i32x4.relaxed_trunc_f32x4_s:
;;     vcvttps2dq xmm0, xmm0
;;     ret
;;
;; f32x4.demote_f64x2_zero:
;;     vcvtpd2ps xmm0, xmm0
;;     ret
