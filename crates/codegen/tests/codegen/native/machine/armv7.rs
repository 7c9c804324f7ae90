//! The way into machine code and out of it on ARMv7.

use std::arch::{asm, naked_asm};
use std::mem::{offset_of, replace};

use laneway_codegen::abi::{HEAP_GUARDS, heap_bias};

use super::{Position, Registers};

pub const INTS: usize = 4;
/// r4 to r11.
pub const PRESERVED: usize = 8;
/// The heap has room for one page.
pub const HEAP_RESERVATION: usize = HEAP_GUARDS[0] + (64 << 10) + HEAP_GUARDS[1];
pub const HEAP_START: usize = HEAP_GUARDS[0];
pub const HEAP_BIAS: usize = heap_bias(1) as usize;

/// What `enter` pushes on the guest's stack before its call.
pub const ENTRY_FRAME_BYTES: u64 = 8;

#[unsafe(naked)]
pub unsafe extern "C" fn enter(registers: *mut Registers) {
    naked_asm!(
        ".fpu vfpv3-d16",
        "push {{r4-r12, lr}}",
        "vpush {{d8-d15}}",
        "mov r12, r0",
        "str sp, [r12, #{host_stack}]",
        "ldr sp, [r12, #{guest_stack}]",
        "push {{r0, r1}}",
        "vldm r12!, {{d0-d15}}",
        "ldm r12, {{r0-r12}}",
        "blx r12",
        "ldr r12, [sp]",
        "ldr sp, [r12, #{host_stack}]",
        "vstm r12!, {{d0-d15}}",
        "stm r12, {{r0-r11}}",
        "b {leave}",
        guest_stack = const offset_of!(Registers, guest_stack),
        host_stack = const offset_of!(Registers, host_stack),
        leave = sym leave,
    )
}

/// Returns from `enter`, given the host's stack.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(".fpu vfpv3-d16", "vpop {{d8-d15}}", "pop {{r4-r12, pc}}")
}

/// Makes the interrupted thread return from `enter`, and gives where it was.
pub fn divert(context: &mut libc::ucontext_t, host_stack: usize) -> Position {
    let saved = &mut context.uc_mcontext;
    let pc = replace(&mut saved.arm_pc, leave as *const () as _).into();
    Position { pc, sp: replace(&mut saved.arm_sp, host_stack as _).into(), link: Some(saved.arm_lr.into()) }
}

/// Gives how far the stack is from its alignment.
pub fn spoil_registers() -> usize {
    let stack: usize;
    // SAFETY: only registers that the C convention gives up are written.
    unsafe {
        asm!(
            ".irp r, r0, r1, r2, r3, r12; mov \\r, sp; .endr",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; vmov d\\n, r0, r1; .endr",
            out("r0") stack,
            clobber_abi("C"),
        );
    }
    stack % 8
}
