;; NEON does `f32x4` arithmetic only where flushing changes nothing, or is allowed.
;; targets: armv7 armv7,+flush-subnormals

(func (export "multiply_add") (param v128 v128 v128) (result v128)
  (f32x4.add (local.get 0) (f32x4.mul (local.get 1) (local.get 2))))

(func (export "less") (param v128 v128) (result v128)
  (f32x4.lt (local.get 0) (local.get 1)))

(func (export "minimum") (param v128 v128) (result v128)
  (f32x4.min (local.get 0) (local.get 1)))

(func (export "scale_integers") (param v128) (result v128)
  (f32x4.mul (f32x4.convert_i32x4_s (local.get 0)) (v128.const f32x4 0.5 0.5 0.5 0.5)))

(func (export "add_one") (param v128) (result v128)
  (f32x4.add (local.get 0) (v128.const f32x4 1 1 1 1)))

(func (export "doubles") (param v128 v128) (result v128)
  (f64x2.mul (local.get 0) (local.get 1)))

;; ==== armv7
;; multiply_add:
;;     vmla.f32 s0, s4, s8
;;     vmla.f32 s1, s5, s9
;;     vmla.f32 s2, s6, s10
;;     vmla.f32 s3, s7, s11
;;     bx lr
;;
;; less:
;;     vmov.i32 q2, #0x80000000
;;     vsub.i32 q3, q2, q0
;;     vclt.s32 q8, q0, #0
;;     vbif q3, q0, q8
;;     vsub.i32 q2, q2, q1
;;     vclt.s32 q8, q1, #0
;;     vbif q2, q1, q8
;;     vcge.f32 q0, q1, q0
;;     vcgt.s32 q2, q2, q3
;;     vand q0, q0, q2
;;     bx lr
;;
;; minimum:
;;     vmin.s32 q2, q0, q1
;;     vmax.s32 q3, q0, q1
;;     vclt.s32 q8, q3, #0
;;     vbit q2, q3, q8
;;     vceq.f32 q0, q0, q0
;;     vceq.f32 q1, q1, q1
;;     vand q0, q0, q1
;;     vldr d2, [const 7fc00000 7fc00000]
;;     vldr d3, [const 7fc00000 7fc00000]
;;     vbsl q0, q2, q1
;;     bx lr
;;
;; scale_integers:
;;     vcvt.f32.s32 q0, q0
;;     vmov.f32 s4, #5.000000e-01
;;     vmul.f32 q0, q0, d2[0]
;;     bx lr
;;
;; add_one:
;;     vmov.f32 q1, #1.000000e+00
;;     vadd.f32 q0, q0, q1
;;     bx lr
;;
;; doubles:
;;     vmul.f64 d0, d0, d2
;;     vmul.f64 d1, d1, d3
;;     bx lr

;; ==== armv7,+flush-subnormals
;; multiply_add:
;;     vmla.f32 q0, q1, q2
;;     bx lr
;;
;; less:
;;     vcgt.f32 q0, q1, q0
;;     bx lr
;;
;; minimum:
;;     vmin.f32 q0, q0, q1
;;     bx lr
;;
;; scale_integers:
;;     vcvt.f32.s32 q0, q0
;;     vmov.f32 s4, #5.000000e-01
;;     vmul.f32 q0, q0, d2[0]
;;     bx lr
;;
;; add_one:
;;     vmov.f32 q1, #1.000000e+00
;;     vadd.f32 q0, q0, q1
;;     bx lr
;;
;; doubles:
;;     vmul.f64 d0, d0, d2
;;     vmul.f64 d1, d1, d3
;;     bx lr
