;; What the optimiser and the layout do to control flow and to loads.
;; targets: x86-64-v3
(module
  (memory 1)
  (global $stack (mut i32) (i32.const 65536))
  (func $work (export "work") (param i32) (result i32) (i32.load (local.get 0)))
  ;; The early return builds no frame, and the trap lies after the common path.
  (func (export "early_return") (param $n i32) (result i32)
    (if (i32.eqz (local.get $n)) (then (return (i32.const 0))))
    (if (i32.gt_u (local.get $n) (i32.const 99)) (then (drop (call $work (i32.const 4))) (unreachable)))
    (i32.add (call $work (local.get $n)) (local.get $n)))
  ;; A state that is set to a constant goes straight to its case.
  (func (export "threaded") (param $state i32) (param $n i32) (result i32)
    (loop $again
      (block $third (block $second (block $first
        (br_table $first $second $third (local.get $state)))
        (local.set $n (i32.load (local.get $n)))
        (local.set $state (i32.const 1))
        (br $again))
        (i32.store (local.get $n) (i32.const 7))
        (local.set $state (i32.const 2))
        (br $again)))
    (local.get $n))
  ;; Each case of an interpreter has its own indirect jump.
  (func (export "dispatch") (param $pc i32) (result i32) (local $value i32)
    (loop $next
      (block $stop (block $e (block $d (block $c (block $b (block $a
        (br_table $a $b $c $d $e $stop (i32.load8_u (local.tee $pc (i32.add (local.get $pc) (i32.const 1))))))
        (local.set $value (i32.add (local.get $value) (i32.const 1))) (br $next))
        (local.set $value (i32.shl (local.get $value) (i32.const 3))) (br $next))
        (local.set $value (i32.load (local.get $value))) (br $next))
        (local.set $value (i32.mul (local.get $value) (local.get $value))) (br $next))
        (local.set $value (i32.xor (local.get $value) (local.get $pc))) (br $next)))
    (local.get $value))
  ;; The stack pointer and the stored word are not loaded again.
  (func (export "forwarded") (param $x i32) (result i32)
    (global.set $stack (i32.sub (global.get $stack) (i32.const 16)))
    (i32.store offset=4 (global.get $stack) (local.get $x))
    (local.set $x (i32.load offset=4 (global.get $stack)))
    (global.set $stack (i32.add (global.get $stack) (i32.const 16)))
    (local.get $x))
  ;; Cheap arms become a conditional move; an arm that loads keeps its branch.
  (func (export "cheap_arms") (param $a i32) (param $b i32) (result i32)
    (if (i32.lt_s (local.get $a) (local.get $b)) (then (local.set $a (i32.add (local.get $b) (i32.const 1)))))
    (i32.mul (local.get $a) (local.get $b)))
  (func (export "loading_arm") (param $a i32) (param $b i32) (result i32)
    (if (i32.lt_s (local.get $a) (local.get $b)) (then (local.set $a (i32.load (local.get $b)))))
    (i32.mul (local.get $a) (local.get $b)))
  ;; The division is done once.
  (func (export "invariant") (param $at i32) (param $x f32)
    (loop $next
      (f32.store (local.get $at) (f32.div (f32.const 1) (local.get $x)))
      (br_if $next (local.tee $at (i32.sub (local.get $at) (i32.const 4)))))))

;; ==== x86-64-v3
;; work:
;;     mov eax, [r15+rdi]
;;     ret
;;
;; early_return:
;;     test edi, edi
;;     jne short L1
;;     xor eax, eax
;;     ret
;; L1:
;;     test [rsp-0x40800], eax
;;     sub rsp, 8
;;     cmp edi, 0x63
;;     ja short L2
;;     mov [rsp], rdi
;;     call work
;;     mov rdi, [rsp]
;;     add eax, edi
;;     add rsp, 8
;;     ret
;; L2:
;;     mov edi, 4
;;     call work
;;     ud1 unreachable
;;
;; threaded:
;;     cmp edi, 1
;;     jb short L1
;;     je short L2
;;     jmp short L3
;; L1:
;;     mov esi, [r15+rsi]
;;     mov edi, 1
;;     jmp short L2
;; L2:
;;     mov dword ptr [r15+rsi], 7
;;     mov edi, 2
;;     jmp short L3
;; L3:
;;     mov rax, rsi
;;     ret
;;
;; dispatch:
;;     xor eax, eax
;;     nop (9 bytes)
;;     nop (5 bytes)
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L1:
;;     add eax, 1
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L2:
;;     shl eax, 3
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L3:
;;     mov eax, [r15+rax]
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae short L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L4:
;;     imul eax, eax
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae short L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L5:
;;     xor eax, edi
;;     add edi, 1
;;     movzx ecx, byte ptr [r15+rdi]
;;     cmp ecx, 5
;;     jae short L6
;;     and ecx, 7
;;     lea rdx, [table L1 L2 L3 L4 L5 L6 L6 L6]
;;     movsxd rcx, [rdx+rcx*4]
;;     add rcx, rdx
;;     jmp rcx
;; L6:
;;     ret
;;
;; forwarded:
;;     mov eax, [r14+0x28]
;;     add eax, -0x10
;;     mov [r14+0x28], eax
;;     mov [r15+rax+4], edi
;;     add eax, 0x10
;;     mov [r14+0x28], eax
;;     mov rax, rdi
;;     ret
;;
;; cheap_arms:
;;     lea eax, [rsi+1]
;;     cmp edi, esi
;;     cmovge eax, edi
;;     imul eax, esi
;;     ret
;;
;; loading_arm:
;;     cmp edi, esi
;;     jge short L1
;;     mov eax, [r15+rsi]
;;     mov rdi, rax
;; L1:
;;     imul edi, esi
;;     mov rax, rdi
;;     ret
;;
;; invariant:
;;     vmovsd xmm1, [const 3f800000 00000000]
;;     vdivss xmm0, xmm1, xmm0
;;     mov rax, rdi
;;     shr eax, 2
;;     cmp eax, 0x11
;;     jb L4
;;     lea ecx, [rax-1]
;;     mov rdx, [r14+0x20]
;;     shl rcx, 2
;;     mov rsi, rdi
;;     sub rsi, rcx
;;     lea rcx, [rdi+4]
;;     cmp rcx, [rdx]
;;     ja L6
;;     test rsi, rsi
;;     js L6
;;     lea ecx, [rdi-0x1c]
;;     vbroadcastss ymm1, xmm0
;;     mov rdx, rax
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (9 bytes)
;;     nop (6 bytes)
;; L1:
;;     vmovups [r15+rcx], ymm1
;;     add edx, -8
;;     add ecx, -0x20
;;     cmp edx, 8
;;     jae short L1
;;     mov rcx, rax
;;     and ecx, 7
;;     cmp ecx, 4
;;     jb short L3
;;     mov rdx, rax
;;     sub edx, ecx
;;     add edx, 3
;;     shl edx, 2
;;     mov rsi, rdi
;;     sub esi, edx
;;     vbroadcastss xmm1, xmm0
;;     mov rdx, rcx
;;     nop (9 bytes)
;;     nop (3 bytes)
;; L2:
;;     vmovups [r15+rsi], xmm1
;;     add edx, -4
;;     add esi, -0x10
;;     cmp edx, 4
;;     jae short L2
;;     and ecx, 3
;; L3:
;;     mov rdx, rax
;;     sub edx, ecx
;;     add edx, -1
;;     shl edx, 2
;;     mov rsi, rdi
;;     sub esi, edx
;;     add esi, -4
;;     je short L5
;;     sub eax, ecx
;;     shl eax, 2
;;     sub edi, eax
;;     nop (9 bytes)
;;     nop (7 bytes)
;; L4:
;;     vmovss [r15+rdi], xmm0
;;     add edi, -4
;;     jne short L4
;; L5:
;;     vzeroupper
;;     ret
;; L6:
;;     jmp short L4
