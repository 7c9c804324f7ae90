//! Joins stores of single lanes at adjacent offsets into a shuffle and one store.
//!
//! That takes fewer instructions, and a vector load of those bytes need not wait until they have all reached the cache.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Access, Builder, Cursor, Effect, Footprint, Function, Op, Region, SHUFFLE_ANY, Shape, Value};

const VECTOR_BYTES: usize = 16;
/// Fewer are as fast by themselves.
const MIN_STORES: usize = 4;
/// How many instructions may lie between the first of the stores and the last.
const MAX_DISTANCE: usize = 96;

/// A store of bytes that lie together in a vector.
#[derive(Clone, Copy)]
struct LaneStore {
    value: Value,
    to: Footprint,
    vector: Value,
    first_byte: usize,
}

/// Stores that can all be made where the last one stands.
type Run = SmallVec<[LaneStore; VECTOR_BYTES]>;

fn as_lane_store(func: &Function, value: Value) -> Option<LaneStore> {
    let store = Some(func.inst(value)).filter(|inst| inst.op == Op::Store && inst.access().region == Region::Heap)?;
    let extract = Some(func.inst(store.args[1])).filter(|inst| inst.op == Op::Extract)?;
    let lane_bytes = extract.shape.lane.bytes();
    (extract.shape.bytes() == VECTOR_BYTES && store.shape.bytes() <= lane_bytes).then(|| LaneStore {
        value,
        to: Footprint::of(store),
        vector: extract.args[0],
        first_byte: extract.imm as usize * lane_bytes,
    })
}

fn end_of(footprint: &Footprint) -> u64 {
    u64::from(footprint.access.offset) + u64::from(footprint.bytes)
}

/// Returns whether there is dead code.
pub(crate) fn merge(func: &mut Function) -> bool {
    let has_few = func.values().filter(|&value| as_lane_store(func, value).is_some()).nth(MIN_STORES - 1).is_none();
    if has_few || func.context_layout().heap().is_some_and(|heap| heap.has_holes) {
        return false;
    }
    let mut changed = false;
    for block in func.layout().to_vec() {
        let runs = find_runs(func, func.body(block));
        if runs.is_empty() {
            continue;
        }
        changed = true;
        Builder::new(func.pointer_type()).edit(func, |builder| {
            let mut cursor = Cursor::new(builder);
            cursor.enter(block);
            for run in &runs {
                for store in run {
                    while cursor.next_inst().is_some_and(|value| value != store.value) {}
                    if store.value == run[run.len() - 1].value {
                        store_together(&mut cursor, run);
                    }
                    cursor.remove();
                }
            }
        });
    }
    changed
}

fn find_runs(func: &Function, values: &[Value]) -> Vec<Run> {
    // For each address, how far from it an access has shown the heap to reach.
    let (mut reaches, mut runs) = (FxHashMap::<Value, u64>::default(), Vec::<Run>::new());
    let mut taken_until = None;
    for (position, &value) in values.iter().enumerate() {
        let inst = func.inst(value);
        if matches!(inst.op, Op::Load | Op::Store) && inst.access().region == Region::Heap {
            let reach = reaches.entry(inst.args[0]).or_default();
            *reach = end_of(&Footprint::of(inst)).max(*reach);
            if let Some(first) = as_lane_store(func, value).filter(|_| taken_until.is_none())
                && let Some(run) = longest_run(func, first, &values[position + 1..], *reach)
            {
                taken_until = run.last().map(|last| last.value);
                runs.push(run);
            }
        }
        taken_until.take_if(|last| *last == value);
    }
    runs
}

/// What follows `first` must not see a store of the run, nor fault unless `first` or an earlier access would.
fn longest_run(func: &Function, first: LaneStore, following: &[Value], reach: u64) -> Option<Run> {
    let (mut run, mut longest) = (Run::from_elem(first, 1), 0);
    let (mut start, mut end) = (u64::from(first.to.access.offset), end_of(&first.to));
    for &value in following.iter().take(MAX_DISTANCE) {
        let inst = func.inst(value);
        if matches!(inst.op.info().effect, Effect::Pure | Effect::Commutes) {
            continue;
        }
        let is_harmless = |own: Footprint| {
            (own.address, own.access.region) == (first.to.address, Region::Heap)
                && end_of(&own) <= reach
                && run.iter().all(|store| !store.to.may_alias(&own))
        };
        if !matches!(inst.op, Op::Load | Op::Store) || !is_harmless(Footprint::of(inst)) {
            break;
        } else if inst.op == Op::Load {
            continue;
        }
        let Some(store) = as_lane_store(func, value) else { break };
        let (own_start, own_end) = (u64::from(store.to.access.offset), end_of(&store.to));
        let is_adjacent = own_end == start || own_start == end;
        (start, end) = (start.min(own_start), end.max(own_end));
        run.push(store);
        if !is_adjacent || end - start > VECTOR_BYTES as u64 || vectors_of(&run).len() > 2 {
            break;
        } else if (end - start).is_power_of_two() {
            longest = run.len();
        }
    }
    run.truncate(longest);
    (longest >= MIN_STORES).then_some(run)
}

fn vectors_of(run: &Run) -> SmallVec<[Value; 3]> {
    let mut vectors: SmallVec<[Value; 3]> = run.iter().map(|store| store.vector).collect();
    vectors.sort_unstable();
    vectors.dedup();
    vectors
}

fn store_together(builder: &mut Builder, run: &Run) {
    let (vectors, start) = (vectors_of(run), run.iter().map(|store| store.to.access.offset).fold(u32::MAX, u32::min));
    let mut mask = [SHUFFLE_ANY; VECTOR_BYTES];
    for store in run {
        let source = store.first_byte + if store.vector == vectors[0] { 0 } else { VECTOR_BYTES };
        let entries = &mut mask[(store.to.access.offset - start) as usize..][..store.to.bytes as usize];
        entries.iter_mut().zip(source as u8..).for_each(|(entry, byte)| *entry = byte);
    }
    let joined = builder.shuffle(vectors[0], vectors[vectors.len() - 1], &mask);
    let (shape, value) = match run.iter().map(|store| store.to.bytes).sum() {
        4u32 => (Shape::I32, builder.extract(Shape::I32X4, joined, 0)),
        8 => (Shape::F64, builder.extract(Shape::F64X2, joined, 0)),
        _ => (Shape::I8X16, joined),
    };
    builder.store(shape, run[0].to.address, value, Access::new(Region::Heap, start));
}
