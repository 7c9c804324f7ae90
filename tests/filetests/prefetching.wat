;; A bucket is fetched while its slot is still being found, unless the table is small.
;; targets: x86-64-v3
(module
  (memory 1)
  (func (export "large") (param $table i32) (param $tags i32) (param $hash i32) (result i32)
    (i32.load
      (i32.add
        (i32.add (local.get $table) (i32.shl (i32.and (local.get $hash) (i32.const 0xffff)) (i32.const 6)))
        (i32.and (i32.load8_u (local.get $tags)) (i32.const 60)))))
  (func (export "small") (param $table i32) (param $tags i32) (param $hash i32) (result i32)
    (i32.load
      (i32.add
        (i32.add (local.get $table) (i32.shl (i32.and (local.get $hash) (i32.const 0xff)) (i32.const 6)))
        (i32.and (i32.load8_u (local.get $tags)) (i32.const 60))))))

;; ==== x86-64-v3
;; large:
;;     movzx edx, dx
;;     shl edx, 6
;;     add edx, edi
;;     prefetcht0 [r15+rdx]
;;     movzx esi, byte ptr [r15+rsi]
;;     and esi, 0x3c
;;     add edx, esi
;;     mov eax, [r15+rdx]
;;     ret
;;
;; small:
;;     movzx edx, dl
;;     shl edx, 6
;;     add edx, edi
;;     movzx esi, byte ptr [r15+rsi]
;;     and esi, 0x3c
;;     add edx, esi
;;     mov eax, [r15+rdx]
;;     ret
