//! The clock, the arguments and the output for wasm64, whose standard library has no WASI. All lie below 4 GiB.

use std::time::Duration;

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn args_get(pointers: u32, text: u32) -> u32;
    fn clock_time_get(clock: u32, precision: u64, time: u32) -> u32;
    fn fd_write(fd: u32, buffers: u32, count: u32, written: u32) -> u32;
}

unsafe extern "C" {
    fn main(count: i32, arguments: *const *const u8) -> i32;
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    // SAFETY: Rust's `main` does not look at its arguments on this target.
    unsafe { main(0, std::ptr::null()) };
}

fn address<T>(place: &mut T) -> u32 {
    std::ptr::from_mut(place) as u32
}

pub struct Instant(u64);

impl Instant {
    pub fn now() -> Instant {
        let mut nanoseconds = 0u64;
        // SAFETY: the call writes just that.
        unsafe { clock_time_get(1, 0, address(&mut nanoseconds)) };
        Instant(nanoseconds)
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(Instant::now().0 - self.0)
    }
}

pub fn first_argument() -> Option<String> {
    let (mut pointers, mut text) = ([0u32; 16], [0u8; 8192]);
    // SAFETY: a workload gets only its name and a number.
    unsafe { args_get(address(&mut pointers), address(&mut text)) };
    let argument = text.split(|&byte| byte == 0).nth(1).filter(|_| pointers[1] != 0)?;
    Some(String::from_utf8_lossy(argument).into())
}

pub fn print(line: &str) {
    let mut buffer = [line.as_ptr() as u32, line.len() as u32];
    // SAFETY: the call reads the line, and writes only the count.
    unsafe { fd_write(1, address(&mut buffer), 1, address(&mut 0u32)) };
}
