//! An index of everything that is at most one move away from a shuffle's inputs.

use super::mask::{ANY, ByteSet, Mask, ZERO, members};
use super::moves::{Cost, Move, PICK_ZERO, Picks};
use super::plan::Source;

/// An input, zero, or a move applied to those.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// A position in the list of moves. Without one, the leaf is its first operand.
    pub by: Option<usize>,
    pub operands: [Source; 2],
    pub cost: Cost,
    /// The bytes of the lanes that the move picks as one.
    lane: usize,
}

/// The 32 bytes of the inputs, zero and "any".
const LABELS: usize = 34;

#[inline]
fn label(entry: u8) -> usize {
    usize::from(if entry < ZERO { entry % 32 } else { 32 + entry % 2 })
}

/// For each byte and label, which of 64 leaves can have that label there.
type Page = [[u64; LABELS]; 16];

pub(super) struct Leaves {
    /// Cheapest first, and otherwise in the target's order.
    leaves: Vec<Leaf>,
    pages: Vec<Page>,
}

impl Leaves {
    pub fn new(moves: &[Move], zero_cost: Cost) -> Leaves {
        const A: Source = Source::Input(0);
        const B: Source = Source::Input(1);
        const Z: Source = Source::Zero;
        let cost = |operands: [Source; 2]| if operands.contains(&Z) { zero_cost } else { 0 };
        let plain = [[A, A], [B, B], [Z, Z]].map(|operands| Leaf { by: None, operands, cost: cost(operands), lane: 1 });
        let mut leaves = Vec::from(plain);
        // An input has no byte that is known to be zero.
        for (position, by) in moves.iter().enumerate().filter(|(_, by)| by.partners.is_empty()) {
            let pairs = [[A, A], [B, B], [A, B], [B, A], [A, Z], [B, Z], [Z, A], [Z, B]];
            for &operands in &pairs[..if by.operand_count() == 1 { 2 } else { pairs.len() }] {
                leaves.push(Leaf { by: Some(position), operands, cost: by.cost + cost(operands), lane: by.lane });
            }
        }
        leaves.sort_by_key(|leaf| leaf.cost);

        let mut pages = vec![[[0; LABELS]; 16]; leaves.len().div_ceil(64)];
        for (position, leaf) in leaves.iter().enumerate() {
            for (byte, row) in pages[position / 64].iter_mut().enumerate() {
                let picks = leaf.by.map_or(1 << byte, |by| moves[by].picks[byte]);
                let from = |operand: usize| -> Picks {
                    match (picks >> (16 * operand) & 0xffff, leaf.operands[operand]) {
                        (0, _) => 0,
                        (bytes, Source::Input(input)) => bytes << (16 * input),
                        _ => PICK_ZERO,
                    }
                };
                let labels = from(0) | from(1) | picks & PICK_ZERO | 1 << label(ANY);
                members(labels).for_each(|label| row[label] |= 1 << (position % 64));
            }
        }
        Leaves { leaves, pages }
    }

    /// The leaves cheaper than `bound` among those that `select` finds on each page, cheapest first.
    #[inline]
    fn candidates(&self, bound: Cost, select: impl Fn(&Page) -> u64) -> impl Iterator<Item = (usize, &Leaf)> {
        let pages = self.pages.iter().zip((0..).step_by(64)).take_while(move |&(_, at)| self.leaves[at].cost < bound);
        let positions = pages.flat_map(move |(page, first)| members(select(page)).map(move |bit| first + bit));
        positions.map(|position| (position, &self.leaves[position])).take_while(move |(_, leaf)| leaf.cost < bound)
    }

    /// The cheapest leaf that is `goal`.
    pub fn find(&self, goal: &Mask, bound: Cost) -> Option<Leaf> {
        let labels = goal.0.map(label);
        let select = |page: &Page| page.iter().zip(labels).fold(u64::MAX, |set, (row, label)| set & row[label]);
        self.candidates(bound, select).map(|(_, leaf)| *leaf).find(|leaf| goal.has_lanes_of(leaf.lane))
    }

    /// The cheapest leaf from which `by` can pick `bytes` of `goal`, as its operand `operand`, and what it must hold.
    pub fn gather(&self, by: &Move, operand: usize, goal: &Mask, bytes: ByteSet, bound: Cost) -> Option<(Leaf, Mask)> {
        let select = |page: &Page| {
            let holding = |byte: usize| {
                let label = label(goal.0[byte]);
                members(by.sources(byte, operand)).fold(0, |set, source| set | page[source][label])
            };
            members(bytes)
                .try_fold(u64::MAX, |set, byte| Some(set & holding(byte)).filter(|&set| set != 0))
                .unwrap_or(0)
        };
        self.candidates(bound, select).find_map(|(position, leaf)| {
            let mut held = Mask::OPEN;
            for start in (0..16).step_by(by.lane).filter(|start| bytes >> start & ((1 << by.lane) - 1) != 0) {
                let lane = &goal.0[start..][..by.lane];
                let places = || members(by.sources(start, operand));
                // A lane that is wanted twice is held once.
                if !places().any(|first| held.0[first..][..by.lane] == *lane) {
                    held = places().find_map(|first| self.place(position, held, first, lane))?;
                }
            }
            Some((*leaf, held))
        })
    }

    /// `held` with `entries` from byte `first` on, if the leaf at `position` can hold all that.
    fn place(&self, position: usize, mut held: Mask, first: usize, entries: &[u8]) -> Option<Mask> {
        let (page, lane) = (&self.pages[position / 64], self.leaves[position].lane);
        for (byte, &entry) in (first..).zip(entries) {
            if page[byte][label(entry)] >> (position % 64) & 1 == 0 {
                return None;
            }
            held.require(byte, entry)?;
        }
        (first / lane..=(first + entries.len() - 1) / lane).all(|at| held.lane(lane, at).is_some()).then_some(held)
    }
}
