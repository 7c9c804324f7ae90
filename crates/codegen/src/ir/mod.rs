//! The intermediate representation: SSA with block parameters, in which the lane shape belongs to the operation.

pub(crate) mod analysis;
mod builder;
mod edit;
mod fold;
mod function;
pub(crate) mod idioms;
mod inline;
mod inst;
pub mod interpret;
mod known_bits;
mod known_floats;
mod op;
mod origins;
pub(crate) mod ranges;
mod refold;
mod text;
mod types;
mod verify;

pub(crate) use analysis::{Count, HeapAddress, Induction, Inductions, Linear, stride_of_param};
pub use analysis::{Definitions, Dominators, Footprint, LoopNest, Predecessors, Uses};
pub use builder::Builder;
pub(crate) use edit::Renumbering;
pub use edit::{Cursor, Host, Placement, RegionCopy};
pub(crate) use edit::{Escapes, Exit, NewExits};
pub use function::{Block, Callee, Edge, Function};
pub use inline::Inlinable;
pub use inst::{Access, FloatCond, Inst, IntCond, Region, TrapCode, Value};
pub use op::{Effect, Imm, Op, OpInfo, Role, SHUFFLE_ANY, SHUFFLE_ZERO, Shapes};
pub(crate) use text::subjects_of_lines;
pub use text::{ParseError, Program};
pub use types::{Lane, Shape, Type, Width};
pub use verify::verify;
pub(crate) use verify::verify_optimised;
