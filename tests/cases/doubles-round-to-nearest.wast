;; A Cortex-M without double precision calls the C compiler's library, and libgcc's addition misrounds some differences.
(module
  (func (export "add") (param f64 f64) (result f64) (f64.add (local.get 0) (local.get 1)))
  (func (export "sub") (param f64 f64) (result f64) (f64.sub (local.get 0) (local.get 1))))

(assert_return (invoke "add" (f64.const 0x1p63) (f64.const -0x1.0000040000000p30)) (f64.const 0x1.ffffffff00000p+62))
(assert_return (invoke "add" (f64.const -0x1.0000040000000p30) (f64.const 0x1p63)) (f64.const 0x1.ffffffff00000p+62))
(assert_return (invoke "sub" (f64.const 0x1p0) (f64.const 0x1.0000040000001p-33)) (f64.const 0x1.ffffffff00000p-1))
(assert_return (invoke "sub" (f64.const -0x1p0) (f64.const -0x1.00001a0000000p-33)) (f64.const -0x1.fffffffeffffep-1))
(assert_return (invoke "sub" (f64.const 0x1p-989) (f64.const 0x0.8000040000000p-1022)) (f64.const 0x1.ffffffff80000p-990))
(assert_return (invoke "sub" (f64.const 0x1.0000000080000p-989) (f64.const 0x1.0000040000000p-1022)) (f64.const 0x1.0000000000000p-989))

;; Each operation on operands with long runs of equal bits, at any distance and at both ends of the range.
(module
  (global $seed (mut i64) (i64.const 0x2545f4914f6cdd1d))
  (global $hash (mut i64) (i64.const 0))

  (func $random (result i64)
    (global.set $seed (i64.xor (global.get $seed) (i64.shl (global.get $seed) (i64.const 13))))
    (global.set $seed (i64.xor (global.get $seed) (i64.shr_u (global.get $seed) (i64.const 7))))
    (global.set $seed (i64.xor (global.get $seed) (i64.shl (global.get $seed) (i64.const 17))))
    (global.get $seed))

  ;; Its exponent is one of the 64 from `$least` on.
  (func $operand (param $least i64) (result f64) (local $bits i64)
    (local.set $bits (i64.shl (i64.shr_s (call $random) (call $random)) (i64.and (call $random) (call $random))))
    (f64.reinterpret_i64
      (i64.or
        (i64.and (i64.xor (local.get $bits) (i64.shl (call $random) (i64.const 63))) (i64.const 0x800fffffffffffff))
        (i64.shl (i64.add (local.get $least) (i64.and (call $random) (i64.const 63))) (i64.const 52)))))

  (func $mix (param $x f64)
    (global.set $hash
      (i64.add
        (i64.mul (i64.rotl (global.get $hash) (i64.const 29)) (i64.const 0x9e3779b97f4a7c15))
        (select (i64.reinterpret_f64 (local.get $x)) (i64.const 0) (f64.eq (local.get $x) (local.get $x))))))

  (func (export "hash") (param $first i64) (param $second i64) (result i64) (local $a f64) (local $b f64) (local $count i32)
    (loop $next
      (local.set $a (call $operand (local.get $first)))
      (local.set $b (call $operand (local.get $second)))
      (call $mix (f64.add (local.get $a) (local.get $b)))
      (call $mix (f64.sub (local.get $a) (local.get $b)))
      (call $mix (f64.mul (local.get $a) (local.get $b)))
      (call $mix (f64.div (local.get $a) (local.get $b)))
      (call $mix (f64.sqrt (local.get $a)))
      (call $mix (f64.nearest (local.get $a)))
      (call $mix (f64.promote_f32 (f32.demote_f64 (local.get $a))))
      (call $mix (f64.convert_i64_s (i64.reinterpret_f64 (local.get $a))))
      (call $mix (f64.convert_i64_u (i64.reinterpret_f64 (local.get $b))))
      (br_if $next (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 5000))))
    (global.get $hash)))

(assert_return (invoke "hash" (i64.const 1016) (i64.const 1016)) (i64.const 0x38e6047d37e3ba7f))
(assert_return (invoke "hash" (i64.const 0) (i64.const 0)) (i64.const 0xa9e52939a97c786b))
(assert_return (invoke "hash" (i64.const 1984) (i64.const 1984)) (i64.const 0x8722b5b7c728e43))
(assert_return (invoke "hash" (i64.const 0) (i64.const 992)) (i64.const 0xbaae3a246f84df06))
(assert_return (invoke "hash" (i64.const 864) (i64.const 1984)) (i64.const 0x295bc06752f93109))
(assert_return (invoke "hash" (i64.const 460) (i64.const 500)) (i64.const 0x680253f84817f307))
