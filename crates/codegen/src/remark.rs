//! What became of a loop, in words for the author of the kernel.

use std::fmt;

use crate::ir::{Function, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Call,
    Branches,
    MayTrap,
    Atomic,
    OtherMemory,
    TooLong,
    Uncounted,
    IrregularAddress,
    Dependence,
    TooManyPointers,
    Serial,
    NoGain,
    Switch,
    Search,
    IrregularStep,
    Operation,
    SharedStore,
    Short,
    Remainder,
}

impl Obstacle {
    fn explanation(self) -> &'static str {
        match self {
            Obstacle::Call => "it makes a call; inline the callee, or move the call out of the loop",
            Obstacle::Branches => "it has an if or a switch inside; use a select, or test before the loop",
            Obstacle::MayTrap => "it divides or converts in a way that may trap; do that outside the loop",
            Obstacle::Atomic => "it has an atomic access; sum in a local, and publish that after the loop",
            Obstacle::OtherMemory => "it uses a global, a table or a second memory; keep such values in locals",
            Obstacle::TooLong => "it is too long; unroll it less, or split it",
            Obstacle::Uncounted => {
                "its trip count is not known on entry; compare a 32-bit counter that moves by a constant with a fixed limit"
            }
            Obstacle::IrregularAddress => {
                "it stores or searches, and an address does not move by a constant; make strides constants, and gather \
                 in a loop of its own"
            }
            Obstacle::Dependence => {
                "it reads what it has only just written; keep that value in a local, or write elsewhere"
            }
            Obstacle::TooManyPointers => {
                "too many of its pointers might overlap; split it, or use offsets from one pointer"
            }
            Obstacle::Serial => {
                "each iteration waits for the last, as in a float sum, whose order must be kept; use two or four \
                 accumulators on adjacent data"
            }
            Obstacle::NoGain => {
                "moving data between lanes would cost what widening saves; work on whole vectors at adjacent addresses"
            }
            Obstacle::Switch => "it has a switch inside; use ifs or selects, or test before the loop",
            Obstacle::Search => "the data decides when it ends; find the end first",
            Obstacle::IrregularStep => {
                "it stores at an index, or loads at one that has no known bound; mask the index, or give it 8 or 16 bits"
            }
            Obstacle::Operation => "one of its operations has no vector form on this target",
            Obstacle::SharedStore => "it stores only some elements, and another thread may write the others",
            Obstacle::Short => "it runs too few iterations",
            Obstacle::Remainder => "it seems only to finish what the vector loop before it leaves",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    pub bits: usize,
    pub unroll: usize,
    /// The fewest iterations for which the wide loop runs.
    pub least_trips: usize,
    pub overlap_tests: usize,
}

/// What was done with an innermost loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// Among all the function's loops, from 1.
    pub(crate) number: usize,
    /// That of the branch that goes round again, which a wide copy shares.
    pub(crate) origin: Option<u32>,
    /// A loop with none is vectorised, and any other widened.
    pub(crate) vector_operations: usize,
    pub(crate) outcome: Result<Summary, Obstacle>,
}

/// Those of the function in hand, in the order of its loops.
#[derive(Default)]
pub(crate) struct Remarks {
    pub all: Vec<Remark>,
    /// Each loop's latch and number, from before any loop was added. They are sorted.
    numbers: Vec<(Value, usize)>,
}

impl Remarks {
    /// Needs the blocks to have been arranged.
    pub fn begin(&mut self, func: &mut Function) {
        let cfg = func.cfg();
        let loops = cfg.blocks.keys().filter_map(|block| cfg.loop_headed_by(block));
        self.all.clear();
        self.numbers.clear();
        self.numbers.extend(loops.map(|id| cfg.latch(func, id)).zip(1..));
        self.numbers.sort_unstable();
    }

    pub fn add(&mut self, func: &Function, latch: Value, vector_operations: usize, outcome: Result<Summary, Obstacle>) {
        if let Ok(found) = self.numbers.binary_search_by_key(&latch, |&(latch, _)| latch) {
            let (number, origin) = (self.numbers[found].1, func.origin(latch));
            let position = self.all.partition_point(|remark| remark.number < number);
            self.all.insert(position, Remark { number, origin, vector_operations, outcome });
        }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.vector_operations {
            0 => write!(f, "loop {} (scalar): ", self.number),
            1 => write!(f, "loop {} (1 vector operation): ", self.number),
            count => write!(f, "loop {} ({count} vector operations): ", self.number),
        }?;
        let done = if self.vector_operations == 0 { "vectorised" } else { "widened" };
        let Summary { bits, unroll, least_trips, overlap_tests } = match self.outcome {
            Ok(summary) => summary,
            Err(obstacle) => return write!(f, "not {done}: {}", obstacle.explanation()),
        };
        match bits {
            0 => f.write_str("skipped, since it only counts"),
            _ => write!(f, "{done} to {bits} bits"),
        }?;
        if unroll > 1 {
            write!(f, ", {unroll} iterations at once")?;
        }
        write!(f, ", from {least_trips} iterations on")?;
        f.write_str(if overlap_tests > 0 { ", unless its pointers overlap" } else { "" })
    }
}
