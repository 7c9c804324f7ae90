//! What a module tells of its source: its functions' names, and its DWARF sections.

use crate::ModuleInfo;
use std::fmt::{self, Write};
use wasmparser::{Parser, Payload};

/// A few bytes of a mangled C++ name can stand for any amount of text.
const MAX_DEMANGLED_BYTES: usize = 16 << 10;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}

fn demangle_cpp(name: &str) -> Option<String> {
    // Without the prefix, a C function named `f` would read as the type `float`.
    let symbol = cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?;
    let mut text = Bounded(String::new());
    symbol.structured_demangle(&mut text, &Default::default()).ok()?;
    Some(text.0)
}

impl ModuleInfo {
    /// A function's name for people: demangled if it is Rust's or C++'s, and with any control characters still in it.
    pub fn readable_name(&self, function: u32) -> String {
        let Some(name) = self.function_names.get(&function) else { return format!("<function {function}>") };
        match rustc_demangle::try_demangle(name) {
            Ok(rust) => format!("{rust:#}"),
            Err(_) => demangle_cpp(name).unwrap_or_else(|| name.to_string()),
        }
    }

    /// What every tool calls the function that has the module's `body`-th body.
    pub fn name_of_body(&self, body: usize) -> String {
        printable(&self.readable_name(self.imported_functions() + body as u32))
    }
}

/// Escapes control characters, so that a name from a module stays text in a terminal or a symbol table.
pub fn printable(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for character in name.chars() {
        if character.is_control() { text.extend(character.escape_default()) } else { text.push(character) }
    }
    text
}

/// The custom sections of a module whose names start with `.debug_`.
#[derive(Default)]
pub struct DebugSections<'a> {
    /// The offset in the module that DWARF counts addresses from.
    pub code_start: u64,
    sections: Vec<(&'a str, &'a [u8])>,
}

impl<'a> DebugSections<'a> {
    pub fn of(wasm: &'a [u8]) -> Self {
        let mut found = DebugSections::default();
        for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
            match payload {
                Payload::CodeSectionStart { unchecked_range, .. } => found.code_start = unchecked_range.start,
                Payload::CustomSection(section) if section.name().starts_with(".debug_") => {
                    found.sections.push((section.name(), section.data()));
                }
                _ => {}
            }
        }
        found
    }

    /// Empty if there is none of that name.
    pub fn get(&self, name: &str) -> &'a [u8] {
        self.sections.iter().find(|section| section.0 == name).map_or(&[], |section| section.1)
    }
}
