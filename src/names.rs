//! Functions' names, for people.

use laneway_wasm::ModuleInfo;

/// The name of the function that has the module's `body`-th body, demangled and without control characters.
pub fn of_body(info: &ModuleInfo, body: usize) -> String {
    let index = info.imported_functions() + body as u32;
    let Some(name) = info.function_names.get(&index) else { return format!("<function {index}>") };
    let demangled = format!("{:#}", rustc_demangle::demangle(name));
    crate::terminal::escape(&demangled, &[])
}
