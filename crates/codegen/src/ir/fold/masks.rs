//! Folding of comparisons and selects. Wasm holds truth values in integers; these rules give them back to bools and
//! masks.

use smallvec::SmallVec;

use crate::ir::{Builder, FloatCond, Inst, IntCond, Lane, Op, Shape, Value};

fn holds(cond: IntCond, lane: Lane, a: u64, b: u64) -> bool {
    let order = if cond.is_unsigned() { a.cmp(&b) } else { lane.signed(a).cmp(&lane.signed(b)) };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::SLt | IntCond::ULt => order.is_lt(),
        IntCond::SLe | IntCond::ULe => order.is_le(),
        IntCond::SGt | IntCond::UGt => order.is_gt(),
        IntCond::SGe | IntCond::UGe => order.is_ge(),
    }
}

impl Builder {
    pub(super) fn fold_icmp(&mut self, inst: &mut Inst) -> Option<Value> {
        if self.def(inst.args[0]).is_constant() {
            inst.args.swap(0, 1);
            inst.imm = inst.int_cond().swapped() as u64;
        }
        let Inst { shape, args: [a, b, _], .. } = *inst;
        let cond = inst.int_cond();
        if shape.is_vector() && cond.is_unsigned() && [b, a].iter().all(|&x| self.func.is_non_negative(x, shape)) {
            // x86 compares lanes only as signed numbers.
            return Some(self.icmp(cond.signed(), shape, a, b));
        }
        let right = self.func.uniform_constant(b, shape)?;
        if let Some(left) = self.func.constant(a) {
            return Some(self.bool(holds(cond, shape.lane, left, right)));
        }
        let inner = self.def(a);
        let when_true = match inner.op {
            Op::MaskUExtend if inner.shape == shape => 1,
            Op::MaskSExtend if inner.shape == shape => shape.lane.ones(),
            Op::UExtend if inner.source() == Shape::I32 && right >> 32 == 0 => {
                let keeps_meaning = cond.is_unsigned() || matches!(cond, IntCond::Eq | IntCond::Ne);
                return keeps_meaning.then(|| self.icmp_imm(cond, Shape::I32, inner.args[0], right));
            }
            _ if shape.is_vector() => {
                // On x86 these orders need no complement.
                let (other, bound) = match cond {
                    IntCond::SGe => (IntCond::SGt, right.wrapping_sub(1)),
                    IntCond::SLe => (IntCond::SLt, right.wrapping_add(1)),
                    IntCond::UGt => (IntCond::UGe, right.wrapping_add(1)),
                    IntCond::ULt => (IntCond::ULe, right.wrapping_sub(1)),
                    _ => return None,
                };
                let bound = bound & shape.lane.ones();
                let agree = |x: u64| holds(cond, shape.lane, x, right) == holds(other, shape.lane, x, bound);
                return (right != 0 && agree(right) && agree(bound)).then(|| self.icmp_imm(other, shape, a, bound));
            }
            _ => return self.fold_known_order(inst, right),
        };
        match (holds(cond, shape.lane, when_true, right), holds(cond, shape.lane, 0, right)) {
            (true, false) => Some(inner.args[0]),
            (false, true) => Some(self.unary(Op::MaskNot, shape, inner.args[0])),
            _ => None,
        }
    }

    pub(super) fn fold_select(&mut self, inst: &mut Inst) -> Option<Value> {
        let [cond, if_true, if_false] = inst.args;
        let test = self.def(cond);
        match (inst.op, test.op) {
            _ if if_true == if_false => Some(if_true),
            (Op::Select, Op::BoolConst) => Some(if test.imm != 0 { if_true } else { if_false }),
            (Op::Select, Op::MaskNot) | (Op::BitSelect, Op::Not) => {
                Some(self.ternary(inst.op, inst.shape, test.args[0], if_false, if_true))
            }
            (_, Op::FCmp) if self.is_legalising => None,
            (Op::Select, Op::FCmp) if !inst.shape.lane.is_float() => self.fold_saturating_cast(inst, &test),
            (Op::Select | Op::Blend, Op::FCmp) if inst.shape.ty() == test.shape.ty() => {
                let (lesser, greater) = match test.float_cond() {
                    FloatCond::Lt => (test.args[0], test.args[1]),
                    FloatCond::Gt => (test.args[1], test.args[0]),
                    _ => return None,
                };
                let orders = [(Op::FPseudoMin, lesser, greater), (Op::FPseudoMax, greater, lesser)];
                let (op, ..) = orders.into_iter().find(|&(_, a, b)| (a, b) == (if_true, if_false))?;
                Some(self.binary(op, test.shape, if_false, if_true))
            }
            (Op::BitSelect, Op::VectorConst) if test.shape == Shape::I8X16 && self.func.is_byte_mask(cond) => {
                let entries = self.func.bytes(&test).iter().zip(0..).map(|(&byte, position)| position + (!byte & 16));
                Some(self.shuffle(if_true, if_false, &entries.collect::<SmallVec<[u8; 16]>>()))
            }
            // A relaxed operation must give the same result whether or not its operands are known.
            (Op::LaneSelectRelaxed, Op::MaskSExtend) if test.shape.lane.bytes() < inst.shape.lane.bytes() => None,
            (Op::BitSelect | Op::LaneSelectRelaxed, Op::MaskSExtend) => {
                Some(self.ternary(Op::Blend, test.shape, test.args[0], if_true, if_false))
            }
            _ => None,
        }
    }

    pub(super) fn fold_mask(&mut self, inst: &mut Inst) -> Option<Value> {
        let inner = self.def(inst.args[0]);
        match (inst.op, inner.op) {
            (Op::MaskNot, Op::BoolConst) => Some(self.bool(inner.imm == 0)),
            (Op::MaskNot, Op::MaskNot) => Some(inner.args[0]),
            (Op::MaskNot, Op::ICmp) => Some(self.push(Inst { imm: inner.int_cond().inverse() as u64, ..inner })),
            (Op::MaskUExtend, Op::BoolConst) => Some(self.constant(inst.shape, inner.imm)),
            (Op::MaskTruncate, Op::MaskSExtend | Op::MaskUExtend) if inner.shape == inst.shape => Some(inner.args[0]),
            // Whether any bit of an extended mask is set does not depend on the lanes that are asked.
            (Op::MaskAny, Op::ICmp) if inner.int_cond() == IntCond::Ne => {
                let lanes = self.def(inner.args[0]);
                let is_test =
                    lanes.op == Op::MaskSExtend && self.func.uniform_constant(inner.args[1], inner.shape)? == 0;
                is_test.then(|| self.unary(Op::MaskAny, lanes.shape, lanes.args[0]))
            }
            _ => None,
        }
    }

    /// Logic on extended masks is logic on the masks.
    #[inline]
    pub(super) fn fold_mask_logic(&mut self, inst: &Inst) -> Option<Value> {
        let left = self.def(inst.args[0]);
        let (extend, mask) = match (left.op, inst.op) {
            (Op::MaskSExtend, Op::Not) => (left.op, self.unary(Op::MaskNot, left.shape, left.args[0])),
            (Op::MaskUExtend, Op::Xor) if self.func.uniform_constant(inst.args[1], left.shape) == Some(1) => {
                (left.op, self.unary(Op::MaskNot, left.shape, left.args[0]))
            }
            (Op::MaskSExtend, Op::And) if self.func.uniform_constant(inst.args[1], left.shape) == Some(1) => {
                (Op::MaskUExtend, left.args[0])
            }
            (Op::MaskSExtend, _) => {
                let right = self.def(inst.args[1]);
                if (right.op, right.shape) != (left.op, left.shape) {
                    return None;
                }
                let op = match inst.op {
                    Op::And => Op::MaskAnd,
                    Op::Or => Op::MaskOr,
                    _ => Op::MaskXor,
                };
                (left.op, self.binary(op, left.shape, left.args[0], right.args[0]))
            }
            _ => return None,
        };
        Some(self.unary(extend, left.shape, mask))
    }
}
