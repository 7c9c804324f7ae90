;; Float arithmetic on lanes.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "f32x4.sub") (param v128 v128) (result v128)
    (f32x4.sub (local.get 0) (local.get 1)))
  (func (export "f64x2.abs") (param v128) (result v128)
    (f64x2.abs (local.get 0)))
  (func (export "f32x4.min") (param v128 v128) (result v128)
    (f32x4.min (local.get 0) (local.get 1)))
  (func (export "f64x2.max") (param v128 v128) (result v128)
    (f64x2.max (local.get 0) (local.get 1)))
  (func (export "f32x4.pmin") (param v128 v128) (result v128)
    (f32x4.pmin (local.get 0) (local.get 1)))
  (func (export "f32x4.nearest") (param v128) (result v128)
    (f32x4.nearest (local.get 0)))
  (func (export "f32x4.relaxed_madd") (param v128 v128 v128) (result v128)
    (f32x4.relaxed_madd (local.get 0) (local.get 1) (local.get 2)))
  (func (export "f64x2.relaxed_min") (param v128 v128) (result v128)
    (f64x2.relaxed_min (local.get 0) (local.get 1))))

;; ==== x86-64-v2
;; f32x4.sub:
;;     subps xmm0, xmm1
;;     ret
;;
;; f64x2.abs:
;;     andps xmm0, [const ffffffff 7fffffff ffffffff 7fffffff]
;;     ret
;;
;; f32x4.min:
;;     movaps xmm2, xmm0
;;     minps xmm2, xmm1
;;     movaps xmm3, xmm1
;;     minps xmm3, xmm0
;;     cmpunordps xmm0, xmm1
;;     orps xmm2, xmm3
;;     orps xmm2, xmm0
;;     psrld xmm0, 0xa
;;     andnps xmm0, xmm2
;;     ret
;;
;; f64x2.max:
;;     movaps xmm2, xmm0
;;     maxpd xmm2, xmm1
;;     movaps xmm3, xmm1
;;     maxpd xmm3, xmm0
;;     cmpunordpd xmm0, xmm1
;;     andps xmm2, xmm3
;;     orps xmm2, xmm0
;;     psrlq xmm0, 0xd
;;     andnps xmm0, xmm2
;;     ret
;;
;; f32x4.pmin:
;;     minps xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; f32x4.nearest:
;;     roundps xmm0, xmm0, 8
;;     ret
;;
;; f32x4.relaxed_madd:
;;     mulps xmm0, xmm1
;;     addps xmm0, xmm2
;;     ret
;;
;; f64x2.relaxed_min:
;;     minpd xmm0, xmm1
;;     ret

;; ==== x86-64-v3
;; f32x4.sub:
;;     vsubps xmm0, xmm0, xmm1
;;     ret
;;
;; f64x2.abs:
;;     vandps xmm0, xmm0, [const ffffffff 7fffffff ffffffff 7fffffff]
;;     ret
;;
;; f32x4.min:
;;     vminps xmm2, xmm0, xmm1
;;     vminps xmm3, xmm1, xmm0
;;     vcmpunordps xmm0, xmm0, xmm1
;;     vorps xmm2, xmm2, xmm3
;;     vorps xmm2, xmm2, xmm0
;;     vpsrld xmm0, xmm0, 0xa
;;     vandnps xmm0, xmm0, xmm2
;;     ret
;;
;; f64x2.max:
;;     vmaxpd xmm2, xmm0, xmm1
;;     vmaxpd xmm3, xmm1, xmm0
;;     vcmpunordpd xmm0, xmm0, xmm1
;;     vandps xmm2, xmm2, xmm3
;;     vorps xmm2, xmm2, xmm0
;;     vpsrlq xmm0, xmm0, 0xd
;;     vandnps xmm0, xmm0, xmm2
;;     ret
;;
;; f32x4.pmin:
;;     vminps xmm0, xmm1, xmm0
;;     ret
;;
;; f32x4.nearest:
;;     vroundps xmm0, xmm0, 8
;;     ret
;;
;; f32x4.relaxed_madd:
;;     vfmadd132ps xmm0, xmm2, xmm1
;;     ret
;;
;; f64x2.relaxed_min:
;;     vminpd xmm0, xmm0, xmm1
;;     ret
