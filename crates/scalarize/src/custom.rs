//! Custom sections. Most are copied; those that speak of the code are mended or dropped.

use wasm_encoder::{CustomSection, Encode, IndirectNameMap, NameMap, NameSection};
use wasmparser::{BinaryReader, CustomSectionReader, ValType};

use crate::interface::Interface;
use crate::lift::LocalMap;
use crate::survey::{Body, Module};
use crate::{Error, Notice};

/// How the names start of the sections that hold offsets into the code, or lead to a file that does.
const OF_THE_OLD_CODE: [&str; 4] = [".debug_", "external_debug_info", "sourceMappingURL", "metadata.code."];
const SIMD_FEATURES: [&str; 2] = ["simd128", "relaxed-simd"];

// Subsections of the name section.
const LOCALS: u8 = 2;
const LABELS: u8 = 3;
const GLOBALS: u8 = 7;
const PARAMETERS: u8 = 12;

pub(crate) fn write(
    module: &Module,
    interface: &Interface,
    section: &CustomSectionReader,
    output: &mut wasm_encoder::Module,
    notices: &mut Vec<Notice>,
) -> Result<(), Error> {
    let name = section.name();
    // Engines ignore a custom section that is malformed, so one that cannot be read is copied.
    let mended = match name {
        "reloc.CODE" => return Err(Error::Unsupported("an object file, which has relocations: link it first".into())),
        "name" => names(module, interface, section.data_reader()).ok(),
        "target_features" => features(section.data_reader()).ok(),
        _ if OF_THE_OLD_CODE.iter().any(|start| name.starts_with(start)) => {
            notices.push(Notice::SectionDropped { name: name.into() });
            return Ok(());
        }
        _ => None,
    };
    output.section(&CustomSection { name: name.into(), data: mended.as_deref().unwrap_or(section.data()).into() });
    Ok(())
}

fn features(mut reader: BinaryReader) -> wasmparser::Result<Vec<u8>> {
    let (mut count, mut kept) = (0u32, Vec::new());
    for _ in 0..reader.read_var_u32()? {
        let (policy, name) = (reader.read_u8()?, reader.read_unlimited_string()?);
        if policy == b'-' || !SIMD_FEATURES.contains(&name) {
            kept.push(policy);
            name.encode(&mut kept);
            count += 1;
        }
    }
    let mut data = Vec::new();
    count.encode(&mut data);
    Ok([data, kept].concat())
}

fn names(module: &Module, interface: &Interface, mut reader: BinaryReader) -> wasmparser::Result<Vec<u8>> {
    let first_body = module.functions.len() - module.bodies.len();
    let changed_body = |function: u32| -> Option<&Body> {
        let body = module.bodies.get((function as usize).checked_sub(first_body)?)?;
        (body.has_vectors || interface.moves_a_global_of(body)).then_some(body)
    };
    let (mut section, mut locals) = (NameSection::new(), LocalMap::default());
    while !reader.eof() {
        let (id, mut content) = (reader.read_u8()?, reader.read_reader()?);
        let mut data = Vec::new();
        match id {
            GLOBALS => {
                renumber(&mut content, |index| Some(interface.global(index.min(u32::MAX / 2))))?.encode(&mut data)
            }
            LOCALS | LABELS | PARAMETERS => {
                let mut maps = IndirectNameMap::new();
                for _ in 0..content.read_var_u32()? {
                    let owner = content.read_var_u32()?;
                    let ty = if id == PARAMETERS { Some(&owner) } else { module.functions.get(owner as usize) };
                    let params = ty.and_then(|&ty| module.types.get(ty as usize)?.as_ref()).map(|ty| ty.params());
                    let map = match (id, changed_body(owner)) {
                        (LOCALS, Some(body)) => {
                            locals.read(module, interface, body);
                            renumber(&mut content, |index| locals.named(index))
                        }
                        // Blocks in dead code are gone, and one may have been put around the body.
                        (LABELS, Some(_)) => renumber(&mut content, |_| None),
                        (LABELS, None) => renumber(&mut content, Some),
                        _ => renumber(&mut content, |index| {
                            let before = params.unwrap_or_default().iter().take(index as usize);
                            index.checked_add(before.filter(|&&ty| ty == ValType::V128).count() as u32)
                        }),
                    };
                    maps.append(owner, &map?);
                }
                maps.encode(&mut data);
            }
            _ => data.extend(content.read_bytes(content.bytes_remaining())?),
        }
        section.raw(id, &data);
    }
    Ok(section.as_custom().data.into_owned())
}

/// Reads a name map, and gives each name its new index or leaves it out.
fn renumber(reader: &mut BinaryReader, new_index: impl Fn(u32) -> Option<u32>) -> wasmparser::Result<NameMap> {
    let mut map = NameMap::new();
    for _ in 0..reader.read_var_u32()? {
        let (index, name) = (reader.read_var_u32()?, reader.read_unlimited_string()?);
        new_index(index).inspect(|&index| map.append(index, name));
    }
    Ok(map)
}
