;; What SSE2 lacks is made of what it has; with `-simd`, each lane is computed on its own.
;; targets: x86-64 x86-64-v3,-simd
(module
  (memory 1)
  (func (export "multiply_and_add") (param $p i32)
    (v128.store (local.get $p)
      (i32x4.add (i32x4.mul (v128.load (local.get $p)) (v128.load offset=16 (local.get $p))) (v128.const i32x4 1 2 3 4))))
  (func (export "widen_and_scale") (param $p i32) (param $scale f32)
    (v128.store (local.get $p)
      (f32x4.mul (f32x4.convert_i32x4_u (v128.load16x4_u (local.get $p))) (f32x4.splat (local.get $scale)))))
  (func (export "find_byte") (param $p i32) (param $byte i32) (result i32)
    (i8x16.bitmask (i8x16.eq (v128.load (local.get $p)) (i8x16.splat (local.get $byte))))))

;; ==== x86-64
;; multiply_and_add:
;;     movups xmm0, [r15+rdi]
;;     movups xmm1, [r15+rdi+0x10]
;;     pshufd xmm2, xmm0, 0xf5
;;     pshufd xmm3, xmm1, 0xf5
;;     pmuludq xmm0, xmm1
;;     pmuludq xmm2, xmm3
;;     shufps xmm0, xmm2, 0x88
;;     pshufd xmm0, xmm0, 0xd8
;;     paddd xmm0, [const 00000001 00000002 00000003 00000004]
;;     movups [r15+rdi], xmm0
;;     ret
;;
;; widen_and_scale:
;;     movq xmm1, [r15+rdi]
;;     xorps xmm2, xmm2
;;     punpcklwd xmm1, xmm2
;;     cvtdq2ps xmm1, xmm1
;;     pshufd xmm0, xmm0, 0
;;     mulps xmm1, xmm0
;;     movups [r15+rdi], xmm1
;;     ret
;;
;; find_byte:
;;     movups xmm0, [r15+rdi]
;;     movd xmm1, esi
;;     punpcklbw xmm1, xmm1
;;     pshuflw xmm1, xmm1, 0
;;     pshufd xmm1, xmm1, 0
;;     pcmpeqb xmm0, xmm1
;;     pmovmskb eax, xmm0
;;     ret

;; ==== x86-64-v3,-simd
;; multiply_and_add:
;;     mov eax, [r15+rdi]
;;     imul eax, [r15+rdi+0x10]
;;     add eax, 1
;;     mov ecx, [r15+rdi+4]
;;     imul ecx, [r15+rdi+0x14]
;;     add ecx, 2
;;     mov edx, [r15+rdi+8]
;;     imul edx, [r15+rdi+0x18]
;;     add edx, 3
;;     mov esi, [r15+rdi+0xc]
;;     imul esi, [r15+rdi+0x1c]
;;     add esi, 4
;;     mov [r15+rdi+0xc], esi
;;     mov [r15+rdi+8], edx
;;     mov [r15+rdi+4], ecx
;;     mov [r15+rdi], eax
;;     ret
;;
;; widen_and_scale:
;;     movzx eax, word ptr [r15+rdi]
;;     vxorps xmm1, xmm1, xmm1
;;     vcvtsi2ss xmm2, xmm1, eax
;;     vmulss xmm2, xmm2, xmm0
;;     movzx eax, word ptr [r15+rdi+2]
;;     vcvtsi2ss xmm3, xmm1, eax
;;     vmulss xmm3, xmm3, xmm0
;;     movzx eax, word ptr [r15+rdi+4]
;;     vcvtsi2ss xmm4, xmm1, eax
;;     vmulss xmm4, xmm4, xmm0
;;     movzx eax, word ptr [r15+rdi+6]
;;     vcvtsi2ss xmm1, xmm1, eax
;;     vmulss xmm0, xmm1, xmm0
;;     vmovss [r15+rdi+0xc], xmm0
;;     vmovss [r15+rdi+8], xmm4
;;     vmovss [r15+rdi+4], xmm3
;;     vmovss [r15+rdi], xmm2
;;     ret
;;
;; find_byte:
;;     movzx eax, sil
;;     mov rcx, 0x101010101010101
;;     imul rax, rcx
;;     mov rcx, rax
;;     xor rax, [r15+rdi]
;;     mov rdx, 0x7f7f7f7f7f7f7f7f
;;     and rdx, rax
;;     mov rsi, 0x7f7f7f7f7f7f7f7f
;;     add rdx, rsi
;;     or rax, rdx
;;     not rax
;;     xor rcx, [r15+rdi+8]
;;     mov rdx, rcx
;;     and rdx, rsi
;;     add rdx, rsi
;;     or rdx, rcx
;;     not rdx
;;     mov rcx, 0x8080808080808080
;;     and rax, rcx
;;     mov rsi, 0x2040810204081
;;     imul rax, rsi
;;     shr rax, 0x38
;;     and rdx, rcx
;;     imul rdx, rsi
;;     shr rdx, 0x38
;;     shl edx, 8
;;     or eax, edx
;;     ret
