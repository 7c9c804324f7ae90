//! Packing outside loops, where no test comes first: a tree of like operations under stores at adjacent addresses.
//!
//! The whole tree is computed where its last store stood. That is exact if no load of the tree could see one of its
//! stores, and if nothing from the first store on can fault, unless the first store itself would.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, MAX_LENGTH, obstacle};
use super::cost::{Costs, INSTRUCTION};
use super::pack::{Items, Packer, widened};
use crate::entity::List;
use crate::ir::{Block, Function, Inst, Lane, Op, Value};

/// What a tree must save. Below that it is mostly loads and stores, and a wide load of what two narrow stores have just
/// written stalls for longer.
const LEAST_GAIN: u32 = 12 * INSTRUCTION;

/// How often each of the function's values is used. Counted when it is first needed.
pub(super) type Uses = Option<Vec<u32>>;

fn count_uses(func: &Function) -> Vec<u32> {
    let mut uses = vec![0; func.value_count()];
    for block in func.blocks.keys() {
        let insts = func.body(block).iter().copied().chain([func.terminator(block)]).map(|value| func.inst(value));
        let operands = insts.flat_map(|inst| inst.operands().iter().chain(func.list_operands(inst)));
        operands
            .chain(func.edges(block).flat_map(|edge| func.edge_args(edge)))
            .for_each(|value| uses[value.index()] += 1);
    }
    uses
}

/// Returns whether the block has changed.
pub(super) fn pack_block(func: &mut Function, block: Block, costs: &Costs, uses: &mut Uses) -> bool {
    let is_store = |func: &Function, value: Value| func.inst(value).op == Op::Store;
    let is_vector_store = |func: &Function, value: Value| is_store(func, value) && func.inst(value).shape.is_vector();
    if func.body(block).iter().filter(|&&value| is_vector_store(func, value)).count() < 2 {
        return false;
    }
    let old = func.body(block).to_vec();
    let (mut new, mut start, mut changed) = (Vec::with_capacity(old.len()), 0, false);
    // The stores since `start`, which are all vectors with one address operand.
    let mut stores: Vec<usize> = Vec::new();
    for end in 0..=old.len() {
        let ends_run = old.get(end).is_none_or(|&value| {
            let joins = || {
                is_vector_store(func, value)
                    && stores.iter().all(|&at| func.inst(old[at]).args[0] == func.inst(value).args[0])
            };
            obstacle(func, value).is_some() || is_store(func, value) && !joins() || end - start >= MAX_LENGTH
        });
        if ends_run {
            let cut = stores.last().map_or(start, |last| last + 1);
            let packed = (stores.len() > 1).then(|| pack_run(func, &old[start..cut], costs, uses)).flatten();
            changed |= packed.is_some();
            new.extend(packed.as_deref().unwrap_or(&old[start..cut]));
            let is_barrier =
                old.get(end).is_none_or(|&value| obstacle(func, value).is_some() || !is_vector_store(func, value));
            start = if is_barrier { (end + 1).min(old.len()) } else { cut.max((end + 1).saturating_sub(MAX_LENGTH)) };
            new.extend(&old[cut..start]);
            stores.clear();
        }
        stores.extend(old.get(end).filter(|&&value| end >= start && is_store(func, value)).map(|_| end));
    }
    if changed {
        func.blocks[block].body = List::from_slice(&mut func.schedule, &new);
    }
    changed
}

/// Whether the run's stores can all be made at its end, in any order.
fn can_sink_stores(func: &Function, body: &Body) -> bool {
    // For each address operand, how far from it the heap is known to reach.
    let mut proved = FxHashMap::<Value, u64>::default();
    let mut stores: Vec<&super::streams::Access> = Vec::new();
    for access in &body.streams.accesses {
        let inst = func.inst(access.value);
        let (reach, end) =
            (proved.entry(inst.args[0]).or_default(), u64::from(inst.access().offset) + access.bytes as u64);
        let is_apart = |store: &&super::streams::Access| {
            store.stream == access.stream
                && (store.position + store.bytes <= access.position || access.position + access.bytes <= store.position)
        };
        if !stores.is_empty() && (end > *reach || !stores.iter().all(is_apart)) {
            return false;
        }
        *reach = end.max(*reach);
        stores.extend(access.is_store.then_some(access));
    }
    true
}

/// The run, which ends in a store, with its stores packed, if that is exact and pays.
fn pack_run(func: &mut Function, run: &[Value], costs: &Costs, uses: &mut Uses) -> Option<Vec<Value>> {
    let body = Body::of_run(func, run);
    if !can_sink_stores(func, &body) {
        return None;
    }
    let uses = uses.get_or_insert_with(|| count_uses(func));
    let mut stores: Vec<_> = body.streams.accesses.iter().filter(|access| access.is_store).collect();
    stores.sort_by_key(|store| store.position);
    let (values, bytes) = (func.value_count(), func.bytes.len());
    let mut packer = Packer::new(func, &body, costs, 1);
    let mut wide = Vec::new();
    let groups = stores.chunk_by(|a, b| a.position + 16 == b.position).flat_map(|run| run.chunks(costs.parts));
    for group in groups.flat_map(|group| group.chunks(1 << group.len().ilog2())) {
        let lowest = *packer.func.inst(group[0].value);
        let data: Items = group.iter().map(|store| body.item(packer.func.inst(store.value).args[1], 0)).collect();
        wide.push(Inst::new(
            Op::Store,
            widened(Lane::I32, group.len()),
            &[packer.single(body.item(lowest.args[0], 0)), packer.pack(&data)],
            lowest.imm,
        ));
    }
    // Highest first: if any of them faults that one does, and then so did the first of the original ones.
    packer.func.derive_from(stores[0].value);
    wide.into_iter().rev().for_each(|store| _ = packer.emit(store));

    let loads = body.streams.accesses.iter().filter(|access| !access.is_store);
    let repeated: FxHashSet<Value> =
        loads.map(|load| load.value).filter(|&load| packer.is_drafted(body.item(load, 0))).collect();
    let draft = packer.draft;
    // What the rest of the function uses stays as it is, and then saves nothing.
    let mut needed: FxHashSet<Value> =
        run.iter().copied().filter(|&value| uses[value.index()] > body.of(value).uses).collect();
    let (mut kept, mut saved) = (Vec::new(), 0);
    for &value in run.iter().rev() {
        let inst = func.inst(value);
        if inst.op != Op::Store && (needed.contains(&value) || inst.op == Op::Load && !repeated.contains(&value)) {
            needed.extend(inst.operands());
            kept.push(value);
        } else {
            saved += costs.of(func, inst);
        }
    }
    if saved < draft.cost + LEAST_GAIN.max(draft.cost / 4) {
        func.insts.truncate(values);
        func.types.truncate(values);
        func.bytes.truncate(bytes);
        return None;
    }
    kept.reverse();
    kept.extend(draft.steps);
    Some(kept)
}
