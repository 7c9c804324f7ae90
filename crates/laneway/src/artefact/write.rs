//! Writes an artefact: the code's ELF file, with the sections that loading needs and a checksum.

use super::*;
use crate::code::Code;
use crate::data_image::{self, DataImage};
use crate::elf::{Contents, Section};
use crate::executable::Executable;
use crate::{Error, Module, Result};
use laneway_wasm::printable;
use object::write::WritableBuffer;
use std::io::{self, BufWriter, Write};

/// Passes bytes on and sums them. The ELF writer expects no errors, so the first one waits here.
struct Output<W> {
    writer: W,
    checksum: crc32fast::Hasher,
    outcome: io::Result<()>,
}

impl<W: Write> WritableBuffer for Output<W> {
    fn reserve(&mut self, _: u64) -> Result<(), ()> {
        Ok(())
    }

    fn write_bytes(&mut self, bytes: &[u8]) {
        if self.outcome.is_ok() {
            self.checksum.update(bytes);
            self.outcome = self.writer.write_all(bytes);
        }
    }
}

pub(crate) fn write(module: &Module, writer: &mut dyn Write) -> Result<()> {
    match module.code() {
        Executable::Whole(code) => write_code(module, code, writer),
        #[cfg(feature = "compiler")]
        Executable::Lazy(code) => {
            let whole = crate::compile::link(code.source().module(), code.target(), code.all_functions()?)?;
            write_code(module, &whole, writer)
        }
    }
}

fn write_code(module: &Module, whole: &Code, writer: &mut dyn Write) -> Result<()> {
    let code = &whole.info;
    let info = format!("{}{}\n", fingerprint(), code.target);

    let data = module.data_image()?;
    let data_address = data.as_ref().map_or(0, |image| image.address as u32).to_le_bytes();

    let unmapped = |name, bytes| Section::unmapped(name, bytes, 1);
    let mut more_sections = vec![
        unmapped(INFO, info.as_bytes()),
        unmapped(FUNCTIONS, &code.functions.0),
        unmapped(FRAMES, &code.frames.0),
        unmapped(WASM, module.wasm()),
    ];
    more_sections.extend(code.uses_relaxed_simd.then(|| unmapped(RELAXED, &[])));
    let optional = [(SAVED, &code.saved), (HANDLERS, &code.handlers), (ISLANDS, &code.islands)];
    more_sections
        .extend(optional.iter().filter(|(_, pairs)| !pairs.0.is_empty()).map(|(name, pairs)| unmapped(name, &pairs.0)));
    if let Some(DataImage { bytes, .. }) = &data {
        more_sections.push(unmapped(DATA_ADDRESS, &data_address));
        more_sections.push(Section::unmapped(DATA, bytes, data_image::ALIGNMENT));
    }

    let mut output = Output { writer: BufWriter::new(writer), checksum: Default::default(), outcome: Ok(()) };
    let contents = Contents { code: whole, names: &symbol_names(module), more_sections, address: None };
    let laid_out = contents.write(&mut output);
    output.write_bytes(&output.checksum.clone().finalize().to_le_bytes());
    let written = laid_out.and(output.outcome).and_then(|()| output.writer.flush());
    written.map_err(Error::cannot("write the artefact"))
}

/// The index keeps apart functions of one name.
fn symbol_names(module: &Module) -> Vec<String> {
    let info = module.info();
    let name = |index| match info.function_names.get(&index) {
        Some(name) => format!("wasm[{index}]::{}", printable(name)),
        None => format!("wasm[{index}]"),
    };
    (info.imported_functions()..info.functions.len() as u32).map(name).collect()
}
