//! Finds the values that straight code computes in just the same way from different loads, as a transform does for each
//! of its rows.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Body, Kind, Place};
use crate::ir::{Effect, Inst, Op, Value};

/// Fewer than this would fill no vector.
const MIN_TWINS: usize = 4;

/// How a value is computed: its operation, and the numbers of its operands' structures, each with whether it is negated.
#[derive(PartialEq, Eq, Hash)]
struct Structure(Op, u64, SmallVec<[(usize, bool); 4]>);

#[derive(Default)]
pub struct Twins {
    /// For each structure, in the order of the places that they load from.
    groups: Vec<Vec<Value>>,
    of: FxHashMap<Value, usize>,
    /// For each stream, the places that are loaded from.
    pub loads: Vec<Vec<Place>>,
}

impl Twins {
    /// The twins of `value`, itself among them, if there are enough.
    pub fn of(&self, value: Value) -> Option<&[Value]> {
        self.of.get(&value).map(|&group| &self.groups[group][..]).filter(|group| group.len() >= MIN_TWINS)
    }
}

impl Body<'_> {
    /// Among the values that lead to `roots`. Needs their uses to have been counted.
    pub fn twins(&self, roots: impl IntoIterator<Item = Value>) -> Twins {
        let mut twins = Twins { loads: vec![Vec::new(); self.streams.len()], ..Twins::default() };
        let operands_of = |value: Value| -> SmallVec<[(Value, bool); 4]> {
            match self.facts[value].form {
                Inst { op: Op::Load, .. } => SmallVec::new(),
                _ if self.is_sum(value) => self.terms(value).iter().map(|term| (term.value, term.is_negated)).collect(),
                form => form.operands().iter().map(|&operand| (operand, false)).collect(),
            }
        };
        let (mut reached, mut pending) = (BTreeMap::new(), Vec::from_iter(roots));
        while let Some(value) = pending.pop() {
            if self.facts[value].kind != Kind::Uniform && !reached.contains_key(&value) {
                pending.extend(reached.entry(value).or_insert(operands_of(value)).iter().map(|operand| operand.0));
            }
        }
        let (mut numbers, mut first_place) =
            (FxHashMap::<Structure, usize>::default(), FxHashMap::<Value, Place>::default());
        for (value, operands) in reached {
            let fact = &self.facts[value];
            let (Inst { op, shape, imm, .. }, mut detail) = (fact.form, 0);
            if op == Op::Load {
                twins.loads[fact.place.stream].push(fact.place);
                detail = fact.place.stream as u64;
            }
            let places = operands.iter().filter_map(|(operand, _)| first_place.get(operand).copied());
            first_place.insert(value, places.min().unwrap_or(fact.place));

            // What is uniform is its own structure. A sum's constant does not count, since it costs a pack nothing.
            let counts =
                |&&(operand, _): &&(Value, bool)| !self.is_sum(value) || self.func().constant(operand).is_none();
            let number = |&(operand, is_negated): &(Value, bool)| match self.facts[operand].kind {
                Kind::Uniform => (!operand.index(), is_negated),
                _ => (twins.of[&operand], is_negated),
            };
            let mut parts: SmallVec<[(usize, bool); 4]> = operands.iter().filter(counts).map(number).collect();
            let op = if self.is_sum(value) { Op::Add } else { op };
            if op.info().effect == Effect::Commutes {
                parts.sort_unstable();
            }
            let (structure, fresh) = (Structure(op, detail << 48 | imm << 16 | shape.pack(), parts), numbers.len());
            let group = *numbers.entry(structure).or_insert(fresh);
            twins.groups.resize_with(numbers.len(), Vec::new);
            twins.groups[group].push(value);
            twins.of.insert(value, group);
        }
        twins.groups.iter_mut().for_each(|group| group.sort_by_key(|value| first_place[value]));
        twins
    }
}
