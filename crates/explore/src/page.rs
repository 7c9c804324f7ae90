//! Writes the page: its fixed parts, and the data that `page.js` reads.
//!
//! All that comes from the module travels as JSON, and the script puts it in the page only as text.

use std::io::Write;

use anyhow::Result;
use laneway_codegen::Target;
use laneway_codegen::explain::Explanation;
use serde_json::{Value, json};

use super::assembly::Instruction;
use super::wasm_text::Text;
use super::{Page, Request};

/// JSON that cannot end the element that holds it.
fn embeddable(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// What one target makes of a function. Lines are many, so they are arrays.
pub fn view(wasm: &Text, explanation: &Explanation, assembly: &[Instruction<'_>], samples: &[u32]) -> Value {
    let wasm_line = |origin: Option<u32>| wasm.line_at(origin?);
    let ir =
        explanation.lines.iter().map(|line| json!([line.text, line.block, wasm_line(line.origin), line.folded_into]));
    let assembly = assembly.iter().map(|Instruction { offset, text, piece }| {
        json!([text, piece.block, piece.line, offset, format!("{:?}", piece.purpose)])
    });
    let loops = explanation.loops.iter().map(|note| {
        json!({
            "first": note.blocks.start(),
            "last": note.blocks.end(),
            "latch": wasm_line(note.origin),
            "innermost": note.is_innermost,
            "bits": note.vector_bits,
            "remark": note.remark.as_ref().map(ToString::to_string),
        })
    });
    let shuffles =
        explanation.shuffles.iter().map(|note| json!({ "line": note.line, "mask": note.mask, "plan": note.plan }));
    let parts: [(_, Value); 5] = [
        ("ir", ir.collect()),
        ("assembly", assembly.collect()),
        ("loops", loops.collect()),
        ("shuffles", shuffles.collect()),
        ("samples", samples.chunk_by(PartialEq::eq).map(|same| json!([same[0], same.len()])).collect()),
    ];
    Value::from_iter(parts)
}

pub fn function(wasm: &Text, views: Vec<Value>) -> String {
    embeddable(&Value::from_iter([("wasm", json!(wasm.lines)), ("views", views.into())]))
}

pub fn write(mut page: impl Write, Page { request, listed, details }: &Page<'_>) -> Result<()> {
    let &Request { title, targets, samples, .. } = request;
    write!(page, "{}<style>\n{}</style>\n", include_str!("../page/page.html"), include_str!("../page/page.css"))?;
    let mut add_data =
        |id: &str, json: &str| writeln!(page, r#"<script type="application/json" id="{id}">{json}</script>"#);
    let functions = listed.iter().map(|function| {
        json!([function.index, function.name, function.bytes, function.vector_loops, samples.of(function.body).len()])
    });
    let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
    let functions: Vec<_> = functions.collect();
    add_data(
        "module",
        &embeddable(&json!({ "title": title, "targets": targets, "functions": functions, "samples": samples.total })),
    )?;
    for (function, json) in listed.iter().filter(|function| function.is_shown).zip(details) {
        add_data(&format!("function-{}", function.index), json)?;
    }
    let scripts = [
        include_str!("../page/rows.js"),
        include_str!("../page/lanes.js"),
        include_str!("../page/notes.js"),
        include_str!("../page/page.js"),
    ];
    write!(page, "<script type=\"module\">\n{}</script>\n", scripts.join("\n"))?;
    Ok(page.flush()?)
}
