//! Sums, whose terms producers have put in any order: side by side in a pack, and across lanes in a reduction.

use smallvec::SmallVec;

use super::moves::{self, Byte, Bytes, assemble, shape_for};
use super::{HOLE, Items, Packed, Packer};
use crate::ir::{Builder, IntCond, Lane, Op, Shape, Value, Width};
use crate::remark::Obstacle;
use crate::vectorise::body::{Kind, Place, Term, identity};

/// Matching terms takes time in proportion to the square of their number.
const MAX_TERMS: usize = 32;

/// One term of each sum, or a hole.
type Column = SmallVec<[Term; 16]>;

/// Joins two scalars by the operation of a reduction.
pub fn join(out: &mut Builder, op: Op, a: Value, b: Value) -> Value {
    let shape = Shape::of(out.func().ty(a));
    let cond = match op {
        Op::SMin => IntCond::SLt,
        Op::SMax => IntCond::SGt,
        Op::UMin => IntCond::ULt,
        Op::UMax => IntCond::UGt,
        _ => return out.binary(op, shape, a, b),
    };
    let takes_first = out.icmp(cond, shape, a, b);
    out.select(takes_first, a, b)
}

impl Packer<'_, '_> {
    /// The vector of several sums and differences.
    pub(super) fn sums(&mut self, items: &[Value], lane: Lane) -> Packed {
        let (func, shape) = (self.body.func(), self.shape(lane, items.len()));
        let (mut columns, mut constants) = (Vec::<Column>::new(), SmallVec::<[u64; 16]>::new());
        for (row, &item) in items.iter().enumerate() {
            let mut terms = self.body.terms(item);
            let signed =
                |term: &Term| func.constant(term.value).map(|c| if term.is_negated { c.wrapping_neg() } else { c });
            constants.push(terms.iter().filter_map(signed).fold(0, u64::wrapping_add));
            terms.retain(|term| func.constant(term.value).is_none());
            self.add_row(&mut columns, row, terms);
            if columns.len() > MAX_TERMS {
                return Err(Obstacle::TooLong);
            }
        }
        // A column that is only added goes first, so that nothing has to be negated.
        columns.sort_by_key(|column| column.iter().any(|term| term.is_negated));
        let is_subtracted = |column: &Column| column.iter().all(|term| term.is_negated || term.value == HOLE);
        // In a column with both signs, a negation is a complement plus one.
        for column in columns.iter().filter(|column| !is_subtracted(column)) {
            constants.iter_mut().zip(column).for_each(|(sum, term)| *sum = sum.wrapping_add(term.is_negated.into()));
        }
        let mut total = self.constant(lane, items.len(), |row, _| constants[row]);
        for column in &columns {
            let mut vector = self.vector(&column.iter().map(|term| term.value).collect::<Items>(), lane)?;
            if !is_subtracted(column) {
                let negated =
                    self.constant(lane, items.len(), |row, _| u64::from(column[row].is_negated).wrapping_neg());
                vector = self.out.binary(Op::Xor, shape, vector, negated);
            }
            total = self.out.binary(if is_subtracted(column) { Op::Sub } else { Op::Add }, shape, total, vector);
        }
        Ok(total)
    }

    /// Puts each term in the column that it is most like, the best matches first.
    fn add_row(&self, columns: &mut Vec<Column>, row: usize, mut terms: SmallVec<[Term; 8]>) {
        let hole = Term { value: HOLE, is_negated: false };
        columns.iter_mut().for_each(|column| column.push(hole));
        let mut matches = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let model = column.iter().rfind(|term| term.value != HOLE).expect("a column starts with a term");
            let score = |(index, term): (usize, &Term)| {
                let likeness = self.body.likeness(model.value, term.value);
                ((likeness, term.is_negated == model.is_negated, index == at), at, index)
            };
            matches.extend(terms.iter().enumerate().take(MAX_TERMS).map(score));
        }
        matches.sort_by_key(|&(score, ..)| std::cmp::Reverse(score));
        for (_, at, index) in matches {
            if columns[at][row].value == HOLE {
                std::mem::swap(&mut columns[at][row], &mut terms[index]);
            }
        }
        for term in terms.into_iter().filter(|term| term.value != HOLE) {
            columns.push(std::iter::repeat_n(hole, row).chain([term]).collect());
        }
    }

    /// Joins `terms` of all the iterations to the lanes of `total`, in no order.
    pub fn reduce(&mut self, op: Op, shape: Shape, mut total: Value, terms: &[Term]) -> Packed {
        let mut classes: Vec<Column> = Vec::new();
        let mut terms = terms.to_vec();
        // Then their loads are in order, as far as that can be seen.
        terms.sort_by_cached_key(|term| self.nearest_load(term.value));
        for term in terms {
            let joins = |class: &&mut Column| {
                let is_alike = class[0].is_negated == term.is_negated && self.are_alike(class[0].value, term.value);
                is_alike && class.len() < self.layout.items
            };
            match classes.iter_mut().find(joins) {
                Some(class) => class.push(term),
                None => classes.push(Column::from_slice(&[term])),
            }
        }
        for class in classes {
            let items: Items = class.iter().map(|term| term.value).collect();
            let part = self.in_whole_lanes(op, shape, &items)?;
            total = self.out.binary(if class[0].is_negated { Op::Sub } else { op }, shape, total, part);
        }
        Ok(total)
    }

    /// The lowest place that is loaded from, of those that are fewest operations away from `value`.
    fn nearest_load(&self, value: Value) -> Option<Place> {
        const REACH: usize = 5;
        let mut level = Items::from_slice(&[value]);
        for _ in 0..REACH {
            let facts = || level.iter().map(|&value| self.body.fact(value));
            if let Some(place) = facts().filter(|fact| fact.form.op == Op::Load).map(|load| load.place).min() {
                return Some(place);
            }
            level = facts().flat_map(|fact| fact.form.operands()).copied().collect();
        }
        None
    }

    /// A vector of `shape` whose lanes together come to what the items of all the iterations do.
    fn in_whole_lanes(&mut self, op: Op, shape: Shape, items: &[Value]) -> Packed {
        let mut lane = self.lane_of(items[0]);
        let used = items.len() * self.layout.iterations * lane.bytes();
        let neutral = identity(op, shape).expect("it is a reduction");
        let padded = |packer: &mut Self, items: &[Value]| {
            let (vector, filler) = (packer.vector(items, lane)?, packer.out.constant(shape, neutral));
            let byte = |index| Byte::Of(if index < used { vector } else { filler }, index);
            let byte = |index| if index >= used && neutral == 0 { Byte::Zero } else { byte(index) };
            Ok(assemble(packer.out, &(0..shape.bytes()).map(byte).collect::<Bytes>()))
        };
        if lane == Lane::I16 && items.iter().all(|&item| self.body.short_factors(item).is_some()) {
            let [a, b, _] = self.operands(items);
            let (a, b) = (padded(self, &a)?, padded(self, &b)?);
            return Ok(self.out.binary(Op::Dot, shape, a, b));
        } else if lane == Lane::I8
            && self.body.fact(items[0]).form.op == Op::Mul
            && self.body.fact(items[0]).kind == Kind::Varying
        {
            let factors = items.iter().map(|&item| self.body.byte_factors(item).map(<(_, _)>::from));
            let (unsigned, signed): (Items, Items) = factors.collect::<Option<_>>().ok_or(Obstacle::Operation)?;
            let (unsigned, signed) = (padded(self, &unsigned)?, padded(self, &signed)?);
            return Ok(self.out.byte_products(shape, unsigned, signed));
        }
        let mut vector = padded(self, items)?;
        while lane != shape.lane {
            let is_signed = self.body.signedness(items, self.layout.int_lane).ok_or(Obstacle::Operation)?;
            lane = Lane::ALL[lane as usize + 1];
            vector =
                self.out.unary(if is_signed { Op::SAddPairs } else { Op::UAddPairs }, shape.with_lane(lane), vector);
        }
        Ok(vector)
    }

    /// Joins all the lanes of `vector`.
    pub fn across_lanes(out: &mut Builder, op: Op, lane: Lane, mut vector: Value) -> Value {
        let mut bytes = moves::size(out, vector);
        while bytes > lane.bytes() {
            bytes /= 2;
            let [low, high] = match bytes >= Width::V128.bytes() {
                true => [false, true].map(|is_high| moves::half(out, vector, is_high)),
                false => [vector, assemble(out, &(bytes..2 * bytes).map(|at| Byte::Of(vector, at)).collect::<Bytes>())],
            };
            vector = out.binary(op, shape_for(lane, bytes / lane.bytes()), low, high);
        }
        moves::extract(out, vector, lane, 0)
    }

    /// The last iteration's lane of a pack of one item.
    pub fn last_lane(out: &mut Builder, vector: Value, lane: Lane, iterations: usize) -> Value {
        moves::extract(out, vector, lane, iterations - 1)
    }
}
