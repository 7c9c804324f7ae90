;; Integer arithmetic on lanes, above all what x86 has no one instruction for.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "i8x16.add_sat_u") (param v128 v128) (result v128)
    (i8x16.add_sat_u (local.get 0) (local.get 1)))
  (func (export "i32x4.neg") (param v128) (result v128)
    (i32x4.neg (local.get 0)))
  (func (export "i64x2.abs") (param v128) (result v128)
    (i64x2.abs (local.get 0)))
  (func (export "i64x2.mul") (param v128 v128) (result v128)
    (i64x2.mul (local.get 0) (local.get 1)))
  (func (export "i8x16.popcnt") (param v128) (result v128)
    (i8x16.popcnt (local.get 0)))
  (func (export "i16x8.q15mulr_sat_s") (param v128 v128) (result v128)
    (i16x8.q15mulr_sat_s (local.get 0) (local.get 1)))
  (func (export "i32x4.dot_i16x8_s") (param v128 v128) (result v128)
    (i32x4.dot_i16x8_s (local.get 0) (local.get 1)))
  (func (export "i16x8.extadd_pairwise_i8x16_u") (param v128) (result v128)
    (i16x8.extadd_pairwise_i8x16_u (local.get 0)))
  (func (export "i32x4.extadd_pairwise_i16x8_u") (param v128) (result v128)
    (i32x4.extadd_pairwise_i16x8_u (local.get 0)))
  (func (export "i32x4.extmul_low_i16x8_s") (param v128 v128) (result v128)
    (i32x4.extmul_low_i16x8_s (local.get 0) (local.get 1)))
  (func (export "i64x2.extmul_high_i32x4_u") (param v128 v128) (result v128)
    (i64x2.extmul_high_i32x4_u (local.get 0) (local.get 1)))
  (func (export "i32x4.relaxed_dot_i8x16_i7x16_add_s") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_dot_i8x16_i7x16_add_s (local.get 0) (local.get 1) (local.get 2)))
  (func (export "v128.andnot") (param v128 v128) (result v128)
    (v128.andnot (local.get 0) (local.get 1)))
  (func (export "v128.bitselect") (param v128 v128 v128) (result v128)
    (v128.bitselect (local.get 0) (local.get 1) (local.get 2))))

;; ==== x86-64-v2
;; i8x16.add_sat_u:
;;     paddusb xmm0, xmm1
;;     ret
;;
;; i32x4.neg:
;;     xorps xmm1, xmm1
;;     psubd xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; i64x2.abs:
;;     xorps xmm1, xmm1
;;     psubq xmm1, xmm0
;;     blendvpd xmm0, xmm1
;;     ret
;;
;; i64x2.mul:
;;     movaps xmm2, xmm0
;;     psrlq xmm0, 0x20
;;     pmuludq xmm0, xmm1
;;     movaps xmm3, xmm1
;;     psrlq xmm3, 0x20
;;     pmuludq xmm3, xmm2
;;     paddq xmm0, xmm3
;;     pmuludq xmm2, xmm1
;;     psllq xmm0, 0x20
;;     paddq xmm0, xmm2
;;     ret
;;
;; i8x16.popcnt:
;;     movaps xmm1, xmm0
;;     psrlw xmm1, 4
;;     movups xmm2, [const 0f0f0f0f 0f0f0f0f 0f0f0f0f 0f0f0f0f]
;;     pand xmm0, xmm2
;;     movups xmm3, [const 02010100 03020201 03020201 04030302]
;;     pshufb xmm3, xmm0
;;     pand xmm1, xmm2
;;     movups xmm0, [const 02010100 03020201 03020201 04030302]
;;     pshufb xmm0, xmm1
;;     paddb xmm0, xmm3
;;     ret
;;
;; i16x8.q15mulr_sat_s:
;;     pmulhrsw xmm0, xmm1
;;     movups xmm1, [const 80008000 80008000 80008000 80008000]
;;     pcmpeqw xmm1, xmm0
;;     pxor xmm0, xmm1
;;     ret
;;
;; i32x4.dot_i16x8_s:
;;     pmaddwd xmm0, xmm1
;;     ret
;;
;; i16x8.extadd_pairwise_i8x16_u:
;;     pmaddubsw xmm0, [const 01010101 01010101 01010101 01010101]
;;     ret
;;
;; i32x4.extadd_pairwise_i16x8_u:
;;     movups xmm1, [const 0000ffff 0000ffff 0000ffff 0000ffff]
;;     pand xmm1, xmm0
;;     psrld xmm0, 0x10
;;     paddd xmm0, xmm1
;;     ret
;;
;; i32x4.extmul_low_i16x8_s:
;;     movaps xmm2, xmm0
;;     pmullw xmm0, xmm1
;;     pmulhw xmm2, xmm1
;;     punpcklwd xmm0, xmm2
;;     ret
;;
;; i64x2.extmul_high_i32x4_u:
;;     pshufd xmm0, xmm0, 0xfa
;;     pshufd xmm1, xmm1, 0xfa
;;     pmuludq xmm0, xmm1
;;     ret
;;
;; i32x4.relaxed_dot_i8x16_i7x16_add_s:
;;     pmaddubsw xmm1, xmm0
;;     pmaddwd xmm1, [const 00010001 00010001 00010001 00010001]
;;     paddd xmm1, xmm2
;;     movaps xmm0, xmm1
;;     ret
;;
;; v128.andnot:
;;     pandn xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; v128.bitselect:
;;     pand xmm0, xmm2
;;     pandn xmm2, xmm1
;;     por xmm0, xmm2
;;     ret

;; ==== x86-64-v3
;; i8x16.add_sat_u:
;;     vpaddusb xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.neg:
;;     vxorps xmm1, xmm1, xmm1
;;     vpsubd xmm0, xmm1, xmm0
;;     ret
;;
;; i64x2.abs:
;;     vxorps xmm1, xmm1, xmm1
;;     vpsubq xmm1, xmm1, xmm0
;;     vblendvpd xmm0, xmm0, xmm1, xmm0
;;     ret
;;
;; i64x2.mul:
;;     vpsrlq xmm2, xmm0, 0x20
;;     vpmuludq xmm2, xmm2, xmm1
;;     vpsrlq xmm3, xmm1, 0x20
;;     vpmuludq xmm3, xmm3, xmm0
;;     vpaddq xmm2, xmm2, xmm3
;;     vpmuludq xmm0, xmm0, xmm1
;;     vpsllq xmm2, xmm2, 0x20
;;     vpaddq xmm0, xmm0, xmm2
;;     ret
;;
;; i8x16.popcnt:
;;     vpsrlw xmm1, xmm0, 4
;;     vmovups xmm2, [const 0f0f0f0f 0f0f0f0f 0f0f0f0f 0f0f0f0f]
;;     vpand xmm0, xmm0, xmm2
;;     vmovups xmm3, [const 02010100 03020201 03020201 04030302]
;;     vpshufb xmm0, xmm3, xmm0
;;     vpand xmm1, xmm1, xmm2
;;     vpshufb xmm1, xmm3, xmm1
;;     vpaddb xmm0, xmm0, xmm1
;;     ret
;;
;; i16x8.q15mulr_sat_s:
;;     vpmulhrsw xmm0, xmm0, xmm1
;;     vpcmpeqw xmm1, xmm0, [const 80008000 80008000 80008000 80008000]
;;     vpxor xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.dot_i16x8_s:
;;     vpmaddwd xmm0, xmm0, xmm1
;;     ret
;;
;; i16x8.extadd_pairwise_i8x16_u:
;;     vpmaddubsw xmm0, xmm0, [const 01010101 01010101 01010101 01010101]
;;     ret
;;
;; i32x4.extadd_pairwise_i16x8_u:
;;     vpand xmm1, xmm0, [const 0000ffff 0000ffff 0000ffff 0000ffff]
;;     vpsrld xmm0, xmm0, 0x10
;;     vpaddd xmm0, xmm1, xmm0
;;     ret
;;
;; i32x4.extmul_low_i16x8_s:
;;     vpmullw xmm2, xmm0, xmm1
;;     vpmulhw xmm0, xmm0, xmm1
;;     vpunpcklwd xmm0, xmm2, xmm0
;;     ret
;;
;; i64x2.extmul_high_i32x4_u:
;;     vpshufd xmm0, xmm0, 0xfa
;;     vpshufd xmm1, xmm1, 0xfa
;;     vpmuludq xmm0, xmm0, xmm1
;;     ret
;;
;; i32x4.relaxed_dot_i8x16_i7x16_add_s:
;;     vpmaddubsw xmm0, xmm1, xmm0
;;     vpmaddwd xmm0, xmm0, [const 00010001 00010001 00010001 00010001]
;;     vpaddd xmm0, xmm0, xmm2
;;     ret
;;
;; v128.andnot:
;;     vpandn xmm0, xmm1, xmm0
;;     ret
;;
;; v128.bitselect:
;;     vpand xmm0, xmm2, xmm0
;;     vpandn xmm1, xmm2, xmm1
;;     vpor xmm0, xmm0, xmm1
;;     ret
