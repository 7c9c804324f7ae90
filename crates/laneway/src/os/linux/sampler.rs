//! Notes where the process is, at intervals of its CPU time.

use crate::os::Position;
use libc::{c_int, c_void, siginfo_t};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, mem, ptr};

/// The kernel rounds this up to its tick.
const INTERVAL_MICROSECONDS: libc::suseconds_t = 1000;
/// Of a longer run, the last so many are kept.
const MAX_SAMPLES: usize = 1 << 20;

static SAMPLES: OnceLock<Vec<AtomicUsize>> = OnceLock::new();
static TAKEN: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" fn take_sample(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `ucontext_t` to an SA_SIGINFO handler.
    let at = Position::of_signal(unsafe { &*context.cast() });
    if let Some(samples) = SAMPLES.get() {
        samples[TAKEN.fetch_add(1, Relaxed) % MAX_SAMPLES].store(at.pc, Relaxed);
    }
}

fn set_interval(microseconds: libc::suseconds_t) {
    let time = libc::timeval { tv_sec: 0, tv_usec: microseconds };
    // SAFETY: the pointer is to a temporary, and the old setting is not asked for.
    unsafe {
        libc::setitimer(libc::ITIMER_PROF, &libc::itimerval { it_interval: time, it_value: time }, ptr::null_mut())
    };
}

/// Starts to sample all the threads of the process, by `SIGPROF`.
pub fn start_sampling() -> io::Result<()> {
    SAMPLES.get_or_init(|| (0..MAX_SAMPLES).map(|_| AtomicUsize::new(0)).collect());
    // SAFETY: zeros are a valid `sigaction`, the pointers are to a local, and `take_sample` is an SA_SIGINFO handler.
    let status = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = take_sample as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(libc::SIGPROF, &action, ptr::null_mut())
    };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    set_interval(INTERVAL_MICROSECONDS);
    Ok(())
}

/// Gives the address of the instruction that was next at each sample.
pub fn stop_sampling() -> Vec<usize> {
    set_interval(0);
    SAMPLES.get().into_iter().flatten().take(TAKEN.swap(0, Relaxed)).map(|sample| sample.load(Relaxed)).collect()
}
