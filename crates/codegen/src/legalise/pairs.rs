//! Splits each `i64` into two `i32`, low half first, in parameters, arguments and results too.
//!
//! Ensures that the only `i64` instructions left are those that a 32-bit CPU does in a short chain with carries:
//! `add`, `sub`, `mul`, `icmp`, `select`, shifts by a variable, `bitcast` and atomic accesses. Their operands are each
//! other or a `pair`, and anything else reads them through `wrap` and `high`.

use smallvec::SmallVec;

use super::Expand;
use crate::Target;
use crate::entity::Table;
use crate::ir::{Access, Block, Builder, Cursor, Function, Imm, Inst, IntCond, Lane, Op, Shape, Type, Value};

const I32: Shape = Shape::I32;
const I64: Shape = Shape::I64;

/// What has become of an `i64`.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub low: Value,
    pub high: Value,
    /// The instruction that gives both halves, or [`Value::NONE`].
    whole: Value,
}

impl Wide {
    pub fn new(low: Value, high: Value) -> Wide {
        Wide { low, high, whole: Value::NONE }
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    /// For a value of another type, `low` is its replacement, if it has one.
    parts: Table<Value, Wide>,
    uses: Table<Value, Uses>,
}

/// The most that the uses of a value ask.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Uses {
    WordSplats,
    /// They can take it just as well from a float register.
    Bits,
    Integer,
}

pub(super) struct Splitter<'a> {
    pub builder: Cursor<'a, Builder>,
    buffers: &'a mut Buffers,
    target: Target,
    expand: Expand,
}

pub(super) fn split(builder: &mut Builder, buffers: &mut Buffers, target: Target, expand: Expand) {
    buffers.parts.reset(builder.func().value_count(), Wide::new(Value::NONE, Value::NONE));
    let mut splitter = Splitter { builder: Cursor::new(builder), buffers, target, expand };
    splitter.find_uses();
    let results = splitter.builder.func().result_types().iter().flat_map(|&ty| match ty {
        Type::I64 => std::iter::repeat_n(Type::I32, 2),
        _ => std::iter::repeat_n(ty, 1),
    });
    let results: SmallVec<[Type; 16]> = results.collect();
    splitter.builder.func_mut().set_result_types(&results);
    for position in 0..splitter.builder.func().layout().len() {
        splitter.split_block(splitter.builder.func().layout()[position]);
    }
}

/// An instruction on `i64` that should not be left. A fold could have made one of what this pass builds.
pub(super) fn find_leftover(func: &Function) -> Option<&Inst> {
    let values = func.layout().iter().flat_map(|&block| func.body(block));
    values
        .map(|&value| (value, func.inst(value)))
        .find(|&(value, inst)| {
            use Op::*;
            let is_kept = matches!(inst.op, Add | Sub | Mul | ICmp | Select | Bitcast | Pair | Wrap | High)
                || inst.op.is_atomic()
                || matches!(inst.op, Shl | SShr | UShr) && !inst.shape.is_vector();
            let is_wide = |&value: &Value| func.ty(value) == Type::I64;
            let is_split = |operand: &Value| !is_wide(operand) || !func.inst(*operand).is_constant();
            if is_kept {
                !inst.operands().iter().all(is_split)
            } else {
                inst.operands().iter().chain([&value]).any(is_wide)
            }
        })
        .map(|(_, inst)| inst)
}

/// The operands of an `insert` are a vector and a scalar, and only scalars are asked about.
fn use_of(user: &Inst) -> Uses {
    match user.op {
        Op::Splat if user.shape.lane.bytes() == 4 => Uses::WordSplats,
        Op::Splat | Op::Bitcast | Op::Insert => Uses::Bits,
        _ => Uses::Integer,
    }
}

impl Buffers {
    fn replacement(&self, value: Value) -> Value {
        match self.parts[value] {
            Wide { low, high: Value::NONE, .. } if low != Value::NONE => low,
            _ => value,
        }
    }
}

impl Splitter<'_> {
    fn find_uses(&mut self) {
        let (func, uses) = (self.builder.func(), &mut self.buffers.uses);
        uses.reset(func.value_count(), Uses::WordSplats);
        for &block in func.layout() {
            func.for_each_use(block, |value, user| uses[value] = uses[value].max(use_of(func.inst(user))));
        }
    }

    fn split_block(&mut self, block: Block) {
        if let Some(params) = self.split_list(|func| func.params(block), Self::define_halves) {
            self.builder.func_mut().set_params(block, &params);
        }
        self.builder.enter(block);
        while let Some(value) = self.builder.next_inst() {
            let inst = self.update_operands(value);
            let is_wide = |value: Value| self.builder.func().ty(value) == Type::I64;
            if is_wide(value) {
                self.builder.remove();
                self.buffers.parts[value] = self.wide_result(value, &inst);
            } else if inst.operands().iter().copied().any(is_wide) {
                self.builder.remove();
                self.buffers.parts[value].low = self.narrow_result(&inst);
            } else if inst.op == Op::Splat && self.loads_a_float(inst.args[0]) {
                self.builder.func_mut().replace(value, Inst { shape: Shape::F32X4, ..inst });
            } else if let Some(replacement) = (self.expand)(&mut self.builder, self.target, &inst) {
                self.builder.remove();
                self.buffers.parts[value].low = replacement;
            }
        }
        self.update_operands(self.builder.func().terminator(block));
        for edge in self.builder.func().edges(block) {
            self.builder.func_mut().map_edge_args(edge, |arg| self.buffers.replacement(arg));
            if let Some(args) = self.split_list(|func| func.edge_args(edge), Self::wide) {
                self.builder.func_mut().set_edge_args(edge, &args);
            }
        }
    }

    /// Makes a load of a word that is only ever splatted one of an `f32`, which products can read as it is.
    fn loads_a_float(&mut self, element: Value) -> bool {
        let func = self.builder.func_mut();
        let is_only_splatted =
            element.index() < self.buffers.uses.len() && self.buffers.uses[element] == Uses::WordSplats;
        let is_load = func.inst(element).op == Op::Load && func.inst(element).shape.bytes() == 4;
        if is_only_splatted && is_load {
            func.replace(element, Inst { shape: Shape::F32, ..*func.inst(element) });
        }
        is_only_splatted && is_load
    }

    /// Brings up to date the instruction's lists, and its operands other than `i64`.
    fn update_operands(&mut self, value: Value) -> Inst {
        self.builder.func_mut().map_operands(value, |operand| self.buffers.replacement(operand));
        let inst = *self.builder.func().inst(value);
        if let Some(operands) = self.split_list(|func| func.list_operands(&inst), Self::wide) {
            self.builder.func_mut().set_list_operands(value, &operands);
        }
        if inst.op.info().imm == Imm::Call
            && let Some(results) = self.split_list(|func| func.call_results(&inst), Self::define_halves)
        {
            self.builder.func_mut().set_call_results(value, &results);
        }
        inst
    }

    /// The function's `list` with each `i64` as the two values that `halves` gives, if it has one.
    fn split_list(
        &mut self,
        list: impl Fn(&Function) -> &[Value],
        halves: fn(&mut Self, Value) -> Wide,
    ) -> Option<SmallVec<[Value; 16]>> {
        let func = self.builder.func();
        list(func).iter().find(|&&value| func.ty(value) == Type::I64)?;
        let mut values = SmallVec::new();
        for position in 0..list(func).len() {
            let value = list(self.builder.func())[position];
            if self.builder.func().ty(value) == Type::I64 {
                let Wide { low, high, .. } = halves(self, value);
                values.extend([low, high]);
            } else {
                values.push(value);
            }
        }
        Some(values)
    }

    /// Two parameters in place of one, or two results of a call.
    fn define_halves(&mut self, value: Value) -> Wide {
        let op = self.builder.func().inst(value).op;
        let [low, high] = [(); 2].map(|()| self.builder.func_mut().define_unplaced(op, Type::I32));
        self.buffers.parts[value] = Wide::new(low, high);
        self.buffers.parts[value]
    }

    fn wide(&mut self, value: Value) -> Wide {
        match self.builder.func().constant(value) {
            Some(bits) => self.constant(bits),
            None => self.buffers.parts[value],
        }
    }

    pub fn constant(&mut self, bits: u64) -> Wide {
        Wide::new(self.builder.constant(I32, bits), self.builder.constant(I32, bits >> 32))
    }

    /// An operation on one half that the target may lack.
    pub fn on_half(&mut self, op: Op, half: Value) -> Value {
        let inst = Inst::new(op, I32, &[half], 0);
        (self.expand)(&mut self.builder, self.target, &inst).unwrap_or_else(|| self.builder.push(inst))
    }

    pub fn unsigned(&mut self, low: Value) -> Wide {
        Wide::new(low, self.builder.i32(0))
    }

    fn whole(&mut self, wide: Wide) -> Value {
        match wide.whole {
            Value::NONE => self.builder.append(Inst::new(Op::Pair, I64, &[wide.low, wide.high], 0)),
            whole => whole,
        }
    }

    /// Adds an instruction that stays on `i64`, and takes its result apart.
    fn halves_of(&mut self, inst: Inst) -> Wide {
        let whole = self.builder.append(inst);
        let [low, high] = [Op::Wrap, Op::High].map(|op| self.builder.append(Inst::conversion(op, I32, I64, whole)));
        Wide { low, high, whole }
    }

    /// An addition, a subtraction, a multiplication, or a shift by a variable.
    pub fn chain(&mut self, op: Op, a: Wide, b: Wide) -> Wide {
        let operands = [self.whole(a), self.whole(b)];
        self.halves_of(Inst::new(op, I64, &operands, 0))
    }

    pub fn each_half(&mut self, op: Op, a: Wide, b: Wide) -> Wide {
        Wide::new(self.builder.binary(op, I32, a.low, b.low), self.builder.binary(op, I32, a.high, b.high))
    }

    pub fn select(&mut self, test: Value, a: Wide, b: Wide) -> Wide {
        if a.high == b.high {
            return Wide::new(self.builder.select(test, a.low, b.low), a.high);
        }
        let operands = [test, self.whole(a), self.whole(b)];
        self.halves_of(Inst::new(Op::Select, I64, &operands, 0))
    }

    pub fn compare(&mut self, cond: IntCond, a: Wide, b: Wide) -> Value {
        let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
        let is_zero = |value| self.builder.func().constant(value) == Some(0);
        if a.high == b.high && (is_equality || cond.is_unsigned()) {
            return self.builder.icmp(cond, I32, a.low, b.low);
        }
        if is_zero(b.low) && matches!(cond, IntCond::SLt | IntCond::SGe | IntCond::ULt | IntCond::UGe) {
            return self.builder.icmp(cond, I32, a.high, b.high);
        }
        let operands = [self.whole(a), self.whole(b)];
        self.builder.append(Inst::new(Op::ICmp, I64, &operands, cond as u64))
    }

    fn bits_of(&mut self, double: Value) -> Wide {
        self.halves_of(Inst::conversion(Op::Bitcast, I64, Shape::F64, double))
    }

    /// The `f64` with these bits, if they come from one.
    fn source_double(&self, wide: Wide) -> Option<Value> {
        let inst = (wide.whole != Value::NONE).then(|| self.builder.func().inst(wide.whole))?;
        (inst.op == Op::Bitcast).then_some(inst.args[0])
    }

    fn as_double(&mut self, value: Value) -> Value {
        if let Some(bits) = self.builder.func().constant(value) {
            return self.builder.constant(Shape::F64, bits);
        }
        let wide = self.wide(value);
        self.source_double(wide).unwrap_or_else(|| {
            let whole = self.whole(wide);
            self.builder.append(Inst::conversion(Op::Bitcast, Shape::F64, I64, whole))
        })
    }

    /// An atomic access of 64 bits, which cannot be split.
    fn with_whole_operands(&mut self, inst: &Inst) -> Inst {
        let mut whole = *inst;
        for position in 1..inst.operands().len() {
            let wide = self.wide(inst.args[position]);
            whole.args[position] = self.whole(wide);
        }
        whole
    }

    fn wide_result(&mut self, value: Value, inst: &Inst) -> Wide {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Pair => Wide::new(a, b),
            op if op.is_atomic() => {
                let whole = self.with_whole_operands(inst);
                self.halves_of(whole)
            }
            Op::Load if self.buffers.uses[value] != Uses::Integer => {
                let double = self.builder.load(Shape::F64, a, inst.access());
                self.bits_of(double)
            }
            Op::Load => {
                let low = self.builder.load(I32, a, inst.access());
                Wide::new(low, self.builder.load(I32, a, upper_half(inst.access())))
            }
            Op::Extract => {
                let double = self.builder.extract(inst.shape.with_lane(Lane::F64), a, inst.imm as u8);
                self.bits_of(double)
            }
            Op::Bitcast => self.bits_of(a),
            Op::SExtend | Op::UExtend => {
                let low = if inst.source() == I32 { a } else { self.builder.convert(inst.op, I32, inst.source(), a) };
                match inst.op {
                    Op::SExtend => Wide::new(low, self.builder.binary_imm(Op::SShr, I32, low, 31)),
                    _ => self.unsigned(low),
                }
            }
            Op::FloatToS | Op::FloatToU | Op::FloatToSSat | Op::FloatToUSat => self.truncate(inst),
            Op::Select => {
                let (b, c) = (self.wide(b), self.wide(c));
                self.select(a, b, c)
            }
            op if b == Value::NONE => {
                let a = self.wide(a);
                self.unary(op, a)
            }
            op => {
                let (a, b) = (self.wide(a), self.wide(b));
                self.binary(op, a, b)
            }
        }
    }

    /// An instruction that reads an `i64` and gives something else.
    fn narrow_result(&mut self, inst: &Inst) -> Value {
        let ([a, b, _], doubles) = (inst.args, inst.shape.with_lane(Lane::F64));
        match inst.op {
            Op::Wrap => self.wide(a).low,
            Op::High => self.wide(a).high,
            Op::Bitcast => self.as_double(a),
            Op::ICmp => {
                let (a, b) = (self.wide(a), self.wide(b));
                self.compare(inst.int_cond(), a, b)
            }
            Op::Splat => {
                let double = self.as_double(a);
                self.builder.unary(Op::Splat, doubles, double)
            }
            Op::Insert => {
                let double = self.as_double(b);
                self.builder.insert(doubles, a, double, inst.imm as u8)
            }
            Op::AtomicStore => {
                let whole = self.with_whole_operands(inst);
                self.builder.append(whole);
                Value::NONE
            }
            Op::Store => {
                let stored = self.wide(b);
                if let Some(double) = self.source_double(stored) {
                    // A fold would make this a store of the `i64` again.
                    self.builder.append(Inst::new(Op::Store, Shape::F64, &[a, double], inst.imm));
                } else {
                    // If either half is out of bounds, the upper is.
                    self.builder.store(I32, a, stored.high, upper_half(inst.access()));
                    self.builder.store(I32, a, stored.low, inst.access());
                }
                Value::NONE
            }
            _ => {
                let a = self.wide(a);
                self.float_of(inst.shape, a, inst.op == Op::SToFloat)
            }
        }
    }
}

/// No heap of a 32-bit host reaches as far as the greatest offset, so saturating keeps the trap. A pointer's offset may be
/// negative.
fn upper_half(access: Access) -> Access {
    let is_indexed = access.region.is_indexed();
    Access {
        offset: if is_indexed { access.offset.saturating_add(4) } else { access.offset.wrapping_add(4) },
        ..access
    }
}
