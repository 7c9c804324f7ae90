//! Modules with one scalar loop, one nest of loops or one run of straight code, that may be vectorised. Each
//! export calls it with other pointers and another count: apart, overlapping, and at either end of the memory.

mod expressions;

use std::fmt::Write;

use arbitrary::Unstructured;
use wasm_encoder::{ConstExpr, DataSection, Section};

use crate::dense::{DATA, DATA_BYTES};

const POINTERS: usize = 3;
const MEMORY_BYTES: i32 = 65536;
const CALLERS: i32 = 8;
/// Each caller has this much of the memory to itself, and a third of that for each pointer.
const AREA: i32 = 3 * DATA_BYTES as i32;
const MAX_COPIES: usize = 16;
const ORDERS: [&str; 10] = ["lt_s", "gt_s", "le_s", "ge_s", "lt_u", "gt_u", "le_u", "ge_u", "eq", "ne"];

#[derive(Clone, Copy)]
struct Stream {
    /// Of an element.
    bytes: i32,
    /// The elements of one copy of the body.
    fields: i32,
    descends: bool,
    /// Each iteration moves it by `$stride`, which the caller chooses.
    is_strided: bool,
}

struct Writer<'a, 'b> {
    entropy: &'a mut Unstructured<'b>,
    streams: [Stream; POINTERS],
    copies: usize,
    is_loop: bool,
    /// That of the caller which is being written.
    stride: i32,
    /// Loads are those of an inner loop, whose counter is `$k`.
    is_in_inner_loop: bool,
    /// Addresses are a base plus a scaled `$i`, and not pointers that move.
    is_indexed: bool,
    /// Only operations that narrow lanes can do.
    is_modest: bool,
    /// The copy of the body that is being written. All but the first repeat its choices, with a rare change.
    copy: usize,
    choices: Vec<usize>,
    next_choice: usize,
    changes: fastrand::Rng,
    rarity: usize,
    /// Whether the copies' `$t`s have been set.
    has_first_stage: bool,
    /// How many functions there are to call, and whether one more is being written.
    helpers: usize,
    is_in_helper: bool,
}

impl Writer<'_, '_> {
    fn below(&mut self, limit: usize) -> usize {
        if self.copy == 0 {
            self.choices.push(self.entropy.choose_index(limit).unwrap_or(0));
            return self.choices[self.choices.len() - 1];
        }
        self.next_choice += 1;
        let repeated = self.choices.get(self.next_choice - 1).filter(|_| self.changes.usize(..self.rarity) != 0);
        repeated.map_or_else(|| self.changes.usize(..limit), |choice| choice % limit)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of `items`, which may be another for each copy.
    fn vary<T: Copy>(&mut self, items: &[T]) -> T {
        items[(self.below(items.len()) + self.copy * self.below(3)) % items.len()]
    }

    fn for_each_copy(&mut self, write: impl Fn(&mut Self) -> String) -> String {
        self.choices.clear();
        let text = (0..self.copies).map(|copy| {
            (self.copy, self.next_choice) = (copy, 0);
            write(self)
        });
        let text = text.collect();
        self.copy = 0;
        text
    }

    fn step(&self, pointer: usize) -> i32 {
        let Stream { bytes, fields, descends, is_strided } = self.streams[pointer];
        if is_strided { self.stride } else { bytes * fields * self.copies as i32 * if descends { -1 } else { 1 } }
    }

    /// The step as an expression.
    fn moved_by(&self, pointer: usize) -> String {
        match self.streams[pointer].is_strided {
            true => "(local.get $stride)".into(),
            false => format!("(i32.const {})", self.step(pointer)),
        }
    }

    fn store(&mut self, pointer: usize, field: i32) -> String {
        let (address, depth) = (self.address(pointer, field), self.below(4));
        match (self.streams[pointer].bytes, self.is_modest || self.below(2) == 0) {
            (4, true) => format!("(i32.store {address} {})", self.int(depth)),
            (4, false) => format!("(f32.store {address} {})", self.number("f32", depth)),
            (8, true) => format!("(i64.store {address} {})", self.long(depth)),
            (8, false) => format!("(f64.store {address} {})", self.number("f64", depth)),
            (bytes, _) => format!("(i32.store{} {address} {})", 8 * bytes, self.int(depth)),
        }
    }

    fn stores(&mut self, pointer: usize) -> String {
        let fields = self.streams[pointer].fields;
        let store = |field| match self.below(if self.is_loop { 12 } else { 9 }) {
            0..8 => self.store(pointer, field),
            8 if field > 0 => String::new(),
            8 => self.store(pointer, field) + &self.store(pointer, field),
            9 => format!("(if {} (then {}))", self.test(1), self.store(pointer, field)),
            _ => format!(
                "(if {} (then {}) (else {}))",
                self.test(1),
                self.store(pointer, field),
                self.store(pointer, field)
            ),
        };
        (0..fields).map(store).collect()
    }

    fn reduction(&mut self) -> String {
        let depth = self.below(3);
        let joined = match self.below(8) {
            0 => format!("(i32.add (local.get $sum) (i32.mul {} {}))", self.load(), self.load()),
            1..5 => format!("(i32.{} (local.get $sum) {})", self.pick(&["add", "add", "sub"]), self.int(depth)),
            5 => format!("(i32.{} {} (local.get $sum))", self.pick(&["xor", "or", "and"]), self.int(depth)),
            6 => return format!("(local.set $total (i64.add (local.get $total) {}))", self.long(depth)),
            _ => {
                let (term, order) = (self.int(depth), self.pick(&ORDERS[..8]));
                format!("(select (local.tee $x {term}) (local.get $sum) (i32.{order} (local.get $x) (local.get $sum)))")
            }
        };
        let set = format!("(local.set $sum {joined})");
        if self.is_loop && self.below(4) == 3 { format!("(if {} (then {set}))", self.test(1)) } else { set }
    }

    fn body(&mut self) -> String {
        let mut text = String::new();
        if self.below(3) == 1 {
            text += &self.for_each_copy(|writer| format!("(local.set $t{1} {0})", writer.int(2), writer.copy));
            self.has_first_stage = true;
        }
        let count = self.pick(&[1, 1, 2, POINTERS]);
        text + &self.for_each_copy(|writer| {
            let statement = |number| match writer.below(12) {
                0..6 => writer.stores(number),
                6..9 => writer.reduction(),
                9 => format!("(local.set ${} {})", writer.pick(&["previous", "last"]), writer.int(1)),
                _ if !writer.is_loop => writer.reduction(),
                10 => format!("(br_if $fail (i32.eq {} (i32.const {})))", writer.int(1), writer.pick(&[77, 200, 5000])),
                _ => format!("(br_if ${} (i32.ge_u (local.get $i) (local.get $u)))", writer.pick(&["fail", "done"])),
            };
            (0..count).map(statement).collect()
        })
    }

    /// An inner loop with a float recurrence, and a store of what that comes to.
    fn nest(&mut self) -> String {
        (self.copies, self.is_modest, self.is_in_inner_loop) = (1, true, true);
        let ty = self.pick(&["f32", "f32", "f64"]);
        let (sum, mut text) = (format!("(local.get ${ty}_sum)"), String::new());
        for _ in 0..self.pick(&[1, 1, 2, 4]) {
            let (depth, op) = (self.below(3), self.pick(&["add", "add", "add", "sub", "mul", "max"]));
            let step = format!("(local.set ${ty}_sum ({ty}.{op} {sum} {}))", self.float(ty, depth));
            text += &match self.below(12) {
                0 => format!("(br_if $fail (i32.eq {} (i32.const 77))) {step}", self.load()),
                1 => format!(
                    "(br_if ${} (i32.ge_u (i32.add (local.get $i) (local.get $k)) (local.get $u))) {step}",
                    self.pick(&["fail", "done"])
                ),
                2 => format!("(if (i32.and (local.get $k) (i32.const 1)) (then {step}))"),
                3 => format!(
                    "{step} (local.set ${ty}_sum (select {sum} ({ty}.const 9) ({ty}.lt {sum} {})))",
                    self.float(ty, 0)
                ),
                _ => step,
            };
        }
        self.is_in_inner_loop = false;
        let trips =
            self.pick(&["(i32.const 5)", "(i32.and (local.get $u) (i32.const 7))", "(i32.load8_u (i32.const 3))"]);
        let goes_on = format!(
            "(i32.lt_u (local.tee $k (i32.add (local.get $k) (i32.const 1))) (i32.and {trips} (i32.const 15)))"
        );
        let start = self.float(ty, 0);
        let mut text =
            format!("(local.set ${ty}_sum {start}) (local.set $k (i32.const 0)) (loop {text} (br_if 0 {goes_on}))");
        let number = format!("(select {sum} ({ty}.const 1) ({ty}.eq {sum} {sum}))");
        for pointer in 0..self.pick(&[1, 1, 1, 2]) {
            let (address, bytes) = (self.address(pointer, 0), self.streams[pointer].bytes);
            let size = if bytes < 4 { (8 * bytes).to_string() } else { String::new() };
            let old = if self.below(3) == 0 { format!("(i32.load8_u {address})") } else { "(local.get $i)".into() };
            text += &match bytes == if ty == "f32" { 4 } else { 8 } {
                true => format!("({ty}.store {address} {number})"),
                false => format!("(i32.store{size} {address} (i32.add {old} (i32.trunc_sat_{ty}_s {sum})))"),
            };
        }
        text + &format!("(local.set $last (i32.trunc_sat_{ty}_u {sum}))")
    }

    /// A loop of `$n` iterations, or one for none.
    fn counted(&mut self, body: &str) -> String {
        let add = |name: &str, step: &str| format!("(local.set ${name} (i32.add (local.get ${name}) {step}))");
        let moved = (0..POINTERS).filter(|_| !self.is_indexed);
        let steps: String = moved.map(|pointer| add(&format!("p{pointer}"), &self.moved_by(pointer))).collect();
        let goes_on = match self.below(8) {
            0 | 1 => "(i32.ne (local.get $i) (local.get $n))",
            2 => "(i32.lt_s (local.get $i) (local.get $n))",
            3 => {
                "(i32.le_u (i32.shl (local.get $i) (i32.const 1)) (i32.sub (i32.shl (local.get $n) (i32.const 1)) (i32.const 1)))"
            }
            4 => "(i32.ne (i32.mul (i32.sub (local.get $n) (local.get $i)) (i32.const 3)) (i32.const 0))",
            5 => "(i64.gt_s (local.tee $left (i64.sub (local.get $left) (i64.const 1))) (i64.const 0))",
            // The body may change this, or the memory may end before it.
            6 => "(i32.lt_u (local.get $i) (i32.load8_u offset=3 (local.get $fixed)))",
            _ => "(i32.lt_u (local.get $i) (i32.const 16))",
        };
        let start = "(local.set $left (i64.extend_i32_u (local.get $n)))";
        let count = add("i", "(i32.const 1)");
        match self.below(4) {
            0 => format!("{start} (loop $again {body} {count} (br_if $done (i32.eqz {goes_on})) {steps} (br $again))"),
            _ => format!("{start} (loop $again {body} {count} {steps} (br_if $again {goes_on}))"),
        }
    }

    fn caller(&mut self, number: i32) -> String {
        self.stride = self.changes.choice([0, 1, 2, 3, 4, 4, 8, 12, 24, 40, 40, 100, -1, -4, -16, -40]).unwrap_or(0);
        let most =
            (0..POINTERS).map(|pointer| (DATA_BYTES as i32 - 300) / self.step(pointer).abs().max(1)).min().unwrap_or(1);
        let rng = &mut self.changes;
        let trips = if self.is_loop { rng.i32(1..=most.clamp(1, [10, 40, 140][number as usize % 3])) } else { 1 };
        let (moved, other, near) = (rng.usize(..POINTERS), rng.usize(..POINTERS), rng.i32(-70..70) >> rng.u32(..4));
        let (limit, fixed) = (rng.i32(0..8 * trips), rng.i32(..));
        let span = |pointer: usize| self.step(pointer) * (trips - 1);
        let apart = |pointer: usize| number * AREA + pointer as i32 * AREA / 3 + 160 - span(pointer).min(0);
        let mut pointers: [i32; POINTERS] = std::array::from_fn(apart);
        match number % 4 {
            1 | 2 => pointers[moved] = pointers[other] + near + if number == 5 { span(other) } else { 0 },
            3 if number > 4 && self.step(moved) < 0 => pointers[moved] = near - span(moved),
            3 => pointers[moved] = MEMORY_BYTES - span(moved).max(0) - self.step(moved).abs() - near.abs() / 2 + 4,
            _ => {}
        }
        let fixed = if fixed % 8 == 0 { pointers[0] + near } else { (number + 1) * AREA - 8 };
        let args: String = pointers
            .into_iter()
            .chain([trips, limit, fixed, self.stride])
            .map(|arg| format!("(i32.const {arg})"))
            .collect();
        format!("(func (export \"{number}\") (result i32 i32 i32 i32 i64) (call $kernel {args}))\n")
    }
}

pub fn module(entropy: &mut Unstructured, is_shared: bool) -> Vec<u8> {
    let mut writer = Writer {
        changes: fastrand::Rng::with_seed(entropy.arbitrary().unwrap_or(0)),
        entropy,
        streams: [Stream { bytes: 1, fields: 1, descends: false, is_strided: false }; POINTERS],
        copies: 1,
        is_loop: true,
        stride: 0,
        is_in_inner_loop: false,
        is_indexed: false,
        is_modest: false,
        copy: 0,
        choices: Vec::new(),
        next_choice: 0,
        rarity: 0,
        has_first_stage: false,
        helpers: 0,
        is_in_helper: false,
    };
    (writer.is_loop, writer.is_modest) = (writer.below(3) < 2, writer.below(2) == 0);
    writer.is_indexed = writer.is_loop && writer.below(2) == 1;
    writer.copies =
        if writer.is_loop { writer.pick(&[1, 1, 1, 2, 3, 4]) } else { writer.pick(&[4, 8, 12, MAX_COPIES]) };
    writer.rarity = writer.pick(&[5000, 200, 30]);
    for pointer in 0..POINTERS {
        let bytes = writer.pick(if writer.is_modest { &[1, 1, 2] } else { &[1, 2, 4, 4, 8] });
        writer.streams[pointer] = Stream {
            bytes,
            fields: writer.pick(&[1, 1, 1, 1, 2, 3]),
            descends: writer.below(6) == 5,
            is_strided: writer.is_loop && writer.below(6) == 5,
        };
    }

    let mut text = format!("(module (memory (export \"memory\") {})\n", if is_shared { "1 1 shared" } else { "1" });
    for _ in 0..writer.pick(&[0, 0, 1, 2]) {
        text += &writer.helper();
    }
    text += "(func $kernel (param $p0 i32) (param $p1 i32) (param $p2 i32) (param $n i32) (param $u i32) (param $fixed i32) (param $stride i32)";
    text += "(result i32 i32 i32 i32 i64) (local $f32 f32) (local $f64 f64) (local $f32_sum f32) (local $f64_sum f64) (local $total i64) (local $left i64)";
    let names = ["i", "k", "x", "y", "sum", "previous", "last", "table"].map(String::from);
    for name in names.into_iter().chain((0..MAX_COPIES).map(|copy| format!("t{copy}"))) {
        _ = write!(text, "(local ${name} i32)");
    }
    let body = if writer.is_loop && writer.below(5) == 4 { writer.nest() } else { writer.body() };
    let code = if writer.is_loop { writer.counted(&body) } else { body };
    let results = "(local.get $sum) (local.get $last) (local.get $i) (local.get $p0) (local.get $total)";
    _ = write!(
        text,
        "(local.set $sum (local.get $fixed)) (local.set $previous (local.get $u)) (local.set $table (local.get $p1))"
    );
    _ = writeln!(text, "(block $fail (block $done {code}) (return {results})) (unreachable))");
    (0..CALLERS).for_each(|number| text += &writer.caller(number));
    let mut wasm = wat::parse_str(text + ")").unwrap_or_else(|error| panic!("{error}"));

    let mut segments = DataSection::new();
    for at in (0..CALLERS * AREA).step_by(DATA_BYTES).chain([MEMORY_BYTES - DATA_BYTES as i32]) {
        let (first, second) = DATA.split_at(at as usize / 32 % DATA_BYTES);
        segments.active(0, &ConstExpr::i32_const(at), [second, first].concat());
    }
    segments.append_to(&mut wasm);
    wasm
}
