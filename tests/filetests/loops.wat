;; The values that a loop carries stay in their registers: the back edge needs no moves.
;; targets: ir x86-64-v2 x86-64-v3
(module
  (memory 1)
  (func (export "dot") (param $a i32) (param $b i32) (param $n i32) (result v128) (local $sum v128)
    (loop $next
      (local.set $sum (f32x4.add (local.get $sum) (f32x4.mul (v128.load (local.get $a)) (v128.load (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 16)))
      (local.set $b (i32.add (local.get $b) (i32.const 16)))
      (br_if $next (local.tee $n (i32.add (local.get $n) (i32.const -1)))))
    (local.get $sum))
  (func (export "hash") (param $at i32) (param $end i32) (result i32) (local $hash i32)
    (block $done
      (loop $next
        (br_if $done (i32.eq (local.get $at) (local.get $end)))
        (local.set $hash (i32.mul (i32.xor (i32.load8_u (local.get $at)) (local.get $hash)) (i32.const 16777619)))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (br $next)))
    (local.get $hash))
  (func (export "nested") (param $rows i32) (param $width i32) (result i64) (local $x i32) (local $sum i64)
    (loop $row
      (local.set $x (i32.const 0))
      (loop $column
        (local.set $sum (i64.add (i64.load (local.get $x)) (local.get $sum)))
        (br_if $column (i32.lt_u (local.tee $x (i32.add (local.get $x) (i32.const 8))) (local.get $width))))
      (br_if $row (local.tee $rows (i32.sub (local.get $rows) (i32.const 1)))))
    (local.get $sum)))

;; ==== ir
;; function @dot(v0: i32, v1: i32, v2: i32) -> v128 {
;;     v3 = vconst.i32x4 [0 0 0 0]
;;     jump b1(v3, v0, v1, v2)
;; b1(v4: v128, v5: i32, v6: i32, v7: i32):
;;     v8 = load.i8x16 heap v5
;;     v9 = load.i8x16 heap v6
;;     v10 = fmul.f32x4 v8, v9
;;     v11 = fadd.f32x4 v4, v10
;;     v12 = const.i32 16
;;     v13 = add.i32 v5, v12
;;     v14 = add.i32 v6, v12
;;     v15 = const.i32 -1
;;     v16 = add.i32 v7, v15
;;     v17 = const.i32 0
;;     v18 = icmp.i32 ne v16, v17
;;     branch v18, b1(v11, v13, v14, v16), b2
;; b2:
;;     return v11
;; }
;;
;; function @hash(v0: i32, v1: i32) -> i32 {
;;     v2 = const.i32 0
;;     jump b1(v0, v2)
;; b1(v3: i32, v4: i32):
;;     v5 = icmp.i32 eq v3, v1
;;     v6 = mask_uextend.i32 v5
;;     branch v5, b3, b2
;; b2:
;;     v7 = load.i8 heap v3
;;     v8 = xor.i32 v7, v4
;;     v9 = const.i32 0x1000193
;;     v10 = mul.i32 v8, v9
;;     v11 = const.i32 1
;;     v12 = add.i32 v3, v11
;;     jump b1(v12, v10)
;; b3:
;;     return v4
;; }
;;
;; function @nested(v0: i32, v1: i32) -> i64 {
;;     v2 = const.i64 0
;;     jump b1(v0, v2)
;; b1(v3: i32, v4: i64):
;;     v5 = const.i32 0
;;     jump b2(v5, v4)
;; b2(v6: i32, v7: i64):
;;     v8 = load.i64 heap v6
;;     v9 = add.i64 v8, v7
;;     v10 = const.i32 8
;;     v11 = add.i32 v6, v10
;;     v12 = icmp.i32 ult v11, v1
;;     v13 = mask_uextend.i32 v12
;;     branch v12, b2(v11, v9), b3
;; b3:
;;     v14 = const.i32 -1
;;     v15 = add.i32 v3, v14
;;     v16 = icmp.i32 ne v15, v5
;;     branch v16, b1(v15, v9), b4
;; b4:
;;     return v9
;; }

;; ==== x86-64-v2
;; dot:
;;     xorps xmm0, xmm0
;;     nop (9 bytes)
;;     nop (4 bytes)
;; L1:
;;     movups xmm1, [r15+rdi]
;;     movups xmm2, [r15+rsi]
;;     mulps xmm1, xmm2
;;     addps xmm0, xmm1
;;     add edi, 0x10
;;     add esi, 0x10
;;     add edx, -1
;;     jne short L1
;;     ret
;;
;; hash:
;;     xor eax, eax
;;     nop (9 bytes)
;;     nop (5 bytes)
;;     cmp edi, esi
;;     je short L2
;; L1:
;;     movzx ecx, byte ptr [r15+rdi]
;;     xor ecx, eax
;;     imul eax, ecx, 0x1000193
;;     add edi, 1
;;     cmp edi, esi
;;     jne short L1
;; L2:
;;     ret
;;
;; nested:
;;     xor eax, eax
;; L1:
;;     lea ecx, [rsi+7]
;;     shr ecx, 3
;;     cmp esi, 8
;;     mov edx, 0
;;     cmovbe ecx, edx
;;     cmp ecx, 0x21
;;     jb L6
;;     lea edx, [rcx-1]
;;     mov r8, [r14+0x20]
;;     lea rdx, [rdx*8+8]
;;     cmp rdx, [r8]
;;     ja L5
;;     mov r8, rcx
;;     xor edx, edx
;;     xorps xmm0, xmm0
;;     nop (4 bytes)
;; L2:
;;     movups xmm1, [r15+rdx]
;;     paddq xmm0, xmm1
;;     add r8d, -2
;;     add edx, 0x10
;;     cmp r8d, 2
;;     jae short L2
;;     pshufd xmm1, xmm0, 0xee
;;     paddq xmm0, xmm1
;;     movq rdx, xmm0
;;     add rax, rdx
;;     mov rdx, rcx
;;     and edx, 1
;;     mov r8, rcx
;;     sub r8d, edx
;;     add r8d, -1
;;     lea r8d, [r8*8+8]
;;     cmp r8d, esi
;;     jae short L4
;;     sub ecx, edx
;;     shl ecx, 3
;;     nop (7 bytes)
;; L3:
;;     add rax, [r15+rcx]
;;     add ecx, 8
;;     cmp ecx, esi
;;     jb short L3
;; L4:
;;     add edi, -1
;;     jne L1
;;     ret
;; L5:
;;     xor ecx, ecx
;;     jmp short L3
;; L6:
;;     xor ecx, ecx
;;     jmp short L3

;; ==== x86-64-v3
;; dot:
;;     vxorps xmm0, xmm0, xmm0
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L1:
;;     vmovups xmm1, [r15+rdi]
;;     vmulps xmm1, xmm1, [r15+rsi]
;;     vaddps xmm0, xmm0, xmm1
;;     add edi, 0x10
;;     add esi, 0x10
;;     add edx, -1
;;     jne short L1
;;     ret
;;
;; hash:
;;     xor eax, eax
;;     nop (9 bytes)
;;     nop (5 bytes)
;;     cmp edi, esi
;;     je short L2
;; L1:
;;     movzx ecx, byte ptr [r15+rdi]
;;     xor ecx, eax
;;     imul eax, ecx, 0x1000193
;;     add edi, 1
;;     cmp edi, esi
;;     jne short L1
;; L2:
;;     ret
;;
;; nested:
;;     xor eax, eax
;; L1:
;;     lea ecx, [rsi+7]
;;     shr ecx, 3
;;     cmp esi, 8
;;     mov edx, 0
;;     cmovbe ecx, edx
;;     cmp ecx, 0x11
;;     jb L6
;;     lea edx, [rcx-1]
;;     mov r8, [r14+0x20]
;;     lea rdx, [rdx*8+8]
;;     cmp rdx, [r8]
;;     ja L5
;;     mov r8, rcx
;;     xor edx, edx
;;     vxorps xmm0, xmm0, xmm0
;;     nop (3 bytes)
;; L2:
;;     vpaddq ymm0, ymm0, [r15+rdx]
;;     add r8d, -4
;;     add edx, 0x20
;;     cmp r8d, 4
;;     jae short L2
;;     vextracti128 xmm1, ymm0, 1
;;     vpaddq xmm0, xmm0, xmm1
;;     vpshufd xmm1, xmm0, 0xee
;;     vpaddq xmm0, xmm0, xmm1
;;     vmovq rdx, xmm0
;;     add rax, rdx
;;     mov rdx, rcx
;;     and edx, 3
;;     mov r8, rcx
;;     sub r8d, edx
;;     add r8d, -1
;;     lea r8d, [r8*8+8]
;;     cmp r8d, esi
;;     jae short L4
;;     sub ecx, edx
;;     shl ecx, 3
;;     nop (9 bytes)
;;     nop (7 bytes)
;; L3:
;;     add rax, [r15+rcx]
;;     add ecx, 8
;;     cmp ecx, esi
;;     jb short L3
;; L4:
;;     add edi, -1
;;     jne L1
;;     vzeroupper
;;     ret
;; L5:
;;     xor ecx, ecx
;;     jmp short L3
;; L6:
;;     xor ecx, ecx
;;     jmp short L3
