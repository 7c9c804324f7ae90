;; Shifts of lanes. x86 has none for bytes, and no signed one for 64-bit lanes.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "i32x4.shl") (param v128 i32) (result v128)
    (i32x4.shl (local.get 0) (local.get 1)))
  (func (export "i8x16.shr_u") (param v128 i32) (result v128)
    (i8x16.shr_u (local.get 0) (local.get 1)))
  (func (export "i8x16.shr_s") (param v128 i32) (result v128)
    (i8x16.shr_s (local.get 0) (local.get 1)))
  (func (export "i64x2.shr_s") (param v128 i32) (result v128)
    (i64x2.shr_s (local.get 0) (local.get 1)))
  (func (export "i16x8.shr_s_3") (param v128) (result v128)
    (i16x8.shr_s (local.get 0) (i32.const 3)))
  (func (export "i8x16.shl_1") (param v128) (result v128)
    (i8x16.shl (local.get 0) (i32.const 1)))
  (func (export "i8x16.shl_4") (param v128) (result v128)
    (i8x16.shl (local.get 0) (i32.const 4)))
  (func (export "i8x16.shr_s_2") (param v128) (result v128)
    (i8x16.shr_s (local.get 0) (i32.const 2)))
  (func (export "i8x16.shr_s_7") (param v128) (result v128)
    (i8x16.shr_s (local.get 0) (i32.const 7)))
  (func (export "i64x2.shr_s_5") (param v128) (result v128)
    (i64x2.shr_s (local.get 0) (i32.const 5)))
  (func (export "i64x2.shr_s_63") (param v128) (result v128)
    (i64x2.shr_s (local.get 0) (i32.const 63))))

;; ==== x86-64-v2
;; i32x4.shl:
;;     and edi, 0x1f
;;     movd xmm1, edi
;;     pslld xmm0, xmm1
;;     ret
;;
;; i8x16.shr_u:
;;     and edi, 7
;;     movd xmm1, edi
;;     psrlw xmm0, xmm1
;;     movups xmm2, [const 00ff00ff 00ff00ff 00ff00ff 00ff00ff]
;;     psrlw xmm2, xmm1
;;     xorps xmm1, xmm1
;;     pshufb xmm2, xmm1
;;     pand xmm0, xmm2
;;     ret
;;
;; i8x16.shr_s:
;;     and edi, 7
;;     movd xmm1, edi
;;     psrlw xmm0, xmm1
;;     movups xmm2, [const 00ff00ff 00ff00ff 00ff00ff 00ff00ff]
;;     psrlw xmm2, xmm1
;;     xorps xmm3, xmm3
;;     pshufb xmm2, xmm3
;;     pand xmm0, xmm2
;;     movups xmm2, [const 00800080 00800080 00800080 00800080]
;;     psrlw xmm2, xmm1
;;     pshufb xmm2, xmm3
;;     pxor xmm0, xmm2
;;     psubb xmm0, xmm2
;;     ret
;;
;; i64x2.shr_s:
;;     and edi, 0x3f
;;     movd xmm1, edi
;;     psrlq xmm0, xmm1
;;     movups xmm2, [const 00000000 80000000 00000000 80000000]
;;     psrlq xmm2, xmm1
;;     pxor xmm0, xmm2
;;     psubq xmm0, xmm2
;;     ret
;;
;; i16x8.shr_s_3:
;;     psraw xmm0, 3
;;     ret
;;
;; i8x16.shl_1:
;;     paddb xmm0, xmm0
;;     ret
;;
;; i8x16.shl_4:
;;     pand xmm0, [const 0f0f0f0f 0f0f0f0f 0f0f0f0f 0f0f0f0f]
;;     psllw xmm0, 4
;;     ret
;;
;; i8x16.shr_s_2:
;;     psrlw xmm0, 2
;;     pand xmm0, [const 3f3f3f3f 3f3f3f3f 3f3f3f3f 3f3f3f3f]
;;     movups xmm1, [const 20202020 20202020 20202020 20202020]
;;     pxor xmm0, xmm1
;;     psubb xmm0, xmm1
;;     ret
;;
;; i8x16.shr_s_7:
;;     xorps xmm1, xmm1
;;     pcmpgtb xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret
;;
;; i64x2.shr_s_5:
;;     psrlq xmm0, 5
;;     movups xmm1, [const 00000000 04000000 00000000 04000000]
;;     pxor xmm0, xmm1
;;     psubq xmm0, xmm1
;;     ret
;;
;; i64x2.shr_s_63:
;;     xorps xmm1, xmm1
;;     pcmpgtq xmm1, xmm0
;;     movaps xmm0, xmm1
;;     ret

;; ==== x86-64-v3
;; i32x4.shl:
;;     and edi, 0x1f
;;     vmovd xmm1, edi
;;     vpslld xmm0, xmm0, xmm1
;;     ret
;;
;; i8x16.shr_u:
;;     and edi, 7
;;     vmovd xmm1, edi
;;     vpsrlw xmm0, xmm0, xmm1
;;     vmovups xmm2, [const 00ff00ff 00ff00ff 00ff00ff 00ff00ff]
;;     vpsrlw xmm1, xmm2, xmm1
;;     vxorps xmm2, xmm2, xmm2
;;     vpshufb xmm1, xmm1, xmm2
;;     vpand xmm0, xmm0, xmm1
;;     ret
;;
;; i8x16.shr_s:
;;     and edi, 7
;;     vmovd xmm1, edi
;;     vpsrlw xmm0, xmm0, xmm1
;;     vmovups xmm2, [const 00ff00ff 00ff00ff 00ff00ff 00ff00ff]
;;     vpsrlw xmm2, xmm2, xmm1
;;     vxorps xmm3, xmm3, xmm3
;;     vpshufb xmm2, xmm2, xmm3
;;     vpand xmm0, xmm0, xmm2
;;     vmovups xmm2, [const 00800080 00800080 00800080 00800080]
;;     vpsrlw xmm1, xmm2, xmm1
;;     vpshufb xmm1, xmm1, xmm3
;;     vpxor xmm0, xmm0, xmm1
;;     vpsubb xmm0, xmm0, xmm1
;;     ret
;;
;; i64x2.shr_s:
;;     and edi, 0x3f
;;     vmovd xmm1, edi
;;     vpsrlq xmm0, xmm0, xmm1
;;     vmovups xmm2, [const 00000000 80000000 00000000 80000000]
;;     vpsrlq xmm1, xmm2, xmm1
;;     vpxor xmm0, xmm0, xmm1
;;     vpsubq xmm0, xmm0, xmm1
;;     ret
;;
;; i16x8.shr_s_3:
;;     vpsraw xmm0, xmm0, 3
;;     ret
;;
;; i8x16.shl_1:
;;     vpaddb xmm0, xmm0, xmm0
;;     ret
;;
;; i8x16.shl_4:
;;     vpand xmm0, xmm0, [const 0f0f0f0f 0f0f0f0f 0f0f0f0f 0f0f0f0f]
;;     vpsllw xmm0, xmm0, 4
;;     ret
;;
;; i8x16.shr_s_2:
;;     vpsrlw xmm0, xmm0, 2
;;     vpand xmm0, xmm0, [const 3f3f3f3f 3f3f3f3f 3f3f3f3f 3f3f3f3f]
;;     vmovups xmm1, [const 20202020 20202020 20202020 20202020]
;;     vpxor xmm0, xmm0, xmm1
;;     vpsubb xmm0, xmm0, xmm1
;;     ret
;;
;; i8x16.shr_s_7:
;;     vxorps xmm1, xmm1, xmm1
;;     vpcmpgtb xmm0, xmm1, xmm0
;;     ret
;;
;; i64x2.shr_s_5:
;;     vpsrlq xmm0, xmm0, 5
;;     vmovups xmm1, [const 00000000 04000000 00000000 04000000]
;;     vpxor xmm0, xmm0, xmm1
;;     vpsubq xmm0, xmm0, xmm1
;;     ret
;;
;; i64x2.shr_s_63:
;;     vxorps xmm1, xmm1, xmm1
;;     vpcmpgtq xmm0, xmm1, xmm0
;;     ret
