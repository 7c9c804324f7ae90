//! Checks an artefact and finds its parts.

use super::*;
use crate::code::CodeInfo;
use crate::{Error, Module, Result};
use laneway_codegen::{FrameRow, Image, Target};
use object::{File, Object, ObjectSection};

pub(crate) struct Artefact<'a> {
    pub wasm: &'a [u8],
    /// The image, if this release on this CPU can run it.
    pub usable_code: Option<(&'a [u8], CodeInfo)>,
}

pub(crate) fn read(bytes: &[u8]) -> Result<Artefact<'_>> {
    let refuse = |cause: &str| Error::Artefact(cause.into());
    if !Module::is_artefact(bytes) {
        return Err(refuse("it is not an ELF file"));
    }
    let file = File::parse(bytes).map_err(|cause| refuse(&format!("the file is truncated or damaged ({cause})")))?;
    let wasm = section(&file, WASM).ok_or_else(|| refuse("Laneway did not write this ELF file, or it is damaged"))?;
    let checked = bytes.split_last_chunk::<CHECKSUM_BYTES>();
    if checked.is_none_or(|(contents, checksum)| crc32fast::hash(contents).to_le_bytes() != *checksum) {
        return Err(refuse("the file is truncated or damaged (its checksum does not match)"));
    }
    let usable_code = match usable_target(&file) {
        Some(target) => {
            Some(code(bytes, &file, target).ok_or_else(|| refuse("its code sections do not fit together"))?)
        }
        None => None,
    };
    Ok(Artefact { wasm, usable_code })
}

fn section<'a>(file: &File<'a>, name: &str) -> Option<&'a [u8]> {
    file.section_by_name(name)?.data().ok()
}

fn usable_target(file: &File<'_>) -> Option<Target> {
    let name = str::from_utf8(section(file, INFO)?).ok()?.strip_prefix(&fingerprint())?;
    Target::parse(name.trim_end()).ok().filter(|target| target.check_host().is_ok())
}

fn code<'a>(bytes: &'a [u8], file: &File<'a>, target: Target) -> Option<(&'a [u8], CodeInfo)> {
    let (start, code_len) = file.section_by_name(TEXT)?.file_range()?;
    let (start, code_len) = (start as usize, code_len as usize);
    let image = bytes.get(start..)?.get(..code_len.checked_add(section(file, RODATA)?.len())?)?;
    let functions: Vec<_> = pairs(section(file, FUNCTIONS)?).map(|[start, end]| start..end).collect();
    let frames = pairs(section(file, FRAMES)?).map(|[offset, depth]| FrameRow { offset, depth }).collect();
    let fits = code_len.is_multiple_of(Image::ALIGNMENT)
        && functions.iter().all(|function| function.start <= function.end && function.end as usize <= code_len);
    fits.then_some((image, CodeInfo { target, code_len, functions, frames }))
}

fn pairs(bytes: &[u8]) -> impl Iterator<Item = [u32; 2]> {
    bytes.as_chunks::<4>().0.as_chunks::<2>().0.iter().map(|pair| pair.map(u32::from_le_bytes))
}
