;; The shapes of matrix kernels.
;; targets: x86-64-v4,+avx512vnni
(module
  (memory 1)

  ;; Each row of three vectors takes one register of 512 bits.
  (func (export "three_wide") (param $a i32) (param $b i32) (param $end i32) (result v128 v128 v128 v128 v128 v128)
    (local $a0 v128) (local $a1 v128) (local $a2 v128) (local $x v128)
    (local $s0 v128) (local $s1 v128) (local $s2 v128) (local $t0 v128) (local $t1 v128) (local $t2 v128)
    (loop $next
      (local.set $a0 (v128.load offset=0 (local.get $a)))
      (local.set $a1 (v128.load offset=16 (local.get $a)))
      (local.set $a2 (v128.load offset=32 (local.get $a)))
      (local.set $x (v128.load32_splat (local.get $b)))
      (local.set $s0 (f32x4.add (local.get $s0) (f32x4.mul (local.get $x) (local.get $a0))))
      (local.set $s1 (f32x4.add (local.get $s1) (f32x4.mul (local.get $x) (local.get $a1))))
      (local.set $s2 (f32x4.add (local.get $s2) (f32x4.mul (local.get $x) (local.get $a2))))
      (local.set $x (v128.load32_splat offset=4 (local.get $b)))
      (local.set $t0 (f32x4.add (local.get $t0) (f32x4.mul (local.get $x) (local.get $a0))))
      (local.set $t1 (f32x4.add (local.get $t1) (f32x4.mul (local.get $x) (local.get $a1))))
      (local.set $t2 (f32x4.add (local.get $t2) (f32x4.mul (local.get $x) (local.get $a2))))
      (local.set $a (i32.add (local.get $a) (i32.const 48)))
      (br_if $next (i32.ne (local.tee $b (i32.add (local.get $b) (i32.const 8))) (local.get $end))))
    (local.get $s0) (local.get $s1) (local.get $s2) (local.get $t0) (local.get $t1) (local.get $t2))

  (func (export "extended_bytes") (param $sum v128) (param $a v128) (param $b v128) (result v128)
    (i32x4.add
      (i32x4.add (local.get $sum)
        (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b))))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b)))))

  (func (export "scalar_bytes") (param $a i32) (param $b i32) (param $end i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum) (i32.mul (i32.load8_u (local.get $a)) (i32.load8_s (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 1)))
      (br_if $next (i32.ne (local.tee $b (i32.add (local.get $b) (i32.const 1))) (local.get $end))))
    (local.get $sum)))

;; ==== x86-64-v4,+avx512vnni
;; three_wide:
;;     lea eax, [rsi+8]
;;     mov rcx, rdx
;;     sub ecx, eax
;;     add rcx, 8
;;     sar rcx, 3
;;     cmp rcx, 8
;;     jl L4
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea r8, [rcx-1]
;;     imul r9, r8, 0x30
;;     lea r9, [rdi+r9+0x40]
;;     mov r10, rax
;;     sub r10, r9
;;     lea r8, [rsi+r8*8+8]
;;     sub rax, r8
;;     or r10, rax
;;     js L5
;;     mov ecx, ecx
;;     mov r9, rcx
;;     mov r8, rdi
;;     mov rax, rsi
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L1:
;;     vmovups zmm2, [r15+r8]
;;     vshufi64x2 zmm2, zmm2, zmm2, 0xa4
;;     vmulps zmm3, zmm2, [r15+rax]{1to16}
;;     vaddps zmm0, zmm0, zmm3
;;     vmulps zmm2, zmm2, [r15+rax+4]{1to16}
;;     vaddps zmm1, zmm1, zmm2
;;     add r8d, 0x30
;;     add eax, 8
;;     add r9d, -1
;;     jne short L1
;;     vextracti64x4 ymm2, zmm0, 1
;;     vextracti128 xmm3, ymm0, 1
;;     vextracti128 xmm2, ymm2, 1
;;     vextracti64x4 ymm4, zmm1, 1
;;     vextracti128 xmm5, ymm1, 1
;;     vextracti128 xmm4, ymm4, 1
;;     imul eax, ecx, 0x30
;;     add edi, eax
;;     lea esi, [rsi+rcx*8]
;;     cmp esi, edx
;;     je short L3
;;     nop (8 bytes)
;; L2:
;;     vmovups xmm6, [r15+rdi]
;;     vmovups xmm7, [r15+rdi+0x10]
;;     vmovups xmm8, [r15+rdi+0x20]
;;     vbroadcastss xmm9, [r15+rsi]
;;     vmulps xmm10, xmm9, xmm6
;;     vaddps xmm0, xmm0, xmm10
;;     vmulps xmm10, xmm9, xmm7
;;     vaddps xmm3, xmm3, xmm10
;;     vmulps xmm9, xmm9, xmm8
;;     vaddps xmm2, xmm2, xmm9
;;     vbroadcastss xmm9, [r15+rsi+4]
;;     vmulps xmm6, xmm9, xmm6
;;     vaddps xmm1, xmm1, xmm6
;;     vmulps xmm7, xmm9, xmm7
;;     vaddps xmm5, xmm5, xmm7
;;     vmulps xmm8, xmm9, xmm8
;;     vaddps xmm4, xmm4, xmm8
;;     add edi, 0x30
;;     add esi, 8
;;     cmp esi, edx
;;     jne short L2
;; L3:
;;     vmovaps xmm6, xmm3
;;     vmovaps xmm3, xmm1
;;     vmovaps xmm1, xmm6
;;     vmovaps xmm6, xmm5
;;     vmovaps xmm5, xmm4
;;     vmovaps xmm4, xmm6
;;     vzeroupper
;;     ret
;; L4:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm3, xmm3, xmm3
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm5, xmm5, xmm5
;;     vxorps xmm4, xmm4, xmm4
;;     jmp L2
;; L5:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm3, xmm3, xmm3
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm5, xmm5, xmm5
;;     vxorps xmm4, xmm4, xmm4
;;     jmp L2
;;
;; extended_bytes:
;;     vmovups xmm3, [const 09080100 0b0a0302 0d0c0504 0f0e0706]
;;     vpshufb xmm1, xmm1, xmm3
;;     vpshufb xmm2, xmm2, xmm3
;;     vxorps xmm3, xmm3, xmm3
;;     vpdpbusd xmm3, xmm1, xmm2
;;     vpaddd xmm0, xmm3, xmm0
;;     ret
;;
;; scalar_bytes:
;;     lea eax, [rsi+1]
;;     mov rcx, rdx
;;     sub ecx, eax
;;     add ecx, 1
;;     xor r8d, r8d
;;     cmp ecx, 0xa
;;     jb L5
;;     lea eax, [rcx-1]
;;     mov r8, [r14+0x20]
;;     mov r8, [r8]
;;     lea r9, [rdi+rax+1]
;;     cmp r9, r8
;;     ja L7
;;     lea rax, [rsi+rax+1]
;;     cmp rax, r8
;;     ja L7
;;     mov rax, rcx
;;     xor r8d, r8d
;;     cmp ecx, 0x40
;;     jb L2
;;     mov r9, rcx
;;     mov rax, rdi
;;     mov r8, rsi
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L1:
;;     vmovups zmm2, [r15+rax]
;;     vmovups zmm3, [r15+r8]
;;     vmovaps zmm4, zmm0
;;     vpdpbusd zmm4, zmm2, zmm3
;;     vpaddd zmm1, zmm4, zmm1
;;     add r9d, -0x40
;;     add eax, 0x40
;;     add r8d, 0x40
;;     cmp r9d, 0x40
;;     jae short L1
;;     vextracti64x4 ymm0, zmm1, 1
;;     vpaddd ymm0, ymm1, ymm0
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddd xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd eax, xmm0
;;     mov r8, rcx
;;     and ecx, 0x3f
;;     mov r9, rcx
;;     mov rcx, r8
;;     mov r8, rax
;;     mov rax, r9
;; L2:
;;     cmp eax, 8
;;     jb L4
;;     mov r9, rcx
;;     sub r9d, eax
;;     lea r10d, [rdi+r9]
;;     add r9d, esi
;;     mov r11, rax
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L3:
;;     vmovq xmm2, [r15+r10]
;;     vinsertps xmm2, xmm2, xmm2, 0xc
;;     vmovq xmm3, [r15+r9]
;;     vinsertps xmm3, xmm3, xmm3, 0xc
;;     vmovaps xmm4, xmm0
;;     vpdpbusd xmm4, xmm2, xmm3
;;     vpaddd xmm1, xmm4, xmm1
;;     add r11d, -8
;;     add r10d, 8
;;     add r9d, 8
;;     cmp r11d, 8
;;     jae short L3
;;     vpshufd xmm0, xmm1, 0xee
;;     vpaddd xmm0, xmm1, xmm0
;;     vpshufd xmm1, xmm0, 0xe5
;;     vpaddd xmm0, xmm0, xmm1
;;     vmovd r9d, xmm0
;;     add r8d, r9d
;;     and eax, 7
;; L4:
;;     mov r9, rcx
;;     sub r9d, eax
;;     add r9d, -1
;;     lea r9d, [rsi+r9+1]
;;     cmp r9d, edx
;;     je short L6
;;     sub ecx, eax
;;     add edi, ecx
;;     add esi, ecx
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L5:
;;     movzx eax, byte ptr [r15+rdi]
;;     movsx ecx, byte ptr [r15+rsi]
;;     imul eax, ecx
;;     add r8d, eax
;;     add edi, 1
;;     add esi, 1
;;     cmp esi, edx
;;     jne short L5
;; L6:
;;     mov rax, r8
;;     vzeroupper
;;     ret
;; L7:
;;     xor r8d, r8d
;;     jmp short L5
