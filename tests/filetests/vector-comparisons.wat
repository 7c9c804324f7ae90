;; Comparisons of lanes, and what reduces them to a scalar.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "i8x16.ne") (param v128 v128) (result v128)
    (i8x16.ne (local.get 0) (local.get 1)))
  (func (export "i16x8.lt_s") (param v128 v128) (result v128)
    (i16x8.lt_s (local.get 0) (local.get 1)))
  (func (export "i16x8.ge_s") (param v128 v128) (result v128)
    (i16x8.ge_s (local.get 0) (local.get 1)))
  (func (export "i32x4.gt_u") (param v128 v128) (result v128)
    (i32x4.gt_u (local.get 0) (local.get 1)))
  (func (export "i8x16.le_u") (param v128 v128) (result v128)
    (i8x16.le_u (local.get 0) (local.get 1)))
  (func (export "i64x2.le_s") (param v128 v128) (result v128)
    (i64x2.le_s (local.get 0) (local.get 1)))
  (func (export "f32x4.gt") (param v128 v128) (result v128)
    (f32x4.gt (local.get 0) (local.get 1)))
  (func (export "v128.any_true") (param v128) (result i32)
    (v128.any_true (local.get 0)))
  (func (export "i16x8.all_true") (param v128) (result i32)
    (i16x8.all_true (local.get 0)))
  (func (export "i8x16.bitmask") (param v128) (result i32)
    (i8x16.bitmask (local.get 0)))
  (func (export "i16x8.bitmask") (param v128) (result i32)
    (i16x8.bitmask (local.get 0)))
  (func (export "i32x4.relaxed_laneselect") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_laneselect (local.get 0) (local.get 1) (local.get 2))))

;; ==== x86-64-v2
;; i8x16.ne:
;;     pcmpeqb xmm0, xmm1
;;     pxor xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; i16x8.lt_s:
;;     pcmpgtw xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; i16x8.ge_s:
;;     pmaxsw xmm1, xmm0
;;     pcmpeqw xmm0, xmm1
;;     ret
;;
;; i32x4.gt_u:
;;     pminud xmm1, xmm0
;;     pcmpeqd xmm0, xmm1
;;     pxor xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; i8x16.le_u:
;;     pminub xmm1, xmm0
;;     pcmpeqb xmm0, xmm1
;;     ret
;;
;; i64x2.le_s:
;;     pcmpgtq xmm0, xmm1
;;     pxor xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; f32x4.gt:
;;     cmpltps xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; v128.any_true:
;;     xor eax, eax
;;     ptest xmm0, xmm0
;;     setne al
;;     ret
;;
;; i16x8.all_true:
;;     xor eax, eax
;;     xorps xmm1, xmm1
;;     pcmpeqw xmm0, xmm1
;;     pmovmskb ecx, xmm0
;;     test ecx, ecx
;;     sete al
;;     ret
;;
;; i8x16.bitmask:
;;     pmovmskb eax, xmm0
;;     ret
;;
;; i16x8.bitmask:
;;     xorps xmm1, xmm1
;;     packsswb xmm0, xmm1
;;     pmovmskb eax, xmm0
;;     ret
;;
;; i32x4.relaxed_laneselect:
;;     movaps xmm3, xmm0
;;     movaps xmm0, xmm2
;;     blendvps xmm1, xmm3
;;     movaps xmm0, xmm1
;;     ret

;; ==== x86-64-v3
;; i8x16.ne:
;;     vpcmpeqb xmm0, xmm0, xmm1
;;     vpxor xmm0, xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; i16x8.lt_s:
;;     vpcmpgtw xmm0, xmm1, xmm0
;;     ret
;;
;; i16x8.ge_s:
;;     vpmaxsw xmm1, xmm0, xmm1
;;     vpcmpeqw xmm0, xmm1, xmm0
;;     ret
;;
;; i32x4.gt_u:
;;     vpminud xmm1, xmm0, xmm1
;;     vpcmpeqd xmm0, xmm1, xmm0
;;     vpxor xmm0, xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; i8x16.le_u:
;;     vpminub xmm1, xmm0, xmm1
;;     vpcmpeqb xmm0, xmm1, xmm0
;;     ret
;;
;; i64x2.le_s:
;;     vpcmpgtq xmm0, xmm0, xmm1
;;     vpxor xmm0, xmm0, [const ffffffff ffffffff ffffffff ffffffff]
;;     ret
;;
;; f32x4.gt:
;;     vcmpltps xmm0, xmm1, xmm0
;;     ret
;;
;; v128.any_true:
;;     xor eax, eax
;;     vptest xmm0, xmm0
;;     setne al
;;     ret
;;
;; i16x8.all_true:
;;     xor eax, eax
;;     vxorps xmm1, xmm1, xmm1
;;     vpcmpeqw xmm0, xmm0, xmm1
;;     vpmovmskb ecx, xmm0
;;     test ecx, ecx
;;     sete al
;;     ret
;;
;; i8x16.bitmask:
;;     vpmovmskb eax, xmm0
;;     ret
;;
;; i16x8.bitmask:
;;     vxorps xmm1, xmm1, xmm1
;;     vpacksswb xmm0, xmm0, xmm1
;;     vpmovmskb eax, xmm0
;;     ret
;;
;; i32x4.relaxed_laneselect:
;;     vblendvps xmm0, xmm1, xmm0, xmm2
;;     ret
