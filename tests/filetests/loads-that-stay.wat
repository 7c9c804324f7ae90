;; A load keeps its width, its place among stores and traps, and its own trap.
;; targets: x86-64-v3
(module
  (memory 1)
  (func (export "before_a_store") (param i32 i32) (result i32)
    (i32.load (local.get 0))
    (i32.store (local.get 1) (i32.const 0))
    (i32.add (local.get 1)))
  (func (export "before_a_trap") (param i32 i32) (result i32)
    (i32.add (i32.load (local.get 0)) (i32.div_u (local.get 0) (local.get 1))))
  (func (export "narrower_than_its_use") (param i32 i32) (result i32)
    (i32.add (local.get 1) (i32.load8_u (local.get 0))))
  (func (export "scalar_in_a_vector_instruction") (param i32) (result f32)
    (f32.neg (f32.load (local.get 0))))
  (func (export "wider_than_its_use") (param i32) (result v128)
    (i16x8.extend_low_i8x16_u (v128.load (local.get 0))))
  (func (export "used_twice") (param i32) (result i32) (local i32)
    (i32.mul (local.tee 1 (i32.load (local.get 0))) (local.get 1)))
  (func (export "selected") (param i32 f64 i32) (result f64)
    (select (f64.load (local.get 0)) (local.get 1) (local.get 2)))
  (func (export "unused") (param i32)
    (drop (i64.load (local.get 0)))))

;; ==== x86-64-v3
;; before_a_store:
;;     mov edi, [r15+rdi]
;;     mov dword ptr [r15+rsi], 0
;;     lea eax, [rdi+rsi]
;;     ret
;;
;; before_a_trap:
;;     mov eax, [r15+rdi]
;;     mov rcx, rax
;;     mov rax, rdi
;;     test esi, esi
;;     je short L1
;;     xor edx, edx
;;     div esi
;;     add eax, ecx
;;     ret
;; L1:
;;     ud1 division_by_zero
;;
;; narrower_than_its_use:
;;     movzx edi, byte ptr [r15+rdi]
;;     lea eax, [rsi+rdi]
;;     ret
;;
;; scalar_in_a_vector_instruction:
;;     vmovss xmm0, [r15+rdi]
;;     vxorps xmm0, xmm0, [const 80000000 80000000 80000000 80000000]
;;     ret
;;
;; wider_than_its_use:
;;     vmovups xmm0, [r15+rdi]
;;     vpmovzxbw xmm0, xmm0
;;     ret
;;
;; used_twice:
;;     mov eax, [r15+rdi]
;;     imul eax, eax
;;     ret
;;
;; selected:
;;     vmovsd xmm1, [r15+rdi]
;;     test esi, esi
;;     je short L1
;;     vmovaps xmm0, xmm1
;; L1:
;;     ret
;;
;; unused:
;;     mov rdi, [r15+rdi]
;;     ret
