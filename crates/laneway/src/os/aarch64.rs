//! The crossings between host and guest on AArch64: one routine in, one routine out, and the way back after a trap.

use super::stack::HOST_RESERVE;
use crate::context::FuncRecord;
use laneway_codegen::abi::Places;
use std::arch::naked_asm;
use std::io;
use std::ops::Range;

pub(crate) use super::link_register::Position;
pub(super) use super::signals::handle as signal_entry;

/// The convention that the routines below follow.
pub(crate) const PLACES: Places = Places::AARCH64;

/// The registers that carry arguments or results: x0 to x7, and v0 to v7.
#[repr(C, align(16))]
#[derive(Default)]
pub struct Registers {
    pub integers: [usize; 8],
    pub vectors: [u128; 8],
}

impl Position {
    pub(super) fn of_signal(context: &libc::ucontext_t) -> Position {
        let saved = &context.uc_mcontext;
        Position { pc: saved.pc as usize, sp: saved.sp as usize, link: saved.regs[30] as usize }
    }
}

macro_rules! pairs {
    ($op:literal, $base:literal, $($offset:literal $first:ident $second:ident)*) => {
        concat!($($op, " ", stringify!($first), ", ", stringify!($second), ", [", $base, ", #", $offset, "]\n",)*)
    };
}

/// Loads or stores the `Registers` that `$base` points to, or what C expects a call to preserve.
#[rustfmt::skip]
macro_rules! registers {
    ($op:literal image at $base:literal) => {
        pairs!($op, $base, 0 x0 x1 16 x2 x3 32 x4 x5 48 x6 x7 64 q0 q1 96 q2 q3 128 q4 q5 160 q6 q7)
    };
    ($op:literal preserved) => {
        pairs!($op, "sp", 0 x29 x30 16 x19 x20 32 x21 x22 48 x23 x24 64 x25 x26 80 x27 x28
            96 d8 d9 112 d10 d11 128 d12 d13 144 d14 d15)
    };
}

const PRESERVED_BYTES: usize = 160;

/// Calls a function with the arguments in `registers`, and leaves its results there. Runs it on the stack that ends
/// at `stack_top`, or on the current one if that is zero. Writes to `entry_sp` the stack pointer from which a trap
/// or a failed host function can end the call early.
///
/// # Safety
/// The record is live, the arguments fit its signature, and the stack is a `GuestStack`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(
    registers: *mut Registers,
    record: *const FuncRecord,
    stack_top: usize,
    entry_sp: *mut usize,
) {
    naked_asm!(
        "sub sp, sp, #{preserved}",
        registers!("stp" preserved),
        "mov x20, sp",
        "str x20, [x3]",
        "mov x19, x0",
        "cmp x2, #0",
        "csel x2, x20, x2, eq",
        "mov sp, x2",
        "ldp x16, x27, [x1]",
        "ldr x28, [x27]",
        registers!("ldp" image at "x19"),
        "blr x16",
        registers!("stp" image at "x19"),
        "mov sp, x20",
        "b {leave}",
        preserved = const PRESERVED_BYTES,
        leave = sym leave,
    )
}

/// The end of `enter`. It is jumped to, with the stack pointer that `enter` wrote to `entry_sp`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(registers!("ldp" preserved), "add sp, sp, #{preserved}", "ret", preserved = const PRESERVED_BYTES)
}

/// The code of every host function. Its third instruction faults unless the host's reserve of stack is left.
#[unsafe(naked)]
unsafe extern "C" fn host_call() {
    naked_asm!(
        // `bti c`, for a host that is built with guarded branches.
        "hint #34",
        "sub x16, sp, #{reserve}",
        "ldr wzr, [x16]",
        "sub sp, sp, #{frame}",
        registers!("stp" image at "sp"),
        "str x30, [sp, #{frame} - 8]",
        "mov x0, x27",
        "mov x1, sp",
        "add x2, sp, #{frame} - 8",
        "bl {dispatch}",
        "cbnz x0, 2f",
        registers!("ldp" image at "sp"),
        "ldr x30, [sp, #{frame} - 8]",
        "add sp, sp, #{frame}",
        "ret",
        "2:",
        "mov sp, x0",
        "b {leave}",
        reserve = const HOST_RESERVE,
        frame = const size_of::<Registers>() + 16,
        dispatch = sym crate::host::dispatch,
        leave = sym leave,
    )
}

/// How far into the host-call routine the instruction is that probes the stack.
pub(crate) const HOST_PROBE_OFFSET: usize = 8;

pub(crate) fn host_call_address() -> usize {
    host_call as *const () as usize
}

/// Makes the interrupted thread return from the `enter` that wrote `entry_sp`.
pub(super) fn resume_at_entry(context: &mut libc::ucontext_t, entry_sp: usize) {
    context.uc_mcontext.sp = entry_sp as _;
    context.uc_mcontext.pc = leave as *const () as _;
    // A signal just after an indirect branch leaves BTYPE set, and a host with guarded branches would then fault.
    context.uc_mcontext.pstate &= !(0b11 << 10);
}

/// Makes new code visible to instruction fetches on every core. Cleaning the caches reaches all cores, but each must
/// also drop what it has fetched already, which only the kernel can make it do.
pub(super) fn flush_instructions(addresses: Range<usize>) -> io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the addresses are readable, and their contents do not change.
    unsafe { __clear_cache(addresses.start, addresses.end) };
    for command in
        [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE]
    {
        // SAFETY: the call changes no memory.
        if unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
