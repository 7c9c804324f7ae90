//! List scheduling for register pressure, in the long runs of code that have more live values than there are registers.
//!
//! It takes next whatever frees the most registers, and does a load or a small step only when its user's turn comes. Stores
//! and checks keep their order, and loads their places between those. The new order is kept only if it would spill less.

use smallvec::SmallVec;

use crate::Target;
use crate::cfg::Loop;
use crate::entity::Table;
use crate::ir::{Block, Effect, Function, Inst, Op, Region, Type, Uses, Value};

/// The fewest instructions in a run that is looked at, in a loop and elsewhere, and the most.
const MIN_LENGTH: [usize; 2] = [32, 64];
const MAX_LENGTH: usize = 2000;
/// How many of the instructions that are ready are compared.
const WINDOW: usize = 12;
/// How many instructions in a row may wait for their user.
const MAX_LAZY_DEPTH: u8 = 3;
/// For what selection adds, and for values that the run only reads.
const SPARE_REGISTERS: i32 = 1;

/// A count for integer registers, and one for the others.
pub(crate) type Pressure = [i32; 2];
type Position = u16;

/// An instruction of the run, or a value from earlier in the block that dies in the run.
#[derive(Clone, Default)]
struct Node {
    /// The register that it takes.
    weight: Pressure,
    operands: SmallVec<[Position; 3]>,
    /// Those, and the accesses that must come before it.
    before: SmallVec<[Position; 4]>,
    /// With one more if it outlives the run.
    uses: u32,
    /// Zero for an instruction that does not wait for a user.
    lazy_depth: u8,
}

pub(crate) struct Scheduler {
    registers: Pressure,
    has_exact_floats: bool,
    /// For the values of the block in hand, one more than their position in `nodes`, or zero.
    positions: Table<Value, Position>,
    nodes: Vec<Node>,
    /// How many uses each node has left, and whether it has been placed.
    left: Vec<u32>,
    is_placed: Vec<bool>,
}

/// Accesses to fields must stay in a row. Floats that are to be computed lane by lane need other registers than it seems.
fn is_barrier(inst: &Inst, has_exact_floats: bool) -> bool {
    inst.is_call()
        || matches!(inst.op, Op::LoadField | Op::StoreField | Op::Rarely)
        || !has_exact_floats && inst.shape.is_vector() && inst.shape.lane.is_float()
}

fn plus(a: Pressure, b: Pressure, times: i32) -> Pressure {
    [a[0] + times * b[0], a[1] + times * b[1]]
}

impl Scheduler {
    pub fn new(target: Target, registers: Pressure) -> Scheduler {
        let registers = registers.map(|count| count - SPARE_REGISTERS);
        Scheduler {
            registers,
            has_exact_floats: target.vector_unit().has_exact_floats,
            positions: Table::default(),
            nodes: Vec::new(),
            left: Vec::new(),
            is_placed: Vec::new(),
        }
    }

    /// Needs the blocks to have been arranged.
    pub fn run(&mut self, func: &mut Function) {
        let is_long = |block: &Block| func.body(*block).len() >= MIN_LENGTH[0];
        let blocks: Vec<Block> = func.layout().iter().copied().filter(is_long).collect();
        if blocks.is_empty() {
            return;
        }
        let (cfg, uses) = (func.cfg(), func.uses());
        self.positions.reset(func.value_count(), 0);
        for block in blocks.into_iter().filter(|&block| !cfg.blocks[block].cold && !cfg.blocks[block].is_rare) {
            let least = MIN_LENGTH[usize::from(cfg.blocks[block].in_loop == Loop::NONE)];
            let has_exact_floats = self.has_exact_floats;
            let (mut body, mut changed) = (func.body(block).to_vec(), false);
            for (number, run) in body.split_mut(|&value| is_barrier(func.inst(value), has_exact_floats)).enumerate() {
                let params = if number == 0 { func.params(block) } else { &[] };
                if run.len() >= least && params.len() + run.len() <= MAX_LENGTH {
                    self.describe(func, &uses, params, run);
                    changed |= self.reorder(params.len(), run);
                }
            }
            if changed {
                func.set_body(block, &body);
            }
        }
    }

    fn describe(&mut self, func: &Function, uses: &Uses, params: &[Value], run: &[Value]) {
        self.nodes.clear();
        let (mut last_ordered, mut reads) = (None, SmallVec::<[Position; 4]>::new());
        for (own, &value) in (0..).zip(params.iter().chain(run)) {
            let inst = func.inst(value);
            let operands: SmallVec<[Position; 3]> =
                inst.operands().iter().filter_map(|&operand| self.positions[operand].checked_sub(1)).collect();
            let mut before: SmallVec<[Position; 4]> = operands.iter().copied().collect();
            let computed = || {
                operands
                    .iter()
                    .filter(|&&at| usize::from(at) >= params.len())
                    .map(|&at| self.nodes[usize::from(at)].lazy_depth)
            };
            let mut lazy_depth = match (computed().count(), computed().next()) {
                (0, _) => 1,
                (1, Some(depth @ 1..MAX_LAZY_DEPTH)) => depth + 1,
                _ => 0,
            };
            match inst.op.info().effect {
                // A fault in another memory may be another kind of trap.
                Effect::Reads if inst.access().region != Region::Memory => {
                    before.extend(last_ordered);
                    reads.push(own);
                    lazy_depth = lazy_depth.max(1);
                }
                Effect::Reads | Effect::Ordered => {
                    before.extend(last_ordered.replace(own).into_iter().chain(reads.drain(..)));
                    lazy_depth = 0;
                }
                _ => {}
            }
            let weight = match func.ty(value) {
                Type::Void | Type::Bool => [0, 0],
                ty if ty.is_int() => [1, 0],
                _ => [0, 1],
            };
            self.nodes.push(Node { weight, operands, before, uses: uses.count(value), lazy_depth });
            self.positions[value] = own + 1;
        }
        params.iter().chain(run).for_each(|&value| self.positions[value] = 0);
    }

    /// The first `given` nodes are not instructions of `run`. Returns whether it has changed anything.
    fn reorder(&mut self, given: usize, run: &mut [Value]) -> bool {
        let original: Vec<Position> = (given as Position..self.nodes.len() as Position).collect();
        let (spills, excess) = self.spills(given, &original);
        if spills == 0 {
            return false;
        }
        let order = self.schedule(given, excess.map(|excess| if excess > 0 { 4 } else { 1 }));
        if 4 * self.spills(given, &order).0 > 3 * spills {
            return false;
        }
        let values = run.to_vec();
        run.iter_mut().zip(order).for_each(|(value, position)| *value = values[usize::from(position) - given]);
        true
    }

    /// Gives the pressure before the first instruction.
    fn restart(&mut self, given: usize) -> Pressure {
        self.left.clear();
        self.left.extend(self.nodes.iter().map(|node| node.uses));
        self.is_placed.clear();
        self.is_placed.extend((0..self.nodes.len()).map(|position| position < given));
        self.nodes[..given].iter().fold([0, 0], |sum, node| plus(sum, node.weight, 1))
    }

    /// Gives the change in pressure.
    fn place(&mut self, position: Position) -> Pressure {
        let node = &self.nodes[usize::from(position)];
        self.is_placed[usize::from(position)] = true;
        node.operands.iter().fold(node.weight, |change, &operand| {
            self.left[usize::from(operand)] -= 1;
            plus(change, self.nodes[usize::from(operand)].weight, -i32::from(self.left[usize::from(operand)] == 0))
        })
    }

    fn take_back(&mut self, position: Position) {
        self.is_placed[usize::from(position)] = false;
        self.nodes[usize::from(position)].operands.iter().for_each(|&operand| self.left[usize::from(operand)] += 1);
    }

    /// About how many values would find no register, and by how many the pressure passes the registers at most.
    fn spills(&mut self, given: usize, order: &[Position]) -> (i32, Pressure) {
        let mut pressure = self.restart(given);
        let (mut spills, mut most, mut in_slots) = (0, [0; 2], [0; 2]);
        for &position in order {
            pressure = plus(pressure, self.place(position), 1);
            for class in 0..2 {
                let excess = (pressure[class] - self.registers[class]).max(0);
                spills += (excess - in_slots[class]).max(0);
                // A value stays in its slot over a short dip.
                in_slots[class] = in_slots[class].min(excess + 2).max(excess);
                most[class] = most[class].max(excess);
            }
        }
        (spills, most)
    }

    /// Places an instruction after those that have waited for it, and adds all to `order`. Gives the change in pressure.
    fn place_with_operands(&mut self, position: Position, order: &mut Vec<Position>) -> Pressure {
        let (mut change, mut pending) = ([0, 0], SmallVec::<[(Position, usize); 8]>::from_slice(&[(position, 0)]));
        while let Some((position, next)) = pending.pop() {
            match self.nodes[usize::from(position)].before.get(next) {
                Some(&earlier) => {
                    pending.push((position, next + 1));
                    pending.extend((!self.is_placed[usize::from(earlier)]).then_some((earlier, 0)));
                }
                None => {
                    change = plus(change, self.place(position), 1);
                    order.push(position);
                }
            }
        }
        change
    }

    /// `prices` are those of a register of each class.
    fn schedule(&mut self, given: usize, prices: Pressure) -> Vec<Position> {
        // For each node, how many of the eager ones that it needs are still to come, and the nodes that need it so.
        let (mut missing, mut followers) =
            (vec![0; self.nodes.len()], vec![SmallVec::<[Position; 4]>::new(); self.nodes.len()]);
        let mut needs: Vec<SmallVec<[Position; 4]>> = vec![SmallVec::new(); given];
        for (own, node) in (0..).zip(&self.nodes).skip(given) {
            let mut eager = SmallVec::<[Position; 4]>::new();
            for &earlier in &node.before {
                match self.nodes[usize::from(earlier)].lazy_depth {
                    0 => eager.push(earlier),
                    _ => eager.extend_from_slice(&needs[usize::from(earlier)]),
                }
            }
            eager.sort_unstable();
            eager.dedup();
            if node.lazy_depth == 0 {
                missing[usize::from(own)] = eager.len();
                eager.iter().for_each(|&earlier| followers[usize::from(earlier)].push(own));
            }
            needs.push(eager);
        }

        self.restart(given);
        let all = given as Position..self.nodes.len() as Position;
        let is_ready = |&position: &Position| {
            self.nodes[usize::from(position)].lazy_depth == 0 && missing[usize::from(position)] == 0
        };
        let (mut ready, mut order): (Vec<Position>, _) = (all.clone().filter(is_ready).collect(), Vec::new());
        while !ready.is_empty() {
            let price = |at: &usize| {
                let placed = order.len();
                let change = self.place_with_operands(ready[*at], &mut order);
                order.drain(placed..).for_each(|position| self.take_back(position));
                change[0] * prices[0] + change[1] * prices[1]
            };
            let best = (0..ready.len().min(WINDOW)).min_by_key(price).expect("one is ready");
            let chosen = ready.remove(best);
            self.place_with_operands(chosen, &mut order);
            for &follower in &followers[usize::from(chosen)] {
                missing[usize::from(follower)] -= 1;
                if missing[usize::from(follower)] == 0 {
                    ready.insert(ready.partition_point(|&other| other < follower), follower);
                }
            }
        }
        for position in all {
            if !self.is_placed[usize::from(position)] {
                self.place_with_operands(position, &mut order);
            }
        }
        order
    }
}
