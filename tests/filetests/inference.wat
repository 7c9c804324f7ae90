;; The shapes of matrix kernels.
;; targets: x86-64-v4,+avx512vnni
(module
  (memory 1)

  ;; A row of three vectors fills 512 bits.
  (func (export "three_wide") (param $a i32) (param $b i32) (param $end i32) (result v128 v128 v128)
    (local $x v128) (local $s0 v128) (local $s1 v128) (local $s2 v128)
    (loop $next
      (local.set $x (v128.load32_splat (local.get $b)))
      (local.set $s0 (f32x4.add (local.get $s0) (f32x4.mul (local.get $x) (v128.load offset=0 (local.get $a)))))
      (local.set $s1 (f32x4.add (local.get $s1) (f32x4.mul (local.get $x) (v128.load offset=16 (local.get $a)))))
      (local.set $s2 (f32x4.add (local.get $s2) (f32x4.mul (local.get $x) (v128.load offset=32 (local.get $a)))))
      (local.set $a (i32.add (local.get $a) (i32.const 48)))
      (br_if $next (i32.ne (local.tee $b (i32.add (local.get $b) (i32.const 4))) (local.get $end))))
    (local.get $s0) (local.get $s1) (local.get $s2))

  (func (export "extended_bytes") (param $sum v128) (param $a v128) (param $b v128) (result v128)
    (i32x4.add
      (i32x4.add (local.get $sum)
        (i32x4.dot_i16x8_s (i16x8.extend_low_i8x16_u (local.get $a)) (i16x8.extend_low_i8x16_s (local.get $b))))
      (i32x4.dot_i16x8_s (i16x8.extend_high_i8x16_u (local.get $a)) (i16x8.extend_high_i8x16_s (local.get $b)))))

  (func (export "scalar_bytes") (param $a i32) (param $b i32) (param $end i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum) (i32.mul (i32.load8_u (local.get $a)) (i32.load8_s (local.get $b)))))
      (local.set $a (i32.add (local.get $a) (i32.const 1)))
      (br_if $next (i32.ne (local.tee $b (i32.add (local.get $b) (i32.const 1))) (local.get $end))))
    (local.get $sum)))
