//! Makes a module of an artefact, by copying its parts or by mapping its file.

use super::read::{CompiledParts, read, read_unchecked};
use crate::bytes::Bytes;
use crate::code::{Code, CodeInfo};
use crate::data_image::{ImageFile, SharedImage};
use crate::os::MappedFile;
use crate::{Engine, Error, Module, Progress, Result};
use laneway_wasm::ModuleInfo;
use std::fs::File;
use std::sync::Arc;

pub(crate) fn copy(engine: &Engine, bytes: &[u8], report: &(dyn Fn(Progress) + Sync)) -> Result<Module> {
    let artefact = read(bytes)?;
    let wasm = &bytes[artefact.wasm];
    let Some(CompiledParts { image, code_info, .. }) = artefact.compiled else {
        return Module::compile(engine, wasm.into(), report);
    };
    let info = ModuleInfo::parse(wasm)?;
    check_functions(&info, &code_info)?;
    let code = Code::map(&bytes[image], code_info)?;
    Ok(Module::assemble(Bytes::Owned(wasm.to_vec()), info, code, SharedImage::default()))
}

/// Touches as few of the file's pages as it can.
///
/// # Safety
/// The file is an intact artefact, and never changes.
pub(crate) unsafe fn map(engine: &Engine, file: File) -> Result<Module> {
    // SAFETY: the caller promises that the file never changes.
    let map = || unsafe { MappedFile::new(&file) }.map_err(Error::cannot("map the artefact"));
    let bytes = Arc::new(map()?);
    let artefact = read_unchecked(&bytes, &|place| Bytes::Mapped(bytes.clone(), place))?;
    let Some(CompiledParts { image, code_info, data }) = artefact.compiled else {
        return copy(engine, &bytes, &|_| {});
    };
    let info = ModuleInfo::parse_again(&bytes[artefact.wasm.clone()], data.is_none())?;
    check_functions(&info, &code_info)?;
    let code = match map()?.into_code(image.start..image.start + code_info.code_len) {
        Ok(mapping) => Code::within(mapping, image, code_info),
        // The file system is mounted `noexec`, or this host's pages are larger than the format provides for.
        Err(_) => Code::map(&bytes[image], code_info)?,
    };
    let data = data.map(|(data, start)| ImageFile { file, offset: data.start, addresses: start..start + data.len() });
    Ok(Module::assemble(Bytes::Mapped(bytes, artefact.wasm), info, code, SharedImage::ready(data)))
}

fn check_functions(info: &ModuleInfo, code: &CodeInfo) -> Result<()> {
    if info.functions.len() != info.imported_functions() as usize + code.functions.iter().len() {
        return Err(Error::Artefact("its code and its wasm have different numbers of functions".into()));
    }
    Ok(())
}
