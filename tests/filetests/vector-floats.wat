;; Float arithmetic on lanes.
;; targets: x86-64-v2 x86-64-v3
(module
  (func (export "f32x4.sub") (param v128 v128) (result v128)
    (f32x4.sub (local.get 0) (local.get 1)))
  (func (export "f64x2.abs") (param v128) (result v128)
    (f64x2.abs (local.get 0)))
  (func (export "f32x4.min") (param v128 v128) (result v128)
    (f32x4.min (local.get 0) (local.get 1)))
  (func (export "f64x2.max") (param v128 v128) (result v128)
    (f64x2.max (local.get 0) (local.get 1)))
  (func (export "f32x4.pmin") (param v128 v128) (result v128)
    (f32x4.pmin (local.get 0) (local.get 1)))
  (func (export "f32x4.nearest") (param v128) (result v128)
    (f32x4.nearest (local.get 0)))
  (func (export "f32x4.relaxed_madd") (param v128 v128 v128) (result v128)
    (f32x4.relaxed_madd (local.get 0) (local.get 1) (local.get 2)))
  (func (export "f64x2.relaxed_min") (param v128 v128) (result v128)
    (f64x2.relaxed_min (local.get 0) (local.get 1))))
