//! All the ways to change a finished function. Each edit drops the [analyses](super::analysis) that it outdates, and
//! takes time in proportion to what it touches.
//!
//! | To change | See |
//! |---|---|
//! | A block's instructions while walking them, or to split or copy blocks there | [`Cursor`] |
//! | One instruction, or a whole body | [`values`] |
//! | Parameters, arguments, edges and the order of blocks | [`blocks`] |
//! | The same, with the builder's folds for what is added | [`Builder::edit`](super::Builder::edit) |
//!
//! An edit trusts its pass, which may leave the function ill-formed until it is done. The verifier finds what is left.

mod blocks;
mod cursor;
mod exits;
mod folding;
mod region;
mod values;

pub use self::blocks::Placement;
pub(crate) use self::blocks::Renumbering;
pub use self::cursor::{Cursor, Host};
pub(crate) use self::exits::{Escapes, Exit, NewExits};
pub use self::region::RegionCopy;
