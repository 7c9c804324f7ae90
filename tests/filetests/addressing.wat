;; An offset joins the address. A sum of i32 values wraps, so it is computed in 32 bits first.
;; targets: x86-64-v3
(module
  (memory 1)
  (memory $other 1)
  (global $counter (mut i32) (i32.const 0))
  (func (export "offset") (param i32) (result i32)
    (i32.load offset=16 (local.get 0)))
  (func (export "constant_address") (result i64)
    (i64.load offset=8 (i32.const 1024)))
  (func (export "wrapping_sum") (param i32) (result i32)
    (i32.load (i32.add (local.get 0) (i32.const 16))))
  (func (export "element") (param i32 i32) (result f32)
    (f32.load offset=4 (i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 2)))))
  (func (export "table_of_bytes") (param i32) (result i32)
    (i32.load offset=4096 (i32.shl (i32.and (local.get 0) (i32.const 255)) (i32.const 2))))
  (func (export "offset_past_2_gib") (param i32) (result i32)
    (i32.load offset=0x80000000 (local.get 0)))
  (func (export "second_memory") (param i32) (result i32)
    (i32.load $other offset=4 (local.get 0)))
  (func (export "global")
    (global.set $counter (i32.add (global.get $counter) (i32.const 1))))
  (func (export "three_terms") (param i32 i32) (result i32)
    (i32.add (i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 3))) (i32.const 12))))

;; ==== x86-64-v3
;; offset:
;;     mov eax, [r15+rdi+0x10]
;;     ret
;;
;; constant_address:
;;     mov rax, [r15+0x408]
;;     ret
;;
;; wrapping_sum:
;;     add edi, 0x10
;;     mov eax, [r15+rdi]
;;     ret
;;
;; element:
;;     lea esi, [rdi+rsi*4]
;;     vmovss xmm0, [r15+rsi+4]
;;     ret
;;
;; table_of_bytes:
;;     movzx edi, dil
;;     mov eax, [r15+rdi*4+0x1000]
;;     ret
;;
;; offset_past_2_gib:
;;     mov eax, 0x80000000
;;     add rdi, rax
;;     mov eax, [r15+rdi]
;;     ret
;;
;; second_memory:
;;     mov rax, [r14+0x28]
;;     mov eax, [rax+rdi+4]
;;     ret
;;
;; global:
;;     add dword ptr [r14+0x38], 1
;;     ret
;;
;; three_terms:
;;     lea eax, [rdi+rsi*8+0xc]
;;     ret
