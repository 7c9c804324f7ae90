//! What all instances of a module have in common, worked out once so that making one is mostly copying.

use crate::code::Code;
use crate::signature::Signature;
use laneway_wasm::layout::Layout;
use laneway_wasm::{ElementItems, ModuleInfo};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(crate) struct Template {
    /// The signature id of each type.
    pub type_ids: Vec<u32>,
    pub signatures: FxHashMap<u32, Arc<Signature>>,
    /// The code address and signature id in each record that is not an import's, in the layout's order.
    pub records: Vec<(usize, u32)>,
    /// For each element segment that lists functions, their records' offsets in a context.
    pub elements: Vec<Vec<u32>>,
}

impl Template {
    pub fn new(info: &ModuleInfo, layout: &Layout, code: &Code) -> Template {
        let signatures: Vec<_> = info.types.iter().map(Signature::of).collect();
        let type_ids: Vec<_> = signatures.iter().map(|signature| signature.id).collect();
        let imported = info.imported_functions() as usize;
        let record = |&function: &u32| {
            let function = function as usize;
            (code.function_address(function - imported), type_ids[info.functions[function] as usize])
        };
        let offsets = |items: &ElementItems| match items {
            ElementItems::Functions(functions) => {
                functions.iter().map(|&index| layout.function_record(index)).collect()
            }
            ElementItems::Expressions(_) => Vec::new(),
        };
        Template {
            records: layout.recorded_functions()[imported..].iter().map(record).collect(),
            elements: info.elements.iter().map(|segment| offsets(&segment.items)).collect(),
            signatures: type_ids.iter().copied().zip(signatures).collect(),
            type_ids,
        }
    }
}
