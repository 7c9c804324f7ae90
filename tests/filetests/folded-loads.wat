;; A load with one use becomes that use's memory operand. Without AVX, a whole vector would have to be aligned.
;; targets: x86-64-v2 x86-64-v3
(module
  (memory 1)
  (func (export "add") (param i32 i32) (result i32)
    (i32.add (i32.load (local.get 0)) (local.get 1)))
  (func (export "update") (param i32 i32)
    (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (local.get 1))))
  (func (export "extend") (param i32) (result i64)
    (i64.load16_s (local.get 0)))
  (func (export "float") (param i32 f64) (result f64)
    (f64.mul (local.get 1) (f64.load (local.get 0))))
  (func (export "vector") (param i32 v128) (result v128)
    (i16x8.add (local.get 1) (v128.load (local.get 0))))
  (func (export "splat") (param i32) (result v128)
    (v128.load32_splat (local.get 0)))
  (func (export "widen") (param i32) (result v128)
    (v128.load8x8_u (local.get 0)))
  (func (export "zero_extend") (param i32) (result v128)
    (v128.load64_zero (local.get 0)))
  (func (export "load_lane") (param i32 v128) (result v128)
    (v128.load16_lane 3 (local.get 0) (local.get 1)))
  (func (export "store_lane") (param i32 v128)
    (v128.store32_lane 2 (local.get 0) (local.get 1))))

;; ==== x86-64-v2
;; add:
;;     add esi, [r15+rdi]
;;     mov rax, rsi
;;     ret
;;
;; update:
;;     add [r15+rdi], esi
;;     ret
;;
;; extend:
;;     movsx rax, word ptr [r15+rdi]
;;     ret
;;
;; float:
;;     mulsd xmm0, [r15+rdi]
;;     ret
;;
;; vector:
;;     movups xmm1, [r15+rdi]
;;     paddw xmm0, xmm1
;;     ret
;;
;; splat:
;;     movd xmm0, [r15+rdi]
;;     pshufd xmm0, xmm0, 0
;;     ret
;;
;; widen:
;;     pmovzxbw xmm0, [r15+rdi]
;;     ret
;;
;; zero_extend:
;;     movq xmm0, [r15+rdi]
;;     ret
;;
;; load_lane:
;;     pinsrw xmm0, [r15+rdi], 3
;;     ret
;;
;; store_lane:
;;     pextrd [r15+rdi], xmm0, 2
;;     ret

;; ==== x86-64-v3
;; add:
;;     add esi, [r15+rdi]
;;     mov rax, rsi
;;     ret
;;
;; update:
;;     add [r15+rdi], esi
;;     ret
;;
;; extend:
;;     movsx rax, word ptr [r15+rdi]
;;     ret
;;
;; float:
;;     vmulsd xmm0, xmm0, [r15+rdi]
;;     ret
;;
;; vector:
;;     vpaddw xmm0, xmm0, [r15+rdi]
;;     ret
;;
;; splat:
;;     vbroadcastss xmm0, [r15+rdi]
;;     ret
;;
;; widen:
;;     vpmovzxbw xmm0, [r15+rdi]
;;     ret
;;
;; zero_extend:
;;     vmovq xmm0, [r15+rdi]
;;     ret
;;
;; load_lane:
;;     vpinsrw xmm0, xmm0, [r15+rdi], 3
;;     ret
;;
;; store_lane:
;;     vpextrd [r15+rdi], xmm0, 2
;;     ret
