;; Moves of lanes.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "i8x16.splat") (param i32) (result v128)
    (i8x16.splat (local.get 0)))
  (func (export "f32x4.splat") (param f32) (result v128)
    (f32x4.splat (local.get 0)))
  (func (export "i8x16.extract_lane_s") (param v128) (result i32)
    (i8x16.extract_lane_s 3 (local.get 0)))
  (func (export "f64x2.extract_lane") (param v128) (result f64)
    (f64x2.extract_lane 1 (local.get 0)))
  (func (export "i64x2.replace_lane") (param v128 i64) (result v128)
    (i64x2.replace_lane 1 (local.get 0) (local.get 1)))
  (func (export "f32x4.replace_lane") (param v128 f32) (result v128)
    (f32x4.replace_lane 2 (local.get 0) (local.get 1)))
  (func (export "i8x16.swizzle") (param v128 v128) (result v128)
    (i8x16.swizzle (local.get 0) (local.get 1)))
  (func (export "i8x16.relaxed_swizzle") (param v128 v128) (result v128)
    (i8x16.relaxed_swizzle (local.get 0) (local.get 1)))
  (func (export "reverse_words") (param v128 v128) (result v128)
    (i8x16.shuffle 12 13 14 15 8 9 10 11 4 5 6 7 0 1 2 3 (local.get 0) (local.get 1)))
  (func (export "zip") (param v128 v128) (result v128)
    (i8x16.shuffle 0 1 16 17 2 3 18 19 4 5 20 21 6 7 22 23 (local.get 0) (local.get 1)))
  (func (export "blend") (param v128 v128) (result v128)
    (i8x16.shuffle 16 17 2 3 20 21 6 7 24 25 10 11 28 29 14 15 (local.get 0) (local.get 1)))
  (func (export "concatenate") (param v128 v128) (result v128)
    (i8x16.shuffle 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 (local.get 0) (local.get 1)))
  (func (export "even_words") (param v128 v128) (result v128)
    (i8x16.shuffle 0 1 2 3 8 9 10 11 16 17 18 19 24 25 26 27 (local.get 0) (local.get 1)))
  (func (export "mixed_words") (param v128 v128) (result v128)
    (i8x16.shuffle 4 5 6 7 24 25 26 27 12 13 14 15 16 17 18 19 (local.get 0) (local.get 1)))
  (func (export "any_bytes") (param v128 v128) (result v128)
    (i8x16.shuffle 0 17 5 31 2 2 20 9 8 7 30 11 16 3 1 13 (local.get 0) (local.get 1))))

;; ==== x86-64-v2
;; i8x16.splat:
;;     movd xmm0, edi
;;     xorps xmm1, xmm1
;;     pshufb xmm0, xmm1
;;     ret
;;
;; f32x4.splat:
;;     pshufd xmm0, xmm0, 0
;;     ret
;;
;; i8x16.extract_lane_s:
;;     pextrb eax, xmm0, 3
;;     movsx eax, al
;;     ret
;;
;; f64x2.extract_lane:
;;     pshufd xmm0, xmm0, 0xe
;;     ret
;;
;; i64x2.replace_lane:
;;     pinsrq xmm0, rdi, 1
;;     ret
;;
;; f32x4.replace_lane:
;;     insertps xmm0, xmm1, 0x20
;;     ret
;;
;; i8x16.swizzle:
;;     paddusb xmm1, [const 70707070 70707070 70707070 70707070]
;;     pshufb xmm0, xmm1
;;     ret
;;
;; i8x16.relaxed_swizzle:
;;     pshufb xmm0, xmm1
;;     ret
;;
;; reverse_words:
;;     pshufd xmm0, xmm0, 0x1b
;;     ret
;;
;; zip:
;;     punpcklwd xmm0, xmm1
;;     ret
;;
;; blend:
;;     pblendw xmm0, xmm1, 0x55
;;     ret
;;
;; concatenate:
;;     palignr xmm1, xmm0, 3
;;     movaps xmm0, xmm1
;;     ret
;;
;; even_words:
;;     shufps xmm0, xmm1, 0x88
;;     ret
;;
;; mixed_words:
;;     blendps xmm0, xmm1, 5
;;     pshufd xmm0, xmm0, 0x39
;;     ret
;;
;; any_bytes:
;;     pshufb xmm0, [const 80058000 09800202 0b800708 0d010380]
;;     pshufb xmm1, [const 0f800180 80048080 800e8080 80808000]
;;     por xmm0, xmm1
;;     ret

;; ==== x86-64-v3
;; i8x16.splat:
;;     vmovd xmm0, edi
;;     vpbroadcastb xmm0, xmm0
;;     ret
;;
;; f32x4.splat:
;;     vbroadcastss xmm0, xmm0
;;     ret
;;
;; i8x16.extract_lane_s:
;;     vpextrb eax, xmm0, 3
;;     movsx eax, al
;;     ret
;;
;; f64x2.extract_lane:
;;     vpshufd xmm0, xmm0, 0xe
;;     ret
;;
;; i64x2.replace_lane:
;;     vpinsrq xmm0, xmm0, rdi, 1
;;     ret
;;
;; f32x4.replace_lane:
;;     vinsertps xmm0, xmm0, xmm1, 0x20
;;     ret
;;
;; i8x16.swizzle:
;;     vpaddusb xmm1, xmm1, [const 70707070 70707070 70707070 70707070]
;;     vpshufb xmm0, xmm0, xmm1
;;     ret
;;
;; i8x16.relaxed_swizzle:
;;     vpshufb xmm0, xmm0, xmm1
;;     ret
;;
;; reverse_words:
;;     vpshufd xmm0, xmm0, 0x1b
;;     ret
;;
;; zip:
;;     vpunpcklwd xmm0, xmm0, xmm1
;;     ret
;;
;; blend:
;;     vpblendw xmm0, xmm0, xmm1, 0x55
;;     ret
;;
;; concatenate:
;;     vpalignr xmm0, xmm1, xmm0, 3
;;     ret
;;
;; even_words:
;;     vshufps xmm0, xmm0, xmm1, 0x88
;;     ret
;;
;; mixed_words:
;;     vblendps xmm0, xmm0, xmm1, 5
;;     vpshufd xmm0, xmm0, 0x39
;;     ret
;;
;; any_bytes:
;;     vpshufb xmm0, xmm0, [const 80058000 09800202 0b800708 0d010380]
;;     vpshufb xmm1, xmm1, [const 0f800180 80048080 800e8080 80808000]
;;     vpor xmm0, xmm0, xmm1
;;     ret
