//! The wasm for each scalar operation of the IR, with no instruction beyond 1.0 unless the input has such.

use laneway_codegen::ir::{Function, Inst, Lane, Op, Type, Value};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{Ieee32, Ieee64, MemArg, ValType};

use crate::VALIDATED;
use crate::lift::Rest;
use crate::survey::Features;

pub(super) enum Item {
    /// A value, from wherever it is.
    Value(Value),
    /// The instructions that make a value.
    Computed(Value),
    Instruction(Instruction<'static>),
}

impl From<Value> for Item {
    fn from(value: Value) -> Item {
        Item::Value(value)
    }
}

impl From<Instruction<'static>> for Item {
    fn from(instruction: Instruction<'static>) -> Item {
        Item::Instruction(instruction)
    }
}

pub(super) fn local_type(ty: Type) -> ValType {
    match ty {
        Type::I64 => ValType::I64,
        Type::F32 => ValType::F32,
        Type::F64 => ValType::F64,
        _ => ValType::I32,
    }
}

/// Whether the template of `op` names an operand more than once.
pub(super) fn repeats_operands(op: Op, features: Features) -> bool {
    match op {
        Op::FloatToSSat | Op::FloatToUSat => !features.saturating_conversion,
        _ => matches!(op, Op::FPseudoMin | Op::FPseudoMax | Op::UMulHigh),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Templates<'a> {
    pub func: &'a Function,
    pub rest: &'a Rest,
    pub features: Features,
}

fn constant(lane: Lane, bits: u64) -> Instruction<'static> {
    match lane {
        Lane::I64 => I64Const(bits as i64),
        Lane::F32 => F32Const(Ieee32::new(bits as u32)),
        Lane::F64 => F64Const(Ieee64::new(bits)),
        _ => I32Const(bits as i32),
    }
}

/// The one instruction that does `inst` to its operands, if there is one.
fn instruction(inst: &Inst) -> Option<Instruction<'static>> {
    /// Picks the form for 32 bits or that for 64.
    macro_rules! by_size {
        ($key:expr, $($pattern:pat => $short:ident $long:ident,)*) => {
            match $key {
                $($pattern => Some(if inst.shape.bytes() == 8 { $long } else { $short }),)*
                #[allow(unreachable_patterns)]
                _ => None,
            }
        };
    }
    use laneway_codegen::ir::{FloatCond, IntCond};
    match inst.op {
        Op::ICmp => by_size! { inst.int_cond(),
            IntCond::Eq => I32Eq I64Eq, IntCond::Ne => I32Ne I64Ne,
            IntCond::SLt => I32LtS I64LtS, IntCond::SLe => I32LeS I64LeS,
            IntCond::SGt => I32GtS I64GtS, IntCond::SGe => I32GeS I64GeS,
            IntCond::ULt => I32LtU I64LtU, IntCond::ULe => I32LeU I64LeU,
            IntCond::UGt => I32GtU I64GtU, IntCond::UGe => I32GeU I64GeU,
        },
        Op::FCmp => by_size! { inst.float_cond(),
            FloatCond::Eq => F32Eq F64Eq, FloatCond::Ne => F32Ne F64Ne,
            FloatCond::Lt => F32Lt F64Lt, FloatCond::Le => F32Le F64Le,
            FloatCond::Gt => F32Gt F64Gt, FloatCond::Ge => F32Ge F64Ge,
        },
        Op::Bitcast if inst.shape.lane.is_float() => by_size! { (), () => F32ReinterpretI32 F64ReinterpretI64, },
        op => by_size! { op,
            Op::Add => I32Add I64Add, Op::Sub => I32Sub I64Sub, Op::Mul => I32Mul I64Mul,
            Op::And | Op::MaskAnd => I32And I64And,
            Op::Or | Op::MaskOr => I32Or I64Or,
            Op::Xor | Op::MaskXor => I32Xor I64Xor,
            Op::MaskNot => I32Eqz I64Eqz,
            Op::Shl => I32Shl I64Shl, Op::SShr => I32ShrS I64ShrS, Op::UShr => I32ShrU I64ShrU,
            Op::Rotl => I32Rotl I64Rotl, Op::Rotr => I32Rotr I64Rotr, Op::Popcnt => I32Popcnt I64Popcnt,
            Op::FAdd => F32Add F64Add, Op::FSub => F32Sub F64Sub, Op::FMul => F32Mul F64Mul, Op::FDiv => F32Div F64Div,
            Op::FMin => F32Min F64Min, Op::FMax => F32Max F64Max,
            Op::FNeg => F32Neg F64Neg, Op::FAbs => F32Abs F64Abs, Op::FSqrt => F32Sqrt F64Sqrt,
            Op::FCeil => F32Ceil F64Ceil, Op::FFloor => F32Floor F64Floor,
            Op::FTrunc => F32Trunc F64Trunc, Op::FNearest => F32Nearest F64Nearest,
            Op::Wrap => I32WrapI64 I32WrapI64,
            Op::Bitcast => I32ReinterpretF32 I64ReinterpretF64,
            Op::SToFloat => F32ConvertI32S F64ConvertI32S, Op::UToFloat => F32ConvertI32U F64ConvertI32U,
            Op::FConvert => F32DemoteF64 F64PromoteF32,
        },
    }
}

impl Templates<'_> {
    pub fn constant(self, value: Value) -> Option<Instruction<'static>> {
        let inst = self.func.inst(value);
        inst.is_constant().then(|| constant(inst.shape.lane, inst.imm))
    }

    /// Appends the items that make `value`, which is not a constant.
    pub fn expand(self, value: Value, is_inline: impl Fn(Value) -> bool, items: &mut Vec<Item>) {
        macro_rules! put {
            ($($item:expr),*) => { items.extend([$(Item::from($item)),*]) };
        }
        let inst = self.func.inst(value);
        let ([a, b, c], lane) = (inst.args, inst.shape.lane);
        let other = |op| instruction(&Inst { op, ..*inst }).expect("wasm has it");
        if let Some(instruction) = instruction(inst) {
            items.extend(inst.operands().iter().map(|&operand| Item::Value(operand)));
            return put![instruction];
        }
        match inst.op {
            Op::MaskUExtend => put![a],
            Op::Neg => put![constant(lane, 0), a, other(Op::Sub)],
            Op::Not => put![a, constant(lane, u64::MAX), other(Op::Xor)],
            Op::AndNot => put![a, b, constant(lane, u64::MAX), other(Op::Xor), other(Op::And)],
            Op::Select => put![b, c, a, Select],
            Op::FPseudoMin => put![b, a, b, a, if lane == Lane::F32 { F32Lt } else { F64Lt }, Select],
            Op::FPseudoMax => put![b, a, a, b, if lane == Lane::F32 { F32Lt } else { F64Lt }, Select],
            // The builder finds this in lanes that multiply by halves.
            Op::UMulHigh => {
                let (low, high) = ([I64Const(u32::MAX.into()), I64And], [I64Const(32), I64ShrU]);
                let mut put_product =
                    |left: &[Instruction<'static>; 2], right: &[_; 2], then: &[Instruction<'static>]| {
                        for (factor, half) in [(a, left), (b, right)] {
                            items.extend([factor.into(), half[0].clone().into(), half[1].clone().into()]);
                        }
                        items.extend([I64Mul].iter().chain(then).cloned().map(Item::Instruction));
                    };
                put_product(&low, &low, &high);
                put_product(&low, &high, &[&low[..], &[I64Add]].concat());
                put_product(&high, &low, &[&[I64Add], &high[..]].concat());
                put_product(&low, &high, &[&high[..], &[I64Add]].concat());
                put_product(&high, &high, &[I64Add]);
            }
            Op::Load => {
                let forms = [I32Load8U, I32Load16U, I32Load, I64Load, F32Load, F64Load];
                put![a, forms[lane as usize](self.place(inst))];
            }
            Op::Store => {
                let forms = [I32Store8, I32Store16, I32Store, I64Store, F32Store, F64Store];
                put![a, b, forms[lane as usize](self.place(inst))];
            }
            Op::SExtend | Op::UExtend => {
                let (from, operand, is_signed) = (inst.source().lane, self.func.inst(a), inst.op == Op::SExtend);
                let unused = I32Const(32 - from.bits() as i32);
                match from {
                    Lane::I32 => put![a],
                    _ if !is_signed => put![a, constant(from, from.ones()), I32And],
                    _ if is_inline(a) && (operand.op, operand.shape.lane) == (Op::Load, from) => {
                        put![operand.args[0], [I32Load8S, I32Load16S][from as usize](self.place(operand))];
                    }
                    Lane::I8 if self.features.sign_extension => put![a, I32Extend8S],
                    _ if self.features.sign_extension => put![a, I32Extend16S],
                    _ => put![a, unused.clone(), I32Shl, unused, I32ShrS],
                }
                if lane == Lane::I64 {
                    put![if is_signed { I64ExtendI32S } else { I64ExtendI32U }];
                }
            }
            Op::FloatToSSat | Op::FloatToUSat => {
                let (is_single, is_signed) = (inst.source().lane == Lane::F32, inst.op == Op::FloatToSSat);
                let (saturating, trapping) = match (is_single, is_signed) {
                    (true, true) => (I32TruncSatF32S, I32TruncF32S),
                    (true, false) => (I32TruncSatF32U, I32TruncF32U),
                    (false, true) => (I32TruncSatF64S, I32TruncF64S),
                    (false, false) => (I32TruncSatF64U, I32TruncF64U),
                };
                if self.features.saturating_conversion {
                    return put![a, saturating];
                }
                let float =
                    |value: f32| if is_single { F32Const(value.into()) } else { F64Const(f64::from(value).into()) };
                let (less, at_most) = if is_single { (F32Lt, F32Le) } else { (F64Lt, F64Le) };
                let (least, greatest) = if is_signed { (i32::MIN, i32::MAX) } else { (0, -1) };
                let (low, high) = if is_signed { (i32::MIN as f32, 2f32.powi(31)) } else { (0.0, 2f32.powi(32)) };
                put![I32Const(greatest)];
                if is_signed {
                    put![I32Const(least)];
                }
                // A NaN fails every comparison, and so gives zero.
                put![a, float(0.0), float(low), a, less.clone(), a, float(high), less, I32And, Select, trapping];
                if is_signed {
                    put![a, float(low), at_most.clone(), Select];
                }
                put![float(high), a, at_most, Select];
            }
            op => unreachable!("no recipe gives {op:?}"),
        }
    }

    /// Where a piece of an access lies.
    fn place(self, piece: &Inst) -> MemArg {
        let port = self.rest.ports[self.func.inst(piece.args[0]).access().offset as usize];
        let whole = RoundtripReencoder.mem_arg(port.access.expect("an address has its access")).expect(VALIDATED);
        let start = piece.access().offset;
        let align = whole.align.min(piece.shape.bytes().ilog2()).min(start.trailing_zeros());
        MemArg { offset: whole.offset + u64::from(start), align, ..whole }
    }
}
