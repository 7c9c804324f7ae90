//! Stage 1, analysis: describes a loop, or a run of straight code.
//!
//! What it finds is true of the narrow code, whatever is then done with it: nothing here knows a target, a width or a
//! price. It declines only a loop that it cannot describe as one short run of instructions.
//!
//! | What | File |
//! |---|---|
//! | The instructions: a loop's in one run, or those that lead to neighbouring stores | [`path`], [`runs`] |
//! | Who uses what, and what cannot be moved | [`dataflow`], [`hazard`] |
//! | What a loop carries, and how it ends | [`recurrences`], [`accumulators`], [`exits`], [`ending`], [`countdown`] |
//! | The accesses, by their addresses | [`streams`] |
//! | Which values are computed alike, and where their bytes come from | [`likeness`], [`bytes`] |

mod accumulators;
pub mod body;
pub mod bytes;
pub mod countdown;
pub mod dataflow;
pub mod ending;
pub mod exits;
pub mod hazard;
mod likeness;
mod path;
pub mod recurrences;
pub mod runs;
pub mod streams;

use self::body::Body;
use self::countdown::Countdown;
use self::dataflow::Dataflow;
use self::ending::Ending;
use self::exits::Exits;
use self::path::Path;
use self::recurrences::Recurrences;
use self::streams::Streams;
use crate::cfg::{Cfg, Loop};
use crate::ir::{Block, Edge, Function, Inductions, Value};
use crate::remark::Obstacle;

/// Where a loop stands in its function.
pub struct Site {
    pub header: Block,
    /// The edges that enter the loop.
    pub entries: Vec<Edge>,
    /// The terminator that goes round again.
    pub latch: Value,
    /// The body is described without it, so its other parameters move up.
    pub countdown: Option<Countdown>,
    pub ending: Option<Ending>,
}

pub struct LoopAnalysis {
    pub site: Site,
    pub body: Body,
    pub exits: Exits,
    /// Rows of parameters, by their positions. Each is updated as the one before it, from the next vectors in memory.
    pub accumulators: Vec<Vec<usize>>,
}

/// `id` must be an innermost loop.
pub fn of_loop(func: &Function, cfg: &Cfg, id: Loop) -> Result<LoopAnalysis, Obstacle> {
    let mut path = Path::of_loop(func, cfg, id)?;
    let countdown = countdown::extract(func, &mut path);
    let Path { params, insts, conditions } = path;
    let inductions = Inductions::of_loop(func, cfg, id);
    let tested = conditions.iter().map(|condition| condition.value);
    let flow = Dataflow::new(func, params, insts, tested, |value| inductions.varies(value));
    let recurrences = Recurrences::classify(func, &flow, &inductions);
    let exits = Exits::classify(func, &flow, &inductions, &conditions);
    let streams = Streams::find(func, &flow, Some(&inductions));
    let body = Body::new(func, flow, recurrences, streams);
    let accumulators = accumulators::rows(func, &body);

    let ending = Ending::find(func, cfg, id, &body, &exits).filter(|_| countdown.is_none());
    let header = cfg.loops[id].header;
    let entries = cfg.incoming(header).iter().copied().filter(|&edge| !cfg.edges[edge].is_back_edge()).collect();
    Ok(LoopAnalysis {
        site: Site { header, entries, latch: cfg.latch(func, id), countdown, ending },
        body,
        exits,
        accumulators,
    })
}

/// `insts` must be one of a block's [`runs`].
pub fn of_run(func: &Function, insts: &[Value]) -> Body {
    let flow = Dataflow::new(func, Vec::new(), insts.to_vec(), std::iter::empty(), |_| true);
    let streams = Streams::find(func, &flow, None);
    Body::new(func, flow, Recurrences::default(), streams)
}
