//! Tells profilers and debuggers of a module's code.

use crate::code::Code;
use crate::elf::Contents;
use crate::os::{self, Registration};
use laneway_wasm::ModuleInfo;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

static MAP: Mutex<Option<File>> = Mutex::new(None);

/// With `for_perf`, the code moves. A debugger is told if one is attached, or if `for_perf`; otherwise the tables would
/// only slow the start.
pub(crate) fn announce(info: &ModuleInfo, code: &mut Code, for_perf: bool) -> io::Result<Option<Registration>> {
    if !for_perf && !os::is_traced() {
        return Ok(None);
    }
    let names: Vec<_> = (0..code.info.functions.iter().count()).map(|body| info.name_of_body(body)).collect();
    if for_perf {
        add_perf_file(code, &names)?;
        let lens = code.info.functions.iter().map(|[start, end]| (end - start) as usize);
        let addresses =
            lens.enumerate().map(|(body, len)| code.function_address(body)..code.function_address(body) + len);
        add_to_perf_map(addresses.zip(names.iter().map(String::as_str)))?;
    }
    Ok(Some(Registration::new(elf_file(code, &names, Some(code.addresses().start))?.0)))
}

/// The file, and the offset of the code in it.
fn elf_file(code: &Code, names: &[String], address: Option<usize>) -> io::Result<(Vec<u8>, usize)> {
    let mut file = Vec::new();
    let offset = Contents { code, names, more_sections: Vec::new(), address }.write(&mut file)?;
    Ok((file, offset))
}

/// Whatever has the name is an earlier process's, or a link that must not be followed.
fn create_for_perf(prefix: &str, suffix: &str) -> io::Result<File> {
    let path = format!("/tmp/{prefix}-{}{suffix}", std::process::id());
    let _ = fs::remove_file(&path);
    File::create_new(path)
}

/// `perf` finds unwind tables only in the file that it saw the code mapped from. Version 6.1 reads any file whose name
/// starts with `/tmp/perf-` as a list of names.
fn add_perf_file(code: &mut Code, names: &[String]) -> io::Result<()> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (bytes, offset) = elf_file(code, names, None)?;
    let mut file = create_for_perf("laneway", &format!("-{}.so", COUNT.fetch_add(1, Relaxed)))?;
    file.write_all(&bytes)?;
    code.move_over(&file, offset)
}

/// `perf` looks up addresses here that lie in no file.
pub(crate) fn add_to_perf_map<'a>(functions: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> io::Result<()> {
    let mut map = MAP.lock().unwrap_or_else(PoisonError::into_inner);
    let file = match &mut *map {
        Some(file) => file,
        empty => empty.insert(create_for_perf("perf", ".map")?),
    };
    let mut lines = BufWriter::new(file);
    for (addresses, name) in functions {
        writeln!(lines, "{:x} {:x} {name}", addresses.start, addresses.len())?;
    }
    lines.flush()
}
