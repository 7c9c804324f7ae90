//! Writes a relocatable object file.

use crate::code::Code;
use crate::elf::{Supplement, mapping_symbols, supplement, unwind};
use crate::executable::Executable;
use crate::{Error, Module, Result, artefact};
use laneway_wasm::printable;
use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use std::cmp::Reverse;
use std::io::{self, Write};

/// As when it is mapped, the code ends at a multiple of this.
const PAGE_BYTES: usize = 4 << 10;

/// Where something lies in the object, and how many elements it has.
#[derive(Clone, Copy)]
struct List {
    section: SectionId,
    offset: u64,
    len: usize,
}

struct Writer<'a> {
    object: Object<'a>,
    supplement: Supplement,
    name: &'a str,
    unwinding: SectionId,
}

/// Writes compilations of one module, for targets of one architecture. Its descriptor is the symbol `NAME_object`.
///
/// # Panics
/// If there are none, or if one is lazy.
pub fn write_object(modules: &[Module], name: &str, output: impl Write) -> Result<()> {
    let whole = |module| match Module::code(module) {
        Executable::Whole(code) => code,
        Executable::Lazy(_) => panic!("an object needs the whole code"),
    };
    let mut variants: Vec<&Code> = modules.iter().map(whole).collect();
    variants.sort_by_key(|code| Reverse(code.info.target.feature_count()));
    let first = variants[0].info.target;
    if let Some(other) = variants.iter().map(|code| code.info.target).find(|other| other.arch() != first.arch()) {
        return Err(Error::Target(format!("one object cannot hold code for both {first} and {other}")));
    }
    let wasm = laneway_wasm::without_code(modules[0].wasm())?;
    let written =
        Writer::new(first.arch(), name).and_then(|writer| writer.write(&modules[0], &wasm, &variants, output));
    written.map_err(|cause| Error::cannot("write the object")(io::Error::other(cause.to_string())))
}

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

impl<'a> Writer<'a> {
    fn new(arch: laneway_codegen::Arch, name: &'a str) -> Outcome<Self> {
        let supplement = supplement(arch).ok_or("its architecture has no ELF format")?;
        let mut object = Object::new(BinaryFormat::Elf, supplement.architecture, Endianness::Little);
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: supplement.flags };
        // Without it, the linker makes the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        let unwinding = object.add_section(Vec::new(), b".eh_frame".into(), SectionKind::ReadOnlyData);
        Ok(Writer { object, supplement, name, unwinding })
    }

    fn write(mut self, module: &Module, wasm: &[u8], variants: &[&Code], output: impl Write) -> Outcome<()> {
        let mut lists = Vec::new();
        for code in variants {
            let (info, image) = (&code.info, self.add_code(module, code)?);
            let constants =
                List { offset: image.offset + info.code_len as u64, len: image.len - info.code_len, ..image };
            lists.extend([
                self.add_bytes(info.target.to_string().as_bytes()),
                List { len: info.code_len, ..image },
                constants,
            ]);
            lists.extend(
                [&info.functions, &info.frames, &info.saved, &info.handlers].map(|pairs| self.add_bytes(&pairs.0)),
            );
        }
        let variants = List { len: variants.len(), ..self.add_lists(&lists)? };
        let lists = [self.add_bytes(artefact::fingerprint().as_bytes()), self.add_bytes(wasm), variants];
        let descriptor = self.add_lists(&lists)?;
        self.add_symbol(format!("{}_object", self.name), descriptor, SymbolKind::Data, SymbolScope::Linkage);
        self.object.write_stream(io::BufWriter::new(output))
    }

    fn add_to(&mut self, section: StandardSection, bytes: &[u8], alignment: usize) -> List {
        let section = self.object.section_id(section);
        List { section, offset: self.object.append_section_data(section, bytes, alignment as u64), len: bytes.len() }
    }

    fn add_bytes(&mut self, bytes: &[u8]) -> List {
        self.add_to(StandardSection::ReadOnlyData, bytes, 1)
    }

    /// An address and a length for each. Gives their bytes.
    fn add_lists(&mut self, lists: &[List]) -> Outcome<List> {
        let word = usize::from(self.supplement.unwinding.word_bytes);
        let words = lists.iter().flat_map(|list| [0, list.len as u64]);
        let bytes: Vec<u8> = words.flat_map(|number| number.to_le_bytes().into_iter().take(word)).collect();
        let all = self.add_to(StandardSection::ReadOnlyDataWithRel, &bytes, word);
        for (offset, &list) in (all.offset..).step_by(2 * word).zip(lists) {
            self.relocate((all.section, offset), list, self.supplement.absolute)?;
        }
        Ok(all)
    }

    fn relocate(&mut self, (section, offset): (SectionId, u64), to: List, r_type: elf::RelocationType) -> Outcome<()> {
        let (symbol, flags) = (self.object.section_symbol(to.section), RelocationFlags::Elf { r_type });
        Ok(self.object.add_relocation(section, Relocation { offset, symbol, addend: to.offset as i64, flags })?)
    }

    fn add_symbol(&mut self, name: String, bytes: List, kind: SymbolKind, scope: SymbolScope) {
        let (name, section) = (name.into_bytes(), SymbolSection::Section(bytes.section));
        let (value, size, flags) = (bytes.offset, bytes.len as u64, SymbolFlags::None);
        self.object.add_symbol(Symbol { name, value, size, kind, scope, weak: false, section, flags });
    }

    /// With its symbols and its unwind tables.
    fn add_code(&mut self, module: &Module, code: &Code) -> Outcome<List> {
        let code_len = code.info.code_len;
        self.add_to(StandardSection::Text, &vec![0; code_len.next_multiple_of(PAGE_BYTES) - code_len], PAGE_BYTES);
        let image = self.add_to(StandardSection::Text, code.bytes(), 1);
        let part = |start: u32, end: u32| List {
            offset: image.offset + u64::from(start),
            len: (end - start) as usize,
            ..image
        };

        for symbol in mapping_symbols(code, &self.supplement) {
            self.add_symbol(
                symbol.name.into(),
                part(symbol.offset, symbol.offset),
                SymbolKind::Label,
                SymbolScope::Compilation,
            );
        }
        let frames = unwind::frames(&code.info, self.supplement.unwinding, 0)?;
        let first_frame = self.object.append_section_data(self.unwinding, &frames, 1);
        let functions = (module.info().imported_functions()..).zip(code.info.functions.iter());
        for ((index, [start, end]), record) in functions.zip(unwind::records(&frames)) {
            let name = format!("{}::{}", self.name, printable(&module.info().readable_name(index)));
            self.add_symbol(name, part(start, end), SymbolKind::Text, SymbolScope::Compilation);
            let address = first_frame + (record + unwind::ADDRESS_IN_RECORD) as u64;
            self.relocate((self.unwinding, address), part(start, end), self.supplement.relative)?;
        }
        Ok(image)
    }
}
