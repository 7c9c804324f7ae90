//! The crossings between host and guest on ARMv7: one routine in, one routine out, and the way back after a trap.

use crate::context::FuncRecord;
use crate::host::HostContext;
use crate::os::{Crossing, Landing};
use laneway_codegen::abi::{CONTEXT_HEAP_BIAS, Places};
use std::arch::{asm, naked_asm};
use std::io;
use std::mem::offset_of;
use std::ops::Range;

pub(crate) use super::arm_float_mode::FloatMode;
pub(crate) use super::link_register::Position;
pub(super) use super::signals::handle as signal_entry;

/// Every stack ends at a multiple of this.
pub(crate) const STACK_BLOCK: usize = 1;

/// The convention that the routines below follow.
pub(crate) const PLACES: Places = Places::ARMV7;

/// r4 to r8.
pub(crate) const CALLEE_SAVED: usize = 5;

/// Where a frame that saves `count` registers has the one at `position` among them.
pub(crate) fn words_below_return_address(position: usize, count: usize) -> usize {
    let padding = usize::from(count.is_multiple_of(2));
    padding + count - position
}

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

/// In FPSCR: AHP, DN, FZ, RMode, Stride, Len and the exceptions' enable bits.
pub(super) const FLOAT_CONTROLS: usize = 0x07f7_9f00;

#[inline]
pub(super) fn read_float_register() -> usize {
    let bits;
    // SAFETY: it only reads the register.
    unsafe { asm!("vmrs {}, fpscr", out(reg) bits, options(nostack, preserves_flags)) };
    bits
}

/// # Safety
/// The code that runs next expects this mode.
#[inline]
pub(super) unsafe fn write_float_register(bits: usize) {
    // SAFETY: the caller vouches for the mode.
    unsafe { asm!("vmsr fpscr, {}", in(reg) bits, options(nostack)) };
}

/// Calls a function with the arguments in `registers`, on the guest's stack, and leaves its results there.
///
/// # Safety
/// The record is live, the arguments fit its signature, and the crossing is that of the store's innermost activation.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(registers: *mut Registers, record: *const FuncRecord, crossing: *const Crossing) {
    naked_asm!(
        ".fpu vfpv3-d16",
        ".cfi_startproc",
        // A debugger lets only such a frame lead to a stack at a lower address.
        ".cfi_signal_frame",
        "push {{r4-r12, lr}}",
        ".cfi_def_cfa_offset 40",
        ".cfi_offset lr, -4",
        ".irp number, 4, 5, 6, 7, 8, 9, 10, 11",
        ".cfi_rel_offset r\\number, 4 * (\\number - 4)",
        ".endr",
        "vpush {{d8-d15}}",
        ".cfi_def_cfa_offset 104",
        "mov r5, sp",
        "str r5, [r2, #{entry_sp}]",
        "ldr r3, [r2, #{host_sp}]",
        "cmp r3, #0",
        "streq r5, [r2, #{host_sp}]",
        "mov r4, r0",
        "ldr r3, [r2, #{guest_sp}]",
        // For unwinders, which are not told where guests save registers.
        "str r5, [r3, #-8]!",
        "mov sp, r3",
        // The frame's address is `[sp] + 104`.
        ".cfi_escape 0x0f, 5, 0x7d, 0, 0x06, 0x23, 104",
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
        ".cfi_def_cfa sp, 104",
        "b {leave}",
        ".cfi_endproc",
        bias = const 4 * CONTEXT_HEAP_BIAS,
        entry_sp = const offset_of!(Crossing, entry_sp),
        host_sp = const offset_of!(Crossing, host_sp),
        guest_sp = const offset_of!(Crossing, guest_sp),
        leave = sym leave,
    )
}

/// The end of `enter`. It is jumped to, with the stack pointer that `enter` wrote to `entry_sp`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(".fpu vfpv3-d16", "vpop {{d8-d15}}", "pop {{r4-r12, pc}}")
}

/// Returns from the `enter` that wrote `entry_sp`.
///
/// # Safety
/// That call has not ended, and no frame between has anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn abandon(entry_sp: usize) -> ! {
    naked_asm!("mov sp, r0", "b {leave}", leave = sym leave)
}

/// The code of every host function. It keeps the activation in `r11`, which its caller loads anew.
#[unsafe(naked)]
unsafe extern "C" fn host_call() {
    naked_asm!(
        ".fpu vfpv3-d16",
        ".cfi_startproc",
        ".cfi_signal_frame",
        "ldr r11, [r10, #{innermost}]",
        "ldr r11, [r11]",
        "push {{r4-r8, lr}}",
        ".cfi_def_cfa_offset 24",
        ".cfi_offset lr, -4",
        "add r12, sp, #20",
        "str r12, [r11, #{guest_sp}]",
        // The frame's address is `[r11 + guest_sp] + 4`.
        ".cfi_escape 0x0f, 5, 0x7b, {guest_sp}, 0x06, 0x23, 4",
        "ldr sp, [r11, #{host_sp}]",
        "vpush {{d0-d15}}",
        "push {{r0-r3}}",
        "mov r0, r10",
        "mov r1, sp",
        "mov r2, r11",
        "bl {dispatch}",
        "pop {{r0-r3}}",
        "vpop {{d0-d15}}",
        "ldr sp, [r11, #{guest_sp}]",
        "pop {{pc}}",
        ".cfi_endproc",
        innermost = const offset_of!(HostContext, innermost),
        host_sp = const offset_of!(Crossing, host_sp),
        guest_sp = const offset_of!(Crossing, guest_sp),
        dispatch = sym crate::host::dispatch,
    )
}

/// Leaves a host function for a landing pad.
///
/// # Safety
/// The pad is one of the running call's frames, and no frame between has anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn land(landing: &Landing, crossing: &Crossing) -> ! {
    naked_asm!(
        "ldm r0, {{r4-r8}}",
        "ldr r10, [r0, #{context}]",
        "ldr r11, [r10]",
        "ldr r9, [r10, #{bias}]",
        "ldr r12, [r0, #{pc}]",
        "ldr sp, [r0, #{sp}]",
        "bx r12",
        bias = const 4 * CONTEXT_HEAP_BIAS,
        context = const offset_of!(Landing, context),
        sp = const offset_of!(Landing, sp),
        pc = const offset_of!(Landing, pc),
    )
}

/// Where a stub leads until its function is compiled. It keeps the arguments, and has `first_call` run on the host's
/// stack.
#[cfg(feature = "compiler")]
#[unsafe(naked)]
unsafe extern "C" fn first_call() {
    naked_asm!(
        ".fpu vfpv3-d16",
        ".cfi_startproc",
        ".cfi_signal_frame",
        "push {{r0-r5, r12, lr}}",
        "mov r4, sp",
        ".cfi_def_cfa r4, 32",
        ".cfi_offset lr, -4",
        "vpush {{d0-d15}}",
        "mov r5, sp",
        "bl {innermost}",
        "mov r3, r0",
        "ldr sp, [r0, #{host_sp}]",
        "ldr r0, [r4, #24]",
        "mov r1, r10",
        "add r2, r4, #28",
        "bl {first_call}",
        "str r0, [r4, #24]",
        "mov sp, r5",
        "vpop {{d0-d15}}",
        "pop {{r0-r5, r12, lr}}",
        "bx r12",
        ".cfi_endproc",
        innermost = sym crate::lazy::innermost_crossing,
        host_sp = const offset_of!(Crossing, host_sp),
        first_call = sym crate::lazy::first_call,
    )
}

#[cfg(feature = "compiler")]
pub(crate) fn first_call_address() -> usize {
    first_call as *const () as usize
}

pub(crate) fn host_call_address() -> usize {
    host_call as *const () as usize
}

/// Makes the interrupted thread return from the `enter` that wrote `entry_sp`. It must be in guest code, which is
/// never in the Thumb state or an IT block.
pub(super) fn resume_at_entry(context: &mut libc::ucontext_t, entry_sp: usize) {
    context.uc_mcontext.arm_sp = entry_sp as _;
    context.uc_mcontext.arm_pc = leave as *const () as _;
}

/// No vector register has a state that slows other code.
pub(crate) fn clean_up_vectors() {}

/// Makes new code visible to instruction fetches on every core. Only the kernel may do that.
pub(in crate::os) fn flush_instructions(addresses: Range<usize>) -> io::Result<()> {
    clean_caches(addresses)?;
    // Older kernels refuse. Their other cores have never run the new code, and get there by a taken branch.
    _ = super::thread::synchronise_cores();
    Ok(())
}

/// Enough for a branch that is replaced by another, which a core may go on taking for a while.
pub(in crate::os) fn clean_caches(addresses: Range<usize>) -> io::Result<()> {
    /// `__ARM_NR_cacheflush` of the kernel's `asm/unistd.h`.
    const CACHE_FLUSH: libc::c_long = 0x0f_0002;
    // SAFETY: the call changes no memory.
    match unsafe { libc::syscall(CACHE_FLUSH, addresses.start, addresses.end, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
