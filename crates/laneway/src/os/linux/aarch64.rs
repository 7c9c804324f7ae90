//! The crossings between host and guest on AArch64: one routine in, one routine out, and the way back after a trap.

use crate::context::FuncRecord;
use crate::host::HostContext;
use crate::os::{Crossing, Landing};
use laneway_codegen::abi::Places;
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
pub(crate) const PLACES: Places = Places::AARCH64;

/// x19 to x26, and x29.
pub(crate) const CALLEE_SAVED: usize = 9;

/// Where a frame that saves `count` registers has the one at `position` among them.
pub(crate) fn words_below_return_address(position: usize, count: usize) -> usize {
    count - position
}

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

/// Every field of FPCR is a control.
pub(super) const FLOAT_CONTROLS: usize = usize::MAX;

#[inline]
pub(super) fn read_float_register() -> usize {
    let bits;
    // SAFETY: it only reads the register.
    unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
    bits
}

/// # Safety
/// The code that runs next expects this mode.
#[inline]
pub(super) unsafe fn write_float_register(bits: usize) {
    // SAFETY: the caller vouches for the mode.
    unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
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
    ($op:literal callee_saved at $base:literal) => {
        pairs!($op, $base, 0 x19 x20 16 x21 x22 32 x23 x24 48 x25 x26)
    };
    ($op:literal preserved) => {
        pairs!($op, "sp", 0 x29 x30 16 x19 x20 32 x21 x22 48 x23 x24 64 x25 x26 80 x27 x28
            96 d8 d9 112 d10 d11 128 d12 d13 144 d14 d15)
    };
}

const PRESERVED_BYTES: usize = 160;

/// Calls a function with the arguments in `registers`, on the guest's stack, and leaves its results there.
///
/// # Safety
/// The record is live, the arguments fit its signature, and the crossing is that of the store's innermost activation.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(registers: *mut Registers, record: *const FuncRecord, crossing: *const Crossing) {
    naked_asm!(
        ".cfi_startproc",
        // A debugger lets only such a frame lead to a stack at a lower address.
        ".cfi_signal_frame",
        "sub sp, sp, #{preserved}",
        ".cfi_def_cfa_offset {preserved}",
        registers!("stp" preserved),
        ".cfi_rel_offset x29, 0",
        ".cfi_rel_offset x30, 8",
        ".irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28",
        ".cfi_rel_offset x\\number, 16 + 8 * (\\number - 19)",
        ".endr",
        "mov x20, sp",
        "str x20, [x2, #{entry_sp}]",
        "ldr x3, [x2, #{host_sp}]",
        "cmp x3, #0",
        "csel x3, x20, x3, eq",
        "str x3, [x2, #{host_sp}]",
        "mov x19, x0",
        "ldr x3, [x2, #{guest_sp}]",
        // For unwinders, which are not told where guests save registers.
        "str x20, [x3, #-16]!",
        "mov sp, x3",
        // The frame's address is `[sp] + preserved`.
        ".cfi_escape 0x0f, 6, 0x8f, 0, 0x06, 0x08, {preserved}, 0x22",
        "ldp x16, x27, [x1]",
        "ldr x28, [x27]",
        registers!("ldp" image at "x19"),
        "blr x16",
        registers!("stp" image at "x19"),
        "mov sp, x20",
        ".cfi_def_cfa sp, {preserved}",
        "b {leave}",
        ".cfi_endproc",
        preserved = const PRESERVED_BYTES,
        entry_sp = const offset_of!(Crossing, entry_sp),
        host_sp = const offset_of!(Crossing, host_sp),
        guest_sp = const offset_of!(Crossing, guest_sp),
        leave = sym leave,
    )
}

/// The end of `enter`. It is jumped to, with the stack pointer that `enter` wrote to `entry_sp`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(registers!("ldp" preserved), "add sp, sp, #{preserved}", "ret", preserved = const PRESERVED_BYTES)
}

/// Returns from the `enter` that wrote `entry_sp`.
///
/// # Safety
/// That call has not ended, and no frame between has anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn abandon(entry_sp: usize) -> ! {
    // The first is `bti c`, for a host that is built with guarded branches.
    naked_asm!("hint #34", "mov sp, x0", "b {leave}", leave = sym leave)
}

/// The code of every host function. It keeps the activation in `x28`, which its caller loads anew.
#[unsafe(naked)]
unsafe extern "C" fn host_call() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        "hint #34",
        "ldr x28, [x27, #{innermost}]",
        "ldr x28, [x28]",
        "sub sp, sp, #80",
        ".cfi_def_cfa_offset 80",
        registers!("stp" callee_saved at "sp"),
        "stp x29, x30, [sp, #64]",
        ".cfi_offset x30, -8",
        "add x16, sp, #72",
        "str x16, [x28, #{guest_sp}]",
        // The frame's address is `[x28 + guest_sp] + 8`.
        ".cfi_escape 0x0f, 5, 0x8c, {guest_sp}, 0x06, 0x23, 8",
        "ldr x16, [x28, #{host_sp}]",
        "sub sp, x16, #{frame}",
        registers!("stp" image at "sp"),
        "mov x0, x27",
        "mov x1, sp",
        "mov x2, x28",
        "bl {dispatch}",
        registers!("ldp" image at "sp"),
        "ldr x16, [x28, #{guest_sp}]",
        "ldr x30, [x16]",
        "add sp, x16, #8",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        innermost = const offset_of!(HostContext, innermost),
        host_sp = const offset_of!(Crossing, host_sp),
        guest_sp = const offset_of!(Crossing, guest_sp),
        frame = const size_of::<Registers>(),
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
        "hint #34",
        registers!("ldp" callee_saved at "x0"),
        "ldr x29, [x0, #64]",
        "ldr x27, [x0, #{context}]",
        "ldr x28, [x27]",
        "ldr x16, [x0, #{pc}]",
        "ldr x17, [x0, #{sp}]",
        "mov sp, x17",
        "br x16",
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
        ".cfi_startproc",
        ".cfi_signal_frame",
        "hint #34",
        "sub sp, sp, #{frame} + 32",
        registers!("stp" image at "sp"),
        "str x17, [sp, #{frame}]",
        "stp x19, x30, [sp, #{frame} + 16]",
        "mov x19, sp",
        ".cfi_def_cfa x19, {frame} + 32",
        ".cfi_offset x30, -8",
        "bl {innermost}",
        "mov x3, x0",
        "ldr x16, [x0, #{host_sp}]",
        "mov sp, x16",
        "ldr x0, [x19, #{frame}]",
        "mov x1, x27",
        "add x2, x19, #{frame} + 24",
        "bl {first_call}",
        "mov x16, x0",
        "mov sp, x19",
        registers!("ldp" image at "sp"),
        "ldp x19, x30, [sp, #{frame} + 16]",
        "add sp, sp, #{frame} + 32",
        "br x16",
        ".cfi_endproc",
        frame = const size_of::<Registers>(),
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

/// Makes the interrupted thread return from the `enter` that wrote `entry_sp`.
pub(super) fn resume_at_entry(context: &mut libc::ucontext_t, entry_sp: usize) {
    context.uc_mcontext.sp = entry_sp as _;
    context.uc_mcontext.pc = leave as *const () as _;
    // A signal just after an indirect branch leaves BTYPE set, and a host with guarded branches would then fault.
    context.uc_mcontext.pstate &= !(0b11 << 10);
}

/// No vector register has a state that slows other code.
pub(crate) fn clean_up_vectors() {}

/// Makes new code visible to instruction fetches on every core. Cleaning the caches reaches all cores, but each must
/// also drop what it has fetched already, which only the kernel can make it do.
pub(in crate::os) fn flush_instructions(addresses: Range<usize>) -> io::Result<()> {
    clean_caches(addresses)?;
    super::thread::synchronise_cores()
}

/// Enough for a branch that is replaced by another, which a core may go on taking for a while.
pub(in crate::os) fn clean_caches(addresses: Range<usize>) -> io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the addresses are readable, and their contents do not change.
    unsafe { __clear_cache(addresses.start, addresses.end) };
    Ok(())
}
