;; A slow operation is not repeated in a block that its first dominates. It is in a block that may run without that.
;; targets: x86-64-v3
(module
  (memory 1)
  (func (export "dominated") (param $p i32) (param $divisor i32) (local $x i32)
    (loop $next
      (local.set $x (i32.load (local.get $p)))
      (if (i32.div_u (local.get $x) (local.get $divisor))
        (then (i32.store (local.get $p) (i32.div_u (local.get $x) (local.get $divisor)))))
      (br_if $next (local.tee $p (i32.sub (local.get $p) (i32.const 4))))))
  (func (export "siblings") (param $p i32) (local $x f32)
    (loop $next
      (local.set $x (f32.load (local.get $p)))
      (if (i32.load offset=64 (local.get $p))
        (then (f32.store (local.get $p) (f32.sqrt (local.get $x)))))
      (f32.store offset=128 (local.get $p) (f32.sqrt (local.get $x)))
      (br_if $next (local.tee $p (i32.sub (local.get $p) (i32.const 4)))))))

;; ==== x86-64-v3
;; dominated:
;;     mov eax, [r15+rdi]
;;     test esi, esi
;;     je short L2
;;     xor edx, edx
;;     div esi
;;     test eax, eax
;;     je short L1
;;     mov [r15+rdi], eax
;; L1:
;;     add edi, -4
;;     jne short dominated
;;     ret
;; L2:
;;     ud1 division_by_zero
;;
;; siblings:
;;     mov rax, rdi
;;     shr eax, 2
;;     cmp eax, 4
;;     jb L5
;;     lea ecx, [rax-1]
;;     mov rdx, [r14+0x20]
;;     shl rcx, 2
;;     mov rsi, rdi
;;     sub rsi, rcx
;;     lea rcx, [rdi+0x84]
;;     cmp rcx, [rdx]
;;     ja L8
;;     test rsi, rsi
;;     js L8
;;     mov rcx, rax
;;     cmp eax, 8
;;     jb L2
;;     lea ecx, [rdi-0x1c]
;;     mov rdx, rax
;;     vmovups ymm0, [const 00000007 00000006 00000005 00000004 00000003 00000002 00000001 00000000]
;;     vxorps xmm1, xmm1, xmm1
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (5 bytes)
;; L1:
;;     vpermd ymm2, ymm0, [r15+rcx+0x40]
;;     vpermd ymm3, ymm0, [r15+rcx]
;;     vsqrtps ymm4, ymm3
;;     vpcmpeqd ymm2, ymm2, ymm1
;;     vblendvps ymm2, ymm4, ymm3, ymm2
;;     vpermd ymm2, ymm0, ymm2
;;     vpermd ymm4, ymm0, ymm4
;;     vmovups [r15+rcx], ymm2
;;     vmovups [r15+rcx+0x80], ymm4
;;     add edx, -8
;;     add ecx, -0x20
;;     cmp edx, 8
;;     jae short L1
;;     mov rcx, rax
;;     and eax, 7
;;     mov rdx, rax
;;     mov rax, rcx
;;     mov rcx, rdx
;; L2:
;;     cmp ecx, 4
;;     jb short L4
;;     mov rdx, rax
;;     sub edx, ecx
;;     add edx, 3
;;     shl edx, 2
;;     mov rsi, rdi
;;     sub esi, edx
;;     mov rdx, rcx
;;     vxorps xmm0, xmm0, xmm0
;;     nop (5 bytes)
;; L3:
;;     vpshufd xmm1, [r15+rsi+0x40], 0x1b
;;     vpshufd xmm2, [r15+rsi], 0x1b
;;     vsqrtps xmm3, xmm2
;;     vpcmpeqd xmm1, xmm1, xmm0
;;     vblendvps xmm1, xmm3, xmm2, xmm1
;;     vpshufd xmm1, xmm1, 0x1b
;;     vpshufd xmm3, xmm3, 0x1b
;;     vmovups [r15+rsi], xmm1
;;     vmovups [r15+rsi+0x80], xmm3
;;     add edx, -4
;;     add esi, -0x10
;;     cmp edx, 4
;;     jae short L3
;;     and ecx, 3
;; L4:
;;     mov rdx, rax
;;     sub edx, ecx
;;     add edx, -1
;;     shl edx, 2
;;     mov rsi, rdi
;;     sub esi, edx
;;     add esi, -4
;;     je short L7
;;     sub eax, ecx
;;     shl eax, 2
;;     sub edi, eax
;;     nop (9 bytes)
;;     nop (6 bytes)
;; L5:
;;     vmovss xmm0, [r15+rdi]
;;     cmp dword ptr [r15+rdi+0x40], 0
;;     je short L6
;;     vsqrtss xmm1, xmm0, xmm0
;;     vmovss [r15+rdi], xmm1
;; L6:
;;     vsqrtss xmm0, xmm0, xmm0
;;     vmovss [r15+rdi+0x80], xmm0
;;     add edi, -4
;;     jne short L5
;; L7:
;;     vzeroupper
;;     ret
;; L8:
;;     jmp short L5
