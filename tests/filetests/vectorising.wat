;; Scalar loops and straight code that get a vector version behind a guard.
;; targets: x86-64-v3 x86-64-v4 aarch64
(module
  (memory 1)

  ;; The sum fits in 16 bits, so a vector holds twice the lanes that i32 would give it.
  (func (export "average") (param $to i32) (param $from i32) (param $end i32)
    (loop $next
      (i32.store8 (local.get $to)
        (i32.shr_u (i32.add (i32.load8_u (local.get $from)) (i32.load8_u offset=1 (local.get $from))) (i32.const 1)))
      (local.set $to (i32.add (local.get $to) (i32.const 1)))
      (br_if $next (i32.ne (local.tee $from (i32.add (local.get $from) (i32.const 1))) (local.get $end)))))

  ;; The branch becomes a mask, and the other elements are written back.
  (func (export "threshold") (param $p i32) (param $end i32)
    (loop $next
      (if (i32.lt_s (i32.load (local.get $p)) (i32.const 9)) (then (i32.store (local.get $p) (i32.const 0))))
      (br_if $next (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 4))) (local.get $end)))))

  (func (export "squared_error") (param $a i32) (param $b i32) (result i32) (local $d i32)
    (i32.const 0)
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=0 (local.get $a)) (i32.load8_u offset=0 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=1 (local.get $a)) (i32.load8_u offset=1 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=2 (local.get $a)) (i32.load8_u offset=2 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=3 (local.get $a)) (i32.load8_u offset=3 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=4 (local.get $a)) (i32.load8_u offset=4 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=5 (local.get $a)) (i32.load8_u offset=5 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=6 (local.get $a)) (i32.load8_u offset=6 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=7 (local.get $a)) (i32.load8_u offset=7 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=8 (local.get $a)) (i32.load8_u offset=8 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=9 (local.get $a)) (i32.load8_u offset=9 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=10 (local.get $a)) (i32.load8_u offset=10 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=11 (local.get $a)) (i32.load8_u offset=11 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=12 (local.get $a)) (i32.load8_u offset=12 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=13 (local.get $a)) (i32.load8_u offset=13 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=14 (local.get $a)) (i32.load8_u offset=14 (local.get $b)))) (local.get $d)))
    (i32.add (i32.mul (local.tee $d (i32.sub (i32.load8_u offset=15 (local.get $a)) (i32.load8_u offset=15 (local.get $b)))) (local.get $d)))))

;; ==== x86-64-v3
;; average:
;;     lea eax, [rsi+1]
;;     mov rcx, rdx
;;     sub ecx, eax
;;     add ecx, 1
;;     cmp ecx, 9
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov r8, [r14+0x20]
;;     mov r8, [r8]
;;     lea r9, [rsi+rax+2]
;;     cmp r9, r8
;;     ja L7
;;     lea rax, [rdi+rax+1]
;;     cmp rax, r8
;;     ja L7
;;     lea eax, [rdi-0x10]
;;     mov r8, rsi
;;     sub r8d, eax
;;     cmp r8d, 0x10
;;     jb L7
;;     mov rax, rcx
;;     cmp ecx, 0x10
;;     jb L2
;;     mov r9, rcx
;;     mov rax, rsi
;;     mov r8, rdi
;;     vbroadcasti128 ymm0, [const 06040200 0e0c0a08 80808080 80808080]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vpmovzxbw ymm1, [r15+rax]
;;     vpmovzxbw ymm2, [r15+rax+1]
;;     vpaddw ymm1, ymm1, ymm2
;;     vpsrlw ymm1, ymm1, 1
;;     vpshufb ymm1, ymm1, ymm0
;;     vpermq ymm1, ymm1, 8
;;     vmovups [r15+r8], xmm1
;;     add r9d, -0x10
;;     add eax, 0x10
;;     add r8d, 0x10
;;     cmp r9d, 0x10
;;     jae short L1
;;     mov rax, rcx
;;     and ecx, 0xf
;;     mov r8, rcx
;;     mov rcx, rax
;;     mov rax, r8
;; L2:
;;     cmp eax, 4
;;     jb short L4
;;     mov r8, rcx
;;     sub r8d, eax
;;     lea r9d, [rdi+r8]
;;     add r8d, esi
;;     mov r10, rax
;;     vmovups xmm0, [const 06040200 80808080 80808080 80808080]
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L3:
;;     vmovd xmm1, [r15+r8]
;;     vpmovzxbw xmm1, xmm1
;;     vmovd xmm2, [r15+r8+1]
;;     vpmovzxbw xmm2, xmm2
;;     vpaddw xmm1, xmm1, xmm2
;;     vpsrlw xmm1, xmm1, 1
;;     vpshufb xmm1, xmm1, xmm0
;;     vmovss [r15+r9], xmm1
;;     add r10d, -4
;;     add r8d, 4
;;     add r9d, 4
;;     cmp r10d, 4
;;     jae short L3
;;     and eax, 3
;; L4:
;;     mov r8, rcx
;;     sub r8d, eax
;;     add r8d, -1
;;     lea r8d, [rsi+r8+1]
;;     cmp r8d, edx
;;     je short L6
;;     sub ecx, eax
;;     add edi, ecx
;;     add esi, ecx
;;     nop (6 bytes)
;; L5:
;;     movzx eax, byte ptr [r15+rsi]
;;     movzx ecx, byte ptr [r15+rsi+1]
;;     add eax, ecx
;;     shr eax, 1
;;     mov [r15+rdi], al
;;     add edi, 1
;;     add esi, 1
;;     cmp esi, edx
;;     jne short L5
;; L6:
;;     vzeroupper
;;     ret
;; L7:
;;     jmp short L5
;;
;; threshold:
;;     lea eax, [rdi+4]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     add ecx, 4
;;     shr ecx, 2
;;     cmp ecx, 6
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov rdx, [r14+0x20]
;;     lea rax, [rdi+rax*4+4]
;;     cmp rax, [rdx]
;;     ja L8
;;     mov rax, rcx
;;     cmp ecx, 8
;;     jb L2
;;     mov rdx, rcx
;;     mov rax, rdi
;;     vbroadcastss ymm0, [const 00000009]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vmovups ymm1, [r15+rax]
;;     vpcmpgtd ymm2, ymm0, ymm1
;;     vpandn ymm1, ymm2, ymm1
;;     vmovups [r15+rax], ymm1
;;     add edx, -8
;;     add eax, 0x20
;;     cmp edx, 8
;;     jae short L1
;;     mov rax, rcx
;;     and ecx, 7
;;     mov rdx, rcx
;;     mov rcx, rax
;;     mov rax, rdx
;; L2:
;;     cmp eax, 4
;;     jb short L4
;;     mov rdx, rcx
;;     sub edx, eax
;;     lea edx, [rdi+rdx*4]
;;     mov r8, rax
;;     vmovups xmm0, [const 00000009 00000009 00000009 00000009]
;;     nop (9 bytes)
;;     nop (1 bytes)
;; L3:
;;     vmovups xmm1, [r15+rdx]
;;     vpcmpgtd xmm2, xmm0, xmm1
;;     vpandn xmm1, xmm2, xmm1
;;     vmovups [r15+rdx], xmm1
;;     add r8d, -4
;;     add edx, 0x10
;;     cmp r8d, 4
;;     jae short L3
;;     and eax, 3
;; L4:
;;     mov rdx, rcx
;;     sub edx, eax
;;     add edx, -1
;;     lea edx, [rdi+rdx*4+4]
;;     cmp edx, esi
;;     je short L7
;;     sub ecx, eax
;;     lea edi, [rdi+rcx*4]
;;     nop (7 bytes)
;; L5:
;;     cmp dword ptr [r15+rdi], 9
;;     jge short L6
;;     mov dword ptr [r15+rdi], 0
;; L6:
;;     add edi, 4
;;     cmp edi, esi
;;     jne short L5
;; L7:
;;     vzeroupper
;;     ret
;; L8:
;;     jmp short L5
;;
;; squared_error:
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rcx, [rdi+0x10]
;;     cmp rcx, rax
;;     ja short L1
;;     lea rcx, [rsi+0x10]
;;     cmp rcx, rax
;;     ja short L1
;;     vpmovzxbw ymm0, [r15+rdi]
;;     vpmovzxbw ymm1, [r15+rsi]
;;     vpsubw ymm0, ymm0, ymm1
;;     vpmaddwd ymm0, ymm0, ymm0
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd eax, xmm0
;;     vzeroupper
;;     ret
;; L1:
;;     movzx eax, byte ptr [r15+rdi]
;;     movzx ecx, byte ptr [r15+rsi]
;;     sub eax, ecx
;;     imul eax, eax
;;     movzx ecx, byte ptr [r15+rdi+1]
;;     movzx edx, byte ptr [r15+rsi+1]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+2]
;;     movzx edx, byte ptr [r15+rsi+2]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+3]
;;     movzx edx, byte ptr [r15+rsi+3]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+4]
;;     movzx edx, byte ptr [r15+rsi+4]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+5]
;;     movzx edx, byte ptr [r15+rsi+5]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+6]
;;     movzx edx, byte ptr [r15+rsi+6]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+7]
;;     movzx edx, byte ptr [r15+rsi+7]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+8]
;;     movzx edx, byte ptr [r15+rsi+8]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+9]
;;     movzx edx, byte ptr [r15+rsi+9]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xa]
;;     movzx edx, byte ptr [r15+rsi+0xa]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xb]
;;     movzx edx, byte ptr [r15+rsi+0xb]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xc]
;;     movzx edx, byte ptr [r15+rsi+0xc]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xd]
;;     movzx edx, byte ptr [r15+rsi+0xd]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xe]
;;     movzx edx, byte ptr [r15+rsi+0xe]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx edi, byte ptr [r15+rdi+0xf]
;;     movzx esi, byte ptr [r15+rsi+0xf]
;;     sub edi, esi
;;     imul edi, edi
;;     add eax, edi
;;     ret

;; ==== x86-64-v4
;; average:
;;     lea eax, [rsi+1]
;;     mov rcx, rdx
;;     sub ecx, eax
;;     add ecx, 1
;;     cmp ecx, 8
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov r8, [r14+0x20]
;;     mov r8, [r8]
;;     lea r9, [rsi+rax+2]
;;     cmp r9, r8
;;     ja L7
;;     lea rax, [rdi+rax+1]
;;     cmp rax, r8
;;     ja L7
;;     lea eax, [rdi-0x20]
;;     mov r8, rsi
;;     sub r8d, eax
;;     cmp r8d, 0x20
;;     jb L7
;;     mov rax, rcx
;;     cmp ecx, 0x20
;;     jb L2
;;     mov r9, rcx
;;     mov rax, rsi
;;     mov r8, rdi
;;     vmovups zmm0, [const 00000000 00000001 00000004 00000005 00000008 00000009 0000000c 0000000d 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000]
;;     vbroadcasti32x4 zmm1, [const 06040200 0e0c0a08 80808080 80808080]
;;     nop (9 bytes)
;;     nop (1 bytes)
;; L1:
;;     vpmovzxbw zmm2, [r15+rax]
;;     vpmovzxbw zmm3, [r15+rax+1]
;;     vpaddw zmm2, zmm2, zmm3
;;     vpsrlw zmm2, zmm2, 1
;;     vpshufb zmm2, zmm2, zmm1
;;     vpermd zmm2, zmm0, zmm2
;;     vmovups [r15+r8], ymm2
;;     add r9d, -0x20
;;     add eax, 0x20
;;     add r8d, 0x20
;;     cmp r9d, 0x20
;;     jae short L1
;;     mov rax, rcx
;;     and ecx, 0x1f
;;     mov r8, rcx
;;     mov rcx, rax
;;     mov rax, r8
;; L2:
;;     cmp eax, 8
;;     jb short L4
;;     mov r8, rcx
;;     sub r8d, eax
;;     lea r9d, [rdi+r8]
;;     add r8d, esi
;;     mov r10, rax
;;     vmovups xmm0, [const 06040200 0e0c0a08 80808080 80808080]
;;     nop (9 bytes)
;;     nop (9 bytes)
;; L3:
;;     vpmovzxbw xmm1, [r15+r8]
;;     vpmovzxbw xmm2, [r15+r8+1]
;;     vpaddw xmm1, xmm1, xmm2
;;     vpsrlw xmm1, xmm1, 1
;;     vpshufb xmm1, xmm1, xmm0
;;     vmovsd [r15+r9], xmm1
;;     add r10d, -8
;;     add r8d, 8
;;     add r9d, 8
;;     cmp r10d, 8
;;     jae short L3
;;     and eax, 7
;; L4:
;;     mov r8, rcx
;;     sub r8d, eax
;;     add r8d, -1
;;     lea r8d, [rsi+r8+1]
;;     cmp r8d, edx
;;     je short L6
;;     sub ecx, eax
;;     add edi, ecx
;;     add esi, ecx
;;     nop (9 bytes)
;;     nop (7 bytes)
;; L5:
;;     movzx eax, byte ptr [r15+rsi]
;;     movzx ecx, byte ptr [r15+rsi+1]
;;     add eax, ecx
;;     shr eax, 1
;;     mov [r15+rdi], al
;;     add edi, 1
;;     add esi, 1
;;     cmp esi, edx
;;     jne short L5
;; L6:
;;     vzeroupper
;;     ret
;; L7:
;;     jmp short L5
;;
;; threshold:
;;     lea eax, [rdi+4]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     add ecx, 4
;;     shr ecx, 2
;;     cmp ecx, 6
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov rdx, [r14+0x20]
;;     lea rax, [rdi+rax*4+4]
;;     cmp rax, [rdx]
;;     ja L8
;;     mov rax, rcx
;;     cmp ecx, 0x10
;;     jb L2
;;     mov rdx, rcx
;;     mov rax, rdi
;;     vbroadcastss zmm0, [const 00000009]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L1:
;;     vmovups zmm1, [r15+rax]
;;     vpcmpnltd k1, zmm1, zmm0
;;     vpblendmd zmm1{k1}{z}, zmm1, zmm1
;;     vmovups [r15+rax], zmm1
;;     add edx, -0x10
;;     add eax, 0x40
;;     cmp edx, 0x10
;;     jae short L1
;;     mov rax, rcx
;;     and ecx, 0xf
;;     mov rdx, rcx
;;     mov rcx, rax
;;     mov rax, rdx
;; L2:
;;     cmp eax, 4
;;     jb short L4
;;     mov rdx, rcx
;;     sub edx, eax
;;     lea edx, [rdi+rdx*4]
;;     mov r8, rax
;;     vmovups xmm0, [const 00000009 00000009 00000009 00000009]
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (1 bytes)
;; L3:
;;     vmovups xmm1, [r15+rdx]
;;     vpcmpgtd xmm2, xmm0, xmm1
;;     vpandn xmm1, xmm2, xmm1
;;     vmovups [r15+rdx], xmm1
;;     add r8d, -4
;;     add edx, 0x10
;;     cmp r8d, 4
;;     jae short L3
;;     and eax, 3
;; L4:
;;     mov rdx, rcx
;;     sub edx, eax
;;     add edx, -1
;;     lea edx, [rdi+rdx*4+4]
;;     cmp edx, esi
;;     je short L7
;;     sub ecx, eax
;;     lea edi, [rdi+rcx*4]
;;     nop (7 bytes)
;; L5:
;;     cmp dword ptr [r15+rdi], 9
;;     jge short L6
;;     mov dword ptr [r15+rdi], 0
;; L6:
;;     add edi, 4
;;     cmp edi, esi
;;     jne short L5
;; L7:
;;     vzeroupper
;;     ret
;; L8:
;;     jmp short L5
;;
;; squared_error:
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rcx, [rdi+0x10]
;;     cmp rcx, rax
;;     ja short L1
;;     lea rcx, [rsi+0x10]
;;     cmp rcx, rax
;;     ja short L1
;;     vpmovzxbw ymm0, [r15+rdi]
;;     vpmovzxbw ymm1, [r15+rsi]
;;     vpsubw ymm0, ymm0, ymm1
;;     vpmaddwd ymm0, ymm0, ymm0
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd eax, xmm0
;;     vzeroupper
;;     ret
;; L1:
;;     movzx eax, byte ptr [r15+rdi]
;;     movzx ecx, byte ptr [r15+rsi]
;;     sub eax, ecx
;;     imul eax, eax
;;     movzx ecx, byte ptr [r15+rdi+1]
;;     movzx edx, byte ptr [r15+rsi+1]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+2]
;;     movzx edx, byte ptr [r15+rsi+2]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+3]
;;     movzx edx, byte ptr [r15+rsi+3]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+4]
;;     movzx edx, byte ptr [r15+rsi+4]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+5]
;;     movzx edx, byte ptr [r15+rsi+5]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+6]
;;     movzx edx, byte ptr [r15+rsi+6]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+7]
;;     movzx edx, byte ptr [r15+rsi+7]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+8]
;;     movzx edx, byte ptr [r15+rsi+8]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+9]
;;     movzx edx, byte ptr [r15+rsi+9]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xa]
;;     movzx edx, byte ptr [r15+rsi+0xa]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xb]
;;     movzx edx, byte ptr [r15+rsi+0xb]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xc]
;;     movzx edx, byte ptr [r15+rsi+0xc]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xd]
;;     movzx edx, byte ptr [r15+rsi+0xd]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx ecx, byte ptr [r15+rdi+0xe]
;;     movzx edx, byte ptr [r15+rsi+0xe]
;;     sub ecx, edx
;;     imul ecx, ecx
;;     add eax, ecx
;;     movzx edi, byte ptr [r15+rdi+0xf]
;;     movzx esi, byte ptr [r15+rsi+0xf]
;;     sub edi, esi
;;     imul edi, edi
;;     add eax, edi
;;     ret

;; ==== aarch64
;; average:
;;     add w3, w1, #1
;;     sub w3, w2, w3
;;     add w3, w3, #1
;;     cmp w3, #9
;;     b.lo L4
;;     sub w4, w3, #1
;;     ldr x5, [x27, #0x20]
;;     ldr x5, [x5]
;;     add x6, x1, x4
;;     add x6, x6, #2
;;     cmp x6, x5
;;     b.hi L6
;;     add x4, x0, x4
;;     add x4, x4, #1
;;     cmp x4, x5
;;     b.hi L6
;;     sub w4, w0, #8
;;     sub w4, w1, w4
;;     cmp w4, #8
;;     b.lo L6
;;     mov x6, x3
;;     mov x5, x1
;;     mov x4, x0
;; L1:
;;     add x7, x28, w5, uxtw
;;     ldr d0, [x7]
;;     ldur d1, [x7, #1]
;;     uaddl v0.8h, v0.8b, v1.8b
;;     shrn v0.8b, v0.8h, #1
;;     ldr xzr, [x28, w4, uxtw]
;;     str d0, [x28, w4, uxtw]
;;     sub w6, w6, #8
;;     add w5, w5, #8
;;     add w4, w4, #8
;;     cmp w6, #8
;;     b.hs L1
;;     and w4, w3, #7
;;     cmp w4, #4
;;     b.lo L3
;;     sub w5, w3, w4
;;     add w6, w0, w5
;;     add w5, w1, w5
;;     mov x7, x4
;; L2:
;;     add x8, x28, w5, uxtw
;;     ldr s0, [x8]
;;     ldur s1, [x8, #1]
;;     uaddl v0.8h, v0.8b, v1.8b
;;     shrn v0.8b, v0.8h, #1
;;     ldr wzr, [x28, w6, uxtw]
;;     str s0, [x28, w6, uxtw]
;;     sub w7, w7, #4
;;     add w5, w5, #4
;;     add w6, w6, #4
;;     cmp w7, #4
;;     b.hs L2
;;     and w4, w4, #3
;; L3:
;;     sub w5, w3, w4
;;     sub w5, w5, #1
;;     add w5, w1, w5
;;     add w5, w5, #1
;;     cmp w5, w2
;;     b.eq L5
;;     sub w3, w3, w4
;;     add w0, w0, w3
;;     add w1, w1, w3
;; L4:
;;     add x3, x28, w1, uxtw
;;     ldrb w4, [x3]
;;     ldrb w3, [x3, #1]
;;     add w3, w4, w3
;;     lsr w3, w3, #1
;;     strb w3, [x28, w0, uxtw]
;;     add w0, w0, #1
;;     add w1, w1, #1
;;     cmp w1, w2
;;     b.ne L4
;; L5:
;;     ret
;; L6:
;;     b L4
;;
;; threshold:
;;     add w2, w0, #4
;;     sub w2, w1, w2
;;     add w2, w2, #4
;;     lsr w2, w2, #2
;;     cmp w2, #6
;;     b.lo L2
;;     sub w3, w2, #1
;;     ldr x4, [x27, #0x20]
;;     ldr x4, [x4]
;;     add x3, x0, x3, lsl #2
;;     add x3, x3, #4
;;     cmp x3, x4
;;     b.hi L5
;;     mov x4, x2
;;     mov x3, x0
;;     movi v0.4s, #9
;; L1:
;;     ldr q1, [x28, w3, uxtw]
;;     cmgt v2.4s, v0.4s, v1.4s
;;     bic v1.16b, v1.16b, v2.16b
;;     str q1, [x28, w3, uxtw]
;;     sub w4, w4, #4
;;     add w3, w3, #0x10
;;     cmp w4, #4
;;     b.hs L1
;;     and w3, w2, #3
;;     sub w4, w2, w3
;;     sub w4, w4, #1
;;     add w4, w0, w4, lsl #2
;;     add w4, w4, #4
;;     cmp w4, w1
;;     b.eq L4
;;     sub w2, w2, w3
;;     add w0, w0, w2, lsl #2
;; L2:
;;     ldr w2, [x28, w0, uxtw]
;;     cmp w2, #9
;;     b.ge L3
;;     str wzr, [x28, w0, uxtw]
;; L3:
;;     add w0, w0, #4
;;     cmp w0, w1
;;     b.ne L2
;; L4:
;;     ret
;; L5:
;;     b L2
;;
;; squared_error:
;;     ldr x2, [x27, #0x20]
;;     ldr x2, [x2]
;;     add x3, x0, #0x10
;;     cmp x3, x2
;;     b.hi L1
;;     add x3, x1, #0x10
;;     cmp x3, x2
;;     b.hi L1
;;     ldr q0, [x28, w0, uxtw]
;;     ldr q1, [x28, w1, uxtw]
;;     usubl v2.8h, v0.8b, v1.8b
;;     smull v3.4s, v2.4h, v2.4h
;;     smull2 v2.4s, v2.8h, v2.8h
;;     addp v2.4s, v3.4s, v2.4s
;;     ushll2 v0.8h, v0.16b, #0
;;     ushll2 v1.8h, v1.16b, #0
;;     sub v0.8h, v0.8h, v1.8h
;;     smull v1.4s, v0.4h, v0.4h
;;     smull2 v0.4s, v0.8h, v0.8h
;;     addp v0.4s, v1.4s, v0.4s
;;     add v0.4s, v2.4s, v0.4s
;;     addv s0, v0.4s
;;     fmov w0, s0
;;     ret
;; L1:
;;     add x0, x28, w0, uxtw
;;     ldrb w2, [x0]
;;     add x1, x28, w1, uxtw
;;     ldrb w3, [x1]
;;     sub w2, w2, w3
;;     mul w2, w2, w2
;;     ldrb w3, [x0, #1]
;;     ldrb w4, [x1, #1]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #2]
;;     ldrb w4, [x1, #2]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #3]
;;     ldrb w4, [x1, #3]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #4]
;;     ldrb w4, [x1, #4]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #5]
;;     ldrb w4, [x1, #5]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #6]
;;     ldrb w4, [x1, #6]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #7]
;;     ldrb w4, [x1, #7]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #8]
;;     ldrb w4, [x1, #8]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #9]
;;     ldrb w4, [x1, #9]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #0xa]
;;     ldrb w4, [x1, #0xa]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #0xb]
;;     ldrb w4, [x1, #0xb]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #0xc]
;;     ldrb w4, [x1, #0xc]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #0xd]
;;     ldrb w4, [x1, #0xd]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w3, [x0, #0xe]
;;     ldrb w4, [x1, #0xe]
;;     sub w3, w3, w4
;;     madd w2, w3, w3, w2
;;     ldrb w0, [x0, #0xf]
;;     ldrb w1, [x1, #0xf]
;;     sub w0, w0, w1
;;     madd w0, w0, w0, w2
;;     ret
