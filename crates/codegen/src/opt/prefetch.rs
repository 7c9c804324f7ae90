//! Prefetches the buckets of hash tables, which native code does by an instruction that wasm lacks.
//!
//! An access to a bucket has the address `bucket + slot`. The bucket is known long before the slot, which takes a search of
//! its own, so the two cache misses would otherwise come one after the other.

use crate::Target;
use crate::abi::Bounds;
use crate::ir::{Cursor, Function, Inst, Op, Region, Shape, Value};

/// The bytes of a cache line. A slot lies within so many of its bucket.
const LINE: i128 = 64;
/// A smaller table stays in the cache.
const MIN_TABLE_BYTES: i128 = 1 << 18;

/// Whether `value` picks one of many places by the bits of a number: a mask or a shift of it, perhaps scaled.
fn is_scattered(func: &Function, value: Value) -> bool {
    let (inst, mut index, mut scale) = (func.inst(value), value, 1);
    if inst.op == Op::Shl
        && let Some(count) = func.shift_count(inst)
    {
        (index, scale) = (inst.args[0], 1 << count);
    }
    matches!(func.inst(index).op, Op::And | Op::UShr)
        && func.range(index, Shape::I32, false).high * scale >= MIN_TABLE_BYTES
}

fn bucket_of(func: &Function, access: &Inst) -> Option<Value> {
    let [a, b, _] = func.as_op(access.args[0], Op::Add, Shape::I32)?.args;
    let is_bucket_and_slot = |&(bucket, slot): &(Value, Value)| {
        let is_later = slot > bucket && !func.inst(slot).is_constant();
        is_later
            && func
                .as_op(bucket, Op::Add, Shape::I32)
                .is_some_and(|sum| sum.operands().iter().any(|&term| is_scattered(func, term)))
            && func.range(slot, Shape::I32, false).high + i128::from(access.access().offset) < LINE
    };
    [(a, b), (b, a)].into_iter().find(is_bucket_and_slot).map(|(bucket, _)| bucket)
}

/// Whether any index stays within the sandbox with no check, and takes no instruction to add.
pub(crate) fn is_possible(func: &Function, target: Target) -> bool {
    target.info().addresses_guarded_heap
        && func.context_layout().heap().is_some_and(|heap| heap.bounds == Bounds::Guarded)
}

pub(crate) fn insert(func: &mut Function, target: Target) {
    if !is_possible(func, target) {
        return;
    }
    let insts = func.layout().iter().flat_map(|&block| func.body(block)).map(|&value| func.inst(value));
    let accesses = insts.filter(|inst| matches!(inst.op, Op::Load | Op::Store) && inst.access().region == Region::Heap);
    let mut buckets: Vec<Value> = accesses.filter_map(|access| bucket_of(func, access)).collect();
    if buckets.is_empty() {
        return;
    }
    buckets.sort_unstable();
    let definitions = func.definitions();
    let mut blocks: Vec<_> = buckets.iter().map(|&bucket| definitions.block(bucket)).collect();
    blocks.sort_unstable();
    blocks.dedup();
    // Nothing with an effect may stand between a call and its `catch`.
    blocks.retain(|&block| func.inst(func.terminator(block)).op != Op::Catch);
    let mut cursor = Cursor::new(func);
    for block in blocks {
        cursor.enter(block);
        while let Some(value) = cursor.next_inst() {
            if buckets.binary_search(&value).is_ok() {
                cursor.step_past();
                cursor.insert_inst(Inst::new(Op::Prefetch, Shape::I32, &[value], 0));
            }
        }
    }
}
