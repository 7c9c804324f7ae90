//! The crossings between host and guest on ARMv7: one routine in, one routine out, and the way back after a trap.

use super::stack::HOST_RESERVE;
use crate::context::FuncRecord;
use laneway_codegen::abi::{CONTEXT_HEAP_BIAS, Places};
use std::arch::naked_asm;
use std::io;
use std::ops::Range;

pub(crate) use super::link_register::Position;
pub(super) use super::signals::handle as signal_entry;

/// The convention that the routines below follow.
pub(crate) const PLACES: Places = Places::ARMV7;

/// The registers that carry arguments or results: r0 to r3, and q0 to q7.
#[repr(C, align(8))]
#[derive(Default)]
pub struct Registers {
    pub integers: [usize; 4],
    pub vectors: [u128; 8],
}

impl Position {
    pub(super) fn of_signal(context: &libc::ucontext_t) -> Position {
        let saved = &context.uc_mcontext;
        Position { pc: saved.arm_pc as usize, sp: saved.arm_sp as usize, link: saved.arm_lr as usize }
    }
}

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
        ".fpu vfpv3-d16",
        "push {{r4-r12, lr}}",
        "vpush {{d8-d15}}",
        "mov r5, sp",
        "str r5, [r3]",
        "mov r4, r0",
        "cmp r2, #0",
        "movne sp, r2",
        "ldr r12, [r1]",
        "ldr r10, [r1, #4]",
        "ldr r11, [r10]",
        "ldr r9, [r10, #{bias}]",
        "ldm r4!, {{r0-r3}}",
        "vldm r4, {{d0-d15}}",
        "blx r12",
        "stmdb r4, {{r0-r3}}",
        "vstm r4, {{d0-d15}}",
        "mov sp, r5",
        "b {leave}",
        bias = const 4 * CONTEXT_HEAP_BIAS,
        leave = sym leave,
    )
}

/// The end of `enter`. It is jumped to, with the stack pointer that `enter` wrote to `entry_sp`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(".fpu vfpv3-d16", "vpop {{d8-d15}}", "pop {{r4-r12, pc}}")
}

/// The code of every host function. Its second instruction faults unless the host's reserve of stack is left.
#[unsafe(naked)]
unsafe extern "C" fn host_call() {
    naked_asm!(
        ".fpu vfpv3-d16",
        "sub r12, sp, #{reserve}",
        "ldr r12, [r12]",
        "push {{r12, lr}}",
        "vpush {{d0-d15}}",
        "push {{r0-r3}}",
        "mov r0, r10",
        "mov r1, sp",
        "add r2, sp, #{return_slot}",
        "bl {dispatch}",
        "cmp r0, #0",
        "movne sp, r0",
        "bne {leave}",
        "pop {{r0-r3}}",
        "vpop {{d0-d15}}",
        "pop {{r12, pc}}",
        reserve = const HOST_RESERVE,
        return_slot = const size_of::<Registers>() + 4,
        dispatch = sym crate::host::dispatch,
        leave = sym leave,
    )
}

/// How far into the host-call routine the instruction is that probes the stack.
pub(crate) const HOST_PROBE_OFFSET: usize = 4;

pub(crate) fn host_call_address() -> usize {
    host_call as *const () as usize
}

/// Makes the interrupted thread return from the `enter` that wrote `entry_sp`.
pub(super) fn resume_at_entry(context: &mut libc::ucontext_t, entry_sp: usize) {
    context.uc_mcontext.arm_sp = entry_sp as _;
    context.uc_mcontext.arm_pc = leave as *const () as _;
}

/// Makes new code visible to instruction fetches on every core. Only the kernel may do that.
pub(super) fn flush_instructions(addresses: Range<usize>) -> io::Result<()> {
    /// `__ARM_NR_cacheflush` of the kernel's `asm/unistd.h`.
    const CACHE_FLUSH: libc::c_long = 0x0f_0002;
    // SAFETY: the call changes no memory.
    match unsafe { libc::syscall(CACHE_FLUSH, addresses.start, addresses.end, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
