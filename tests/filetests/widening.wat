;; A wide loop stands before the narrow one, behind one test.
;; targets: x86-64-v3 x86-64-v4
(module
  (memory 1)
  (func (export "scale") (param $to i32) (param $from i32) (param $n i32) (param $by f32)
    (loop $next
      (v128.store (local.get $to) (f32x4.mul (v128.load (local.get $from)) (f32x4.splat (local.get $by))))
      (local.set $to (i32.add (local.get $to) (i32.const 16)))
      (local.set $from (i32.add (local.get $from) (i32.const 16)))
      (br_if $next (local.tee $n (i32.add (local.get $n) (i32.const -4))))))
  (func (export "sum_of_words") (param $at i32) (param $end i32) (result v128) (local $sum v128)
    (loop $next
      (local.set $sum (i32x4.add (local.get $sum) (v128.load16x4_s (local.get $at))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end))))
    (local.get $sum))
  (func (export "search") (param $at i32) (param $end i32) (param $needle v128) (result i32)
    (block $found
      (loop $next
        (br_if $found (v128.any_true (i8x16.eq (v128.load (local.get $at)) (local.get $needle))))
        (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end)))))
    (local.get $at))
  ;; Each float sum keeps its order.
  (func (export "accumulators") (param $a i32) (param $b i32) (param $n i32) (result v128 v128 v128 v128)
    (local $x v128) (local $s0 v128) (local $s1 v128) (local $s2 v128) (local $s3 v128)
    (loop $next
      (local.set $x (v128.load32_splat (local.get $a)))
      (local.set $s0 (f32x4.add (local.get $s0) (f32x4.mul (local.get $x) (v128.load (local.get $b)))))
      (local.set $s1 (f32x4.add (local.get $s1) (f32x4.mul (local.get $x) (v128.load offset=16 (local.get $b)))))
      (local.set $s2 (f32x4.add (local.get $s2) (f32x4.mul (local.get $x) (v128.load offset=32 (local.get $b)))))
      (local.set $s3 (f32x4.add (local.get $s3) (f32x4.mul (local.get $x) (v128.load offset=48 (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 4)))
      (local.set $b (i32.add (local.get $b) (i32.const 64)))
      (br_if $next (local.tee $n (i32.add (local.get $n) (i32.const -1)))))
    (local.get $s0) (local.get $s1) (local.get $s2) (local.get $s3))
  ;; With no loop there is no test. The higher store comes first, so the pair faults just when it would.
  (func (export "adjacent_stores") (param $to i32) (param $from i32) (local $high v128) (local $low v128)
    (local.set $low (f32x4.sqrt (f32x4.div (v128.load (local.get $from)) (v128.load offset=32 (local.get $from)))))
    (local.set $high (f32x4.sqrt (f32x4.div (v128.load offset=16 (local.get $from)) (v128.load offset=48 (local.get $from)))))
    (v128.store offset=16 (local.get $to) (local.get $high))
    (v128.store (local.get $to) (local.get $low))))

;; ==== x86-64-v3
;; scale:
;;     vbroadcastss xmm1, xmm0
;;     lea eax, [rdx-4]
;;     add rax, 4
;;     sar rax, 3
;;     cmp rax, 7
;;     jl L2
;;     mov rcx, [r14+0x20]
;;     mov rcx, [rcx]
;;     lea r8, [rax-1]
;;     shl r8, 5
;;     add r8, 0x20
;;     lea r9, [rsi+r8]
;;     mov r10, rcx
;;     sub r10, r9
;;     add r8, rdi
;;     sub rcx, r8
;;     mov r8, rdi
;;     sub r8, rsi
;;     mov r9, r8
;;     neg r9
;;     add r8, -0x20
;;     and r9, r8
;;     or r10, rcx
;;     or r10, r9
;;     js L2
;;     mov eax, eax
;;     vbroadcastss ymm0, xmm0
;;     mov r9, rax
;;     mov rcx, rsi
;;     mov r8, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L1:
;;     vmulps ymm2, ymm0, [r15+rcx]
;;     vmovups [r15+r8], ymm2
;;     add ecx, 0x20
;;     add r8d, 0x20
;;     add r9d, -1
;;     jne short L1
;;     mov rcx, rax
;;     shl ecx, 5
;;     add edi, ecx
;;     add esi, ecx
;;     shl eax, 3
;;     sub edx, eax
;;     je short L3
;;     nop (6 bytes)
;; L2:
;;     vmulps xmm0, xmm1, [r15+rsi]
;;     vmovups [r15+rdi], xmm0
;;     add edi, 0x10
;;     add esi, 0x10
;;     add edx, -4
;;     jne short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; sum_of_words:
;;     lea eax, [rdi+8]
;;     mov rcx, rsi
;;     sub rcx, rax
;;     add rcx, 7
;;     add rcx, 8
;;     sar rcx, 4
;;     vxorps xmm0, xmm0, xmm0
;;     cmp rcx, 5
;;     jl L2
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 4
;;     lea rdx, [rdi+rdx+0x10]
;;     sub rax, rdx
;;     vxorps xmm0, xmm0, xmm0
;;     js L2
;;     mov ecx, ecx
;;     mov rdx, rcx
;;     mov rax, rdi
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vpmovsxwd ymm1, [r15+rax]
;;     vpaddd ymm0, ymm0, ymm1
;;     add eax, 0x10
;;     add edx, -1
;;     jne short L1
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddd xmm0, xmm0, xmm1
;;     shl ecx, 4
;;     add edi, ecx
;;     cmp edi, esi
;;     jae short L3
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L2:
;;     vpmovsxwd xmm1, [r15+rdi]
;;     vpaddd xmm0, xmm0, xmm1
;;     add edi, 8
;;     cmp edi, esi
;;     jb short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; search:
;;     lea eax, [rdi+0x10]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     sar rcx, 5
;;     cmp rcx, 7
;;     jl L3
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 5
;;     lea rdx, [rdi+rdx+0x20]
;;     sub rax, rdx
;;     js L3
;;     mov ecx, ecx
;;     vinserti128 ymm1, ymm0, xmm0, 1
;;     mov rdx, rcx
;;     mov rax, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;; L1:
;;     vpcmpeqb ymm2, ymm1, [r15+rax]
;;     vpmovmskb r8d, ymm2
;;     test r8d, r8d
;;     jne short L2
;;     add eax, 0x20
;;     add edx, -1
;;     jne short L1
;;     xor edx, edx
;; L2:
;;     sub ecx, edx
;;     shl ecx, 5
;;     lea eax, [rdi+rcx]
;;     mov rdi, rax
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L3:
;;     vpcmpeqb xmm1, xmm0, [r15+rdi]
;;     vpmovmskb eax, xmm1
;;     test eax, eax
;;     jne short L4
;;     add edi, 0x10
;;     cmp edi, esi
;;     jne short L3
;; L4:
;;     mov rax, rdi
;;     vzeroupper
;;     ret
;;
;; accumulators:
;;     lea eax, [rdx-1]
;;     add rax, 1
;;     cmp rax, 8
;;     jl L4
;;     mov rcx, [r14+0x20]
;;     mov rcx, [rcx]
;;     lea r8, [rax-1]
;;     lea r9, [rdi+r8*4+4]
;;     mov r10, rcx
;;     sub r10, r9
;;     shl r8, 6
;;     lea r8, [rsi+r8+0x40]
;;     sub rcx, r8
;;     or r10, rcx
;;     js L5
;;     mov eax, eax
;;     mov r9, rax
;;     mov r8, rdi
;;     mov rcx, rsi
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L1:
;;     vbroadcastss ymm2, [r15+r8]
;;     vmulps ymm3, ymm2, [r15+rcx]
;;     vaddps ymm0, ymm0, ymm3
;;     vmulps ymm2, ymm2, [r15+rcx+0x20]
;;     vaddps ymm1, ymm1, ymm2
;;     add r8d, 4
;;     add ecx, 0x40
;;     add r9d, -1
;;     jne short L1
;;     vextracti128 xmm2, ymm0, 1
;;     vextracti128 xmm3, ymm1, 1
;;     lea edi, [rdi+rax*4]
;;     mov rcx, rax
;;     shl ecx, 6
;;     add esi, ecx
;;     sub edx, eax
;;     je short L3
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L2:
;;     vbroadcastss xmm4, [r15+rdi]
;;     vmulps xmm5, xmm4, [r15+rsi]
;;     vaddps xmm0, xmm0, xmm5
;;     vmulps xmm5, xmm4, [r15+rsi+0x10]
;;     vaddps xmm2, xmm2, xmm5
;;     vmulps xmm5, xmm4, [r15+rsi+0x20]
;;     vaddps xmm1, xmm1, xmm5
;;     vmulps xmm4, xmm4, [r15+rsi+0x30]
;;     vaddps xmm3, xmm3, xmm4
;;     add edi, 4
;;     add esi, 0x40
;;     add edx, -1
;;     jne short L2
;; L3:
;;     vmovaps xmm4, xmm2
;;     vmovaps xmm2, xmm1
;;     vmovaps xmm1, xmm4
;;     vzeroupper
;;     ret
;; L4:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm3, xmm3, xmm3
;;     jmp short L2
;; L5:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm3, xmm3, xmm3
;;     jmp short L2
;;
;; adjacent_stores:
;;     vmovups ymm0, [r15+rsi]
;;     vdivps ymm0, ymm0, [r15+rsi+0x20]
;;     vsqrtps ymm0, ymm0
;;     vmovups [r15+rdi], ymm0
;;     vzeroupper
;;     ret

;; ==== x86-64-v4
;; scale:
;;     vbroadcastss xmm1, xmm0
;;     lea eax, [rdx-4]
;;     add rax, 4
;;     sar rax, 4
;;     cmp rax, 3
;;     jl L2
;;     mov rcx, [r14+0x20]
;;     mov rcx, [rcx]
;;     lea r8, [rax-1]
;;     shl r8, 6
;;     add r8, 0x40
;;     lea r9, [rsi+r8]
;;     mov r10, rcx
;;     sub r10, r9
;;     add r8, rdi
;;     sub rcx, r8
;;     mov r8, rdi
;;     sub r8, rsi
;;     mov r9, r8
;;     neg r9
;;     add r8, -0x40
;;     and r9, r8
;;     or r10, rcx
;;     or r10, r9
;;     js L2
;;     mov eax, eax
;;     vbroadcastss zmm0, xmm0
;;     mov r9, rax
;;     mov rcx, rsi
;;     mov r8, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (1 bytes)
;; L1:
;;     vmulps zmm2, zmm0, [r15+rcx]
;;     vmovups [r15+r8], zmm2
;;     add ecx, 0x40
;;     add r8d, 0x40
;;     add r9d, -1
;;     jne short L1
;;     mov rcx, rax
;;     shl ecx, 6
;;     add edi, ecx
;;     add esi, ecx
;;     shl eax, 4
;;     sub edx, eax
;;     je short L3
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L2:
;;     vmulps xmm0, xmm1, [r15+rsi]
;;     vmovups [r15+rdi], xmm0
;;     add edi, 0x10
;;     add esi, 0x10
;;     add edx, -4
;;     jne short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; sum_of_words:
;;     lea eax, [rdi+8]
;;     mov rcx, rsi
;;     sub rcx, rax
;;     add rcx, 7
;;     add rcx, 8
;;     sar rcx, 5
;;     vxorps xmm0, xmm0, xmm0
;;     cmp rcx, 3
;;     jl L2
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 5
;;     lea rdx, [rdi+rdx+0x20]
;;     sub rax, rdx
;;     vxorps xmm0, xmm0, xmm0
;;     js L2
;;     mov ecx, ecx
;;     mov rdx, rcx
;;     mov rax, rdi
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vpmovsxwd zmm1, [r15+rax]
;;     vpaddd zmm0, zmm0, zmm1
;;     add eax, 0x20
;;     add edx, -1
;;     jne short L1
;;     vextracti64x4 ymm1, zmm0, 1
;;     vpaddd ymm0, ymm0, ymm1
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddd xmm0, xmm0, xmm1
;;     shl ecx, 5
;;     add edi, ecx
;;     cmp edi, esi
;;     jae short L3
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L2:
;;     vpmovsxwd xmm1, [r15+rdi]
;;     vpaddd xmm0, xmm0, xmm1
;;     add edi, 8
;;     cmp edi, esi
;;     jb short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; search:
;;     lea eax, [rdi+0x10]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     sar rcx, 6
;;     cmp rcx, 3
;;     jl L3
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 6
;;     lea rdx, [rdi+rdx+0x40]
;;     sub rax, rdx
;;     js L3
;;     mov ecx, ecx
;;     vinserti128 ymm1, ymm0, xmm0, 1
;;     vinserti64x4 zmm1, zmm1, ymm1, 1
;;     mov rdx, rcx
;;     mov rax, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (2 bytes)
;; L1:
;;     vpcmpeqb k1, zmm1, [r15+rax]
;;     kortestq k1, k1
;;     jne short L2
;;     add eax, 0x40
;;     add edx, -1
;;     jne short L1
;;     xor edx, edx
;; L2:
;;     sub ecx, edx
;;     shl ecx, 6
;;     lea eax, [rdi+rcx]
;;     mov rdi, rax
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L3:
;;     vpcmpeqb xmm1, xmm0, [r15+rdi]
;;     vpmovmskb eax, xmm1
;;     test eax, eax
;;     jne short L4
;;     add edi, 0x10
;;     cmp edi, esi
;;     jne short L3
;; L4:
;;     mov rax, rdi
;;     vzeroupper
;;     ret
;;
;; accumulators:
;;     lea eax, [rdx-1]
;;     add rax, 1
;;     cmp rax, 5
;;     jl L4
;;     mov rcx, [r14+0x20]
;;     mov rcx, [rcx]
;;     lea r8, [rax-1]
;;     lea r9, [rdi+r8*4+4]
;;     mov r10, rcx
;;     sub r10, r9
;;     shl r8, 6
;;     lea r8, [rsi+r8+0x40]
;;     sub rcx, r8
;;     or r10, rcx
;;     js L5
;;     mov eax, eax
;;     mov r9, rax
;;     mov rcx, rdi
;;     mov r8, rsi
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L1:
;;     vbroadcastss zmm1, [r15+rcx]
;;     vmulps zmm1, zmm1, [r15+r8]
;;     vaddps zmm0, zmm0, zmm1
;;     add ecx, 4
;;     add r8d, 0x40
;;     add r9d, -1
;;     jne short L1
;;     vextracti64x4 ymm2, zmm0, 1
;;     vextracti128 xmm1, ymm0, 1
;;     vextracti128 xmm3, ymm2, 1
;;     lea edi, [rdi+rax*4]
;;     mov rcx, rax
;;     shl ecx, 6
;;     add esi, ecx
;;     sub edx, eax
;;     je short L3
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L2:
;;     vbroadcastss xmm4, [r15+rdi]
;;     vmulps xmm5, xmm4, [r15+rsi]
;;     vaddps xmm0, xmm0, xmm5
;;     vmulps xmm5, xmm4, [r15+rsi+0x10]
;;     vaddps xmm1, xmm1, xmm5
;;     vmulps xmm5, xmm4, [r15+rsi+0x20]
;;     vaddps xmm2, xmm2, xmm5
;;     vmulps xmm4, xmm4, [r15+rsi+0x30]
;;     vaddps xmm3, xmm3, xmm4
;;     add edi, 4
;;     add esi, 0x40
;;     add edx, -1
;;     jne short L2
;; L3:
;;     vzeroupper
;;     ret
;; L4:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm3, xmm3, xmm3
;;     jmp short L2
;; L5:
;;     vxorps xmm0, xmm0, xmm0
;;     vxorps xmm1, xmm1, xmm1
;;     vxorps xmm2, xmm2, xmm2
;;     vxorps xmm3, xmm3, xmm3
;;     jmp short L2
;;
;; adjacent_stores:
;;     vmovups ymm0, [r15+rsi]
;;     vdivps ymm0, ymm0, [r15+rsi+0x20]
;;     vsqrtps ymm0, ymm0
;;     vmovups [r15+rdi], ymm0
;;     vzeroupper
;;     ret
