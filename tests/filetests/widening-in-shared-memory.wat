;; A loop widens inside a `try`, over a memory that threads share.
;; targets: x86-64-v3
(module (import "" "" (func)) (memory 1 100 shared)
  (func (export "negate") (param $at i32) (param $end i32)
    try
      (call 0)
      (loop
        (v128.store (local.get $at) (i32x4.neg (v128.load (local.get $at))))
        (br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end))))
    catch_all
    end))

;; ==== x86-64-v3
;; negate:
;;     push rbx
;;     push rbp
;;     test [rsp-0x40800], eax
;;     sub rsp, 8
;;     lea r11, [r14+0x150]
;;     mov rbx, rdi
;;     mov rbp, rsi
;;     push r14
;;     push r14
;;     mov r14, [r11+8]
;;     mov r15, [r14]
;;     call qword ptr [r11]
;;     mov r14, [rsp]
;;     mov r15, [r14]
;;     add rsp, 0x10
;;     lea eax, [rbx+0x10]
;;     mov rcx, rbp
;;     sub ecx, eax
;;     add rcx, 0x10
;;     sar rcx, 5
;;     vxorps xmm0, xmm0, xmm0
;;     cmp rcx, 7
;;     jl L2
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 5
;;     lea rdx, [rbx+rdx+0x20]
;;     sub rax, rdx
;;     vxorps xmm0, xmm0, xmm0
;;     js L2
;;     mov ecx, ecx
;;     mov rdx, rcx
;;     mov rax, rbx
;;     vxorps xmm0, xmm0, xmm0
;;     nop (2 bytes)
;; L1:
;;     vpsubd ymm1, ymm0, [r15+rax]
;;     vmovups [r15+rax], ymm1
;;     add eax, 0x20
;;     add edx, -1
;;     jne short L1
;;     shl ecx, 5
;;     add ebx, ecx
;;     cmp ebx, ebp
;;     je short L3
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (6 bytes)
;; L2:
;;     vpsubd xmm1, xmm0, [r15+rbx]
;;     vmovups [r15+rbx], xmm1
;;     add ebx, 0x10
;;     cmp ebx, ebp
;;     jne short L2
;; L3:
;;     vzeroupper
;;     add rsp, 8
;;     pop rbp
;;     pop rbx
;;     ret
