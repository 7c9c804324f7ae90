//! Random programs that carry vectors through every kind of control flow. Each has one result whatever the engine.

use fastrand::Rng;

/// What a program may use beyond what `wasmi` and Laneway both run.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Extra {
    None,
    LegacyExceptions,
    /// With typed references and a 64-bit memory.
    Exceptions,
}

const FUNCTIONS: usize = 3;
const VECTORS: usize = 5;
const INTEGERS: usize = 3;

const UNARY: &str = "v128.not i8x16.abs i8x16.popcnt i16x8.neg i32x4.abs f32x4.abs f64x2.neg f32x4.convert_i32x4_u
    i32x4.trunc_sat_f32x4_s i32x4.trunc_sat_f64x2_u_zero i16x8.extend_low_i8x16_s i16x8.extend_high_i8x16_u
    i32x4.extend_low_i16x8_u i64x2.extend_high_i32x4_s i16x8.extadd_pairwise_i8x16_u i32x4.extadd_pairwise_i16x8_s";
const BINARY: &str =
    "v128.xor v128.or v128.andnot i8x16.add i16x8.add i32x4.add i64x2.sub i16x8.mul i32x4.mul i64x2.mul
    i8x16.swizzle i8x16.min_u i16x8.max_s i8x16.sub_sat_s i16x8.add_sat_u i8x16.avgr_u i8x16.lt_s i16x8.eq i32x4.gt_u
    f32x4.lt f32x4.pmin f64x2.pmax i8x16.narrow_i16x8_u i16x8.narrow_i32x4_s i32x4.dot_i16x8_s i16x8.q15mulr_sat_s
    i16x8.extmul_low_i8x16_u i64x2.extmul_high_i32x4_u";
const SHIFTS: &str = "i8x16.shl i8x16.shr_s i16x8.shr_u i16x8.shl i32x4.shr_s i32x4.shl i64x2.shr_u";
const LOADS: &str =
    "v128.load v128.load v128.load8x8_u v128.load16x4_s v128.load8_splat v128.load32_zero v128.load64_splat";
const SUMMARIES: &str = "v128.any_true i16x8.all_true i8x16.bitmask i32x4.bitmask";

struct Generator {
    rng: Rng,
    extra: Extra,
    function: usize,
    /// Whether each enclosing label takes a vector. All others take nothing.
    labels: Vec<bool>,
}

/// A module whose export `run` takes an `i32`, and leaves all that it computed in the export `memory`.
pub fn program(seed: u64, extra: Extra) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), extra, function: 0, labels: Vec::new() };
    let data: String = (0..256).map(|_| format!("\\{:02x}", generator.rng.u8(..))).collect();
    let functions: String = (0..FUNCTIONS).map(|index| generator.function(index)).collect();
    let (index, tag) = (generator.index_type(), if extra == Extra::None { "" } else { "(tag $tag)" });
    format!(
        r#"(module
  (type $f (func (param v128 i32 v128) (result v128)))
  (memory (export "memory") {index} 1) (data ({index}.const 0) "{data}") {tag}
  (table funcref (elem $f0 $f1 $f2))
  (global $g (mut v128) (v128.const i64x2 1 2))
  (global $fuel (mut i32) (i32.const 40))
  (func $spend (result i32) (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))) (i32.gt_s (global.get $fuel) (i32.const 0)))
  {functions}
  (func (export "run") (param i32)
    (v128.store ({index}.const 600) (call $f0 (v128.load ({index}.const 3)) (local.get 0) (global.get $g)))
    (v128.store ({index}.const 616) (global.get $g))))"#
    )
}

impl Generator {
    fn index_type(&self) -> &'static str {
        if self.extra == Extra::Exceptions { "i64" } else { "i32" }
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
    }

    fn function(&mut self, index: usize) -> String {
        (self.function, self.labels) = (index, vec![true]);
        let body: String = (0..5).map(|_| self.statement(4)).collect();
        let keep = |local| {
            format!(
                "(v128.store ({}.const {}) (local.get $v{local}))",
                self.index_type(),
                300 + 80 * index + 16 * local
            )
        };
        let kept: String = (0..VECTORS).map(keep).collect();
        let locals = "(local $v2 v128) (local $i1 i32) (local $v3 v128) (local $v4 v128) (local $i2 i32)";
        let params = "(param $v0 v128) (param $i0 i32) (param $v1 v128)";
        format!("(func $f{index} (type $f) {params} (result v128) {locals}\n{body}{kept}{})\n", self.vector(2))
    }

    fn within(&mut self, takes_vector: bool, body: impl FnOnce(&mut Self) -> String) -> String {
        self.labels.push(takes_vector);
        let text = body(self);
        self.labels.pop();
        text
    }

    fn label(&mut self, takes_vector: bool) -> Option<usize> {
        let depths = self.labels.iter().rev().enumerate().filter(|&(_, &label)| label == takes_vector);
        self.rng.choice(depths.map(|(depth, _)| depth).collect::<Vec<_>>())
    }

    /// Mostly in the first bytes, and now and then across the end.
    fn address(&mut self, depth: u32) -> String {
        let base = match self.rng.u8(..200) {
            0 => format!("(i32.const {})", 65_536 - self.rng.u32(..32)),
            1..80 => format!("(local.tee $i2 (i32.and {} (i32.const 127)))", self.integer(depth)),
            _ => format!("(i32.and {} (i32.const 127))", self.integer(depth)),
        };
        if self.extra == Extra::Exceptions { format!("(i64.extend_i32_u {base})") } else { base }
    }

    fn condition(&mut self, depth: u32) -> String {
        format!("(i32.and {} (i32.const {}))", self.integer(depth), 1 << self.rng.u8(..3))
    }

    fn statements(&mut self, depth: u32) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let (local, inner) = (self.rng.usize(..VECTORS), depth.saturating_sub(1));
        let arm = |this: &mut Self| this.within(false, |this| this.statements(inner));
        let label = self.label(false);
        let text = match self.rng.u8(..if depth == 0 { 9 } else { 20 }) {
            0..4 => format!("(local.set $v{local} {})", self.vector(depth.min(3))),
            4 => format!("(local.set $i{} {})", self.rng.usize(..INTEGERS), self.integer(2)),
            5 => format!("(v128.store offset={} {} {})", self.rng.u8(..40), self.address(1), self.vector(2)),
            6 => format!("(v128.store16_lane {} {} {})", self.rng.u8(..8), self.address(1), self.vector(2)),
            7 => format!("(global.set $g {})", self.vector(2)),
            8 if self.extra != Extra::None => format!("(if {} (then (throw $tag)))", self.condition(1)),
            9 => format!("(block {})", arm(self)),
            10 => format!("(if {} (then {}))", self.condition(2), arm(self)),
            11 => format!("(if {} (then {}) (else {}))", self.condition(2), arm(self), arm(self)),
            // Every way back to a header spends fuel.
            12 | 13 => {
                let body = self.within(false, |this| this.within(false, |this| this.statements(inner)));
                format!("(block (loop (br_if 1 (i32.eqz (call $spend))) {body} (br_if 0 {})))", self.plain_integer())
            }
            14 if let Some(label) = label => format!("(br_if {label} {})", self.condition(2)),
            15 if let Some(label) = label => {
                let others = [(); 2].map(|()| self.label(false).unwrap());
                format!("(br_table {label} {} {} {})", others[0], others[1], self.condition(1))
            }
            16..19 if self.extra == Extra::LegacyExceptions => match self.rng.u8(..4) {
                0 => format!("try {} delegate {}", arm(self), self.rng.usize(..self.labels.len())),
                1 => format!("try {} catch $tag {} rethrow 0 catch_all {} end", arm(self), arm(self), arm(self)),
                _ => format!("try {} catch $tag {} end", arm(self), arm(self)),
            },
            16..19 if let (Extra::Exceptions, Some(label)) = (self.extra, label) => {
                format!("(try_table (catch $tag {label}) {})", arm(self))
            }
            19 if let (Extra::Exceptions, Some(label)) = (self.extra, label) => {
                format!(
                    "(drop (br_on_null {label} (select (result i31ref) (ref.null i31) (ref.i31 (i32.const 0)) {})))",
                    self.condition(1)
                )
            }
            _ => format!("(drop {})", self.vector(1)),
        };
        text + "\n"
    }

    fn plain_integer(&mut self) -> String {
        match self.rng.bool() {
            true => format!("(i32.const {})", self.rng.i32(-3..40)),
            false => format!("(local.get $i{})", self.rng.usize(..INTEGERS)),
        }
    }

    fn integer(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.plain_integer() };
        match self.rng.u8(..7) {
            0 => format!("({} {})", self.pick(SUMMARIES), self.vector(depth)),
            1 => format!("(i8x16.extract_lane_s {} {})", self.rng.u8(..16), self.vector(depth)),
            2 => format!("(i32x4.extract_lane {} {})", self.rng.u8(..4), self.vector(depth)),
            3 => format!("(local.tee $i{} {})", self.rng.usize(..INTEGERS), self.integer(depth)),
            4 => format!("(i32.add {} {})", self.integer(depth), self.integer(depth)),
            // A store between a vector's load and its use.
            5 => format!("(i32.store {} {}) {}", self.address(0), self.integer(depth), self.plain_integer()),
            _ => self.plain_integer(),
        }
    }

    fn vector(&mut self, depth: u32) -> String {
        let local = self.rng.usize(..VECTORS);
        let Some(depth) = depth.checked_sub(1) else { return format!("(local.get $v{local})") };
        let arm = |this: &mut Self| this.within(true, |this| this.statement(depth) + &this.vector(depth));
        match self.rng.u8(..25) {
            0 | 1 => format!("({} {})", self.pick(UNARY), self.vector(depth)),
            2..7 => format!("({} {} {})", self.pick(BINARY), self.vector(depth), self.vector(depth)),
            7 => format!("({} {} {})", self.pick(SHIFTS), self.vector(depth), self.integer(depth)),
            8..11 => format!("({} offset={} {})", self.pick(LOADS), self.rng.u8(..40), self.address(depth)),
            11 => format!("(v128.const i64x2 {} {})", self.rng.i64(..), self.rng.i64(..)),
            12 => {
                let size = 1 << self.rng.u8(..4);
                let starts: Vec<u8> = (0..16 / size).map(|_| self.rng.u8(..32 / size) * size).collect();
                let mask: String =
                    starts.iter().flat_map(|&start| start..start + size).map(|byte| format!("{byte} ")).collect();
                format!("(i8x16.shuffle {mask} {} {})", self.vector(depth), self.vector(depth))
            }
            13 => format!("(i16x8.replace_lane {} {} {})", self.rng.u8(..8), self.vector(depth), self.integer(depth)),
            14 => format!("(v128.load8_lane {} {} {})", self.rng.u8(..16), self.address(depth), self.vector(depth)),
            15 => format!("({} {})", self.pick("i8x16.splat i16x8.splat i32x4.splat"), self.integer(depth)),
            16 => format!("(select {} {} {})", self.vector(depth), self.vector(depth), self.condition(depth)),
            17 => format!(
                "(v128.bitselect {} {} (local.tee $v{local} {}))",
                self.vector(0),
                self.vector(depth),
                self.vector(depth)
            ),
            18 => format!("(block (result v128) {})", arm(self)),
            19 => format!("(if (result v128) {} (then {}) (else {}))", self.condition(depth), arm(self), arm(self)),
            20 => {
                let (operand, scalar) = (self.vector(depth), self.integer(depth));
                let turn = "(i16x8.replace_lane 1) (local.get $i0) (br_if 0 (call $spend)) drop";
                format!(
                    "{operand} {scalar} (loop (param v128 i32) (result v128) (local.set $i0) (i32x4.add (local.get $v{local})) (local.get $i0) {turn})"
                )
            }
            21 => format!("(br_if {} {} {})", self.label(true).unwrap(), self.vector(depth), self.condition(depth)),
            22 | 23 if self.function + 1 < FUNCTIONS => {
                let callee = self.rng.usize(self.function + 1..FUNCTIONS);
                let args = format!("{} {} {}", self.vector(depth), self.integer(depth), self.vector(depth));
                match self.rng.u8(..12) {
                    0 => format!("(return_call $f{callee} {args})"),
                    1..4 => format!("(call_indirect (type $f) {args} (i32.const {callee}))"),
                    4..7 if self.extra == Extra::Exceptions => format!("(call_ref $f {args} (ref.func $f{callee}))"),
                    _ => format!("(call $f{callee} {args})"),
                }
            }
            _ => "(global.get $g)".into(),
        }
    }
}
