//! Compiles each `.ir` and `.wat` file in this folder, and compares the code with the listing at the file's end.
//!
//! A file has a line such as `;; targets: x86-64-v2 x86-64-v3`. The target `ir` stands for the IR as the builder
//! folds it. `UPDATE_EXPECTED=1 cargo test --test filetests` rewrites the listings.

mod aarch64;
mod arm;
mod armv7;
mod listing;
mod vector_operations;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use laneway_codegen::ir::{Function, Program, Type};
use laneway_codegen::{Arch, Compiler, Image, Target, link};
use laneway_wasm::layout::Layout;
use laneway_wasm::{ExternKind, Translator};

/// Starts each target's listing.
const HEADING: &str = ";; ==== ";

/// A module's functions, named by their exports.
fn translate(wat: &str, pointer: Type) -> Result<Program> {
    let wasm = wat::parse_str(wat)?;
    let module = laneway_wasm::validate(&wasm)?;
    let (info, layout) = (module.info(), Layout::new(module.info(), pointer));
    let mut translator = Translator::new(&module, &layout);
    let mut program = Program::default();
    for body in 0..info.bodies.len() {
        let index = info.imported_functions() + body as u32;
        let export = info.exports.iter().find(|export| export.kind == ExternKind::Func && export.index == index);
        program.names.push(export.map_or(format!("f{index}"), |export| export.name.to_string()));
        program.functions.push(translator.translate(body).clone());
    }
    Ok(program)
}

/// A file that names no pointer type serves for every target.
fn read_ir(text: &str, pointer: Type) -> Result<Program> {
    let header_end = if text.contains(" pointer ") { " {\n".into() } else { format!(" pointer {pointer} {{\n") };
    let Program { functions, names } = text.replace(" {\n", &header_end).parse()?;
    Ok(Program { functions: functions.iter().map(Function::refolded).collect::<Result<_, _>>()?, names })
}

fn compile(program: &Program, target: Target) -> Result<Image> {
    let mut compiler = Compiler::new(target, true);
    let compiled = program.functions.iter().map(|func| compiler.compile(&mut func.clone()));
    Ok(link(target, &compiled.collect::<Result<Vec<_>, _>>()?)?)
}

/// What a file with this text should hold.
fn updated(text: &str, read: fn(&str, Type) -> Result<Program>) -> Result<String> {
    let input = text.split_once(HEADING).map_or(text, |(input, _)| input).trim_end();
    let targets = input.lines().find_map(|line| line.strip_prefix(";; targets:")).context("no `;; targets:` line")?;
    let mut text = format!("{input}\n");
    for name in targets.split_whitespace() {
        let listing = if name == "ir" {
            read(input, Type::I64)?.to_string()
        } else {
            let target = Target::parse(name)?;
            let program = read(input, target.pointer_type())?;
            let list = if target.arch() == Arch::X64 { listing::of } else { arm::listing };
            list(&compile(&program, target)?, &program.names, target)
        };
        text += &format!("\n{HEADING}{name}\n");
        text.extend(listing.lines().map(|line| format!(";; {line}").trim_end().to_string() + "\n"));
    }
    Ok(text)
}

#[test]
fn the_code_is_as_listed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests");
    let (mut count, mut faults) = (0, Vec::new());
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let read = match path.extension().and_then(|extension| extension.to_str()) {
            Some("ir") => read_ir,
            Some("wat") => translate,
            _ => continue,
        };
        count += 1;
        let text = fs::read_to_string(&path).unwrap().trim_start_matches('\u{feff}').replace("\r\n", "\n");
        match updated(&text, read) {
            Ok(new) if new == text => {}
            Ok(new) if std::env::var_os("UPDATE_EXPECTED").is_some() => fs::write(&path, new).unwrap(),
            Ok(new) => {
                let same = text.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
                let [old, new] = [&text, &new].map(|text| text.lines().nth(same).unwrap_or_default());
                faults.push(format!("{}:{}: expected {old:?}, found {new:?}", path.display(), same + 1));
            }
            Err(error) => faults.push(format!("{}: {error:#}", path.display())),
        }
    }
    assert_ne!(count, 0);
    assert!(faults.is_empty(), "{}\nTo accept new code, run this test with UPDATE_EXPECTED=1.", faults.join("\n"));
}
