;; Scalar loops whose addresses do not move by a small constant, and a nest whose inner loop is a float sum.
;; targets: x86-64-v3 aarch64
(module
  (memory 1)

  ;; Two swizzles and a choice between them.
  (func (export "look_up") (param $p i32) (param $end i32) (param $table i32)
    (loop $next
      (i32.store8 (local.get $p)
        (i32.load8_u (i32.add (local.get $table) (i32.and (i32.load8_u (local.get $p)) (i32.const 31)))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 1))) (local.get $end)))))

  ;; Each row is one load.
  (func (export "rows") (param $p i32) (param $stride i32) (param $left i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum
        (i32.add (i32.add (i32.add (i32.add (local.get $sum)
          (i32.load8_u offset=0 (local.get $p))) (i32.load8_u offset=1 (local.get $p)))
          (i32.load8_u offset=2 (local.get $p))) (i32.load8_u offset=3 (local.get $p))))
      (local.set $p (i32.add (local.get $p) (local.get $stride)))
      (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $sum))

  ;; Each lane is an output.
  (func (export "filter") (param $to i32) (param $from i32) (param $taps i32) (param $end i32) (local $k i32) (local $sum f32)
    (loop $output
      (local.set $k (i32.const 0))
      (local.set $sum (f32.const 0))
      (loop $tap
        (local.set $sum
          (f32.add (local.get $sum)
            (f32.mul (f32.load (i32.add (local.get $from) (local.get $k))) (f32.load offset=64 (local.get $k)))))
        (br_if $tap (i32.ne (local.tee $k (i32.add (local.get $k) (i32.const 4))) (local.get $taps))))
      (f32.store (local.get $to) (local.get $sum))
      (local.set $from (i32.add (local.get $from) (i32.const 4)))
      (br_if $output (i32.ne (local.tee $to (i32.add (local.get $to) (i32.const 4))) (local.get $end))))))

;; ==== x86-64-v3
;; look_up:
;;     lea eax, [rdi+1]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     add ecx, 1
;;     cmp ecx, 9
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov r8, [r14+0x20]
;;     mov r8, [r8]
;;     lea rax, [rdi+rax+1]
;;     cmp rax, r8
;;     ja L7
;;     lea r9, [rdx+0x20]
;;     cmp r9, r8
;;     ja L7
;;     mov r8, rdx
;;     sub r8, rax
;;     mov rax, rdi
;;     sub rax, r9
;;     and r8, rax
;;     js L7
;;     mov rax, rcx
;;     cmp ecx, 0x20
;;     jb L2
;;     vmovups xmm0, [r15+rdx]
;;     vinserti128 ymm0, ymm0, xmm0, 1
;;     vmovups xmm1, [r15+rdx+0x10]
;;     vinserti128 ymm1, ymm1, xmm1, 1
;;     mov r8, rcx
;;     mov rax, rdi
;;     vbroadcastss ymm2, [const 10101010]
;;     vbroadcastss ymm3, [const 0f0f0f0f]
;;     vbroadcastss ymm4, [const 1f1f1f1f]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L1:
;;     vpand ymm5, ymm4, [r15+rax]
;;     vpand ymm6, ymm5, ymm3
;;     vpshufb ymm7, ymm0, ymm6
;;     vpshufb ymm6, ymm1, ymm6
;;     vpand ymm5, ymm5, ymm2
;;     vpcmpeqb ymm5, ymm5, ymm2
;;     vpblendvb ymm5, ymm7, ymm6, ymm5
;;     vmovups [r15+rax], ymm5
;;     add r8d, -0x20
;;     add eax, 0x20
;;     cmp r8d, 0x20
;;     jae short L1
;;     mov rax, rcx
;;     and ecx, 0x1f
;;     mov r8, rcx
;;     mov rcx, rax
;;     mov rax, r8
;; L2:
;;     cmp eax, 8
;;     jb L4
;;     mov r8, rcx
;;     sub r8d, eax
;;     add r8d, edi
;;     vmovups xmm0, [r15+rdx]
;;     vmovups xmm1, [r15+rdx+0x10]
;;     mov r9, rax
;;     vmovups xmm2, [const 10101010 10101010 10101010 10101010]
;;     vmovups xmm3, [const 0f0f0f0f 0f0f0f0f 0f0f0f0f 0f0f0f0f]
;;     vmovups xmm4, [const 1f1f1f1f 1f1f1f1f 1f1f1f1f 1f1f1f1f]
;;     nop (2 bytes)
;; L3:
;;     vmovq xmm5, [r15+r8]
;;     vpand xmm5, xmm5, xmm4
;;     vpand xmm6, xmm5, xmm3
;;     vpshufb xmm7, xmm0, xmm6
;;     vpshufb xmm6, xmm1, xmm6
;;     vpand xmm5, xmm5, xmm2
;;     vpcmpeqb xmm5, xmm5, xmm2
;;     vpblendvb xmm5, xmm7, xmm6, xmm5
;;     vmovsd [r15+r8], xmm5
;;     add r9d, -8
;;     add r8d, 8
;;     cmp r9d, 8
;;     jae short L3
;;     and eax, 7
;; L4:
;;     mov r8, rcx
;;     sub r8d, eax
;;     add r8d, -1
;;     lea r8d, [rdi+r8+1]
;;     cmp r8d, esi
;;     je short L6
;;     sub ecx, eax
;;     add edi, ecx
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L5:
;;     movzx eax, byte ptr [r15+rdi]
;;     and eax, 0x1f
;;     add eax, edx
;;     movzx eax, byte ptr [r15+rax]
;;     mov [r15+rdi], al
;;     add edi, 1
;;     cmp edi, esi
;;     jne short L5
;; L6:
;;     vzeroupper
;;     ret
;; L7:
;;     jmp short L5
;;
;; rows:
;;     xor eax, eax
;;     cmp edx, 0xd
;;     jb L4
;;     lea eax, [rdx-1]
;;     mov rcx, [r14+0x20]
;;     movsxd r8, esi
;;     imul rax, r8
;;     add rax, rdi
;;     cmp rdi, rax
;;     mov r8, rax
;;     cmovl r8, rdi
;;     cmovg rax, rdi
;;     add rax, 4
;;     cmp rax, [rcx]
;;     ja L6
;;     test r8, r8
;;     js L6
;;     mov rax, rsi
;;     shl eax, 3
;;     mov r8, rdx
;;     mov rcx, rdi
;;     vxorps xmm2, xmm2, xmm2
;;     vbroadcastss ymm0, [const 00010001]
;;     vbroadcastss ymm1, [const 01010101]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vmovd xmm3, [r15+rcx]
;;     lea r9d, [rcx+rsi]
;;     vpinsrd xmm3, xmm3, [r15+r9], 1
;;     add r9d, esi
;;     vpinsrd xmm3, xmm3, [r15+r9], 2
;;     add r9d, esi
;;     vpinsrd xmm3, xmm3, [r15+r9], 3
;;     add r9d, esi
;;     vmovd xmm4, [r15+r9]
;;     add r9d, esi
;;     vpinsrd xmm4, xmm4, [r15+r9], 1
;;     add r9d, esi
;;     vpinsrd xmm4, xmm4, [r15+r9], 2
;;     add r9d, esi
;;     vpinsrd xmm4, xmm4, [r15+r9], 3
;;     vinserti128 ymm3, ymm3, xmm4, 1
;;     vpmaddubsw ymm3, ymm3, ymm1
;;     vpmaddwd ymm3, ymm3, ymm0
;;     vpaddd ymm2, ymm2, ymm3
;;     add r8d, -8
;;     add ecx, eax
;;     cmp r8d, 8
;;     jae short L1
;;     vextracti128 xmm0, ymm2, 1
;;     vpaddd xmm0, xmm2, xmm0
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd eax, xmm0
;;     mov rcx, rdx
;;     and ecx, 7
;;     cmp ecx, 2
;;     jb L3
;;     mov r8, rdx
;;     sub r8d, ecx
;;     imul r8d, esi
;;     add r8d, edi
;;     lea r9d, [rsi+rsi]
;;     mov r10, rcx
;;     vxorps xmm2, xmm2, xmm2
;;     vmovups xmm0, [const 00010001 00010001 00010001 00010001]
;;     vmovups xmm1, [const 01010101 01010101 01010101 01010101]
;;     nop (9 bytes)
;;     nop (5 bytes)
;; L2:
;;     vmovd xmm3, [r15+r8]
;;     lea r11d, [r8+rsi]
;;     vpinsrd xmm3, xmm3, [r15+r11], 1
;;     vinsertps xmm3, xmm3, xmm3, 0xc
;;     vpmaddubsw xmm3, xmm3, xmm1
;;     vpmaddwd xmm3, xmm3, xmm0
;;     vpaddd xmm2, xmm2, xmm3
;;     add r10d, -2
;;     add r8d, r9d
;;     cmp r10d, 2
;;     jae short L2
;;     vpshufd xmm0, xmm2, 0xee
;;     vpaddd xmm0, xmm2, xmm0
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd r8d, xmm0
;;     add eax, r8d
;;     and ecx, 1
;; L3:
;;     mov r8, rdx
;;     sub r8d, ecx
;;     add r8d, -1
;;     mov r9, rdx
;;     sub r9d, r8d
;;     add r9d, -1
;;     je short L5
;;     mov r8, rdx
;;     sub r8d, ecx
;;     sub edx, r8d
;;     imul r8d, esi
;;     add edi, r8d
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L4:
;;     movzx ecx, byte ptr [r15+rdi]
;;     add ecx, eax
;;     movzx r8d, byte ptr [r15+rdi+1]
;;     add ecx, r8d
;;     movzx r8d, byte ptr [r15+rdi+2]
;;     add ecx, r8d
;;     movzx r8d, byte ptr [r15+rdi+3]
;;     lea eax, [rcx+r8]
;;     add edi, esi
;;     add edx, -1
;;     jne short L4
;; L5:
;;     vzeroupper
;;     ret
;; L6:
;;     xor eax, eax
;;     jmp short L4
;;
;; filter:
;;     push rbx
;;     push rbp
;;     push r12
;; L1:
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea r8d, [rdi+4]
;;     vmovd xmm0, r8d
;;     vbroadcastss ymm0, xmm0
;;     vpaddd ymm0, ymm0, [const 00000000 00000004 00000008 0000000c 00000010 00000014 00000018 0000001c]
;;     vmovd xmm1, ecx
;;     vbroadcastss ymm1, xmm1
;;     vpcmpeqd ymm0, ymm0, ymm1
;;     vmovmskps r8d, ymm0
;;     xor r8d, 0xff
;;     not r8d
;;     test r8b, 0x7f
;;     jne L3
;;     lea r9, [rdi+0x20]
;;     mov r10, rax
;;     sub r10, r9
;;     js L8
;;     vxorps xmm0, xmm0, xmm0
;;     xor r10d, r10d
;;     nop (3 bytes)
;; L2:
;;     lea r11d, [rsi+r10]
;;     lea rbx, [r11+0x20]
;;     mov rbp, rax
;;     sub rbp, rbx
;;     mov r12, rdi
;;     sub r12, rbx
;;     mov rbx, r11
;;     sub rbx, r9
;;     and r12, rbx
;;     or rbp, r12
;;     js L8
;;     vmovups ymm1, [r15+r11]
;;     lea r11, [r10+0x40]
;;     lea rbx, [r10+0x44]
;;     mov rbp, rax
;;     sub rbp, rbx
;;     mov r12, rdi
;;     sub r12, rbx
;;     sub r11, r9
;;     and r12, r11
;;     or rbp, r12
;;     js L8
;;     vbroadcastss ymm2, [r15+r10+0x40]
;;     vmulps ymm1, ymm1, ymm2
;;     vaddps ymm0, ymm0, ymm1
;;     add r10d, 4
;;     cmp r10d, edx
;;     jne short L2
;;     vmovups [r15+rdi], ymm0
;;     add esi, 0x20
;;     add edi, 0x20
;;     cmp r8b, 0
;;     je L1
;;     jmp L7
;; L3:
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea r8d, [rdi+4]
;;     vmovd xmm0, r8d
;;     vbroadcastss xmm0, xmm0
;;     vpaddd xmm0, xmm0, [const 00000000 00000004 00000008 0000000c]
;;     vmovd xmm1, ecx
;;     vbroadcastss xmm1, xmm1
;;     vpcmpeqd xmm0, xmm0, xmm1
;;     vmovmskps r8d, xmm0
;;     xor r8d, 0xf
;;     not r8d
;;     test r8b, 7
;;     jne L5
;;     lea r9, [rdi+0x10]
;;     mov r10, rax
;;     sub r10, r9
;;     js L9
;;     vxorps xmm0, xmm0, xmm0
;;     xor r10d, r10d
;;     nop (8 bytes)
;; L4:
;;     lea r11d, [rsi+r10]
;;     lea rbx, [r11+0x10]
;;     mov rbp, rax
;;     sub rbp, rbx
;;     mov r12, rdi
;;     sub r12, rbx
;;     mov rbx, r11
;;     sub rbx, r9
;;     and r12, rbx
;;     or rbp, r12
;;     js L9
;;     vmovups xmm1, [r15+r11]
;;     lea r11, [r10+0x40]
;;     lea rbx, [r10+0x44]
;;     mov rbp, rax
;;     sub rbp, rbx
;;     mov r12, rdi
;;     sub r12, rbx
;;     sub r11, r9
;;     and r12, r11
;;     or rbp, r12
;;     js L9
;;     vbroadcastss xmm2, [r15+r10+0x40]
;;     vmulps xmm1, xmm1, xmm2
;;     vaddps xmm0, xmm0, xmm1
;;     add r10d, 4
;;     cmp r10d, edx
;;     jne short L4
;;     vmovups [r15+rdi], xmm0
;;     add esi, 0x10
;;     add edi, 0x10
;;     test r8b, 0xf
;;     je L3
;;     jmp short L7
;; L5:
;;     vxorps xmm0, xmm0, xmm0
;;     xor eax, eax
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L6:
;;     lea r8d, [rsi+rax]
;;     vmovss xmm1, [r15+r8]
;;     vmulss xmm1, xmm1, [r15+rax+0x40]
;;     vaddss xmm0, xmm0, xmm1
;;     add eax, 4
;;     cmp eax, edx
;;     jne short L6
;;     vmovss [r15+rdi], xmm0
;;     add esi, 4
;;     add edi, 4
;;     cmp edi, ecx
;;     jne short L5
;; L7:
;;     vzeroupper
;;     pop r12
;;     pop rbp
;;     pop rbx
;;     ret
;; L8:
;;     jmp L3
;; L9:
;;     jmp short L5

;; ==== aarch64
;; look_up:
;;     add w3, w0, #1
;;     sub w3, w1, w3
;;     add w3, w3, #1
;;     cmp w3, #0x10
;;     b.lo L4
;;     sub w4, w3, #1
;;     ldr x5, [x27, #0x20]
;;     ldr x5, [x5]
;;     add x4, x0, x4
;;     add x4, x4, #1
;;     cmp x4, x5
;;     b.hi L6
;;     add x6, x2, #0x20
;;     cmp x6, x5
;;     b.hi L6
;;     sub x4, x2, x4
;;     sub x6, x0, x6
;;     and x4, x4, x6
;;     tbnz x4, #0x3f, L6
;;     add x4, x28, w2, uxtw
;;     ldp q0, q1, [x4]
;;     mov x6, x3
;;     mov x5, x0
;;     movi v2.16b, #0x10
;;     movi v3.16b, #0xf
;;     movi v4.16b, #0x1f
;; L1:
;;     ldr q5, [x28, w5, uxtw]
;;     and v5.16b, v5.16b, v4.16b
;;     and v6.16b, v5.16b, v3.16b
;;     tbl v7.16b, {v0.16b}, v6.16b
;;     tbl v6.16b, {v1.16b}, v6.16b
;;     and v5.16b, v5.16b, v2.16b
;;     cmeq v5.16b, v5.16b, v2.16b
;;     bsl v5.16b, v6.16b, v7.16b
;;     str q5, [x28, w5, uxtw]
;;     sub w6, w6, #0x10
;;     add w5, w5, #0x10
;;     cmp w6, #0x10
;;     b.hs L1
;;     and w5, w3, #0xf
;;     cmp w5, #4
;;     b.lo L3
;;     sub w6, w3, w5
;;     add w6, w0, w6
;;     ldp q0, q1, [x4]
;;     mov x4, x5
;;     movi v2.16b, #0x10
;;     movi v3.16b, #0xf
;;     movi v4.16b, #0x1f
;; L2:
;;     ldr s5, [x28, w6, uxtw]
;;     and v5.16b, v5.16b, v4.16b
;;     and v6.16b, v5.16b, v3.16b
;;     tbl v7.16b, {v0.16b}, v6.16b
;;     tbl v6.16b, {v1.16b}, v6.16b
;;     and v5.16b, v5.16b, v2.16b
;;     cmeq v5.16b, v5.16b, v2.16b
;;     bsl v5.16b, v6.16b, v7.16b
;;     str s5, [x28, w6, uxtw]
;;     sub w4, w4, #4
;;     add w6, w6, #4
;;     cmp w4, #4
;;     b.hs L2
;;     and w5, w5, #3
;; L3:
;;     sub w4, w3, w5
;;     sub w4, w4, #1
;;     add w4, w0, w4
;;     add w4, w4, #1
;;     cmp w4, w1
;;     b.eq L5
;;     sub w3, w3, w5
;;     add w0, w0, w3
;; L4:
;;     ldrb w3, [x28, w0, uxtw]
;;     and w3, w3, #0x1f
;;     add w3, w2, w3
;;     ldrb w3, [x28, w3, uxtw]
;;     strb w3, [x28, w0, uxtw]
;;     add w0, w0, #1
;;     cmp w0, w1
;;     b.ne L4
;; L5:
;;     ret
;; L6:
;;     b L4
;;
;; rows:
;;     mov w3, #0
;;     cmp w2, #8
;;     b.lo L2
;;     sub w3, w2, #1
;;     ldr x4, [x27, #0x20]
;;     ldr x4, [x4]
;;     sxtw x5, w1
;;     madd x3, x3, x5, x0
;;     cmp x0, x3
;;     csel x5, x0, x3, lt
;;     csel x3, x0, x3, gt
;;     add x3, x3, #4
;;     cmp x3, x4
;;     b.hi L4
;;     tbnz x5, #0x3f, L4
;;     lsl w3, w1, #2
;;     mov x5, x2
;;     mov x4, x0
;;     movi v0.4s, #0
;; L1:
;;     ldr s1, [x28, w4, uxtw]
;;     add w6, w4, w1
;;     add x16, x28, w6, uxtw
;;     ld1 {v1.s}[1], [x16]
;;     add w6, w6, w1
;;     add x16, x28, w6, uxtw
;;     ld1 {v1.s}[2], [x16]
;;     add w6, w6, w1
;;     add x16, x28, w6, uxtw
;;     ld1 {v1.s}[3], [x16]
;;     uaddlp v1.8h, v1.16b
;;     uadalp v0.4s, v1.8h
;;     sub w5, w5, #4
;;     add w4, w4, w3
;;     cmp w5, #4
;;     b.hs L1
;;     addv s0, v0.4s
;;     fmov w3, s0
;;     and w4, w2, #3
;;     sub w5, w2, w4
;;     sub w5, w5, #1
;;     sub w5, w2, w5
;;     sub w5, w5, #1
;;     cbz w5, L3
;;     sub w4, w2, w4
;;     sub w2, w2, w4
;;     madd w0, w4, w1, w0
;; L2:
;;     add x4, x28, w0, uxtw
;;     ldrb w5, [x4]
;;     add w5, w3, w5
;;     ldrb w6, [x4, #1]
;;     add w5, w5, w6
;;     ldrb w6, [x4, #2]
;;     add w5, w5, w6
;;     ldrb w4, [x4, #3]
;;     add w3, w5, w4
;;     add w0, w0, w1
;;     sub w2, w2, #1
;;     cbnz w2, L2
;; L3:
;;     mov x0, x3
;;     ret
;; L4:
;;     mov w3, #0
;;     b L2
;;
;; filter:
;;     ldr x4, [x27, #0x20]
;;     ldr x4, [x4]
;;     add w5, w0, #4
;;     dup v0.4s, w5
;;     ldr q1, [const 00000000 00000004 00000008 0000000c]
;;     add v0.4s, v0.4s, v1.4s
;;     dup v1.4s, w3
;;     cmeq v0.4s, v0.4s, v1.4s
;;     ldr q1, [const 00000001 00000002 00000004 00000008]
;;     bic v0.16b, v1.16b, v0.16b
;;     addv s0, v0.4s
;;     fmov w5, s0
;;     mvn w5, w5
;;     tst w5, #7
;;     b.ne L2
;;     add x6, x0, #0x10
;;     sub x7, x4, x6
;;     add x8, x28, #0x40
;;     tbnz x7, #0x3f, L5
;;     movi v0.4s, #0
;;     mov w7, #0
;; L1:
;;     add w9, w1, w7
;;     add x10, x9, #0x10
;;     sub x11, x4, x10
;;     sub x10, x0, x10
;;     sub x12, x9, x6
;;     and x10, x10, x12
;;     orr x10, x11, x10
;;     tbnz x10, #0x3f, L5
;;     ldr q1, [x28, w9, uxtw]
;;     add x9, x7, #0x40
;;     add x10, x7, #0x44
;;     sub x11, x4, x10
;;     sub x10, x0, x10
;;     sub x9, x9, x6
;;     and x9, x10, x9
;;     orr x9, x11, x9
;;     tbnz x9, #0x3f, L5
;;     ldr s2, [x8, w7, uxtw]
;;     fmul v1.4s, v1.4s, v2.s[0]
;;     fadd v0.4s, v0.4s, v1.4s
;;     add w7, w7, #4
;;     cmp w7, w2
;;     b.ne L1
;;     ldr q1, [x28, w0, uxtw]
;;     str q0, [x28, w0, uxtw]
;;     add w1, w1, #0x10
;;     add w0, w0, #0x10
;;     tst w5, #0xf
;;     b.eq filter
;;     b L4
;; L2:
;;     add x4, x28, #0x40
;;     movi v0.2s, #0
;;     mov w5, #0
;; L3:
;;     add w6, w1, w5
;;     ldr s1, [x28, w6, uxtw]
;;     ldr s2, [x4, w5, uxtw]
;;     fmul s1, s1, s2
;;     fadd s0, s0, s1
;;     add w5, w5, #4
;;     cmp w5, w2
;;     b.ne L3
;;     ldr wzr, [x28, w0, uxtw]
;;     str s0, [x28, w0, uxtw]
;;     add w1, w1, #4
;;     add w0, w0, #4
;;     cmp w0, w3
;;     b.ne L2
;; L4:
;;     ret
;; L5:
;;     b L2
