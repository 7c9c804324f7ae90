;; The relaxed operators whose one instruction would give a result that WebAssembly does not allow, or that differs
;; between widths: a lane select goes by the top bit of a whole 16-bit lane, and pairs of products saturate.
;; targets: x86-64-v3 x86-64-v4,+avx512vnni aarch64,+dotprod armv7
(module
  (memory 1)
  (func (export "select_in_loop") (param $at i32) (param $end i32) (param $a v128) (param $b v128)
    (loop $next
      (v128.store (local.get $at) (i16x8.relaxed_laneselect (local.get $a) (local.get $b) (v128.load (local.get $at))))
      (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end)))))
  (func (export "dot") (param v128 v128) (result v128)
    (i16x8.relaxed_dot_i8x16_i7x16_s (local.get 0) (local.get 1)))
  (func (export "dot_add") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_dot_i8x16_i7x16_add_s (local.get 1) (local.get 2) (local.get 0)))
  (func (export "dot_add_of_seven_bits") (param v128 v128 v128) (result v128)
    (i32x4.relaxed_dot_i8x16_i7x16_add_s (local.get 1) (i8x16.shr_u (local.get 2) (i32.const 1)) (local.get 0))))

;; ==== x86-64-v3
;; select_in_loop:
;;     lea eax, [rdi+0x10]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     add rcx, 0x10
;;     sar rcx, 5
;;     cmp rcx, 8
;;     jl L2
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 5
;;     lea rdx, [rdi+rdx+0x20]
;;     sub rax, rdx
;;     js L2
;;     mov ecx, ecx
;;     vinserti128 ymm2, ymm0, xmm0, 1
;;     vinserti128 ymm3, ymm1, xmm1, 1
;;     mov rdx, rcx
;;     mov rax, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (8 bytes)
;; L1:
;;     vmovups ymm4, [r15+rax]
;;     vpsraw ymm4, ymm4, 0xf
;;     vpblendvb ymm4, ymm3, ymm2, ymm4
;;     vmovups [r15+rax], ymm4
;;     add eax, 0x20
;;     add edx, -1
;;     jne short L1
;;     shl ecx, 5
;;     add edi, ecx
;;     cmp edi, esi
;;     je short L3
;;     nop (8 bytes)
;; L2:
;;     vmovups xmm2, [r15+rdi]
;;     vpsraw xmm2, xmm2, 0xf
;;     vpblendvb xmm2, xmm1, xmm0, xmm2
;;     vmovups [r15+rdi], xmm2
;;     add edi, 0x10
;;     cmp edi, esi
;;     jne short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; dot:
;;     vpmaddubsw xmm0, xmm1, xmm0
;;     ret
;;
;; dot_add:
;;     vpmaddubsw xmm1, xmm2, xmm1
;;     vpmaddwd xmm1, xmm1, [const 00010001 00010001 00010001 00010001]
;;     vpaddd xmm0, xmm1, xmm0
;;     ret
;;
;; dot_add_of_seven_bits:
;;     vpsrlw xmm2, xmm2, 1
;;     vpand xmm2, xmm2, [const 7f7f7f7f 7f7f7f7f 7f7f7f7f 7f7f7f7f]
;;     vpmaddubsw xmm1, xmm2, xmm1
;;     vpmaddwd xmm1, xmm1, [const 00010001 00010001 00010001 00010001]
;;     vpaddd xmm0, xmm1, xmm0
;;     ret

;; ==== x86-64-v4,+avx512vnni
;; select_in_loop:
;;     lea eax, [rdi+0x10]
;;     mov rcx, rsi
;;     sub ecx, eax
;;     add rcx, 0x10
;;     sar rcx, 6
;;     cmp rcx, 3
;;     jl L2
;;     mov rax, [r14+0x20]
;;     mov rax, [rax]
;;     lea rdx, [rcx-1]
;;     shl rdx, 6
;;     lea rdx, [rdi+rdx+0x40]
;;     sub rax, rdx
;;     js L2
;;     mov ecx, ecx
;;     vinserti128 ymm2, ymm0, xmm0, 1
;;     vinserti64x4 zmm2, zmm2, ymm2, 1
;;     vinserti128 ymm3, ymm1, xmm1, 1
;;     vinserti64x4 zmm3, zmm3, ymm3, 1
;;     mov rdx, rcx
;;     mov rax, rdi
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vmovups zmm4, [r15+rax]
;;     vpmovw2m k1, zmm4
;;     vpblendmw zmm4{k1}, zmm3, zmm2
;;     vmovups [r15+rax], zmm4
;;     add eax, 0x40
;;     add edx, -1
;;     jne short L1
;;     shl ecx, 6
;;     add edi, ecx
;;     cmp edi, esi
;;     je short L3
;;     nop (5 bytes)
;; L2:
;;     vmovups xmm2, [r15+rdi]
;;     vpsraw xmm2, xmm2, 0xf
;;     vpblendvb xmm2, xmm1, xmm0, xmm2
;;     vmovups [r15+rdi], xmm2
;;     add edi, 0x10
;;     cmp edi, esi
;;     jne short L2
;; L3:
;;     vzeroupper
;;     ret
;;
;; dot:
;;     vpmaddubsw xmm0, xmm1, xmm0
;;     ret
;;
;; dot_add:
;;     vpmaddubsw xmm1, xmm2, xmm1
;;     vpmaddwd xmm1, xmm1, [const 00010001 00010001 00010001 00010001]
;;     vpaddd xmm0, xmm1, xmm0
;;     ret
;;
;; dot_add_of_seven_bits:
;;     vpsrlw xmm2, xmm2, 1
;;     vpand xmm2, xmm2, [const 7f7f7f7f 7f7f7f7f 7f7f7f7f 7f7f7f7f]
;;     vpdpbusd xmm0, xmm2, xmm1
;;     ret

;; ==== aarch64,+dotprod
;; select_in_loop:
;;     ldr q2, [x28, w0, uxtw]
;;     bsl v2.16b, v0.16b, v1.16b
;;     str q2, [x28, w0, uxtw]
;;     add w0, w0, #0x10
;;     cmp w0, w1
;;     b.ne select_in_loop
;;     ret
;;
;; dot:
;;     smull v2.8h, v0.8b, v1.8b
;;     smull2 v0.8h, v0.16b, v1.16b
;;     uzp1 v1.8h, v2.8h, v0.8h
;;     uzp2 v0.8h, v2.8h, v0.8h
;;     sqadd v0.8h, v1.8h, v0.8h
;;     ret
;;
;; dot_add:
;;     smull v3.8h, v1.8b, v2.8b
;;     smull2 v1.8h, v1.16b, v2.16b
;;     uzp1 v2.8h, v3.8h, v1.8h
;;     uzp2 v1.8h, v3.8h, v1.8h
;;     sqadd v1.8h, v2.8h, v1.8h
;;     sadalp v0.4s, v1.8h
;;     ret
;;
;; dot_add_of_seven_bits:
;;     ushr v2.16b, v2.16b, #1
;;     sdot v0.4s, v1.16b, v2.16b
;;     ret

;; ==== armv7
;; select_in_loop:
;;     uqadd16 r2, r0, r9
;;     add r2, r2, r11
;; L1:
;;     vld1.8 {d4, d5}, [r2]
;;     vbsl q2, q0, q1
;;     vst1.8 {d4, d5}, [r2]!
;;     add r0, r0, #0x10
;;     cmp r0, r1
;;     bne L1
;;     bx lr
;;
;; dot:
;;     vmull.s8 q2, d0, d2
;;     vmull.s8 q0, d1, d3
;;     vpaddl.s16 q2, q2
;;     vpaddl.s16 q0, q0
;;     vqmovn.s32 d4, q2
;;     vqmovn.s32 d5, q0
;;     vorr q0, q2, q2
;;     bx lr
;;
;; dot_add:
;;     vmull.s8 q3, d2, d4
;;     vmull.s8 q1, d3, d5
;;     vpaddl.s16 q3, q3
;;     vpaddl.s16 q1, q1
;;     vqmovn.s32 d6, q3
;;     vqmovn.s32 d7, q1
;;     vpadal.s16 q0, q3
;;     bx lr
;;
;; dot_add_of_seven_bits:
;;     vshr.u8 q2, q2, #1
;;     vmull.s8 q3, d2, d4
;;     vmull.s8 q1, d3, d5
;;     vpadd.i16 d6, d6, d7
;;     vpadd.i16 d7, d2, d3
;;     vpadal.s16 q0, q3
;;     bx lr
