//! Backtraces: the frames that a guest has left on its stack, and how they print.

#[cfg(feature = "compiler")]
mod locate;

use crate::os::Position;
use crate::store::StoreCore;
use crate::{Module, Trap};
use laneway_wasm::printable;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The most frames that a backtrace holds.
pub(crate) const MAX_FRAMES: usize = 100;

/// Where a guest stopped.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// At this instruction.
    Interrupted(Position),
    /// In a call that would return here.
    Calling(Position),
}

/// An instruction in a module's machine code.
#[derive(Clone)]
struct Site {
    module: Module,
    address: usize,
}

/// Where a site's code came from, as far as that is known.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    module_offset: Option<usize>,
    func_offset: Option<usize>,
    source: Option<SourceLocation>,
}

/// A place in a source file, as a module's DWARF sections give it. It prints as `file:line:column`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The path on the machine that built the module.
    pub file: String,
    /// Counted from 1.
    pub line: Option<u32>,
    /// Counted from 1.
    pub column: Option<u32>,
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.file))?;
        [self.line, self.column].into_iter().map_while(|number| number).try_for_each(|number| write!(f, ":{number}"))
    }
}

/// What the frames of a backtrace share, so that their origins are looked up together.
struct Sites {
    sites: Vec<Site>,
    origins: OnceLock<Vec<Origin>>,
}

/// A guest function that was running when a trap struck or an exception passed.
///
/// It prints as its name, demangled if it is Rust's or C++'s, with its offset and its source location if it has them.
/// Those cost nothing until they are first asked for, when the backtrace's functions are compiled again.
#[derive(Clone)]
pub struct Frame {
    all: Arc<Sites>,
    position: usize,
}

impl Frame {
    fn site(&self) -> &Site {
        &self.all.sites[self.position]
    }

    pub(crate) fn address(&self) -> usize {
        self.site().address
    }

    fn origin(&self) -> Option<&Origin> {
        #[cfg(feature = "compiler")]
        self.all.origins.get_or_init(|| locate::origins(&self.all.sites));
        self.all.origins.get()?.get(self.position)
    }

    /// The function's index in its module.
    pub fn func_index(&self) -> u32 {
        let Site { module, address } = self.site();
        module.info().imported_functions()
            + module.code().function_at(*address).expect("a frame is in a function").0 as u32
    }

    /// The function's name in the name section, or else a name under which it is exported.
    pub fn func_name(&self) -> Option<&str> {
        self.site().module.info().function_names.get(&self.func_index()).map(|name| &**name)
    }

    /// The offset in the binary module of the instruction that trapped or made the call.
    ///
    /// `None` without the `compiler` feature, and where a stack overflow or a timeout strikes between instructions.
    pub fn module_offset(&self) -> Option<usize> {
        self.origin()?.module_offset
    }

    /// The offset of that instruction in its function's body.
    pub fn func_offset(&self) -> Option<usize> {
        self.origin()?.func_offset
    }

    /// Where that instruction is in the source, if the module has DWARF line tables.
    pub fn source_location(&self) -> Option<&SourceLocation> {
        self.origin()?.source.as_ref()
    }
}

impl PartialEq for Frame {
    /// Whether both are at the same instruction.
    fn eq(&self, other: &Frame) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Frame {}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").field("index", &self.func_index()).field("name", &self.func_name()).finish()
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.site().module.info().readable_name(self.func_index())))?;
        self.module_offset().map_or(Ok(()), |offset| write!(f, " at {offset:#x}"))?;
        self.source_location().map_or(Ok(()), |location| write!(f, ", {location}"))
    }
}

/// Writes a line for each run of equal frames, each after a line break.
pub(crate) fn write(f: &mut fmt::Formatter<'_>, frames: &[Frame]) -> fmt::Result {
    let mut depth = 0;
    for run in frames.chunk_by(Frame::eq) {
        write!(f, "\n{depth:>5}: {}", run[0])?;
        if run.len() > 1 {
            write!(f, " ({} frames)", run.len())?;
        }
        depth += run.len();
    }
    if depth == MAX_FRAMES {
        write!(f, "\n       (only the innermost {MAX_FRAMES} frames are kept)")?;
    }
    Ok(())
}

/// The frames `inner`, and then those at `addresses` in the store's code.
pub(crate) fn frames_at(store: &StoreCore, inner: &[Frame], addresses: impl Iterator<Item = usize>) -> Vec<Frame> {
    let outer = addresses.filter_map(|address| Some(Site { module: store.modules.get(address)?.clone(), address }));
    let sites = inner.iter().map(|frame| frame.site().clone()).chain(outer).take(MAX_FRAMES).collect();
    let all = Arc::new(Sites { sites, origins: OnceLock::new() });
    (0..all.sites.len()).map(|position| Frame { all: all.clone(), position }).collect()
}

impl Trap {
    /// Adds each guest function from `stop` outwards, up to the routine that entered the guest.
    ///
    /// # Safety
    /// A guest of `store` stopped there, and nothing has run on its part of the stack since.
    pub(crate) unsafe fn add_frames(&mut self, store: &StoreCore, mut stop: Stop) {
        let addresses = std::iter::from_fn(|| {
            let (position, pc) = match stop {
                Stop::Interrupted(position) => (position, position.pc),
                // A return address may lie just past the end of the function that made the call.
                Stop::Calling(position) => (position, position.pc.wrapping_sub(1)),
            };
            // SAFETY: the frame is still there, and the row is the image's.
            stop = Stop::Calling(unsafe { position.caller(store.modules.get(pc)?.code().frame_row(pc)?) });
            Some(pc)
        });
        if self.frames.len() < MAX_FRAMES {
            self.frames = frames_at(store, &self.frames, addresses);
        }
    }
}
