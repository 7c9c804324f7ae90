//! The search for the cheapest tree of moves. It works backwards: choosing the last move leaves a mask for each of that
//! move's operands, with more bytes open, and the index of leaves says at once whether one move makes such a mask.

use smallvec::SmallVec;

use super::leaves::{Leaf, Leaves};
use super::mask::{ANY, ByteSet, Mask, ZERO, members, whole_lanes};
use super::moves::{Cost, INSTRUCTION, Move};
use super::plan::{Plan, Source, Step};

/// The longest chain of moves in a plan, which is also the depth of recursion.
const MAX_HEIGHT: u32 = 4;
/// Trees up to this height are searched in full. Each target's table look-up is among them.
const FULL_HEIGHT: u32 = 2;
/// How many operands the search for higher trees may try.
const FUEL: u32 = 4000;

/// A target's moves, priced for one kind of place in a function.
pub(super) struct Repertoire {
    moves: Vec<Move>,
    leaves: Leaves,
}

/// A move in some tree, with what it must give.
#[derive(Clone, Copy)]
struct Node {
    by: usize,
    operands: [Source; 2],
    goal: Mask,
}

/// A way to get a value. A [`Source::Step`] names a [`Node`].
#[derive(Clone, Copy)]
struct Found {
    source: Source,
    cost: Cost,
}

struct Search<'a> {
    moves: &'a [Move],
    leaves: &'a Leaves,
    nodes: Vec<Node>,
    fuel: u32,
    /// Moves that break up lanes of this size are of no use.
    grain: usize,
}

impl Repertoire {
    pub fn new(mut moves: Vec<Move>, constant_cost: Cost) -> Repertoire {
        moves.iter_mut().for_each(|by| by.cost += by.constants * constant_cost);
        Repertoire { leaves: Leaves::new(&moves, constant_cost), moves }
    }

    pub fn plan(&self, goal: &Mask) -> Option<Plan> {
        let grain = goal.widest_lane();
        let mut search = Search { moves: &self.moves, leaves: &self.leaves, nodes: Vec::new(), fuel: u32::MAX, grain };
        let mut best = search.solve(goal, Cost::MAX, FULL_HEIGHT);
        search.fuel = FUEL;
        for height in FULL_HEIGHT + 1..=MAX_HEIGHT {
            // A longer chain is slower, so it has to save more than a trifle.
            let bound = best.map_or(Cost::MAX, |best| best.cost.saturating_sub(INSTRUCTION / 2));
            if bound > height * INSTRUCTION {
                best = search.solve(goal, bound, height).or(best);
            }
        }
        let best = best?;
        let mut plan = Plan { steps: SmallVec::new(), result: best.source, cost: best.cost };
        let (result, value) = search.run(best.source, &mut plan);
        assert!(goal.accepts(&value), "the plan for {goal} gives {value}");
        Some(Plan { result, ..plan })
    }
}

impl Search<'_> {
    /// The cheapest tree for `goal` that costs less than `bound`.
    fn solve(&mut self, goal: &Mask, mut bound: Cost, height: u32) -> Option<Found> {
        let mut best = self.leaves.find(goal, bound).map(|leaf| self.add_leaf(leaf, *goal));
        bound = best.map_or(bound, |best| best.cost);
        if height == 1 || bound <= 2 * INSTRUCTION {
            return best;
        }
        let open = goal.bytes_where(|_, entry| entry == ANY);
        let blank = open | goal.bytes_where(|_, entry| entry == ZERO);
        // Where either operand could supply a byte, these are tried as the first operand's share: an input's bytes that
        // stay in place, all of an input's bytes, and the bytes that move down.
        let shares = [
            open | goal.bytes_where(|byte, entry| entry == byte),
            open | goal.bytes_where(|byte, entry| entry == byte + 16),
            blank | goal.bytes_where(|_, entry| entry < 16),
            blank | goal.bytes_where(|_, entry| entry >= 16),
            blank | goal.bytes_where(|byte, entry| entry % 16 > byte),
        ];
        for (position, by) in self.moves.iter().enumerate() {
            let wanted = !open & !(whole_lanes(blank, by.lane) & by.zeroes);
            if by.grain < self.grain || wanted & !(by.reach[0] | by.reach[1]) != 0 {
                continue;
            }
            let contested = by.reach[0] & by.reach[1];
            let firsts = shares.map(|share| wanted & (!by.reach[1] | contested & whole_lanes(share, by.lane)));
            for (tried, &first) in firsts.iter().enumerate() {
                let parts = [first, wanted & !first];
                let is_idle = contested != 0 && parts.contains(&0);
                if by.cost + INSTRUCTION >= bound || is_idle || firsts[..tried].contains(&first) {
                    continue;
                }
                if let Some((operands, cost)) = self.operands(by, goal, parts, bound - by.cost, height - 1) {
                    bound = by.cost + cost;
                    best = Some(self.add(Node { by: position, operands, goal: *goal }, bound));
                }
            }
        }
        best
    }

    /// The cheapest operands from which `by` takes these `parts` of `goal`.
    fn operands(
        &mut self,
        by: &Move,
        goal: &Mask,
        parts: [ByteSet; 2],
        bound: Cost,
        height: u32,
    ) -> Option<([Source; 2], Cost)> {
        let mut needs = [Mask::OPEN; 2];
        for operand in (0..2).filter(|&operand| !by.is_free[operand]) {
            for byte in members(parts[operand]) {
                let source = by.sources(byte, operand).trailing_zeros() as usize;
                needs[operand].require(source, goal.0[byte])?;
                for partner in by.partners {
                    let partner = (16 * operand + source) ^ partner;
                    needs[partner / 16].require(partner % 16, ZERO)?;
                }
            }
        }
        if needs.contains(goal) {
            return None;
        }
        let (mut sources, mut total) = ([None; 2], 0);
        for operand in (0..2).filter(|&operand| parts[operand] != 0) {
            self.fuel = self.fuel.checked_sub(1)?;
            let found = if by.is_free[operand] {
                let (leaf, held) = self.leaves.gather(by, operand, goal, parts[operand], bound - total)?;
                self.add_leaf(leaf, held)
            } else {
                self.solve(&needs[operand], bound - total, height)?
            };
            sources[operand] = Some(found.source);
            total += found.cost;
        }
        // An operand that does not matter repeats the other, which keeps nothing else alive.
        let [first, second] = sources;
        Some(([first.or(second)?, second.or(first)?], total))
    }

    fn add_leaf(&mut self, Leaf { by, operands, cost, .. }: Leaf, goal: Mask) -> Found {
        by.map_or(Found { source: operands[0], cost }, |by| self.add(Node { by, operands, goal }, cost))
    }

    fn add(&mut self, node: Node, cost: Cost) -> Found {
        self.nodes.push(node);
        Found { source: Source::Step(self.nodes.len() - 1), cost }
    }

    /// Appends a tree's steps to `plan` by running it on distinct labels, which also proves it.
    fn run(&self, source: Source, plan: &mut Plan) -> (Source, Mask) {
        let Node { by, operands: [first, second], goal } = match source {
            Source::Input(input) => return (source, Mask::input(input)),
            Source::Zero => return (source, Mask::ZEROS),
            Source::Step(node) => self.nodes[node],
        };
        let left = self.run(first, plan);
        let right = if second == first { left } else { self.run(second, plan) };
        let (by, values) = (&self.moves[by], [left.1, right.1]);
        let map = by.fit(&goal, values).unwrap_or_else(|| panic!("{} does not give {goal}", by.action.name));
        let value = map.map_sources(|source| values[usize::from(source / 16)].0[usize::from(source % 16)]);
        let operands = [left.0, right.0][..by.operand_count()].into();
        plan.steps.push(Step { action: by.action, operands, map, value });
        (Source::Step(plan.steps.len() - 1), value)
    }
}
