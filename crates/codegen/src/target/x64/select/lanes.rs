//! Moves between scalars and lanes.

use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{Inst, Lane, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::features::Feature;
use crate::target::x64::table::Opcode::{self, *};

const INSERT: [Opcode; 4] = [Pinsrb, Pinsrw, Pinsrd, Pinsrq];

/// The position of a lane's size among 1, 2, 4 and 8 bytes.
fn rank(lane: Lane) -> usize {
    lane.as_int() as usize
}

impl Selector<'_> {
    pub(super) fn select_lane_move(&mut self, inst: &Inst) -> VReg {
        let ([a, b, _], shape, lane) = (inst.args, inst.shape, inst.imm as i32);
        match inst.op {
            Op::Splat => self.splat(shape, a),
            Op::Insert if shape.bytes() > 16 => self.insert_wide(shape, a, b, lane),
            Op::Insert => self.insert(shape, a, b, lane),
            _ => self.extract(shape, a, lane),
        }
    }

    fn insert_wide(&mut self, shape: Shape, vector: Value, element: Value, lane: i32) -> VReg {
        let (size, everywhere) = (size_of(shape), self.splat(shape, element));
        let mask = self.whole_constant(size, |byte| if byte / shape.lane.bytes() == lane as usize { 0xff } else { 0 });
        self.blend(shape, mask, everywhere, vector)
    }

    fn extract(&mut self, shape: Shape, vector: Value, lane: i32) -> VReg {
        let (per_part, mut a) = (16 / shape.lane.bytes() as i32, Input::Value(vector));
        if shape.bytes() > 16 {
            let whole = self.get(vector);
            a = if lane < per_part { whole } else { self.part(size_of(shape), whole, lane / per_part) }.into();
        }
        let lane = lane % per_part;
        match (shape.lane, lane) {
            (Lane::F32 | Lane::F64, 0) => self.in_register(a),
            (Lane::F32, _) => self.unary_imm(Pshufd, 8, a, lane),
            (Lane::F64, _) => self.unary_imm(Pshufd, 8, a, 0b11_10),
            (Lane::I32, 0) => self.move_out(MovdOut, a, 0),
            (Lane::I64, 0) => self.move_out(MovqOut, a, 0),
            (int, _) => self.move_out([Pextrb, Pextrw, Pextrd, Pextrq][rank(int)], a, lane),
        }
    }

    /// A vector register whose low lane is `element`. For an integer or a folded load the other lanes are zero.
    fn in_low_lane(&mut self, shape: Shape, element: Value) -> VReg {
        let opcode = if shape.lane.bytes() == 8 { Movq } else { Movd };
        if shape.lane.is_float() && !self.can_fold(element, opcode, 16) {
            return self.get(element);
        }
        self.unary(opcode, 16, element)
    }

    fn splat(&mut self, shape: Shape, element: Value) -> VReg {
        let size = size_of(shape);
        let broadcast =
            [Pbroadcastb, Pbroadcastw, Broadcastss, if size > 16 { Pbroadcastq } else { Movddup }][rank(shape.lane)];
        if self.has(Feature::Avx2) || broadcast == Movddup {
            if self.can_fold(element, broadcast, size) {
                return self.unary(broadcast, size, element);
            } else if self.has(Feature::Avx512) && !shape.lane.is_float() {
                return self.unary([SpreadByte, SpreadWord, SpreadDword, SpreadQword][rank(shape.lane)], size, element);
            }
            let low = self.in_low_lane(shape, element);
            return self.unary(broadcast, size, low);
        }
        let low = self.in_low_lane(shape, element);
        match shape.lane {
            Lane::I8 | Lane::I16 if self.lacks(Pshufb) => self.repeat_first_lane(shape.lane, low),
            Lane::I8 | Lane::I16 => {
                let first_lane = self.splat_constant(shape, if shape.lane == Lane::I8 { 0 } else { 0x0100 });
                self.binary(Pshufb, size, low, first_lane)
            }
            _ => self.unary_imm(Pshufd, size, low, 0),
        }
    }

    fn insert(&mut self, shape: Shape, vector: Value, element: Value, lane: i32) -> VReg {
        let (size, opcode) = (size_of(shape), INSERT[rank(shape.lane)]);
        let is_plain = !shape.lane.is_float() || self.can_fold(element, opcode, size);
        if is_plain && lane == 0 && shape.lane.bytes() >= 4 && self.is_zero(vector) {
            return self.in_low_lane(shape, element);
        }
        // Moving a lane from vector to vector needs no scalar on the way.
        let (source, source_lane) = match self.local(element) {
            Some(extract)
                if extract.op == Op::Extract && extract.shape.lane.bytes() == 4 && shape.lane.bytes() == 4 =>
            {
                (extract.args[0], extract.imm as i32)
            }
            _ if is_plain => return self.binary_imm(opcode, size, vector, element, lane),
            _ => (element, 0),
        };
        let source = self.get(source);
        match (shape.lane, lane) {
            (Lane::F64, 0) => self.binary_imm(Blendps, size, vector, source, 0b0011),
            (Lane::F64, _) => self.binary(Punpcklqdq, size, vector, source),
            _ => self.binary_imm(Insertps, size, vector, source, source_lane << 6 | lane << 4),
        }
    }
}
