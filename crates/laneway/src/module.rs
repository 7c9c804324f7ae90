//! Compiled modules.

use crate::bytes::{Bytes, Pairs};
use crate::code::{Code, CodeInfo};
use crate::data_image::{DataImage, ImageFile, SharedImage};
use crate::error::printable;
use crate::{Engine, Error, ExternType, Progress, Result, artefact, compile, engine};
use laneway_codegen::{Image, Target};
use laneway_wasm::layout::Layout;
use laneway_wasm::{Export, ModuleInfo};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

/// A compiled module, which any number of stores on any threads can instantiate. Cheap to clone.
#[derive(Clone)]
pub struct Module(Arc<Compiled>);

struct Compiled {
    wasm: Bytes,
    info: ModuleInfo,
    layout: Layout,
    code: Code,
    data: SharedImage,
    export_positions: HashMap<Box<str>, usize>,
}

impl Module {
    /// Validates and compiles a module in the binary or the text format.
    pub fn new(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Module> {
        Module::new_with_progress(engine, bytes, |_| {})
    }

    /// As [`Module::new`]. The compiling threads call `report` after each function, so reports may cross.
    pub fn new_with_progress(
        engine: &Engine,
        bytes: impl AsRef<[u8]>,
        report: impl Fn(Progress) + Sync,
    ) -> Result<Module> {
        Module::compile(engine, to_binary(bytes.as_ref())?, &report)
    }

    /// Validates and compiles a module in the binary format.
    pub fn from_binary(engine: &Engine, wasm: &[u8]) -> Result<Module> {
        Module::compile(engine, wasm.into(), &|_| {})
    }

    pub(crate) fn compile(engine: &Engine, wasm: Cow<'_, [u8]>, report: &(dyn Fn(Progress) + Sync)) -> Result<Module> {
        let target = engine.target();
        let (info, image) = engine.in_pool(|| {
            let module = laneway_wasm::validate(&wasm)?;
            let image = compile::compile(&module, &layout_for(module.info(), target), target, report)?;
            Ok::<_, Error>((module.into_info(), image))
        })?;
        let Image { bytes, code_len, functions, frames } = image;
        let functions = Pairs::new(functions.into_iter().map(|function| [function.start, function.end]));
        let frames = Pairs::new(frames.into_iter().map(|row| [row.offset, row.depth]));
        let code = Code::map(&bytes, CodeInfo { target, code_len, functions, frames })?;
        drop(bytes);
        Ok(Module::assemble(Bytes::Owned(wasm.into_owned()), info, code, SharedImage::default()))
    }

    /// One line of text for each vector loop of a module: how `engine` widens it, or why it does not. For people to
    /// read; the wording may change.
    pub fn remarks(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Vec<String>> {
        let wasm = to_binary(bytes.as_ref())?;
        let module = engine.in_pool(|| laneway_wasm::validate(&wasm))?;
        compile::remarks(&module, &layout_for(module.info(), engine.target()), engine.target())
    }

    pub(crate) fn assemble(wasm: Bytes, info: ModuleInfo, code: Code, data: SharedImage) -> Module {
        let export_positions = info.exports.iter().map(|export| export.name.clone()).zip(0..).collect();
        let layout = layout_for(&info, code.info.target);
        Module(Arc::new(Compiled { wasm, info, layout, code, data, export_positions }))
    }

    /// The module as an artefact: an ELF file that holds its machine code and the wasm that this came from.
    pub fn serialize(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.serialize_into(&mut bytes)?;
        Ok(bytes)
    }

    /// Writes what [`Module::serialize`] gives, without holding it in memory. `writer` needs no buffer.
    pub fn serialize_into(&self, mut writer: impl Write) -> Result<()> {
        artefact::write(self, &mut writer)
    }

    /// Whether `bytes` are for [`Module::deserialize`] rather than [`Module::new`]: whether they start as an ELF file.
    pub fn is_artefact(bytes: &[u8]) -> bool {
        bytes.starts_with(&object::elf::ELFMAG)
    }

    /// Loads an artefact without compiling. If it comes from another build, or this CPU cannot run its code, the
    /// wasm that it carries is compiled with `engine` instead.
    ///
    /// # Safety
    /// An artefact's machine code runs unchecked, so it must be trusted like an executable. Accidental damage and
    /// foreign files are refused; forgery is not detected.
    pub unsafe fn deserialize(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Module> {
        // SAFETY: the caller's promise is the same.
        unsafe { Module::deserialize_with_progress(engine, bytes, |_| {}) }
    }

    /// As [`Module::deserialize`]. `report` is called as by [`Module::new_with_progress`] if the wasm is compiled.
    ///
    /// # Safety
    /// As for [`Module::deserialize`].
    pub unsafe fn deserialize_with_progress(
        engine: &Engine,
        bytes: impl AsRef<[u8]>,
        report: impl Fn(Progress) + Sync,
    ) -> Result<Module> {
        artefact::copy(engine, bytes.as_ref(), &report)
    }

    /// As [`Module::deserialize`], but maps the file's code and data, so that only the pages in use are ever read.
    /// The checksum is not compared, unless the wasm has to be compiled.
    ///
    /// # Safety
    /// The file must be an intact artefact that is trusted like an executable. Nothing may write or truncate it while
    /// the module or an instance of it lives. Removing it, or renaming another file over it, is harmless.
    pub unsafe fn deserialize_mapped(engine: &Engine, file: File) -> Result<Module> {
        // SAFETY: the caller's promise is the same.
        unsafe { artefact::map(engine, file) }
    }

    /// The target that the code is for, with any features beyond its level, such as `x86-64-v2,+avx`.
    pub fn target(&self) -> String {
        self.0.code.info.target.to_string()
    }

    pub fn imports(&self) -> impl ExactSizeIterator<Item = ImportType<'_>> {
        let info = self.info();
        info.imports.iter().map(|import| ImportType {
            module: &import.module,
            name: &import.name,
            ty: info.extern_type(import.kind, import.index),
        })
    }

    pub fn exports(&self) -> impl ExactSizeIterator<Item = ExportType<'_>> {
        let info = self.info();
        let exports = info.exports.iter();
        exports.map(|export| ExportType { name: &export.name, ty: info.extern_type(export.kind, export.index) })
    }

    /// The type of the export of this name.
    pub fn get_export(&self, name: &str) -> Option<ExternType> {
        self.export_named(name).map(|export| self.info().extern_type(export.kind, export.index))
    }

    pub(crate) fn export_named(&self, name: &str) -> Option<&Export> {
        Some(&self.info().exports[*self.0.export_positions.get(name)?])
    }

    pub(crate) fn check_runnable(&self) -> Result<()> {
        engine::check_host(self.0.code.info.target)
    }

    pub(crate) fn wasm(&self) -> &[u8] {
        &self.0.wasm
    }

    pub(crate) fn data_image(&self) -> Result<Option<DataImage>> {
        Ok(match self.0.wasm {
            Bytes::Owned(_) => DataImage::of(self.info(), self.wasm()),
            // Loading may have passed over the segments.
            Bytes::Mapped(..) => DataImage::of(&ModuleInfo::parse(self.wasm())?, self.wasm()),
        })
    }

    /// What a new instance maps in place of copying the data segments, all of which then count as dropped.
    pub(crate) fn image_for_new_instance(&self) -> Option<&ImageFile> {
        self.0.data.for_new_instance(self)
    }

    pub(crate) fn info(&self) -> &ModuleInfo {
        &self.0.info
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("target", &self.target()).finish_non_exhaustive()
    }
}

fn layout_for(info: &ModuleInfo, target: Target) -> Layout {
    Layout::new(info, target.pointer_type())
}

fn to_binary(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let invalid = |message: &str| Err(Error::Invalid(message.into()));
    match bytes {
        [] => invalid("it is empty"),
        // No text starts so, and the binary reader says best what is wrong with the rest.
        [0, ..] => Ok(bytes.into()),
        _ if Module::is_artefact(bytes) => invalid("it is an ELF file, not WebAssembly"),
        _ => {
            let Ok(text) = str::from_utf8(bytes) else {
                return invalid("it is neither a WebAssembly binary nor UTF-8 text");
            };
            match wat::parse_str(text.strip_prefix('\u{feff}').unwrap_or(text)) {
                Ok(wasm) => Ok(wasm.into()),
                Err(error) => invalid(&error.to_string().lines().map(printable).collect::<Vec<_>>().join("\n")),
            }
        }
    }
}

/// An import of a module.
#[derive(Debug, Clone)]
pub struct ImportType<'a> {
    module: &'a str,
    name: &'a str,
    ty: ExternType,
}

impl<'a> ImportType<'a> {
    pub fn module(&self) -> &'a str {
        self.module
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    pub fn ty(&self) -> &ExternType {
        &self.ty
    }
}

/// An export of a module.
#[derive(Debug, Clone)]
pub struct ExportType<'a> {
    name: &'a str,
    ty: ExternType,
}

impl<'a> ExportType<'a> {
    pub fn name(&self) -> &'a str {
        self.name
    }

    pub fn ty(&self) -> &ExternType {
        &self.ty
    }
}
