//! Modules that are dense with vector expressions, shuffles, loops that may be widened, and live values.

mod halves;
mod objects;
mod proposals;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use arbitrary::Unstructured;
use wasm_encoder::{ConstExpr, DataSection, Section};

use crate::grammar::{FAR_ADDRESS, RELAXED_DIFFERENCES, SCALED_INDEX, STATEMENTS, STEPS, relaxed_arity, templates};

pub const DATA_BYTES: usize = 2048;
/// At the start of the memory and at its end.
pub const DATA_ADDRESSES: [usize; 2] = [0, 65536 - DATA_BYTES];
/// Where the locals are written before the function returns.
const RESULTS: usize = 8192;
/// More live values than the register allocator keeps track of. With four times as many exits, locals stay in the frame.
const CROWD: usize = 300;
const SHAPES: [&str; 4] = ["i8x16", "i16x8", "i32x4", "i64x2"];
const EDGES: [i64; 24] = [
    0,
    1,
    -1,
    2,
    3,
    7,
    10,
    15,
    16,
    127,
    128,
    255,
    -128,
    256,
    0x4000,
    0x7fff,
    0x8000,
    0xffff,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    -7,
    i64::MIN,
    0x1234_5678_9abc_def1,
];

/// Random bytes, between runs of the lanes at which operations go wrong.
pub static DATA: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    let word = |_| match rng.u8(..8) {
        0 => (EDGES[rng.usize(..EDGES.len())] as u32).to_le_bytes(),
        1 => [0; 4].map(|_: u8| [0, 0x80, 0x7f, 0xff][rng.usize(..4)]),
        2 => (rng.i16(..) as f32 / 8.0).to_le_bytes(),
        3 | 4 => {
            let [low, high] = [(); 2].map(|()| [0x8000, 0x8000, 0x7fff, 0xffff, 0, 1][rng.usize(..6)]);
            u32::to_le_bytes(high << 16 | low)
        }
        _ => rng.u32(..).to_le_bytes(),
    };
    (0..DATA_BYTES / 4).flat_map(word).collect()
});

struct Writer<'a, 'b> {
    entropy: &'a mut Unstructured<'b>,
    text: String,
    vectors: usize,
    scalars: usize,
    /// Addresses are the loop's pointers, and `@` stands for the offset of an unrolled copy.
    in_loop: bool,
    /// In a module with exceptions, atomics and typed references.
    proposals: Option<proposals::State>,
    /// The memory has 64-bit addresses. The text spells their type `iA`, and makes one of an `i32` with `iA.of`.
    is_long: bool,
    has_objects: bool,
    has_halves: bool,
}

/// What stays the same throughout one template.
#[derive(Default)]
struct Bindings {
    shape: usize,
    chosen: [Option<usize>; 10],
}

/// The choices of a `{a|b}` that starts `text`, and what follows it.
fn choices(text: &str) -> (Vec<&str>, &str) {
    let (mut choices, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth < 0 || depth == 0 && character == '|' {
            choices.push(&text[std::mem::replace(&mut start, at + 1)..at]);
        }
        if depth < 0 {
            break;
        }
    }
    (choices, &text[start..])
}

impl Writer<'_, '_> {
    fn below(&mut self, limit: usize) -> usize {
        self.entropy.choose_index(limit).unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn put(&mut self, text: std::fmt::Arguments) {
        _ = self.text.write_fmt(text);
    }

    fn template(&mut self, template: &str, depth: usize) {
        let (shapes, body) = template.split_once(": ").unwrap_or(("i8x16", template));
        let shape = self.pick(&shapes.split(' ').collect::<Vec<_>>());
        let shape = SHAPES.iter().position(|&known| known == shape).unwrap_or(0);
        self.expand(body, &mut Bindings { shape, ..Bindings::default() }, depth);
    }

    fn bound(&mut self, bindings: &mut Bindings, slot: usize, limit: usize) -> usize {
        *bindings.chosen[slot].get_or_insert_with(|| self.below(limit))
    }

    fn expand(&mut self, mut rest: &str, bindings: &mut Bindings, depth: usize) {
        while let Some(at) = rest.find(['{', '$', 'S', 'W', 'U']) {
            self.text.push_str(&rest[..at]);
            let (mark, after) = (rest.as_bytes()[at], &rest[at + 1..]);
            rest = after;
            match (mark, after.as_bytes()) {
                (b'{', _) => {
                    let choices;
                    (choices, rest) = self::choices(after);
                    let choice = self.pick(&choices);
                    self.expand(choice, bindings, depth);
                }
                (b'S' | b'W', _) => self.text.push_str(SHAPES[bindings.shape + usize::from(mark == b'W')]),
                (b'U', _) => {
                    let sign = ['s', 'u'][self.bound(bindings, 0, 2)];
                    self.text.push(sign);
                }
                // A longer word is a name in the module.
                (_, [_, next, ..]) if next.is_ascii_lowercase() => self.text.push('$'),
                _ => {
                    rest = &after[1..];
                    self.variable(after.as_bytes()[0].into(), bindings, depth);
                }
            }
        }
        self.text.push_str(rest);
    }

    fn variable(&mut self, name: char, bindings: &mut Bindings, depth: usize) {
        let (lanes, vectors, scalars) = (16 >> bindings.shape, self.vectors, self.scalars);
        let text = match name {
            'x' | 'y' => format!("(local.get $v{})", self.bound(bindings, 1 + usize::from(name == 'y'), vectors)),
            'p' | 'q' => format!("(local.get $i{})", self.bound(bindings, 3 + usize::from(name == 'q'), scalars)),
            'P' | 'Q' => format!("(local.get $l{})", self.bound(bindings, 5 + usize::from(name == 'Q'), scalars)),
            'X' => format!("$v{}", self.below(vectors)),
            'I' => format!("$i{}", self.below(scalars)),
            'J' => format!("$l{}", self.below(scalars)),
            'A' => format!("$sum{}", ["0", "1", "#"][self.bound(bindings, 7, 3)]),
            'n' => [1, 8, 7, 16, 15, 31, 3, 24, 32, 63, 0, 12][self.bound(bindings, 8, 12)].to_string(),
            'k' => (self.pick(&EDGES) as i32).to_string(),
            'K' => self.pick(&EDGES).to_string(),
            'L' => self.below(lanes).to_string(),
            'm' => self.mask(),
            'C' => format!(
                "(v128.const i8x16{})",
                (0..16).map(|_| format!(" {}", self.below(256) >> self.below(5))).collect::<String>()
            ),
            'c' => {
                let lane = self.pick(&EDGES) as u64 & u64::MAX >> (64 - 128 / lanes);
                format!("(v128.const {}{})", SHAPES[bindings.shape], format!(" {lane}").repeat(lanes))
            }
            'o' if self.in_loop => "offset=@".into(),
            'o' => format!("offset={}", self.pick(&[0, 0, 16, 1, 32, 4, 48, 300, 1500])),
            'a' if self.in_loop => {
                format!("(iA.add (local.get $at{}) (iA.const {}))", self.below(3), self.pick(&[0, 0, 0, 0, 4, 16, -16]))
            }
            'a' => match self.below(40) {
                0..10 => format!("(iA.const {})", 4 * self.below(100)),
                10..30 => format!("(local.get $at{})", self.below(3)),
                30..34 => return self.template(&format!("(iA.of {SCALED_INDEX})"), 0),
                34..39 => format!("(iA.of (i32.and (local.get $i{}) (i32.const 511)))", self.below(scalars)),
                _ if self.is_long && self.below(2) == 0 => return self.template(FAR_ADDRESS, 0),
                _ => format!("(iA.add (local.get $at0) (iA.const {}))", self.pick(&[-64, 65000, -1000])),
            },
            'v' if self.has_halves && depth > 0 && self.below(3) == 1 => return self.template(halves::USES, depth - 1),
            kind => {
                let (templates, leaves) = if kind == 'h' { (halves::HALVES, 2) } else { templates(kind) };
                let template = self.pick(&templates[..if depth == 0 { leaves } else { templates.len() }]);
                return self.template(template, depth.saturating_sub(1));
            }
        };
        self.text.push_str(&text);
    }

    fn mask(&mut self) -> String {
        let (size, style, start) = (1 << self.below(4), self.below(8), self.below(32));
        let count = 16 / size;
        let mut lane = |n: usize| match style {
            0 => n + start,
            1 => n / 2 + n % 2 * count + start % 2 * count / 2,
            2 => 2 * n + start % 2,
            3 => n + count * self.below(2),
            4 => n ^ start,
            5 if n >= count / 2 => 0,
            6 => start,
            _ => self.below(32),
        } % (2 * count);
        (0..count)
            .map(&mut lane)
            .flat_map(|lane| (0..size).map(move |byte| format!(" {}", lane * size + byte)))
            .collect()
    }

    fn statements(&mut self, nesting: usize, may_call: bool) {
        for _ in 0..=self.below((12 >> nesting).max(2)) {
            match self.below(if self.proposals.is_some() { 28 } else { 16 }) {
                22.. if self.has_objects => self.object_statements(),
                16.. => self.proposal_statement(nesting),
                11 if nesting < 2 => {
                    self.template("(if $i (then", 2);
                    self.statements(nesting + 1, may_call);
                    self.text.push_str(") (else");
                    self.statements(nesting + 1, may_call);
                    self.text.push_str("))");
                }
                12 if nesting < 2 => {
                    self.put(format_args!("(local.set $turns{nesting} (i32.const 3)) (loop"));
                    self.statements(nesting + 1, may_call);
                    self.put(format_args!(
                        "(br_if 0 (local.tee $turns{nesting} (i32.sub (local.get $turns{nesting}) (i32.const 1)))))"
                    ));
                }
                13 if may_call => {
                    self.template("(call $helper $i $l $v $v $x $y $v $v $v $v $v $v) (local.set $X) (local.set $I)", 0)
                }
                14 | 15 => self.vector_loop(),
                9 if self.below(2) == 0 => self.lane_stores(),
                8 => {
                    let (difference, depth) = (self.pick(RELAXED_DIFFERENCES), self.below(3));
                    self.text += "(local.set $v0 (v128.xor (local.get $v0)";
                    self.template(difference, depth);
                    self.text += "))";
                }
                _ => {
                    let (statement, depth) = (self.pick(STATEMENTS), 1 + self.below(4));
                    self.template(statement, depth);
                }
            }
            self.text.push('\n');
        }
    }

    /// Stores of single lanes at adjacent offsets, in either order, which may reach past the end of the memory.
    fn lane_stores(&mut self) {
        let (bytes, count, descends) = (1 << self.below(3), self.pick(&[4, 5, 8, 16]), self.below(4) != 0);
        let start = self.pick(&[100, 100, 100, 65536 - bytes * count, 65536 - bytes * count + 1]);
        self.put(format_args!("(local.set $ti (iA.add (iA.of (local.get $zero)) (iA.const {start})))"));
        for number in 0..count {
            let offset = bytes * if descends { count - 1 - number } else { number } + usize::from(self.below(40) == 1);
            let (vector, lane) = (self.pick(&[0, 0, 1, self.vectors / 8]), self.below(16 / bytes));
            self.put(format_args!(
                "(v128.store{}_lane offset={offset} {lane} (local.get $ti) (local.get $v{vector}))",
                8 * bytes
            ));
            if self.below(6) == 1 {
                let offset = self.below(bytes * count);
                self.put(format_args!(
                    "(local.set $i0 (i32.add (local.get $i0) (i32.load8_u offset={offset} (local.get $ti))))"
                ));
            }
        }
    }

    fn vector_loop(&mut self) {
        let (copies, width, trips) =
            (self.pick(&[1, 1, 2, 3, 4]), self.pick(&[16, 16, 16, 8, 4, 12]), 1 + self.below(40));
        let step = copies * width * self.pick(&[1, 1, 1, -1]);
        let first = 64 + 4 * self.below(16) as i32 - (step * trips as i32).min(0);
        let is_overlap_trial = self.below(3) == 1;
        for pointer in 0..3 {
            let near_end = 65536 - (step * trips as i32).max(0) + 40 - self.below(200) as i32;
            let near_first = first + self.below(161) as i32 - 80;
            // Where two streams just begin to overlap.
            let at_edge = first + 16 * (self.below(9) as i32 - 4) + self.pick(&[-1, 0, 1]);
            let start = self.pick(&[first, first, 700 + first, 4000 + first, 4000 + first, 700, near_first, near_end]);
            let start = if is_overlap_trial { [first, at_edge, 4000 + first][pointer] } else { start };
            self.put(format_args!("(local.set $at{pointer} (iA.add (iA.of (local.get $zero)) (iA.const {start})))"));
        }
        self.put(format_args!("(local.set $left (iA.const {trips}))"));
        self.put(format_args!(
            "(local.set $end (iA.add (local.get $at0) (iA.const {}))) (block $done (loop\n",
            step * trips as i32
        ));
        self.in_loop = true;
        for _ in 0..=self.below(if is_overlap_trial { 1 } else { 3 }) {
            let (start, step, depth) = (self.text.len(), self.pick(STEPS), self.below(4));
            self.template(step, depth);
            let written = self.text.split_off(start);
            for copy in 0..copies {
                self.text += &written.replace('@', &(copy * width).to_string()).replace('#', &copy.to_string());
            }
        }
        self.in_loop = false;
        for pointer in 0..3 {
            self.put(format_args!("(local.set $at{pointer} (iA.add (local.get $at{pointer}) (iA.const {step})))"));
        }
        let goes_on = match self.pick(&["", "", "ne", "_u", "_s"]) {
            "" => "(iA.ne (local.tee $left (iA.sub (local.get $left) (iA.const 1))) (iA.const 0))".into(),
            "ne" => "(iA.ne (local.get $at0) (local.get $end))".into(),
            sign => format!("(iA.{}{sign} (local.get $at0) (local.get $end))", if step > 0 { "lt" } else { "gt" }),
        };
        self.put(format_args!("(br_if 0 {goes_on})))"));
        self.text += "(local.set $i0 (i32.add (local.get $i0) (iA.low (local.get $at1))))";
        self.point_at_data();
    }

    fn point_at_data(&mut self) {
        for pointer in 0..3 {
            self.put(format_args!(
                "(local.set $at{pointer} (iA.add (iA.of (local.get $zero)) (iA.const {})))",
                64 + 80 * pointer
            ));
        }
    }

    /// Defines each `$alone.OPERATOR` that the text calls. Asking for the size keeps it from being inlined.
    fn lone_operators(&mut self) {
        let calls = self.text.split("$alone.").skip(1);
        let operators: BTreeSet<String> = calls.filter_map(|call| call.split(' ').next()).map(String::from).collect();
        for operator in operators {
            let arity = relaxed_arity(&operator);
            let operands: String = (0..arity).map(|param| format!(" (local.get {param})")).collect();
            let params = " v128".repeat(arity);
            self.put(format_args!(
                "(func $alone.{operator} (param{params}) (result v128) (drop (memory.size)) ({operator}{operands}))"
            ));
        }
    }

    fn helper(&mut self, name: &str) {
        self.put(format_args!("(func {name} (param i32 i64{}) (result i32 v128)", " v128".repeat(10)));
        self.body(false);
        self.text += "(local.get $i0) (local.get $v0))";
    }

    /// The locals, the statements, and stores that keep every local alive to the end.
    fn body(&mut self, is_main: bool) {
        (self.vectors, self.scalars) = (self.pick(&[2, 3, 6, 14, 20, 40]), self.pick(&[1, 2, 4, 12]));
        if self.below(64) == 63 {
            self.vectors = CROWD;
        }
        let vectors: Vec<String> = (0..self.vectors)
            .map(|n| format!("$v{n}"))
            .chain((0..4).flat_map(|n| [format!("$sum{n}"), format!("$row{n}")]))
            .collect();
        let scalars = (0..self.scalars).flat_map(|n| [(format!("$i{n}"), "i32"), (format!("$l{n}"), "i64")]);
        let locals: Vec<(String, &str)> = vectors.into_iter().map(|name| (name, "v128")).chain(scalars).collect();
        locals.iter().for_each(|(name, ty)| self.put(format_args!("(local {name} {ty})")));
        self.text += "(local $zero i32) (local $turns0 i32) (local $turns1 i32)";
        for name in ["at0", "at1", "at2", "left", "end", "ti"] {
            self.put(format_args!("(local ${name} iA)"));
        }
        if self.has_objects {
            self.text += objects::LOCALS;
        }
        if self.proposals.is_some() {
            self.text += proposals::LOCALS;
        }
        // A zero that the compiler cannot know.
        self.text += "(local $tv v128) (local $ts f32) (local.set $zero (i32.load (iA.const 30000)))\n";
        if self.has_objects {
            self.text += objects::PROLOGUE;
        }
        self.point_at_data();
        for (number, (name, ty)) in locals.iter().enumerate() {
            self.put(format_args!(
                "(local.set {name} ({ty}.load offset={} (iA.of (i32.and (local.get 0) (i32.const 508)))))",
                20 * number % 1500
            ));
        }
        self.text += if is_main {
            "(local.set $i0 (local.get 1)) (local.set $l0 (local.get 2))\n"
        } else {
            "(local.set $l0 (local.get 1)) (local.set $v0 (v128.xor (local.get 2) (local.get 11))) (local.set $v1 (i8x16.sub (local.get 9) (local.get 10)))\n"
        };
        if self.vectors == CROWD && self.below(2) == 1 {
            self.text += "(block";
            for number in 0..4 * CROWD {
                let (to, from) = (number % CROWD, (number + 1) % CROWD);
                self.put(format_args!("(local.set $v{to} (local.get $v{from})) (br_if 0 (local.get $zero))"));
            }
            self.text += ")";
        }
        match self.proposals {
            Some(_) if is_main => self.guarded_statements(),
            _ => self.statements(usize::from(!is_main), is_main),
        }
        for (number, (name, ty)) in locals.iter().enumerate().filter(|_| is_main) {
            self.put(format_args!("({ty}.store (iA.const {}) (local.get {name}))", RESULTS + 16 * number));
        }
    }
}

pub fn module(entropy: &mut Unstructured, has_proposals: bool) -> Vec<u8> {
    let proposals = has_proposals.then(proposals::State::default);
    let (is_long, has_objects) = (entropy.ratio(1, 3) == Ok(true), has_proposals && entropy.ratio(1, 2) == Ok(true));
    let has_halves = has_proposals && entropy.ratio(1, 4) == Ok(true);
    let mut writer = Writer {
        entropy,
        text: String::new(),
        vectors: 0,
        scalars: 0,
        in_loop: false,
        proposals,
        is_long,
        has_objects,
        has_halves,
    };
    let limits = if has_proposals && writer.below(4) < 3 { "1 1 shared" } else { "1" };
    writer.put(format_args!("(module (memory (export \"memory\") iA {limits})"));
    writer.text += "(func (export \"main\") (param i32 i32 i64) (result i32)";
    writer.body(true);
    writer.text += "(local.get $i0))";
    if has_proposals {
        writer.callees();
    }
    if writer.text.contains("$helper") {
        writer.helper("$helper");
    }
    writer.lone_operators();
    if has_objects {
        writer.text += objects::DEFINITIONS;
    }
    writer.text.push(')');
    let [of, low, ty] = if is_long { ["i64.extend_i32_s", "i32.wrap_i64", "i64"] } else { ["nop", "nop", "i32"] };
    let text = writer.text.replace("iA.of", of).replace("iA.low", low).replace("iA", ty);
    let text = if has_halves { halves::mark(text) } else { text };
    let mut wasm = wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"));
    halves::patch(&mut wasm);
    // As text, the data would take longer to parse than the code.
    let mut segments = DataSection::new();
    for at in DATA_ADDRESSES {
        let address = if is_long { ConstExpr::i64_const(at as i64) } else { ConstExpr::i32_const(at as i32) };
        segments.active(0, &address, DATA.iter().copied());
    }
    segments.append_to(&mut wasm);
    wasm
}
