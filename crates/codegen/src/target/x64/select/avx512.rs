//! Rules for AVX-512, GFNI and VNNI, at every width. They are tried before the rules that every level has.

use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::features::Feature;
use crate::target::x64::table::Opcode::{self, *};

/// The truth tables of the three sources of `vpternlog`.
const SOURCE_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// How many logic operations deep one `vpternlog` looks.
const LOGIC_DEPTH: u32 = 3;
/// How many terms of a sum are searched for products.
const MAX_TERMS: usize = 10;

fn is_logic(op: Op) -> bool {
    matches!(op, Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not | Op::BitSelect)
}

impl Selector<'_> {
    #[inline]
    pub(super) fn select_by_extension(&mut self, value: Value, inst: &Inst) -> Option<VReg> {
        let ([a, b, _], shape, size) = (inst.args, inst.shape, size_of(inst.shape));
        match (inst.op, shape.lane) {
            (Op::Shl | Op::SShr | Op::UShr, Lane::I8) if self.has(Feature::Gfni) => self.shift_bytes(inst),
            (Op::Popcnt, _) if self.has(Feature::Bitalg) => Some(self.unary(Popcntb, size, a)),
            (Op::Add, Lane::I32) if let Some(sum) = self.add_byte_products(inst) => Some(sum),
            (Op::Add, Lane::I32)
                if let Some(sum) = self.add_products(size, a, b).or_else(|| self.add_products(size, b, a)) =>
            {
                Some(sum)
            }
            _ if !self.has(Feature::Avx512) => None,
            (Op::Or | Op::Xor | Op::Add, _) if let Some((opcode, high, low, count)) = self.as_funnel(inst) => {
                Some(match opcode {
                    Prold | Prolq => self.modify(opcode, size, high, count),
                    _ => self.binary_imm(opcode, size, high, low, count),
                })
            }
            (op, _) if is_logic(op) => self.select_logic(value, inst),
            (Op::Abs, Lane::I64) => Some(self.unary(Pabsq, size, a)),
            (Op::Blend, Lane::I64) if let Some(opcode) = self.as_extremum(inst) => {
                Some(self.binary(opcode, size, inst.args[1], inst.args[2]))
            }
            _ => self.select_with_predicate(value, inst),
        }
    }

    /// A shift of bytes is a product with a matrix of bits, whose last byte says what the result's first bit is.
    fn shift_bytes(&mut self, shift: &Inst) -> Option<VReg> {
        let count = self.immediate(shift.args[1], 4)? as u32 % 8;
        let source_of = |bit: u32| match shift.op {
            Op::Shl => 1u8 << bit >> count,
            Op::UShr => 1u8 << bit << count,
            _ => 1 << (bit + count).min(7),
        };
        let matrix = (0..8).fold(0, |matrix, bit| matrix << 8 | u64::from(source_of(bit)));
        let is_addition = shift.op == Op::Shl && count == 1;
        (!is_addition).then(|| self.with_bits(Affine, shift.shape.with_lane(Lane::I64), shift.args[0], matrix))
    }

    /// The lines that add up products of words and of bytes.
    fn product_lines(&self, size: u8) -> Option<[Opcode; 2]> {
        match () {
            () if self.has(Feature::Vnni) => Some([Dpwssd512, Dpbusd512]),
            () if self.has(Feature::AvxVnni) && size < 64 => Some([Dpwssd, Dpbusd]),
            () => None,
        }
    }

    /// A sum among whose terms are the products of two vectors' even bytes and those of their odd bytes.
    fn add_byte_products(&mut self, sum: &Inst) -> Option<VReg> {
        let size = size_of(sum.shape);
        let ([_, line], mut terms) = (self.product_lines(size)?, sum.operands().to_vec());
        let inner = |(position, &term): (usize, &Value)| {
            Some((position, self.sole(term, Op::Add).filter(|add| add.shape == sum.shape)?))
        };
        while let Some((position, add)) = terms.iter().enumerate().find_map(inner).filter(|_| terms.len() < MAX_TERMS) {
            terms.splice(position..=position, add.operands().iter().copied());
        }
        let half = |&term: &Value| self.func.alternate_byte_products(&self.sole(term, Op::Dot)?);
        let halves: Vec<_> = terms.iter().map(half).collect();
        let (mut products, mut is_paired) = (Vec::new(), vec![false; terms.len()]);
        for (even, &half) in halves.iter().enumerate() {
            if let Some((factors, 0)) = half
                && let Some(odd) = (0..terms.len()).find(|&odd| !is_paired[odd] && halves[odd] == Some((factors, 1)))
            {
                (is_paired[even], is_paired[odd]) = (true, true);
                products.push(factors);
            }
        }
        if products.is_empty() {
            return None;
        }
        // The other terms come last, since a loop may wait for one of them.
        let mut total = self.zero(size);
        for [unsigned, signed] in products {
            total = self.ternary_imm(line, size, [total.into(), unsigned.into(), signed.into()], 0);
        }
        let others = terms.into_iter().zip(is_paired).filter(|&(_, is_paired)| !is_paired);
        Some(others.fold(total, |total, (term, _)| self.binary(Paddd, size, total, term)))
    }

    /// `sum + products` as one instruction. That takes longer than an addition, so not where a loop would wait for it.
    fn add_products(&mut self, size: u8, sum: Value, products: Value) -> Option<VReg> {
        let [of_words, of_bytes] = self.product_lines(size)?;
        let inst = self.local(products).filter(|inst| inst.shape.lane == Lane::I32 && self.has_one_use(products))?;
        match inst.op {
            Op::Dot if !matches!(self.def(sum).op, Op::Param | Op::Add) => {
                Some(self.ternary(of_words, size, sum, inst.args[0], inst.args[1]))
            }
            // The pairs of products saturate unless the unsigned factors have seven bits.
            Op::SAddPairs => {
                let [signed, unsigned, _] = self.sole(inst.args[0], Op::DotRelaxed)?.args;
                let is_exact = self.func.possible_bits(unsigned, inst.shape.with_lane(Lane::I8)) < 0x80;
                is_exact.then(|| self.ternary(of_bytes, size, sum, unsigned, signed))
            }
            _ => None,
        }
    }

    /// `high << count | low >> (bits - count)` as a rotation or a double shift.
    fn as_funnel(&self, inst: &Inst) -> Option<(Opcode, Value, Value, i32)> {
        let [a, b, _] = inst.args;
        let pair =
            |a, b| Some((self.local(a).filter(|a| a.op == Op::Shl)?, self.local(b).filter(|b| b.op == Op::UShr)?));
        let (left, right) = pair(a, b).or_else(|| pair(b, a))?;
        let (bits, high, low) = (left.shape.lane.bits() as i32, left.args[0], right.args[0]);
        let (count, rest) =
            (self.immediate(left.args[1], 4)? & (bits - 1), self.immediate(right.args[1], 4)? & (bits - 1));
        let opcode = match left.shape.lane {
            _ if left.shape != right.shape || count + rest != bits => return None,
            Lane::I32 if high == low => Prold,
            Lane::I64 if high == low => Prolq,
            lane if lane != Lane::I8 && self.has(Feature::Vbmi2) => [Pshldw, Pshldd, Pshldq][lane as usize - 1],
            _ => return None,
        };
        Some((opcode, high, low, count))
    }

    fn as_extremum(&self, blend: &Inst) -> Option<Opcode> {
        let ([test, if_true, if_false], compare) = (blend.args, self.local(blend.args[0])?);
        let takes_lesser = match self.sole(test, Op::ICmp)?.int_cond() {
            IntCond::SLt | IntCond::SLe => true,
            IntCond::SGt | IntCond::SGe => false,
            _ => return None,
        };
        let in_order = compare.args[..2] == [if_true, if_false];
        (in_order || compare.args[..2] == [if_false, if_true]).then_some(if takes_lesser == in_order {
            Pminsq
        } else {
            Pmaxsq
        })
    }

    /// Any logic of three values is one instruction.
    fn select_logic(&mut self, value: Value, root: &Inst) -> Option<VReg> {
        let mut sources: Vec<Value> = Vec::new();
        let mut absorbed = vec![value];
        let add = |sources: &mut Vec<Value>, inst: &Inst| {
            for operand in inst.operands() {
                if !sources.contains(operand) {
                    sources.push(*operand);
                }
            }
        };
        add(&mut sources, root);
        for _ in 0..LOGIC_DEPTH {
            let grown = sources.iter().find_map(|&source| {
                let inst = self.local(source).filter(|inst| is_logic(inst.op) && self.has_one_use(source))?;
                let mut grown: Vec<Value> = sources.iter().copied().filter(|&other| other != source).collect();
                add(&mut grown, &inst);
                (grown.len() <= 3 && (inst.op == Op::Not || self.as_funnel(&inst).is_none())).then_some((source, grown))
            });
            let Some((source, grown)) = grown else { break };
            absorbed.push(source);
            sources = grown;
        }
        if absorbed.len() == 1 && !matches!(root.op, Op::BitSelect | Op::Not) {
            return None;
        }
        // The first source is overwritten, and the last may be in memory.
        let size = size_of(root.shape);
        sources.sort_by_key(|&source| match () {
            () if self.can_fold(source, Ternlog, size) => 3,
            () if self.def(source).is_constant() => 2,
            () => u8::from(!self.has_one_use(source)),
        });
        while sources.len() < 3 {
            sources.insert(0, sources[0]);
        }
        let table = self.truth_table(value, &sources);
        let last = if sources[1] == sources[2] { Input::Reg(self.get(sources[2])) } else { sources[2].into() };
        Some(self.ternary_imm(Ternlog, size, [sources[0].into(), sources[1].into(), last], table.into()))
    }

    fn truth_table(&self, value: Value, sources: &[Value]) -> u8 {
        if let Some(position) = sources.iter().position(|&source| source == value) {
            return SOURCE_TABLES[position];
        }
        let inst = self.def(value);
        let operand = |position: usize| self.truth_table(inst.args[position], sources);
        match inst.op {
            Op::And => operand(0) & operand(1),
            Op::Or => operand(0) | operand(1),
            Op::Xor => operand(0) ^ operand(1),
            Op::AndNot => operand(0) & !operand(1),
            Op::Not => !operand(0),
            _ => operand(0) & operand(1) | !operand(0) & operand(2),
        }
    }

    /// The bits of `if_set` where `mask` has ones, else those of `if_clear`.
    pub(super) fn choose_bits(&mut self, shape: Shape, mask: VReg, if_set: Value, if_clear: Value) -> VReg {
        let [m, a, b] = SOURCE_TABLES;
        self.ternary_imm(
            Ternlog,
            size_of(shape),
            [mask.into(), if_set.into(), if_clear.into()],
            (m & a | !m & b).into(),
        )
    }
}
