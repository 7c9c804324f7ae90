;; Draws the Mandelbrot set in text, four points at a time in the lanes of an f32x4.
;;
;;   laneway run examples/mandelbrot.wat
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)

  ;; Sixteen shades, from points that escape at once to points that never do.
  (data (i32.const 0) "  ..,,:-=+*oxO%@")
  ;; An iovec for one row: 77 bytes at address 32. fd_write puts its count at 24.
  (data (i32.const 16) "\20\00\00\00\4d\00\00\00")
  ;; The row's 76 characters end in a newline.
  (data (i32.const 108) "\n")

  ;; For each lane's c = re + im i, how many steps of z <- z^2 + c stay within |z| <= 2, up to 30.
  (func $steps (param $re v128) (param $im v128) (result v128)
    (local $x v128) (local $y v128) (local $xx v128) (local $yy v128)
    (local $inside v128) (local $steps v128) (local $done i32)
    (loop $step
      (local.set $y (f32x4.add (f32x4.mul (f32x4.add (local.get $x) (local.get $x)) (local.get $y)) (local.get $im)))
      (local.set $x (f32x4.add (f32x4.sub (local.get $xx) (local.get $yy)) (local.get $re)))
      (local.set $xx (f32x4.mul (local.get $x) (local.get $x)))
      (local.set $yy (f32x4.mul (local.get $y) (local.get $y)))
      (local.set $inside (f32x4.le (f32x4.add (local.get $xx) (local.get $yy)) (v128.const f32x4 4 4 4 4)))
      ;; A true lane is -1, so subtracting counts it.
      (local.set $steps (i32x4.sub (local.get $steps) (local.get $inside)))
      (local.set $done (i32.add (local.get $done) (i32.const 1)))
      (br_if $step (i32.and (v128.any_true (local.get $inside)) (i32.lt_u (local.get $done) (i32.const 30)))))
    (local.get $steps))

  ;; Four counts become four characters, in the low 32 bits.
  (func $shade (param $steps v128) (result v128)
    (i8x16.swizzle
      (v128.load (i32.const 0))
      (i8x16.shuffle 0 4 8 12 0 0 0 0 0 0 0 0 0 0 0 0
        (i32x4.shr_u (local.get $steps) (i32.const 1))
        (v128.const i32x4 0 0 0 0))))

  (func $draw_row (param $im f32)
    (local $column i32) (local $re v128)
    (local.set $re (v128.const f32x4 -2.1 -2.0625 -2.025 -1.9875))
    (loop $four_columns
      (v128.store32_lane offset=32 0
        (local.get $column)
        (call $shade (call $steps (local.get $re) (f32x4.splat (local.get $im)))))
      (local.set $re (f32x4.add (local.get $re) (v128.const f32x4 0.15 0.15 0.15 0.15)))
      (local.set $column (i32.add (local.get $column) (i32.const 4)))
      (br_if $four_columns (i32.lt_u (local.get $column) (i32.const 76))))
    (drop (call $fd_write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24))))

  (func $main (export "_start")
    (local $row i32)
    (local.set $row (i32.const -13))
    (loop $rows
      (call $draw_row (f32.mul (f32.convert_i32_s (local.get $row)) (f32.const 0.085)))
      (local.set $row (i32.add (local.get $row) (i32.const 1)))
      (br_if $rows (i32.le_s (local.get $row) (i32.const 13))))))
