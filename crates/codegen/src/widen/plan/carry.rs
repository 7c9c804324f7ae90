//! What a round hands on: whether a search would end in it, and the next values of the wide loop's parameters.

use rustc_hash::FxHashSet;

use super::draft::{Node, widened};
use super::drafter::Drafter;
use super::pack::Packer;
use super::round::{Item, Items, Round};
use super::strategy::{Order, Strategy, groups};
use crate::ir::{Induction, Op, Shape, Type, Value};
use crate::widen::analysis::dataflow::Term;
use crate::widen::analysis::exits::Search;
use crate::widen::analysis::recurrences::Recurrence;

/// How a parameter of the wide loop stands for those of the narrow one, which are named by their positions.
pub enum Holds {
    /// An induction variable, which one iteration moves by `step`.
    Induction { of: usize, step: i32 },
    /// These, side by side.
    Copies(Vec<usize>),
    /// Partial results of this one, which `op` joins.
    Partials { of: usize, op: Op, shape: Shape },
    /// Partial sums of the partial results of another parameter.
    RunningSums { of: usize, summed: usize, shape: Shape },
}

/// A parameter of the wide loop.
pub struct Carried {
    pub param: Node,
    pub next: Node,
    pub holds: Holds,
}

/// A branch that hands the round over to the narrow loop. It stands before every store.
pub struct EarlyExit {
    /// How many of the draft's steps come before it.
    pub after_steps: usize,
    pub condition: Node,
    /// The round goes on if the condition is this.
    pub stays_if: bool,
}

/// The exits that are taken if `search` would end in any of the round's iterations.
pub fn early_exits(packer: &mut Packer, search: &Search, strategy: Strategy) -> Option<Vec<EarlyExit>> {
    let (conditions, stays_if) = match *search {
        Search::Scalar(condition) => {
            let round = packer.round;
            let in_iteration = |iteration| packer.single(round.item(condition.value, iteration));
            let mut conditions: Vec<Node> = (0..round.unroll).map(in_iteration).collect();
            conditions.dedup();
            (conditions, condition.stays_if)
        }
        Search::Lanes { op, shape, join, ref terms, against_zero } => {
            let (shape, terms) = (widened(shape.lane, strategy.parts), pack_terms(packer, terms, strategy)?);
            let drafter = &mut packer.drafter;
            let joined = join_terms(drafter, join, shape, None, &terms)?;
            let mask = against_zero.map_or(joined, |cond| drafter.compare_with_zero(cond, shape, joined));
            (vec![drafter.op(op, shape, &[mask])], op == Op::MaskAll)
        }
    };
    let after_steps = packer.drafter.step_count();
    Some(conditions.into_iter().map(|condition| EarlyExit { after_steps, condition, stays_if }).collect())
}

/// Packs what the serial recurrences take in, although they stay narrow themselves.
pub fn pack_serial_inputs(packer: &mut Packer, strategy: Strategy) {
    let round @ Round { func, body, .. } = packer.round;
    let (flow, recurrences) = (&body.flow, &body.recurrences);
    // The steps of a reduction have no value of their own in the wide loop, so only chains from here are followed.
    let mut chain: FxHashSet<Value> = recurrences.serial_params(flow).map(|param| param.next).collect();
    let mut links = Vec::new();
    for &value in flow.insts.iter().rev() {
        if chain.contains(&value) && recurrences.is_serial(value) {
            chain.extend(func.inst(value).operands());
            links.push(value);
        }
    }
    let is_input = |&input: &Value| {
        let is_work =
            flow.computes(input) && flow.varies(input) && !matches!(func.inst(input).op, Op::Load | Op::Splat);
        is_work && !recurrences.is_serial(input) && func.ty(input) == Type::V128
    };
    let inputs = links.iter().rev().flat_map(|&link| func.inst(link).operands()).copied().filter(is_input);
    match strategy.order {
        Order::Iterations { .. } => inputs.for_each(|input| {
            packer.pack(&strategy.iterations().map(|iteration| round.item(input, iteration)).collect::<Items>());
        }),
        // One sum takes in its terms in the order of the source, which is mostly that of their addresses.
        Order::Addresses if recurrences.serial_params(flow).count() == 1 => {
            let of_iteration = |iteration| inputs.clone().map(move |input| round.item(input, iteration));
            let items: Vec<Item> = strategy.iterations().flat_map(of_iteration).collect();
            groups(&items, strategy.parts).for_each(|group| _ = packer.pack(group));
        }
        _ => {}
    }
}

/// Carries the narrow loop's parameter at `position` through a round. `None` if the strategy cannot. A running sum
/// finds what it sums in `earlier`.
pub fn param(packer: &mut Packer, position: usize, strategy: Strategy, earlier: &[Carried]) -> Option<Carried> {
    let (round, own) = (packer.round, packer.params[position]);
    let last_value = round.item(round.body.flow.params[position].next, round.unroll - 1);
    let copy = |next| Carried { param: own, next, holds: Holds::Copies(vec![position]) };
    Some(match round.body.recurrences.kinds[position] {
        Recurrence::Induction(Induction { step, .. }) => {
            let next = packer.drafter.advance(own, i64::from(step) * i64::from(round.unroll));
            Carried { param: own, next, holds: Holds::Induction { of: position, step } }
        }
        Recurrence::FirstOrder | Recurrence::Serial => copy(packer.single(last_value)),
        _ if matches!(strategy.order, Order::Accumulators { .. }) => copy(packer.single(last_value)),
        Recurrence::Reduction { op, shape, ref terms } => {
            let (shape, terms) = (widened(shape.lane, strategy.parts), pack_terms(packer, terms, strategy)?);
            let param = packer.drafter.param(shape.ty());
            let next = join_terms(&mut packer.drafter, op, shape, Some(param), &terms)?;
            Carried { param, next, holds: Holds::Partials { of: position, op, shape } }
        }
        Recurrence::RunningSum { summed, shape } => {
            if strategy.order != (Order::Iterations { descending: false }) {
                return None;
            }
            let partials =
                earlier.iter().find(|other| matches!(other.holds, Holds::Partials { of, .. } if of == summed))?;
            let shape = widened(shape.lane, strategy.parts);
            let param = packer.drafter.param(shape.ty());
            let next = packer.drafter.op(Op::Add, shape, &[param, partials.param]);
            Carried { param, next, holds: Holds::RunningSums { of: position, summed, shape } }
        }
        Recurrence::Tally { ref masks } => {
            let mut terms = pack_terms(packer, masks, strategy)?;
            for term in &mut terms {
                term.value = count_lanes(&mut packer.drafter, term.value);
            }
            copy(join_terms(&mut packer.drafter, Op::Add, Shape::I32, Some(own), &terms)?)
        }
    })
}

/// How many lanes of `mask` are true, as an `i32`.
fn count_lanes(drafter: &mut Drafter, mask: Node) -> Node {
    let bits = drafter.op(Op::MaskToBits, Shape::of(drafter.ty(mask)), &[mask]);
    let shape = Shape::of(drafter.ty(bits));
    let count = drafter.op(Op::Popcnt, shape, &[bits]);
    if shape == Shape::I64 { drafter.convert(Op::Wrap, Shape::I32, shape, count) } else { count }
}

/// The terms of all the round's iterations, in packs. `None` if they do not fill whole packs.
fn pack_terms(packer: &mut Packer, terms: &[Term], strategy: Strategy) -> Option<Vec<Term<Node>>> {
    let round = packer.round;
    let across_iterations = |&Term { value, is_subtracted }: &Term| {
        strategy.iterations().map(move |iteration| Term { value: round.item(value, iteration), is_subtracted })
    };
    let ordered = match strategy.order {
        Order::Addresses => terms_by_address(round, terms, strategy.parts)?,
        _ => terms.iter().flat_map(across_iterations).collect(),
    };
    let pack = |group: &[Term<Item>]| {
        let items: Items = group.iter().map(|term| term.value).collect();
        Term { value: packer.pack(&items), is_subtracted: group[0].is_subtracted }
    };
    Some(ordered.chunks(strategy.parts).map(pack).collect())
}

/// Terms of one class may share a pack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    is_subtracted: bool,
    signature: u64,
    /// Terms that differ only in a constant are numbered, so that they go to different packs.
    variant: usize,
}

/// The terms of all iterations, by class and then by the address that they load from. `None` if one loads nothing, or
/// if a class does not fill whole packs.
fn terms_by_address(round: Round, terms: &[Term], parts: usize) -> Option<Vec<Term<Item>>> {
    let likeness = |term: &Term| round.body.likenesses.of(round.func, term.value);
    let mut keyed: Vec<(Class, i32, Item)> = Vec::new();
    for term in terms {
        let own = likeness(term);
        let anchor = own.vector_anchor.or(own.scalar_anchor)?;
        let is_earlier_variant = |other: &&Term| {
            let theirs = likeness(other);
            theirs.signature == own.signature
                && (theirs.vector_anchor, theirs.scalar_anchor) == (own.vector_anchor, own.scalar_anchor)
                && (theirs.detail, other.value) < (own.detail, term.value)
        };
        let variant = terms.iter().filter(is_earlier_variant).count();
        let class = Class { is_subtracted: term.is_subtracted, signature: own.signature, variant };
        for iteration in 0..round.unroll {
            let offset = round.offset(anchor.stream, anchor.position, iteration);
            keyed.push((class, offset, round.item(term.value, iteration)));
        }
    }
    keyed.sort_by_key(|&(class, offset, _)| (class, offset));
    let fills_packs = keyed.chunk_by(|(a, ..), (b, ..)| a == b).all(|class| class.len().is_multiple_of(parts));
    let ordered = keyed.into_iter().map(|(class, _, value)| Term { value, is_subtracted: class.is_subtracted });
    fills_packs.then(|| ordered.collect())
}

/// Joins the terms among themselves first, so that only one step waits for `start`.
fn join_terms(drafter: &mut Drafter, op: Op, shape: Shape, start: Option<Node>, terms: &[Term<Node>]) -> Option<Node> {
    let mut result = start;
    for (is_subtracted, take_in) in [(false, op), (true, Op::Sub)] {
        let side = terms.iter().filter(|term| term.is_subtracted == is_subtracted).map(|term| term.value);
        if let Some(joined) = side.reduce(|a, b| drafter.op(op, shape, &[a, b])) {
            result = Some(result.map_or(joined, |so_far| drafter.op(take_in, shape, &[so_far, joined])));
        }
    }
    result
}
