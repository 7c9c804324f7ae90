;; Arguments and results travel in registers, and then in the overflow area. A rare call costs the hot path nothing.
;; targets: x86-64-v3 aarch64
(module
  (type $unary (func (param i32) (result i32)))
  (import "host" "log" (func $log (param i32)))
  (memory 1)
  (table 4 4 funcref)
  (func $pair (export "pair") (param i32 v128) (result v128 i32)
    ;; This keeps it from being inlined.
    (drop (memory.size))
    (local.get 1) (local.get 0))
  (func (export "live_across") (param i32 v128) (result v128 i32)
    (i32x4.add (drop (call $pair (local.get 0) (local.get 1))) (local.get 1))
    (local.get 0))
  (func (export "ninth_argument") (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    (local.get 8))
  (func (export "imported") (param i32)
    (call $log (local.get 0)))
  (func (export "indirect") (param i32 i32) (result i32)
    (call_indirect (type $unary) (local.get 0) (local.get 1)))
  (func (export "rare_call") (param i32 v128) (result v128)
    (if (i32.eqz (local.get 0)) (then (call $log (local.get 0)) unreachable))
    (local.get 1)))

;; ==== x86-64-v3
;; pair:
;;     mov rax, rdi
;;     ret
;;
;; live_across:
;;     push rbx
;;     test [rsp-0x40800], eax
;;     sub rsp, 0x10
;;     vmovups [rsp], xmm0
;;     mov rbx, rdi
;;     call pair
;;     vpaddd xmm0, xmm0, [rsp]
;;     mov rax, rbx
;;     add rsp, 0x10
;;     pop rbx
;;     ret
;;
;; ninth_argument:
;;     mov rax, [r14+8]
;;     mov eax, [rax]
;;     ret
;;
;; imported:
;;     test [rsp-0x40800], eax
;;     sub rsp, 8
;;     lea r11, [r14+0x170]
;;     push r14
;;     push r14
;;     mov r14, [r11+8]
;;     mov r15, [r14]
;;     call qword ptr [r11]
;;     mov r14, [rsp]
;;     mov r15, [r14]
;;     add rsp, 0x10
;;     add rsp, 8
;;     ret
;;
;; indirect:
;;     test [rsp-0x40800], eax
;;     sub rsp, 8
;;     xor eax, eax
;;     cmp rsi, 4
;;     jae short L2
;;     cmovb rax, rsi
;;     mov rcx, [r14+0x28]
;;     mov r11, [rcx+rax*8]
;;     test r11, r11
;;     je short L3
;;     mov eax, [r14+0xa8]
;;     cmp eax, [r11+0x10]
;;     jne short L4
;;     cmp r14, [r11+8]
;;     jne short L5
;;     call qword ptr [r11]
;; L1:
;;     add rsp, 8
;;     ret
;; L2:
;;     ud1 undefined_element
;; L3:
;;     ud1 uninitialized_element
;; L4:
;;     ud1 bad_signature
;; L5:
;;     push r14
;;     push r14
;;     mov r14, [r11+8]
;;     mov r15, [r14]
;;     call qword ptr [r11]
;;     mov r14, [rsp]
;;     mov r15, [r14]
;;     add rsp, 0x10
;;     jmp short L1
;;
;; rare_call:
;;     test edi, edi
;;     je short L1
;;     ret
;; L1:
;;     test [rsp-0x40800], eax
;;     sub rsp, 8
;;     lea r11, [r14+0x170]
;;     push r14
;;     push r14
;;     mov r14, [r11+8]
;;     mov r15, [r14]
;;     call qword ptr [r11]
;;     mov r14, [rsp]
;;     mov r15, [r14]
;;     add rsp, 0x10
;;     ud1 unreachable

;; ==== aarch64
;; pair:
;;     ret
;;
;; live_across:
;;     stp x19, x30, [sp, #-0x10]!
;;     sub x16, sp, #0x40, lsl #12
;;     ldr wzr, [x16]
;;     sub sp, sp, #0x10
;;     str q0, [sp]
;;     mov x19, x0
;;     bl pair
;;     ldr q1, [sp]
;;     add v0.4s, v0.4s, v1.4s
;;     mov x0, x19
;;     add sp, sp, #0x10
;;     ldp x19, x30, [sp], #0x10
;;     ret
;;
;; ninth_argument:
;;     ldr x0, [x27, #8]
;;     ldr w0, [x0]
;;     ret
;;
;; imported:
;;     stp x17, x30, [sp, #-0x10]!
;;     sub x16, sp, #0x40, lsl #12
;;     ldr wzr, [x16]
;;     mov x1, x27
;;     add x9, x1, #0x170
;;     stp x27, x28, [sp, #-0x10]!
;;     ldp x16, x27, [x9]
;;     ldr x28, [x27]
;;     blr x16
;;     ldp x27, x28, [sp], #0x10
;;     ldp x17, x30, [sp], #0x10
;;     ret
;;
;; indirect:
;;     stp x17, x30, [sp, #-0x10]!
;;     sub x16, sp, #0x40, lsl #12
;;     ldr wzr, [x16]
;;     cmp x1, #4
;;     b.hs L2
;;     csel x1, x1, xzr, lo
;;     ldr x2, [x27, #0x28]
;;     ldr x9, [x2, x1, lsl #3]
;;     cbz x9, L3
;;     ldr w1, [x27, #0xa8]
;;     ldr w2, [x9, #0x10]
;;     cmp w1, w2
;;     b.ne L4
;;     ldp x16, x17, [x9]
;;     cmp x17, x27
;;     b.ne L5
;;     blr x16
;; L1:
;;     ldp x17, x30, [sp], #0x10
;;     ret
;; L2:
;;     udf undefined_element
;; L3:
;;     udf uninitialized_element
;; L4:
;;     udf bad_signature
;; L5:
;;     stp x27, x28, [sp, #-0x10]!
;;     ldp x16, x27, [x9]
;;     ldr x28, [x27]
;;     blr x16
;;     ldp x27, x28, [sp], #0x10
;;     b L1
;;
;; rare_call:
;;     cbz w0, L1
;;     ret
;; L1:
;;     stp x17, x30, [sp, #-0x10]!
;;     sub x16, sp, #0x40, lsl #12
;;     ldr wzr, [x16]
;;     mov x1, x27
;;     add x9, x1, #0x170
;;     stp x27, x28, [sp, #-0x10]!
;;     ldp x16, x27, [x9]
;;     ldr x28, [x27]
;;     blr x16
;;     ldp x27, x28, [sp], #0x10
;;     udf unreachable
