//! The expressions of dense modules, as templates. Many are the idioms that selection looks for, and near misses.
//!
//! A template may start with shapes and a colon: `S` is then one of them, `W` the shape of twice its lane size, and `U`
//! is `s` or `u` throughout. `{a|b}` is a choice.
//!
//! | After `$` | Gives |
//! |---|---|
//! | `v` `i` `l` | Any `v128`, `i32`, `i64` |
//! | `w` | An `i32x4` that mostly adds up pairs of products of an unsigned and a signed byte |
//! | `b` | An `i32` that mostly has only some bytes of another |
//! | `f` `d` `s` `e` | Any `f32x4`, `f64x2`, `f32`, `f64`, whose NaNs may have any bits |
//! | `x` `y`, `p` `q`, `P` `Q` | A `v128`, `i32` or `i64` local, the same throughout the template |
//! | `n`, `k`, `K` | A small number, the same throughout the template; an edge value of 32 or 64 bits |
//! | `L`, `m`, `C`, `c` | A lane of `S`; a shuffle mask; a vector constant; one with an edge value in each lane of `S` |
//! | `o`, `a` | An offset; an address |

/// The templates of a kind, and how many of the first end the recursion.
pub fn templates(kind: char) -> (&'static [&'static str], usize) {
    match kind {
        'v' => (VECTORS, 5),
        'i' => (INTS, 3),
        'b' => (BYTES, BYTES.len()),
        'w' => (BYTE_PRODUCTS, BYTE_PRODUCTS.len()),
        'l' => (LONGS, 3),
        'f' => (SINGLES, 2),
        'd' => (DOUBLES, 2),
        's' => (SINGLE, 2),
        _ => (DOUBLE, 2),
    }
}

const VECTORS: &[&str] = &[
    "$x",
    "$y",
    "(v128.load $o $a)",
    "(v128.load $o $a)",
    "i8x16 i16x8 i32x4 i64x2: {$C|$c|(v128.{load8x8_U|load16x4_U|load32x2_U|load32_zero|load64_zero|load8_splat|load16_splat|load32_splat|load64_splat} $o $a)}",
    "i8x16 i16x8 i32x4 i64x2: (S.{add|sub} $v $v)",
    "i16x8 i32x4 i64x2: (S.mul $v {$v|$c})",
    "i8x16 i16x8 i32x4 i64x2: (S.{neg|abs} $v)",
    "i8x16 i16x8 i32x4 i64x2: (S.{shl|shr_U} $v {(i32.const $n)|(i32.const $n)|$i})",
    "i8x16 i16x8 i32x4: (S.{min_U|max_U} $v {$v|$c})",
    "i8x16 i16x8: (S.{add_sat_U|sub_sat_U|avgr_u} $v {$v|$c})",
    "i8x16 i16x8 i32x4: (S.{eq|ne|lt_U|le_U|gt_U|ge_U} $v {$v|$c})",
    "(i64x2.{eq|ne|lt_s|le_s|gt_s|ge_s} $v $v)",
    "i8x16 i16x8 i32x4 i64x2: (v128.{and|or|xor|andnot} $v {$v|$v|$c})",
    "{(v128.not $v)|(i8x16.popcnt $v)|(v128.bitselect $v $v $v)|(select $v $v $i)}",
    "i8x16 i16x8 i32x4: (v128.bitselect {$x $y|$y $x|$v $v|$c $v|(S.add $x $v) $x} (S.{eq|lt_U|gt_U|ge_U} $x {$y|$c}))",
    "(v128.bitselect {$x $y|$y $x} (i64x2.{lt_s|ge_s|gt_s} $x $y))",
    "(i8x16.shuffle $m $v $v)",
    "(i8x16.shuffle $m $x {$x|$y|(v128.const i64x2 0 0)})",
    "(i8x16.shuffle $m (i8x16.shuffle $m $x $y) {$x|$v})",
    "i8x16: (i8x16.swizzle $v {$v|$C|(v128.and $v $c)})",
    "i8x16 i16x8 i32x4: (W.extend_{low|high}_S_U $v)",
    "i8x16 i16x8 i32x4: (W.extmul_{low|high}_S_U $v {$v|$c})",
    "i8x16 i16x8: (W.extadd_pairwise_S_U $v)",
    "i8x16 i16x8: (S.narrow_W_{s|u} $v $v)",
    "i16x8: ({i32x4.dot_i16x8_s|i16x8.q15mulr_sat_s} {$v $v|$v $c|$x $x})",
    "(i32x4.add $v (i32x4.dot_i16x8_s $v $v))",
    "i8x16 i16x8 i32x4: (S.{splat|splat|replace_lane $L $v} {$i|(i32.load{|8_u|16_u} $o $a)})",
    "i64x2: (S.{splat|replace_lane $L $v} $l)",
    "i8x16 i16x8: (S.replace_lane $L (S.replace_lane $L $v (S.extract_lane_U $L $x)) (S.extract_lane_u $L $y))",
    "i32x4 i64x2: (S.replace_lane $L (S.replace_lane $L $v (S.extract_lane $L $x)) (S.extract_lane $L $y))",
    "{(v128.load8_lane $o 9 $a $v)|(v128.load16_lane $o 5 $a $v)|(v128.load32_lane $o 1 $a $v)|(v128.load64_lane $o 1 $a $v)}",
    "(v128.bitselect (local.tee $tv $f) (v128.const i32x4 0x7fc00000 0x7fc00000 0x7fc00000 0x7fc00000) (f32x4.eq (local.get $tv) (local.get $tv)))",
    "(v128.and (local.tee $tv $d) (f64x2.eq (local.get $tv) (local.get $tv)))",
    "{(f32x4.{eq|ne|lt|le|gt|ge} $f $f)|(f64x2.{eq|ne|lt|le|gt|ge} $d $d)}",
    "{(i32x4.trunc_sat_f32x4_U $f)|(i32x4.trunc_sat_f64x2_U_zero $d)}",
    "i16x8 i32x4 i64x2: (v128.{or|xor} (S.shl $x (i32.const $n)) (S.shr_u {$x|$y} (i32.sub (i32.const {16|32|64}) (i32.const $n))))",
    "i8x16 i16x8 i32x4: (S.shr_U (S.shl $v (i32.const $n)) (i32.const $n))",
    "(i16x8.narrow_i32x4_{s|u} (i32x4.shr_U (i32x4.extmul_low_i16x8_U $x $y) (i32.const {15|16})) (i32x4.shr_U (i32x4.extmul_high_i16x8_U $x $y) (i32.const {15|16})))",
    "(i8x16.shuffle {2 3 6 7 10 11 14 15 18 19 22 23 26 27 30 31|0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29} (i32x4.extmul_low_i16x8_U $x $y) (i32x4.extmul_high_i16x8_{U|s} $x $y))",
    "i16x8 i32x4: (i8x16.shuffle {0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30|0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29} (S.shr_U $v (i32.const {8|16|$n})) (S.min_U $v $c))",
    "i16x8: (S.{add|add_sat_s} (S.mul (v128.and $x (v128.const i64x2 0xff00ff00ff00ff 0xff00ff00ff00ff)) $c) (S.mul (S.shr_U $x (i32.const 8)) $c))",
    "i8x16: (v128.or (S.sub_sat_U $x $y) (S.sub_sat_U $y $x))",
    "i8x16 i16x8 i32x4: (W.{add|sub|mul} (W.extend_{low|high}_S_U $x) (W.extend_{low|high}_S_{U|U|s} $y))",
    "(i32x4.extadd_pairwise_i16x8_U (i16x8.extadd_pairwise_i8x16_U {$v|(v128.or (i8x16.sub_sat_u $x $y) (i8x16.sub_sat_u $y $x))}))",
    "(i32x4.add {$w|(i32x4.add $v $w)|(i32x4.add $w $w)} $w)",
    "(i32x4.add (i32x4.dot_i16x8_s (v128.and $x (v128.const i64x2 0xff00ff00ff00ff 0xff00ff00ff00ff)) (i16x8.shr_s (i16x8.shl $y (i32.const 8)) (i32.const 8))) (i32x4.{add|add|sub} $v (i32x4.dot_i16x8_s (i16x8.shr_{u|u|s} {$x|$x|$y} (i32.const 8)) (i16x8.shr_s $y (i32.const {8|8|7})))))",
    "i32x4 i16x8: (S.add (i8x16.shuffle {0 1 2 3 8 9 10 11 16 17 18 19 24 25 26 27|0 1 4 5 8 9 12 13 16 17 20 21 24 25 28 29} $x $y) (i8x16.shuffle {4 5 6 7 12 13 14 15 20 21 22 23 28 29 30 31|2 3 6 7 10 11 14 15 18 19 22 23 26 27 30 31} $x $y))",
];

const BYTE_PRODUCTS: &[&str] = &[
    "(i32x4.dot_i16x8_s (i16x8.extend_{low|high}_i8x16_{u|u|u|s} $x) (i16x8.extend_{low|high}_i8x16_s {$y|(v128.load $o $a)}))",
    "(i32x4.extadd_pairwise_i16x8_{s|s|s|u} (i16x8.mul (v128.load8x8_s $o $a) (v128.load8x8_{u|u|u|s} $o $a)))",
    "(i32x4.extadd_pairwise_i16x8_s (i8x16.shuffle {0 1 8 9 2 3 10 11 4 5 12 13 6 7 14 15|$m} (local.tee $tv (i16x8.mul (v128.load8x8_u $o $a) (i16x8.extend_low_i8x16_s $x))) {(local.get $tv)|$y}))",
];

const INTS: &[&str] = &[
    "$p",
    "(i32.const $k)",
    "{$q|(i32.load{|8_U|16_U} $o $a)}",
    "(i32.{add|sub|mul|and|or|xor} $i $i)",
    "(i32.{add|mul|and|or|xor} $i (i32.const $k))",
    "(i32.{shl|shr_U|rotl|rotr} $i {$i|(i32.const $n)|(i32.const $n)})",
    "(i32.{div_U|rem_U} $i {(i32.const $k)|(i32.const $k)|(i32.or $i (i32.const 1))})",
    "(i32.add (i32.div_U $p (i32.or $q (i32.const 1))) (i32.rem_U $p (i32.or $q (i32.const 1))))",
    "(i32.{clz|ctz|popcnt|eqz|extend8_s|extend16_s} $i)",
    "{(i32.{eq|ne|lt_U|le_U|gt_U|ge_U} $i $i)|(i64.{eq|ne|lt_U|le_U|gt_U|ge_U} $l $l)}",
    "(select {$p $q|$q $p|$i $i} (i32.{lt_U|ge_U|gt_U|eq} $p {$q|(i32.const $k)}))",
    "(i32.wrap_i64 $l)",
    "(i32.wrap_i64 {(i64.shr_U $l (i64.const {31|32|33}))|(i64.and $l (i64.const {0xffffffff|0x1ffffffff|$K}))})",
    "(i32.{and|or|xor} $p (i32.{sub|add} {$p (i32.const 1)|(i32.const 0) $p|(i32.shl (i32.const 1) $q) (i32.const {1|-1})}))",
    "(i32.or (i32.shl $p (i32.const $n)) (i32.shr_u {$p|$q} (i32.sub (i32.const 32) (i32.const $n))))",
    "(i32.or (i32.or (i32.shl $p (i32.const 24)) (i32.shl (i32.and $p (i32.const 0xff00)) (i32.const 8))) (i32.or (i32.and (i32.shr_U $p (i32.const 8)) (i32.const 0xff00)) (i32.shr_U $p (i32.const 24))))",
    "(i32.add $i (i32.lt_u (i32.add $p $q) {$p|$q}))",
    "(i32.and (i32.shr_U $i {$i|(i32.const $n)}) (i32.const {1|$k}))",
    "i8x16 i16x8: (S.extract_lane_U $L $v)",
    "i32x4: (S.extract_lane $L $v)",
    "i8x16 i16x8 i32x4 i64x2: {(S.{bitmask|all_true} $v)|(v128.any_true $v)}",
    "{(f32.{eq|ne|lt|le|gt|ge} $s $s)|(f64.{eq|ne|lt|le|gt|ge} $e $e)|(i32.trunc_sat_f32_U $s)|(i32.trunc_sat_f64_U $e)}",
];

const BYTES: &[&str] = &[
    "(i32.and $p (i32.const {255|255|0xff00|127}))",
    "(i32.shr_U $p (i32.const {8|24|$n}))",
    "{(i32.load{8|16}_U $o $a)|$q}",
    "(i32.and (i32.or (i32.shl $q (i32.const {8|16})) {$p|(i32.load8_u $o $a)}) (i32.const {255|0xff00ff}))",
];

const LONGS: &[&str] = &[
    "$P",
    "(i64.const $K)",
    "{$Q|(i64.load{|8_U|16_U|32_U} $o $a)}",
    "(i64.{add|sub|mul|and|or|xor} $l $l)",
    "(i64.{add|mul|and|or|xor} $l (i64.const $K))",
    "(i64.{shl|shr_U|rotl|rotr} $l {$l|(i64.const $n)|(i64.const {32|$n})})",
    "(i64.{div_U|rem_U} $l {(i64.const $K)|(i64.or $l (i64.const 1))})",
    "(i64.{clz|ctz|popcnt|extend8_s|extend16_s|extend32_s} $l)",
    "(i64.extend_i32_U $i)",
    "(i64.{add|mul} (i64.extend_i32_U $i) (i64.extend_i32_{U|U|s} $i))",
    "(i64.{add|sub} $l (i64.extend_i32_u (i64.lt_u {(i64.add $P $Q) $P|$P $Q})))",
    "(select $l $l $i)",
    "i64x2: (S.extract_lane $L $v)",
    "{(i64.trunc_sat_f32_U $s)|(i64.trunc_sat_f64_U $e)}",
];

const SINGLES: &[&str] = &[
    "{$x|(v128.load $o $a)}",
    "(f32x4.splat (f32.const {0|-0|1|255|0.5|-1|1e-40|2147483648}))",
    "{$v|(f32x4.convert_i32x4_U $v)|(f32x4.demote_f64x2_zero $d)|(f32x4.splat $s)|(f32x4.replace_lane {0|1|2|3} $f $s)}",
    "(f32x4.{add|sub|mul|div|min|max|pmin|pmax} $f $f)",
    "(f32x4.{add|sub|mul} $f $f)",
    "(f32x4.{abs|neg|sqrt|ceil|floor|trunc|nearest} $f)",
    "(i8x16.shuffle 0 1 2 3 20 21 22 23 8 9 10 11 28 29 30 31 (f32x4.{sub|add} $x $y) (f32x4.add {$x $y|$y $x}))",
    "(v128.bitselect {$x $y|$y $x} (f32x4.{lt|gt|le} $x $y))",
    "(f32x4.replace_lane {2|3} (f32x4.replace_lane {1|1|2} (f32x4.replace_lane {0|3} {$f|$C|(f32x4.splat (f32.convert_i32_U $b))} (f32.convert_i32_U $b)) (f32.convert_i32_U $b)) {(f32.convert_i32_U $b)|$s})",
];

const DOUBLES: &[&str] = &[
    "{$x|(v128.load $o $a)}",
    "(f64x2.splat (f64.const {0|-0|1|255|0.5|-1|4294967296}))",
    "{$v|(f64x2.convert_low_i32x4_U $v)|(f64x2.promote_low_f32x4 $f)|(f64x2.splat $e)|(f64x2.replace_lane {0|1} $d $e)}",
    "(f64x2.{add|sub|mul|div|min|max|pmin|pmax} $d $d)",
    "(f64x2.{abs|neg|sqrt|ceil|floor|trunc|nearest} $d)",
];

const SINGLE: &[&str] = &[
    "(f32.load $o $a)",
    "(f32.const {0|-0|1|0.5|-2.5|inf|16777216})",
    "{(f32.convert_i32_U $i)|(f32.convert_i64_U $l)|(f32.reinterpret_i32 $i)|(f32.demote_f64 $e)|(f32x4.extract_lane {0|1|2|3} $f)}",
    "{(f32.{add|sub|mul|div|min|max} $s $s)|(f32.{abs|neg|sqrt|ceil|floor|trunc|nearest} $s)|(select $s $s $i)}",
    "(if (result f32) (f32.{lt|ge|eq|ne} (local.tee $ts $s) (f32.const {0|0.5})) (then (f32.{add|sub} (local.get $ts) (f32.const 1))) (else {$s|(if (result f32) (i32.eqz (f32.le (local.get $ts) (f32.const -2))) (then (f32.abs (local.get $ts))) (else (f32.const 3)))}))",
];

const DOUBLE: &[&str] = &[
    "(f64.load $o $a)",
    "(f64.const {0|-0|1|0.5|-2.5|-inf|9223372036854775808})",
    "{(f64.convert_i32_U $i)|(f64.convert_i64_U $l)|(f64.reinterpret_i64 $l)|(f64.promote_f32 $s)|(f64x2.extract_lane {0|1} $d)}",
    "{(f64.{add|sub|mul|div|min|max} $e $e)|(f64.{abs|neg|sqrt|ceil|floor|trunc|nearest} $e)|(select $e $e $i)}",
];

/// Outside loops. `$X`, `$I` and `$J` name a local to set.
pub const STATEMENTS: &[&str] = &[
    "(local.set $X $v)",
    "(local.set $X $v)",
    "(local.set $I $i)",
    "(local.set $J $l)",
    "(v128.store $o $a $v)",
    "{(i32.store{|8|16} $o $a $i)|(i64.store{|8|16|32} $o $a $l)}",
    "(v128.{store8_lane $o 11|store16_lane $o 3|store32_lane $o 2|store64_lane $o 1} $a $v)",
    "(i32.store (local.tee $ti $a) (i32.{add|sub|and|or|xor} (i32.load (local.get $ti)) $p))",
    // Interleaved fields, loaded or stored, and the sum of a vector's lanes.
    "{(local.set $X (i8x16.sub (i8x16.shuffle 0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 (v128.load offset=0 (local.get $at1)) (v128.load offset=16 (local.get $at1))) (i8x16.shuffle 1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31 (v128.load offset=0 (local.get $at1)) (v128.load offset=16 (local.get $at1)))))|(local.set $X (i8x16.sub (i8x16.shuffle 0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 (i8x16.shuffle 0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 (v128.load offset=0 (local.get $at1)) (v128.load offset=16 (local.get $at1))) (i8x16.shuffle 0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 (v128.load offset=32 (local.get $at1)) (v128.load offset=48 (local.get $at1)))) (i8x16.shuffle 1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31 (i8x16.shuffle 1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31 (v128.load offset=0 (local.get $at1)) (v128.load offset=16 (local.get $at1))) (i8x16.shuffle 1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31 (v128.load offset=32 (local.get $at1)) (v128.load offset=48 (local.get $at1))))))|(block (v128.store offset=16 (local.get $at2) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 $x $y)) (v128.store offset=0 (local.get $at2) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 $x $y)))|(block (v128.store offset=48 (local.get $at2) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 $x $y) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 $y (v128.not $x)))) (v128.store offset=0 (local.get $at2) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 $x $y) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 $y (v128.not $x)))) (v128.store offset=16 (local.get $at2) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 $x $y) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 $y (v128.not $x)))) (v128.store offset=32 (local.get $at2) (i8x16.shuffle 0 16 1 17 2 18 3 19 4 20 5 21 6 22 7 23 (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 $x $y) (i8x16.shuffle 8 24 9 25 10 26 11 27 12 28 13 29 14 30 15 31 $y (v128.not $x)))))}",
    "(local.set $I (i32x4.extract_lane 0 (i32x4.add (local.tee $tv (i32x4.add (local.tee $tv (i32x4.add {$x|$v} {$v|(i32x4.{mul|dot_i16x8_s} $v $v)|(i32x4.extadd_pairwise_i16x8_{s|u} {$v|(i16x8.extadd_pairwise_i8x16_{s|u} $v)})})) (i8x16.shuffle 8 9 10 11 12 13 14 15 0 1 2 3 0 1 2 3 (local.get $tv) (local.get $tv)))) (i8x16.shuffle 4 5 6 7 0 1 2 3 0 1 2 3 0 1 2 3 (local.get $tv) (local.get $tv)))))",
];

/// Engines may differ in a relaxed operator, but none may differ from itself. So each of these is zero: it compares the
/// operator, amid what might fold it, with a call of a function that holds nothing else. `$alone.OPERATOR` is that.
pub const RELAXED_DIFFERENCES: &[&str] = &[
    "(v128.xor (i8x16.relaxed_swizzle $x (local.tee $tv $v)) (call $alone.i8x16.relaxed_swizzle $x (local.get $tv)))",
    "i8x16 i16x8 i32x4 i64x2: (v128.xor (S.relaxed_laneselect $x $y (local.tee $tv $v)) (call $alone.S.relaxed_laneselect $x $y (local.get $tv)))",
    "(v128.xor (i16x8.relaxed_q15mulr_s $x (local.tee $tv $v)) (call $alone.i16x8.relaxed_q15mulr_s $x (local.get $tv)))",
    "(v128.xor (i32x4.add $y (i32x4.extadd_pairwise_i16x8_s (i16x8.relaxed_dot_i8x16_i7x16_s $x (local.tee $tv $v)))) (i32x4.add $y (i32x4.extadd_pairwise_i16x8_s (call $alone.i16x8.relaxed_dot_i8x16_i7x16_s $x (local.get $tv)))))",
    "(v128.xor (i32x4.relaxed_trunc_f32x4_U (local.tee $tv $f)) (call $alone.i32x4.relaxed_trunc_f32x4_U (local.get $tv)))",
    "(v128.xor (i32x4.relaxed_trunc_f64x2_U_zero (local.tee $tv $d)) (call $alone.i32x4.relaxed_trunc_f64x2_U_zero (local.get $tv)))",
    "(f32x4.{lt|gt} (f32x4.relaxed_madd $x (local.tee $tv $f) $y) (call $alone.f32x4.relaxed_madd $x (local.get $tv) $y))",
    "(f64x2.{lt|gt} (f64x2.relaxed_nmadd $x (local.tee $tv $d) $y) (call $alone.f64x2.relaxed_nmadd $x (local.get $tv) $y))",
];

/// The number of operands of one of those operators.
pub fn relaxed_arity(operator: &str) -> usize {
    match operator {
        _ if operator.contains("trunc") => 1,
        _ if operator.ends_with("madd") || operator.ends_with("laneselect") => 3,
        _ => 2,
    }
}

/// In loops that may be widened.
pub const STEPS: &[&str] = &[
    "i8x16 i32x4: (v128.store $o $a (S.{add|sub} (v128.load $o $a) {$x|$c}))",
    "(v128.store $o $a $v)",
    "(v128.store $o $a $v)",
    "i8x16 i16x8: (v128.store $o $a (W.extend_{low|high}_S_U (S.add (v128.load $o $a) $x)))",
    "i8x16 i16x8: (local.set $A (W.sub (W.extend_high_S_U (local.tee $tv (S.sub (v128.load $o $a) $x))) (W.sub (W.extend_low_S_U (local.get $tv)) (local.get $A))))",
    "(local.set $sum# (i32x4.sub (i32x4.mul (v128.load $o $a) (v128.load{8|32}_splat $a)) (local.get $sum#)))",
    "(block (local.set $sum# (i32x4.sub (i32x4.mul (v128.load $o (local.get $at0)) (i8x16.shuffle 4 5 6 7 4 5 6 7 4 5 6 7 4 5 6 7 (v128.load (local.get $at1)) $x)) (local.get $sum#))) (local.set $row# (i32x4.sub (i32x4.mul (v128.load $o (local.get $at0)) (i8x16.shuffle 4 5 6 7 4 5 6 7 4 5 6 7 4 5 6 7 (v128.load (local.get $at2)) $x)) (local.get $row#))))",
    "(v128.{store32_lane $o 0|store64_lane $o 0} $a $v)",
    "i8x16 i16x8 i32x4: (local.set $A (S.{add|add|sub|min_U|max_U} (local.get $A) $v))",
    "(local.set $A (i32x4.add (i32x4.add (local.get $A) $w) $w))",
    "(local.set $A (v128.{or|xor|and} $v (local.get $A)))",
    "i8x16 i32x4: (br_if $done (v128.any_true (S.eq $v $C)))",
];

/// An address that an addressing mode might compute.
pub const SCALED_INDEX: &str = "(i32.add (i32.shl {(i32.and $p (i32.const {63|255|0x4000003f}))|(i32.shr_u $p (i32.const {24|26}))|(i32.load8_u (iA.const {5|77}))|(i32.wrap_i64 (i64.shr_u $P (i64.const 58)))|(i32.and (i32.shr_U $p (i32.const $n)) (i32.const 127))|(i8x16.extract_lane_u 3 $x)|(i32.lt_u $p $q)} (i32.const {1|2|3|4})) (i32.const {0|0|16|1000}))";

/// A 64-bit address that is out of bounds only by its upper bits, or that wraps into bounds.
pub const FAR_ADDRESS: &str = "(i64.add {(local.get $at0)|(i64.sub (local.get $at0) (i64.const 100))} (i64.const {100|0x100000000|0x1000000000|0x8000000000000000|-64}))";
