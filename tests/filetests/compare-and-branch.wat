;; A comparison sets the flags for the branch that uses it, with no truth value in between.
;; targets: x86-64-v3
(module
  (memory 1)
  (func (export "less") (param i32 i32)
    (if (i32.lt_s (local.get 0) (local.get 1)) (then (i32.store (local.get 0) (local.get 1)))))
  (func (export "is_zero") (param i64 i32)
    (if (i64.eqz (local.get 0)) (then (i64.store (local.get 1) (local.get 0)))))
  (func (export "bit_is_set") (param i32)
    (if (i32.and (local.get 0) (i32.const 8)) (then (i32.store (local.get 0) (i32.const 1)))))
  (func (export "byte_in_memory") (param i32)
    (if (i32.eq (i32.load8_u (local.get 0)) (i32.const 10)) (then (i32.store8 (local.get 0) (i32.const 32)))))
  (func (export "float_less") (param f64 f64 i32)
    (if (f64.lt (local.get 0) (local.get 1)) (then (f64.store (local.get 2) (local.get 0)))))
  (func (export "float_equal") (param f32 f32 i32)
    (if (f32.eq (local.get 0) (local.get 1)) (then (f32.store (local.get 2) (local.get 0)))))
  (func (export "any_lane") (param v128 v128 i32)
    (if (v128.any_true (i8x16.eq (local.get 0) (local.get 1))) (then (v128.store (local.get 2) (local.get 0)))))
  (func (export "all_lanes") (param v128 i32)
    (if (i32x4.all_true (local.get 0)) (then (v128.store (local.get 1) (local.get 0)))))
  (func (export "assert") (param i32)
    (if (i32.ge_u (local.get 0) (i32.const 100)) (then unreachable))))

;; ==== x86-64-v3
;; less:
;;     cmp edi, esi
;;     jge short L1
;;     mov [r15+rdi], esi
;; L1:
;;     ret
;;
;; is_zero:
;;     test rdi, rdi
;;     jne short L1
;;     mov [r15+rsi], rdi
;; L1:
;;     ret
;;
;; bit_is_set:
;;     test dil, 8
;;     je short L1
;;     mov dword ptr [r15+rdi], 1
;; L1:
;;     ret
;;
;; byte_in_memory:
;;     cmp byte ptr [r15+rdi], 0xa
;;     jne short L1
;;     mov byte ptr [r15+rdi], 0x20
;; L1:
;;     ret
;;
;; float_less:
;;     vucomisd xmm1, xmm0
;;     jbe short L1
;;     vmovsd [r15+rdi], xmm0
;; L1:
;;     ret
;;
;; float_equal:
;;     vucomiss xmm0, xmm1
;;     jne short L1
;;     jp L1
;;     vmovss [r15+rdi], xmm0
;; L1:
;;     ret
;;
;; any_lane:
;;     vpcmpeqb xmm1, xmm0, xmm1
;;     vpmovmskb eax, xmm1
;;     test eax, eax
;;     je short L1
;;     vmovups [r15+rdi], xmm0
;; L1:
;;     ret
;;
;; all_lanes:
;;     vxorps xmm1, xmm1, xmm1
;;     vpcmpeqd xmm1, xmm0, xmm1
;;     vmovmskps eax, xmm1
;;     test eax, eax
;;     jne short L1
;;     vmovups [r15+rdi], xmm0
;; L1:
;;     ret
;;
;; assert:
;;     cmp edi, 0x64
;;     jae short L1
;;     ret
;; L1:
;;     ud1 unreachable
