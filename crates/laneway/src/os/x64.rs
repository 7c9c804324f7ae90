//! The crossings between host and guest on x86-64: one routine in, one routine out, and the way back after a trap.

use super::stack::HOST_RESERVE;
use crate::context::FuncRecord;
use laneway_codegen::abi::Places;
use std::arch::naked_asm;

/// The convention that the routines below follow.
pub(crate) const PLACES: Places = Places::X64;

/// The registers that carry arguments or results, each kind in the order in which the convention uses them.
#[repr(C, align(16))]
#[derive(Default)]
pub struct Registers {
    pub integers: [usize; 8],
    pub vectors: [u128; 8],
}

/// A place in running code: an instruction and the stack pointer there.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub pc: usize,
    pub sp: usize,
}

impl Position {
    pub(super) fn of_signal(context: &libc::ucontext_t) -> Position {
        let register = |name: libc::c_int| context.uc_mcontext.gregs[name as usize] as usize;
        Position { pc: register(libc::REG_RIP), sp: register(libc::REG_RSP) }
    }

    /// Where the function that is here returns to, given the depth of its frame.
    ///
    /// # Safety
    /// The position is on a live stack, and the depth is the one that the image gives for it.
    pub unsafe fn caller(self, depth: usize) -> Position {
        // SAFETY: the return address lies just above the frame.
        unsafe { Position::after_return(self.sp + depth) }
    }

    /// Where the return address stored at `slot` leads.
    ///
    /// # Safety
    /// `slot` is the address of a return address on a live stack.
    pub unsafe fn after_return(slot: usize) -> Position {
        // SAFETY: the caller vouches for the slot.
        Position { pc: unsafe { *(slot as *const usize) }, sp: slot + size_of::<usize>() }
    }
}

macro_rules! load {
    ($mov:literal, $image:literal, $start:literal, $size:literal, $($index:literal $register:literal)*) => {
        concat!($($mov, " ", $register, ", [", $image, " + ", $start, " + ", $size, " * ", $index, "]\n",)*)
    };
}

macro_rules! store {
    ($mov:literal, $image:literal, $start:literal, $size:literal, $($index:literal $register:literal)*) => {
        concat!($($mov, " [", $image, " + ", $start, " + ", $size, " * ", $index, "], ", $register, "\n",)*)
    };
}

/// Loads or stores one group of registers of the `Registers` that `$image` points to.
#[rustfmt::skip]
macro_rules! registers {
    ($move:ident arguments at $image:literal) => {
        $move!("mov", $image, 0, 8, 0 "rdi" 1 "rsi" 2 "rdx" 3 "rcx" 4 "r8" 5 "r9" 6 "rax" 7 "r10")
    };
    ($move:ident results at $image:literal) => {
        $move!("mov", $image, 0, 8, 0 "rax" 1 "rdx" 2 "rcx" 3 "rsi" 4 "rdi" 5 "r8" 6 "r9" 7 "r10")
    };
    ($move:ident vectors at $image:literal) => {
        $move!("movaps", $image, 64, 16, 0 "xmm0" 1 "xmm1" 2 "xmm2" 3 "xmm3" 4 "xmm4" 5 "xmm5" 6 "xmm6" 7 "xmm7")
    };
}

/// Calls a function with the arguments in `registers`, and leaves its results there. Runs it on the stack that ends
/// at `stack_top`, or on the current one if that is zero. Writes to `entry_sp` the stack pointer from which a trap
/// or a failed host function can end the call early.
///
/// # Safety
/// The record is live, the arguments fit its signature, and the stack is a `GuestStack`.
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn enter(
    registers: *mut Registers,
    record: *const FuncRecord,
    stack_top: usize,
    entry_sp: *mut usize,
) {
    naked_asm!(
        "push rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "push rax", // Aligns the stack.
        "mov [rcx], rsp",
        "mov rbp, rsp",
        "mov rbx, rdi",
        "test rdx, rdx",
        "cmovnz rsp, rdx",
        "mov r11, [rsi]",
        "mov r14, [rsi + 8]",
        "mov r15, [r14]",
        registers!(load arguments at "rbx"),
        registers!(load vectors at "rbx"),
        "call r11",
        registers!(store results at "rbx"),
        registers!(store vectors at "rbx"),
        "mov rsp, rbp",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// The end of `enter`. It is jumped to, with the stack pointer that `enter` wrote to `entry_sp`.
#[unsafe(naked)]
unsafe extern "sysv64" fn leave() {
    naked_asm!("pop rax", "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "ret")
}

/// Returns from the `enter` that wrote `entry_sp`.
///
/// # Safety
/// That call has not ended, and no frame between has anything to drop.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn abandon(entry_sp: usize) -> ! {
    naked_asm!("mov rsp, rdi", "jmp {leave}", leave = sym leave)
}

/// The code of every host function. Its first instruction faults unless the host's reserve of stack is left.
#[unsafe(naked)]
unsafe extern "sysv64" fn host_call() {
    naked_asm!(
        "test byte ptr [rsp - {reserve}], al",
        "mov r11, [r14 + {shortcut}]",
        "test r11, r11",
        "jz 3f",
        "movq xmm6, r14",
        "movq xmm7, rsp",
        "jmp r11",
        "3:",
        "sub rsp, {frame}",
        registers!(store arguments at "rsp"),
        registers!(store vectors at "rsp"),
        "mov rdi, r14",
        "mov rsi, rsp",
        "lea rdx, [rsp + {frame}]",
        "call {dispatch}",
        "test rax, rax",
        "jnz 2f",
        registers!(load results at "rsp"),
        registers!(load vectors at "rsp"),
        "add rsp, {frame}",
        "ret",
        "2:",
        "mov rsp, rax",
        "jmp {leave}",
        reserve = const HOST_RESERVE,
        shortcut = const std::mem::offset_of!(crate::host::HostContext, shortcut.entry),
        frame = const size_of::<Registers>() + 8,
        dispatch = sym crate::host::dispatch,
        leave = sym leave,
    )
}

/// How far into the host-call routine the instruction is that probes the stack.
pub(crate) const HOST_PROBE_OFFSET: usize = 0;

pub(crate) fn host_call_address() -> usize {
    host_call as *const () as usize
}

/// Calls the signal handler on an aligned stack, which QEMU 7.2's user mode does not provide.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn signal_entry() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "and rsp, -16",
        "call {handle}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        handle = sym super::signals::handle,
    )
}

/// Makes the interrupted thread return from the `enter` that wrote `entry_sp`.
pub(super) fn resume_at_entry(context: &mut libc::ucontext_t, entry_sp: usize) {
    context.uc_mcontext.gregs[libc::REG_RSP as usize] = entry_sp as i64;
    context.uc_mcontext.gregs[libc::REG_RIP as usize] = leave as *const () as i64;
}

/// The CPU keeps its instruction cache coherent by itself.
pub(super) fn flush_instructions(_: std::ops::Range<usize>) -> std::io::Result<()> {
    Ok(())
}
