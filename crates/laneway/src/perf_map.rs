//! `/tmp/perf-PID.map`, in which `perf` looks up addresses that lie in no file.

use crate::Frame;
use crate::code::Code;
use laneway_wasm::ModuleInfo;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, PoisonError};

static MAP: Mutex<Option<File>> = Mutex::new(None);

pub(crate) fn add(info: &ModuleInfo, code: &Code) -> io::Result<()> {
    let mut map = MAP.lock().unwrap_or_else(PoisonError::into_inner);
    let file = match &mut *map {
        Some(file) => file,
        empty => {
            // Whatever has the name is an earlier process's, or a link that must not be followed.
            let path = format!("/tmp/perf-{}.map", std::process::id());
            let _ = fs::remove_file(&path);
            empty.insert(File::create_new(path)?)
        }
    };
    let mut lines = BufWriter::new(file);
    for (body, [start, end]) in code.info.functions.iter().enumerate() {
        writeln!(lines, "{:x} {:x} {}", code.function_address(body), end - start, Frame::of_body(info, body))?;
    }
    lines.flush()
}
