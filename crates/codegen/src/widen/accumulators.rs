//! Finds the vector parameters that are updated alike from adjacent vectors, as the rows of a matrix kernel are.

use rustc_hash::FxHashMap;

use super::body::Body;
use crate::ir::{Effect, Function, Imm, Op, Type, Value};

/// With more, comparing each with each would take too long, and registers would not hold them anyway.
const MAX_ACCUMULATORS: usize = 64;

struct Comparison<'a> {
    func: &'a Function,
    body: &'a Body,
    known: FxHashMap<[Value; 2], Option<bool>>,
}

impl Comparison<'_> {
    /// `None` unless `b` is computed as `a` is, with each load the same or the next in memory. Says whether any is the
    /// next.
    fn follows(&mut self, a: Value, b: Value) -> Option<bool> {
        if a == b || !self.body.computes(a) && !self.body.computes(b) {
            return Some(false);
        } else if let Some(&known) = self.known.get(&[a, b]) {
            return known;
        }
        let answer = self.compare(a, b);
        self.known.insert([a, b], answer);
        answer
    }

    fn compare(&mut self, a: Value, b: Value) -> Option<bool> {
        if let (Some(a), Some(b)) = (self.body.access(a), self.body.access(b)) {
            return (a.stream == b.stream && a.position + a.bytes == b.position).then_some(true);
        }
        let (first, second) = (self.func.inst(a), self.func.inst(b));
        let is_alike = (first.op, first.shape) == (second.op, second.shape)
            && (first.imm == second.imm
                || first.op.info().imm == Imm::Bytes && self.func.bytes(first) == self.func.bytes(second));
        if !is_alike || first.op == Op::Splat || !self.body.computes(a) || !self.body.computes(b) {
            return None;
        }
        (0..1 + usize::from(first.op.info().effect == Effect::Commutes)).find_map(|swap| {
            let mut pairs = first
                .operands()
                .iter()
                .enumerate()
                .map(|(at, &a)| (a, second.args[if at < 2 { at ^ swap } else { at }]));
            pairs.try_fold(false, |any, (a, b)| Some(self.follows(a, b)? | any))
        })
    }
}

/// Positions of parameters, by fours and twos. `None` if there are no such groups.
pub(super) fn groups(func: &Function, body: &Body, parts: usize) -> Option<Vec<Vec<usize>>> {
    let vectors = (0..body.params.len()).filter(|&position| func.ty(body.params[position].value) == Type::V128);
    let vectors: Vec<usize> = vectors.take(MAX_ACCUMULATORS).collect();
    let mut comparison = Comparison { func, body, known: FxHashMap::default() };
    let mut after = FxHashMap::<usize, usize>::default();
    for &position in &vectors {
        let own = body.params[position].next;
        let follows = |&other: &usize| {
            let next = body.params[other].next;
            body.of(next).signature == body.of(own).signature
                && !after.values().any(|&taken| taken == other)
                && comparison.follows(own, next) == Some(true)
        };
        if let Some(other) = vectors.iter().copied().find(follows) {
            after.insert(position, other);
        }
    }
    let mut groups = Vec::new();
    for &first in vectors.iter().filter(|first| !after.values().any(|taken| taken == *first)) {
        let run: Vec<usize> = std::iter::successors(Some(first), |position| after.get(position).copied()).collect();
        let even = run.chunks(parts).map(|group| &group[..1 << group.len().ilog2()]);
        groups.extend(even.filter(|group| group.len() > 1).map(<[usize]>::to_vec));
    }
    (!groups.is_empty()).then_some(groups)
}
