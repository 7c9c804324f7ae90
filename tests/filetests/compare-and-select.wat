;; A comparison sets the flags for the select that uses it.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "least") (param i32 i32) (result i32)
    (select (local.get 0) (local.get 1) (i32.lt_u (local.get 0) (local.get 1))))
  (func (export "constants") (param i32) (result i64)
    (select (i64.const 0) (i64.const 7) (local.get 0)))
  (func (export "by_floats") (param f32 f32 i32 i32) (result i32)
    (select (local.get 2) (local.get 3) (f32.le (local.get 0) (local.get 1))))
  (func (export "floats") (param f64 f64 f64) (result f64)
    (select (local.get 0) (local.get 2) (f64.lt (local.get 0) (local.get 1))))
  (func (export "least_float") (param f64 f64) (result f64)
    (select (local.get 0) (local.get 1) (f64.lt (local.get 0) (local.get 1))))
  (func (export "vectors") (param v128 v128 i32) (result v128)
    (select (local.get 0) (local.get 1) (i32.gt_s (local.get 2) (i32.const 3))))
  (func (export "lanes") (param v128 v128 v128) (result v128)
    (v128.bitselect (local.get 0) (local.get 2) (f32x4.lt (local.get 0) (local.get 1))))
  (func (export "least_lanes") (param v128 v128) (result v128)
    (v128.bitselect (local.get 0) (local.get 1) (f32x4.lt (local.get 0) (local.get 1))))
  (func (export "truth_value") (param i64 i64) (result i32)
    (i64.ge_s (local.get 0) (local.get 1))))

;; ==== x86-64-v2
;; least:
;;     cmp edi, esi
;;     cmovb esi, edi
;;     mov rax, rsi
;;     ret
;;
;; constants:
;;     test edi, edi
;;     mov eax, 0
;;     mov ecx, 7
;;     cmovne rcx, rax
;;     mov rax, rcx
;;     ret
;;
;; by_floats:
;;     ucomiss xmm1, xmm0
;;     cmovae esi, edi
;;     mov rax, rsi
;;     ret
;;
;; floats:
;;     movaps xmm3, xmm0
;;     cmpltsd xmm0, xmm1
;;     blendvpd xmm2, xmm3
;;     movaps xmm0, xmm2
;;     ret
;;
;; least_float:
;;     minsd xmm0, xmm1
;;     ret
;;
;; vectors:
;;     cmp edi, 3
;;     jg short L1
;;     movaps xmm0, xmm1
;; L1:
;;     ret
;;
;; lanes:
;;     movaps xmm3, xmm0
;;     cmpltps xmm0, xmm1
;;     blendvps xmm2, xmm3
;;     movaps xmm0, xmm2
;;     ret
;;
;; least_lanes:
;;     minps xmm0, xmm1
;;     ret
;;
;; truth_value:
;;     xor eax, eax
;;     cmp rdi, rsi
;;     setge al
;;     ret

;; ==== x86-64-v3
;; least:
;;     cmp edi, esi
;;     cmovb esi, edi
;;     mov rax, rsi
;;     ret
;;
;; constants:
;;     test edi, edi
;;     mov eax, 0
;;     mov ecx, 7
;;     cmovne rcx, rax
;;     mov rax, rcx
;;     ret
;;
;; by_floats:
;;     vucomiss xmm1, xmm0
;;     cmovae esi, edi
;;     mov rax, rsi
;;     ret
;;
;; floats:
;;     vcmpltsd xmm1, xmm0, xmm1
;;     vblendvpd xmm0, xmm2, xmm0, xmm1
;;     ret
;;
;; least_float:
;;     vminsd xmm0, xmm0, xmm1
;;     ret
;;
;; vectors:
;;     cmp edi, 3
;;     jg short L1
;;     vmovaps xmm0, xmm1
;; L1:
;;     ret
;;
;; lanes:
;;     vcmpltps xmm1, xmm0, xmm1
;;     vblendvps xmm0, xmm2, xmm0, xmm1
;;     ret
;;
;; least_lanes:
;;     vminps xmm0, xmm0, xmm1
;;     ret
;;
;; truth_value:
;;     xor eax, eax
;;     cmp rdi, rsi
;;     setge al
;;     ret
