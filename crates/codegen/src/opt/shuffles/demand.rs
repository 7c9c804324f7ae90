//! Which bytes of its operands an instruction needs, given those that are needed of its result.

use crate::ir::{Function, Inst, Op, Width};
use crate::shuffle::mask::{ALL_BYTES, ByteSet, ZERO, lane_bytes, members, touched_lanes};

/// The lowest byte of each lane of `lane` bytes.
fn first_bytes(lane: usize) -> ByteSet {
    ALL_BYTES / lane_bytes(lane, 0)
}

/// Each byte of `set` moved up by `count` bytes within its lane.
fn moved_up(set: ByteSet, lane: usize, count: usize) -> ByteSet {
    (set & (first_bytes(lane) * (lane_bytes(lane, 0) >> count))) << count
}

fn moved_down(set: ByteSet, lane: usize, count: usize) -> ByteSet {
    (set >> count) & (first_bytes(lane) * (lane_bytes(lane, 0) >> count))
}

/// The upper `count` bytes of each lane.
pub(super) fn upper_bytes(lane: usize, count: usize) -> ByteSet {
    moved_up(ALL_BYTES, lane, lane - count)
}

/// What is needed of each operand that is a 128-bit vector or mask. A mask's lane stands for the bytes of that lane.
pub(super) fn of_operands(func: &Function, inst: &Inst, wanted: ByteSet) -> [ByteSet; 3] {
    use Op::*;
    if inst.shape.width != Some(Width::V128) {
        return [ALL_BYTES; 3];
    }
    let lane = inst.shape.lane.bytes();
    let whole = touched_lanes(wanted, lane);
    // For each wanted lane, the source lane of `bytes` bytes that is `offset` lanes further on.
    let source_lanes = |bytes: usize, offset: isize| {
        let lanes = members(whole & first_bytes(lane)).filter_map(|byte| (byte / lane).checked_add_signed(offset));
        lanes.filter(|source| source * bytes < 16).fold(0, |set, source| set | lane_bytes(bytes, source))
    };
    match inst.op {
        And => {
            let kept =
                |bytes: &[u8]| members(wanted).fold(0, |set, byte| set | ByteSet::from(bytes[byte] != 0) << byte);
            [func.vector_constant(inst.args[1]).map_or(wanted, kept), wanted, 0]
        }
        Or | Xor | AndNot | Not | BitSelect | Select => [wanted; 3],
        Blend => [whole, wanted, wanted],
        // Carries go upwards only.
        Add | Sub | Mul | Neg => [(0..lane).fold(0, |set, count| set | moved_down(wanted, lane, count)); 3],
        Shl | UShr | SShr => {
            let Some(count) = func.constant(inst.args[1]) else { return [whole; 3] };
            let count = count as usize % (8 * lane);
            let moved = if inst.op == Shl { moved_down } else { moved_up };
            let filled = wanted & upper_bytes(lane, count.div_ceil(8));
            let signs = if inst.op == SShr { touched_lanes(filled, lane) & upper_bytes(lane, 1) } else { 0 };
            [moved(wanted, lane, count / 8) | moved(wanted, lane, count.div_ceil(8)) | signs; 3]
        }
        Abs | SMin | UMin | SMax | UMax | SAddSat | UAddSat | SSubSat | USubSat | UAverage | Q15Mul | Q15MulRelaxed
        | SMulHigh | UMulHigh | SAddPairs | UAddPairs | Dot | DotRelaxed | Popcnt | FAdd | FSub | FMul | FDiv
        | FMulAdd | FNegMulAdd | FMin | FMax | FPseudoMin | FPseudoMax | FNeg | FAbs | FSqrt | FCeil | FFloor
        | FTrunc | FNearest | ICmp | FCmp | MaskAnd | MaskOr | MaskXor | MaskNot | MaskSExtend | MaskUExtend
        | MaskTruncate => [whole; 3],
        SExtendHigh | UExtendHigh => [source_lanes(lane / 2, inst.shape.lanes() as isize); 3],
        SExtend | UExtend | SToFloat | UToFloat | FloatToSSat | FloatToUSat | FloatToSRelaxed | FConvert => {
            [source_lanes(inst.source().lane.bytes(), 0); 3]
        }
        SNarrow | UNarrow => [source_lanes(2 * lane, 0), source_lanes(2 * lane, -(8 / lane as isize)), 0],
        Extract => [lane_bytes(lane, inst.imm as usize); 3],
        Insert => [wanted & !lane_bytes(lane, inst.imm as usize), ALL_BYTES, 0],
        Shuffle => {
            let entries = members(wanted).map(|byte| func.bytes(inst)[byte]).filter(|&entry| entry < ZERO);
            let sources = entries.fold(0u32, |set, entry| set | 1 << entry);
            [sources as ByteSet, (sources >> 16) as ByteSet, 0]
        }
        Swizzle | SwizzleRelaxed => [ALL_BYTES, wanted, 0],
        _ => [ALL_BYTES; 3],
    }
}
