;; Only paths that write nothing and cannot trap are copied. The others lead to a call, which starts afresh.
;; targets: ir
(module
  (memory 1)
  (func $twice (export "twice") (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))
  (func $look_up (export "look_up") (param i32) (result i32)
    (if (i32.eqz (local.get 0)) (then (unreachable)))
    (i32.load8_u offset=65280 (i32.and (call $twice (local.get 0)) (i32.const 255))))
  (func $past_the_end (export "past_the_end") (param i32) (result i32)
    (i32.load8_u offset=65281 (i32.and (local.get 0) (i32.const 255))))
  (func $writes (export "writes") (param i32) (result i32) (i32.store (i32.const 0) (local.get 0)) (local.get 0))

  (func (export "caller") (param i32) (result i32)
    (call $writes (call $past_the_end (call $look_up (local.get 0))))))

;; ==== ir
;; function @twice(v0: i32) -> i32 {
;;     v1 = const.i32 1
;;     v2 = shl.i32 v0, v1
;;     return v2
;; }
;;
;; function @look_up(v0: i32) -> i32 {
;;     v1 = const.i32 0
;;     v2 = icmp.i32 eq v0, v1
;;     v3 = mask_uextend.i32 v2
;;     branch v2, b1, b2
;; b1:
;;     trap unreachable
;; b2:
;;     v4 = const.i32 1
;;     v5 = shl.i32 v0, v4
;;     jump b3(v5)
;; b3(v6: i32):
;;     v7 = const.i32 255
;;     v8 = and.i32 v6, v7
;;     v9 = load.i8 heap v8+65280
;;     return v9
;; }
;;
;; function @past_the_end(v0: i32) -> i32 {
;;     v1 = const.i32 255
;;     v2 = and.i32 v0, v1
;;     v3 = load.i8 heap v2+65281
;;     return v3
;; }
;;
;; function @writes(v0: i32) -> i32 {
;;     v1 = const.i32 0
;;     store.i32 heap v1, v0
;;     return v0
;; }
;;
;; function @caller(v0: i32) -> i32 {
;;     v1 = const.i32 0
;;     v2 = icmp.i32 eq v0, v1
;;     v3 = mask_uextend.i32 v2
;;     branch v2, b3, b1
;; b1:
;;     v4 = const.i32 1
;;     v5 = shl.i32 v0, v4
;;     jump b2(v5)
;; b2(v6: i32):
;;     v7 = const.i32 255
;;     v8 = and.i32 v6, v7
;;     v9 = load.i8 heap v8+65280
;;     jump b4(v9)
;; b3:
;;     rarely
;;     v10: i32 = call @look_up(v0)
;;     jump b4(v10)
;; b4(v11: i32):
;;     v12: i32 = call @past_the_end(v11)
;;     v13: i32 = call @writes(v12)
;;     return v13
;; }
