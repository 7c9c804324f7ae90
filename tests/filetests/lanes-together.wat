;; What producers do lane by lane, or by a branch, and one instruction does at once.
;; targets: x86-64-v3 aarch64
(module
  (memory 1)

  (func (export "channels") (param $pixel i32) (result v128)
    (f32x4.replace_lane 2
      (f32x4.replace_lane 1
        (f32x4.replace_lane 0 (v128.const f32x4 0 0 0 1) (f32.convert_i32_u (i32.and (local.get $pixel) (i32.const 255))))
        (f32.convert_i32_u (i32.and (i32.shr_u (local.get $pixel) (i32.const 8)) (i32.const 255))))
      (f32.convert_i32_u (i32.shr_u (local.get $pixel) (i32.const 24)))))

  (func (export "highest_first") (param $p i32) (param $x v128)
    (v128.store16_lane offset=6 6 (local.get $p) (local.get $x))
    (v128.store16_lane offset=4 4 (local.get $p) (local.get $x))
    (v128.store16_lane offset=2 2 (local.get $p) (local.get $x))
    (v128.store16_lane offset=0 0 (local.get $p) (local.get $x)))

  ;; These stay apart, since a trap could come between them.
  (func (export "lowest_first") (param $p i32) (param $x v128)
    (v128.store16_lane offset=0 0 (local.get $p) (local.get $x))
    (v128.store16_lane offset=2 2 (local.get $p) (local.get $x))
    (v128.store16_lane offset=4 4 (local.get $p) (local.get $x))
    (v128.store16_lane offset=6 6 (local.get $p) (local.get $x)))

  (func (export "towards_zero") (param $x f32) (param $limit f32) (result f32)
    (f32.sqrt
      (if (result f32) (f32.gt (local.get $x) (local.get $limit))
        (then (f32.sub (local.get $x) (local.get $limit)))
        (else (f32.add (local.get $x) (local.get $limit)))))))
