;; What producers do lane by lane, or by a branch, and one instruction does at once.
;; targets: x86-64-v3 aarch64
(module
  (memory 1)

  (func (export "channels") (param $pixel i32) (result v128)
    (f32x4.replace_lane 2
      (f32x4.replace_lane 1
        (f32x4.replace_lane 0 (v128.const f32x4 0 0 0 1) (f32.convert_i32_u (i32.and (local.get $pixel) (i32.const 255))))
        (f32.convert_i32_u (i32.and (i32.shr_u (local.get $pixel) (i32.const 8)) (i32.const 255))))
      (f32.convert_i32_u (i32.shr_u (local.get $pixel) (i32.const 24)))))

  (func (export "highest_first") (param $p i32) (param $x v128)
    (v128.store16_lane offset=6 6 (local.get $p) (local.get $x))
    (v128.store16_lane offset=4 4 (local.get $p) (local.get $x))
    (v128.store16_lane offset=2 2 (local.get $p) (local.get $x))
    (v128.store16_lane offset=0 0 (local.get $p) (local.get $x)))

  ;; These stay apart, since a trap could come between them.
  (func (export "lowest_first") (param $p i32) (param $x v128)
    (v128.store16_lane offset=0 0 (local.get $p) (local.get $x))
    (v128.store16_lane offset=2 2 (local.get $p) (local.get $x))
    (v128.store16_lane offset=4 4 (local.get $p) (local.get $x))
    (v128.store16_lane offset=6 6 (local.get $p) (local.get $x)))

  (func (export "towards_zero") (param $x f32) (param $limit f32) (result f32)
    (f32.sqrt
      (if (result f32) (f32.gt (local.get $x) (local.get $limit))
        (then (f32.sub (local.get $x) (local.get $limit)))
        (else (f32.add (local.get $x) (local.get $limit)))))))

;; ==== x86-64-v3
;; channels:
;;     vmovd xmm0, edi
;;     vpshufb xmm0, xmm0, [const 80808000 80808001 80808003 80808080]
;;     vcvtdq2ps xmm0, xmm0
;;     vpor xmm0, xmm0, [const 00000000 00000000 00000000 3f800000]
;;     ret
;;
;; highest_first:
;;     vpshufb xmm0, xmm0, [const 05040100 0d0c0908 80808080 80808080]
;;     vmovsd [r15+rdi], xmm0
;;     ret
;;
;; lowest_first:
;;     vpextrw [r15+rdi], xmm0, 0
;;     vpextrw [r15+rdi+2], xmm0, 2
;;     vpextrw [r15+rdi+4], xmm0, 4
;;     vpextrw [r15+rdi+6], xmm0, 6
;;     ret
;;
;; towards_zero:
;;     vsubss xmm2, xmm0, xmm1
;;     vaddss xmm3, xmm0, xmm1
;;     vcmpltss xmm0, xmm1, xmm0
;;     vblendvps xmm0, xmm3, xmm2, xmm0
;;     vsqrtss xmm0, xmm0, xmm0
;;     ret

;; ==== aarch64
;; channels:
;;     movi v0.4s, #0
;;     mov v0.s[0], w0
;;     ldr q1, [const 80808000 80808001 80808003 80808080]
;;     tbl v0.16b, {v0.16b}, v1.16b
;;     scvtf v0.4s, v0.4s
;;     ldr q1, [const 00000000 00000000 00000000 3f800000]
;;     orr v0.16b, v0.16b, v1.16b
;;     ret
;;
;; highest_first:
;;     uzp1 v0.8h, v0.8h, v0.8h
;;     ldr xzr, [x28, w0, uxtw]
;;     str d0, [x28, w0, uxtw]
;;     ret
;;
;; lowest_first:
;;     add x0, x28, w0, uxtw
;;     ldrh wzr, [x0]
;;     str h0, [x0]
;;     ldrh wzr, [x0, #2]
;;     add x16, x0, #2
;;     st1 {v0.h}[2], [x16]
;;     ldrh wzr, [x0, #4]
;;     add x16, x0, #4
;;     st1 {v0.h}[4], [x16]
;;     ldrh wzr, [x0, #6]
;;     add x16, x0, #6
;;     st1 {v0.h}[6], [x16]
;;     ret
;;
;; towards_zero:
;;     fsub s2, s0, s1
;;     fadd s3, s0, s1
;;     fcmp s0, s1
;;     fcsel d2, d2, d3, gt
;;     fsqrt s0, s2
;;     ret
