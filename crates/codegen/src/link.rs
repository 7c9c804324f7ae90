//! Joins compiled functions into one position-independent image.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::entity::Span;
use crate::{Error, Target};

/// Calls and constants are reached with signed 32-bit displacements.
const MAX_IMAGE_BYTES: usize = i32::MAX as usize;
const JUMP_TABLE_ENTRY_BYTES: usize = 4;

/// From `offset` on, the return address lies `depth` bytes above the stack pointer. Rows cover every instruction
/// that can trap or call, which an epilogue does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameRow {
    pub offset: u32,
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symbol {
    Function(u32),
    /// Bytes of the function's data, aligned to their size.
    Constant(Span),
    /// Bytes of the function's data: 32-bit code offsets, which become distances from the table.
    JumpTable(Span),
}

/// Four bytes at `offset` that become the distance from `origin` to the symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reloc {
    pub offset: u32,
    pub origin: u32,
    pub symbol: Symbol,
}

/// One function's machine code, before linking.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompiledFunction {
    pub(crate) code: Box<[u8]>,
    pub(crate) data: Box<[u8]>,
    pub(crate) relocs: Box<[Reloc]>,
    pub(crate) frames: Box<[FrameRow]>,
    /// What the function's loops assume of its address.
    pub(crate) alignment: u32,
}

/// Linked code, to be mapped at an address that is a multiple of [`Image::ALIGNMENT`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// The code, then the constants and jump tables.
    pub bytes: Vec<u8>,
    /// Where the constants start: a multiple of [`Image::ALIGNMENT`].
    pub code_len: usize,
    /// Each function's place in `bytes`, in order.
    pub functions: Vec<Range<u32>>,
    /// Sorted by their offset in `bytes`. The row for an offset is the last one that does not start after it. For a
    /// return address, look up the byte before it. The caller's stack pointer is just above the return address.
    pub frames: Vec<FrameRow>,
}

impl Image {
    pub const ALIGNMENT: usize = 64;
}

/// Links `functions`, in which a direct call names its callee by position.
pub fn link(target: Target, functions: &[CompiledFunction]) -> Result<Image, Error> {
    let arch = target.arch().info();
    let mut image = Image::default();
    let bound = |f: &CompiledFunction| f.code.len() + 2 * f.data.len() + Image::ALIGNMENT;
    if functions.iter().map(bound).sum::<usize>() > MAX_IMAGE_BYTES {
        return Err(Error::TooLarge("the machine code would take more than 2 GiB".into()));
    }
    let pad = |bytes: &mut Vec<u8>, alignment, byte| bytes.resize(bytes.len().next_multiple_of(alignment), byte);

    for function in functions {
        pad(&mut image.bytes, arch.function_alignment.max(function.alignment as usize), arch.padding);
        let Span { start, end } = Span::append(&mut image.bytes, function.code.iter().copied());
        image.functions.push(start..end);
        image.frames.push(FrameRow { offset: start, depth: 0 });
        image.frames.extend(function.frames.iter().map(|row| FrameRow { offset: start + row.offset, ..*row }));
    }
    pad(&mut image.bytes, Image::ALIGNMENT, arch.padding);
    image.code_len = image.bytes.len();

    let mut constants = FxHashMap::<&[u8], u32>::default();
    let mut tables = FxHashMap::<u32, u32>::default();
    for (function, Range { start, .. }) in functions.iter().zip(&image.functions) {
        tables.clear();
        for reloc in &function.relocs {
            let address = match reloc.symbol {
                Symbol::Function(index) => match image.functions.get(index as usize) {
                    Some(callee) => callee.start,
                    None => return Err(Error::InvalidIr(format!("a call to function {index}, which does not exist"))),
                },
                Symbol::Constant(span) => *constants.entry(span.of(&function.data)).or_insert_with_key(|constant| {
                    pad(&mut image.bytes, constant.len(), 0);
                    Span::append(&mut image.bytes, constant.iter().copied()).start
                }),
                Symbol::JumpTable(span) => *tables.entry(span.start).or_insert_with(|| {
                    pad(&mut image.bytes, JUMP_TABLE_ENTRY_BYTES, 0);
                    let table = image.bytes.len() as u32;
                    for &entry in span.of(&function.data).as_chunks::<JUMP_TABLE_ENTRY_BYTES>().0 {
                        image.bytes.extend((start + u32::from_le_bytes(entry)).wrapping_sub(table).to_le_bytes());
                    }
                    table
                }),
            };
            let distance = address.wrapping_sub(start + reloc.origin);
            image.bytes[(start + reloc.offset) as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
    }
    Ok(image)
}
