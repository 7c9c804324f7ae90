;; Bounds checks: `uqadd16` clamps an index. Neighbours share one, and a loop steps its pointers on.
;; targets: armv7
(memory 1)

(func (export "load") (param i32) (result i32)
  (i32.load (local.get 0)))

(func (export "neighbours") (param i32) (result i32)
  (i32.add (i32.load offset=8 (local.get 0)) (i32.load16_s offset=2 (local.get 0))))

(func (export "store") (param i32 i32)
  (i32.store (local.get 0) (local.get 1)))

(func (export "update") (param i32)
  (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (i32.const 1))))

(func (export "float") (param i32) (result f32)
  (f32.load (local.get 0)))

(func (export "lanes") (param i32 v128) (result v128)
  (v128.store16_lane 5 (local.get 0) (local.get 1)) (v128.load8_lane 9 (local.get 0) (v128.load32_splat (local.get 0))))

(func (export "copy") (param i32 i32 i32)
  (loop
    (v128.store (local.get 0) (v128.load (local.get 1)))
    (local.set 0 (i32.add (local.get 0) (i32.const 16)))
    (local.set 1 (i32.add (local.get 1) (i32.const 16)))
    (br_if 0 (local.tee 2 (i32.sub (local.get 2) (i32.const 1))))))

;; ==== armv7
;; load:
;;     uqadd16 r0, r0, r9
;;     ldr r0, [r11, r0]
;;     bx lr
;;
;; neighbours:
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;;     ldr r1, [r0, #8]
;;     ldrh r0, [r0, #2]
;;     sxtah r0, r1, r0
;;     bx lr
;;
;; store:
;;     uqadd16 r0, r0, r9
;;     ldr r12, [r11, r0]
;;     str r1, [r11, r0]
;;     bx lr
;;
;; update:
;;     uqadd16 r0, r0, r9
;;     ldr r1, [r11, r0]
;;     add r1, r1, #1
;;     str r1, [r11, r0]
;;     bx lr
;;
;; float:
;;     uqadd16 r0, r0, r9
;;     add r12, r11, r0
;;     vld1.32 {d0[0]}, [r12]
;;     bx lr
;;
;; lanes:
;;     uqadd16 r0, r0, r9
;;     ldrh r12, [r11, r0]
;;     add r12, r11, r0
;;     vst1.16 {d1[1]}, [r12]
;;     add r12, r11, r0
;;     vld1.32 {d0[], d1[]}, [r12]
;;     add r12, r11, r0
;;     vld1.8 {d1[1]}, [r12]
;;     bx lr
;;
;; copy:
;;     uqadd16 r1, r1, r9
;;     add r1, r1, r11
;;     uqadd16 r0, r0, r9
;;     add r0, r0, r11
;; L1:
;;     vld1.8 {d0, d1}, [r1]!
;;     ldrb r12, [r0, #0xf]
;;     vst1.8 {d0, d1}, [r0]!
;;     subs r2, r2, #1
;;     bne L1
;;     bx lr
