;; Shuffles as producers write them, which are cheap only once their inputs and users are known.
;; targets: x86-64-v3
(module
  (memory 1)
  (func (export "zero_extend_a_load") (param i32) (result v128)
    (i8x16.shuffle 16 1 2 3 17 5 6 7 18 9 10 11 19 13 14 15 (v128.const i64x2 0 0) (v128.load32_zero (local.get 0))))
  (func (export "zero_extend_high") (param v128) (result v128)
    (i8x16.shuffle 8 9 18 19 10 11 22 23 12 13 26 27 14 15 30 31 (local.get 0) (v128.const i64x2 0 0)))
  (func (export "sign_extend_by_shifts") (param v128 v128) (result v128)
    (i32x4.shr_s
      (i32x4.shl (i8x16.shuffle 0 1 0 1 2 3 0 1 4 5 0 1 6 7 0 1 (local.get 0) (local.get 1)) (i32.const 16))
      (i32.const 16)))
  (func (export "store_half") (param i32 v128 v128)
    (v128.store64_lane 0 (local.get 0) (i8x16.shuffle 7 16 17 18 19 20 21 22 0 0 0 0 0 0 0 0 (local.get 1) (local.get 2))))
  (func (export "truncate_small_lanes") (param v128 v128) (result v128)
    (i8x16.shuffle 0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29
      (i32x4.shr_u (local.get 0) (i32.const 17)) (i32x4.shr_u (local.get 1) (i32.const 17))))
  (func (export "shuffle_of_shuffles") (param v128 v128) (result v128)
    (i8x16.shuffle 0 1 2 3 16 17 18 19 4 5 6 7 20 21 22 23
      (i8x16.shuffle 8 9 10 11 12 13 14 15 0 1 2 3 4 5 6 7 (local.get 0) (local.get 0))
      (i8x16.shuffle 8 9 10 11 12 13 14 15 0 1 2 3 4 5 6 7 (local.get 1) (local.get 1))))
  (func (export "inserts_and_extracts") (param v128 v128) (result v128)
    (i16x8.replace_lane 3
      (i16x8.replace_lane 2
        (i16x8.replace_lane 1
          (i16x8.replace_lane 0 (local.get 0) (i16x8.extract_lane_u 3 (local.get 0)))
          (i16x8.extract_lane_u 2 (local.get 0)))
        (i16x8.extract_lane_u 1 (local.get 0)))
      (i16x8.extract_lane_u 0 (local.get 0))))
  (func (export "constant_swizzle") (param v128) (result v128)
    (i8x16.swizzle (local.get 0) (v128.const i8x16 4 5 6 7 8 9 10 11 12 13 14 15 -1 16 99 -128)))
  (func (export "rotate_by_shifts") (param v128) (result v128)
    (v128.or (i64x2.shl (local.get 0) (i32.const 32)) (i64x2.shr_u (local.get 0) (i32.const 32))))
  (func (export "fill_from_a_constant") (param v128) (result v128)
    (i8x16.shuffle 0 1 2 16 3 4 5 16 6 7 8 16 9 10 11 16 (local.get 0) (v128.const i32x4 255 0 0 0)))
  (func (export "broadcast_a_load") (param i32) (result v128)
    (i8x16.shuffle 0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3 (v128.load32_zero (local.get 0)) (v128.const i64x2 0 0)))
  (func (export "load_a_lane") (param i32 v128) (result v128)
    (i8x16.shuffle 0 1 2 3 4 5 16 17 8 9 10 11 12 13 14 15 (local.get 1) (v128.load16_splat (local.get 0))))
  (func (export "store_a_lane") (param i32 v128 v128)
    (v128.store32_lane 0 (local.get 0) (i8x16.shuffle 24 25 26 27 0 9 0 7 0 0 0 0 0 0 0 0 (local.get 1) (local.get 2))))
  (func (export "add_neighbours") (param v128 v128) (result v128)
    (i16x8.add
      (i8x16.shuffle 0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29 (local.get 0) (local.get 1))
      (i8x16.shuffle 2 3 6 7 10 11 14 15 18 19 22 23 26 27 30 31 (local.get 0) (local.get 1))))
  (func (export "sum_of_lanes") (param v128) (result i32)
    (local.set 0 (i16x8.add (local.get 0) (i8x16.shuffle 8 9 10 11 12 13 14 15 0 1 0 1 0 1 0 1 (local.get 0) (local.get 0))))
    (local.set 0 (i16x8.add (local.get 0) (i8x16.shuffle 4 5 6 7 0 1 0 1 0 1 0 1 0 1 0 1 (local.get 0) (local.get 0))))
    (i16x8.extract_lane_u 0
      (i16x8.add (local.get 0) (i8x16.shuffle 2 3 0 1 0 1 0 1 0 1 0 1 0 1 0 1 (local.get 0) (local.get 0))))))

;; ==== x86-64-v3
;; zero_extend_a_load:
;;     vpmovzxbd xmm0, [r15+rdi]
;;     ret
;;
;; zero_extend_high:
;;     vxorps xmm1, xmm1, xmm1
;;     vpunpckhwd xmm0, xmm0, xmm1
;;     ret
;;
;; sign_extend_by_shifts:
;;     vpmovsxwd xmm0, xmm0
;;     ret
;;
;; store_half:
;;     vpunpcklqdq xmm0, xmm0, xmm1
;;     vpsrldq xmm0, xmm0, 7
;;     vmovsd [r15+rdi], xmm0
;;     ret
;;
;; truncate_small_lanes:
;;     vpsrld xmm0, xmm0, 0x11
;;     vpsrld xmm1, xmm1, 0x11
;;     vpackusdw xmm0, xmm0, xmm1
;;     ret
;;
;; shuffle_of_shuffles:
;;     vpunpckhdq xmm0, xmm0, xmm1
;;     ret
;;
;; inserts_and_extracts:
;;     vpshuflw xmm0, xmm0, 0x1b
;;     ret
;;
;; constant_swizzle:
;;     vpsrldq xmm0, xmm0, 4
;;     ret
;;
;; rotate_by_shifts:
;;     vpshufd xmm0, xmm0, 0xb1
;;     ret
;;
;; fill_from_a_constant:
;;     vpshufb xmm0, xmm0, [const 80020100 80050403 80080706 800b0a09]
;;     vpor xmm0, xmm0, [const ff000000 ff000000 ff000000 ff000000]
;;     ret
;;
;; broadcast_a_load:
;;     vbroadcastss xmm0, [r15+rdi]
;;     ret
;;
;; load_a_lane:
;;     vpinsrw xmm0, xmm0, [r15+rdi], 3
;;     ret
;;
;; store_a_lane:
;;     vpextrd [r15+rdi], xmm1, 2
;;     ret
;;
;; add_neighbours:
;;     vphaddw xmm0, xmm0, xmm1
;;     ret
;;
;; sum_of_lanes:
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddw xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddw xmm0, xmm0, xmm1
;;     vpshuflw xmm1, xmm0, 0xe5
;;     vpaddw xmm0, xmm0, xmm1
;;     vpextrw eax, xmm0, 0
;;     ret
