;; What AVX-512 and its extensions do for 128-bit code.
;; targets: x86-64-v4 x86-64-v4,+avx512vbmi2,+avx512bitalg,+avx512vnni,+gfni
(module
  (memory 1)
  (func (export "three_input_logic") (param v128 v128 v128) (result v128)
    (v128.xor (v128.and (local.get 0) (local.get 1)) (v128.andnot (local.get 2) (local.get 0))))
  (func (export "rotate") (param v128) (result v128)
    (v128.or (i32x4.shl (local.get 0) (i32.const 7)) (i32x4.shr_u (local.get 0) (i32.const 25))))
  (func (export "double_shift") (param v128 v128) (result v128)
    (v128.or (i16x8.shl (local.get 0) (i32.const 3)) (i16x8.shr_u (local.get 1) (i32.const 13))))
  (func (export "long_lanes") (param v128 v128) (result v128)
    (i64x2.shr_s (i64x2.abs (i64x2.mul (local.get 0) (local.get 1))) (i32.const 5)))
  (func (export "long_minimum") (param v128 v128) (result v128)
    (v128.bitselect (local.get 0) (local.get 1) (i64x2.lt_s (local.get 0) (local.get 1))))
  (func (export "unsigned_conversions") (param v128) (result v128)
    (i32x4.trunc_sat_f32x4_u (f32x4.sqrt (f32x4.convert_i32x4_u (local.get 0)))))
  (func (export "merged_write") (param v128 v128 v128) (result v128)
    (v128.bitselect (i16x8.add (local.get 1) (local.get 2)) (local.get 0) (i16x8.gt_u (local.get 0) (local.get 1))))
  (func (export "zeroed_write") (param v128 v128 v128) (result v128)
    (v128.bitselect (i32x4.sub (local.get 1) (local.get 2)) (v128.const i64x2 0 0) (i32x4.lt_u (local.get 0) (local.get 1))))
  (func (export "embedded_broadcast") (param v128 i32) (result v128)
    (f32x4.mul (local.get 0) (v128.load32_splat offset=400 (local.get 1))))
  (func (export "byte_shift") (param v128) (result v128) (i8x16.shr_s (local.get 0) (i32.const 3)))
  (func (export "byte_population") (param v128) (result v128) (i8x16.popcnt (local.get 0)))
  (func (export "dot_products") (param v128 v128 v128 v128) (result v128)
    (i32x4.add (i32x4.dot_i16x8_s (local.get 0) (local.get 1)) (i32x4.dot_i16x8_s (local.get 2) (local.get 3)))))

;; ==== x86-64-v4
;; three_input_logic:
;;     vpternlogd xmm1, xmm2, xmm0, 0xe4
;;     vmovaps xmm0, xmm1
;;     ret
;;
;; rotate:
;;     vprold xmm0, xmm0, 7
;;     ret
;;
;; double_shift:
;;     vpsllw xmm0, xmm0, 3
;;     vpsrlw xmm1, xmm1, 0xd
;;     vpor xmm0, xmm0, xmm1
;;     ret
;;
;; long_lanes:
;;     vpmullq xmm0, xmm0, xmm1
;;     vpabsq xmm0, xmm0
;;     vpsraq xmm0, xmm0, 5
;;     ret
;;
;; long_minimum:
;;     vpminsq xmm0, xmm0, xmm1
;;     ret
;;
;; unsigned_conversions:
;;     vcvtudq2ps xmm0, xmm0
;;     vsqrtps xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     vmaxps xmm0, xmm0, xmm1
;;     vcvttps2udq xmm0, xmm0
;;     ret
;;
;; merged_write:
;;     vpcmpnleuw k1, xmm0, xmm1
;;     vpaddw xmm0{k1}, xmm1, xmm2
;;     ret
;;
;; zeroed_write:
;;     vpcmpltud k1, xmm0, xmm1
;;     vpsubd xmm0{k1}{z}, xmm1, xmm2
;;     ret
;;
;; embedded_broadcast:
;;     vmulps xmm0, xmm0, [r15+rdi+0x190]{1to4}
;;     ret
;;
;; byte_shift:
;;     vpsrlw xmm0, xmm0, 3
;;     vpand xmm0, xmm0, [const 1f1f1f1f 1f1f1f1f 1f1f1f1f 1f1f1f1f]
;;     vmovups xmm1, [const 10101010 10101010 10101010 10101010]
;;     vpxor xmm0, xmm0, xmm1
;;     vpsubb xmm0, xmm0, xmm1
;;     ret
;;
;; byte_population:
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
;; dot_products:
;;     vpmaddwd xmm0, xmm0, xmm1
;;     vpmaddwd xmm2, xmm2, xmm3
;;     vpaddd xmm0, xmm0, xmm2
;;     ret

;; ==== x86-64-v4,+avx512vbmi2,+avx512bitalg,+avx512vnni,+gfni
;; three_input_logic:
;;     vpternlogd xmm1, xmm2, xmm0, 0xe4
;;     vmovaps xmm0, xmm1
;;     ret
;;
;; rotate:
;;     vprold xmm0, xmm0, 7
;;     ret
;;
;; double_shift:
;;     vpshldw xmm0, xmm0, xmm1, 3
;;     ret
;;
;; long_lanes:
;;     vpmullq xmm0, xmm0, xmm1
;;     vpabsq xmm0, xmm0
;;     vpsraq xmm0, xmm0, 5
;;     ret
;;
;; long_minimum:
;;     vpminsq xmm0, xmm0, xmm1
;;     ret
;;
;; unsigned_conversions:
;;     vcvtudq2ps xmm0, xmm0
;;     vsqrtps xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     vmaxps xmm0, xmm0, xmm1
;;     vcvttps2udq xmm0, xmm0
;;     ret
;;
;; merged_write:
;;     vpcmpnleuw k1, xmm0, xmm1
;;     vpaddw xmm0{k1}, xmm1, xmm2
;;     ret
;;
;; zeroed_write:
;;     vpcmpltud k1, xmm0, xmm1
;;     vpsubd xmm0{k1}{z}, xmm1, xmm2
;;     ret
;;
;; embedded_broadcast:
;;     vmulps xmm0, xmm0, [r15+rdi+0x190]{1to4}
;;     ret
;;
;; byte_shift:
;;     vgf2p8affineqb xmm0, xmm0, [const 80808080 08102040 80808080 08102040], 0
;;     ret
;;
;; byte_population:
;;     vpopcntb xmm0, xmm0
;;     ret
;;
;; dot_products:
;;     vpmaddwd xmm0, xmm0, xmm1
;;     vpdpwssd xmm0, xmm2, xmm3
;;     ret
