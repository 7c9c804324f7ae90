//! The way into machine code and out of it on AArch64.

use std::arch::{asm, naked_asm};
use std::mem::{offset_of, replace};

use super::{Position, Registers};

pub const INTS: usize = 8;
/// x18, x29, and x19 to x28.
pub const PRESERVED: usize = 12;
pub const HEAP_RESERVATION: usize = (8 << 30) + (64 << 10);
pub const HEAP_START: usize = 0;
pub const HEAP_BIAS: usize = 0;

/// What `enter` pushes on the guest's stack before its call.
pub const ENTRY_FRAME_BYTES: u64 = 16;

/// Loads or stores the registers of `Registers`, moving x17 on from its start.
macro_rules! each_register {
    ($op:literal) => {
        concat!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; ",
            $op,
            " q\\n, [x17], #16; .endr\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 18, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28; ",
            $op,
            " x\\n, [x17], #8; .endr"
        )
    };
}

#[unsafe(naked)]
pub unsafe extern "C" fn enter(registers: *mut Registers) {
    naked_asm!(
        ".irp r, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30; str \\r, [sp, #-16]!; .endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15; str d\\n, [sp, #-16]!; .endr",
        "mov x17, x0",
        "mov x16, sp",
        "str x16, [x17, #{host_stack}]",
        "ldr x16, [x17, #{guest_stack}]",
        "mov sp, x16",
        "str x17, [sp, #-16]!",
        each_register!("ldr"),
        "ldr x17, [x17]",
        "blr x17",
        "ldr x17, [sp]",
        "ldr x16, [x17, #{host_stack}]",
        "mov sp, x16",
        each_register!("str"),
        "b {leave}",
        guest_stack = const offset_of!(Registers, guest_stack),
        host_stack = const offset_of!(Registers, host_stack),
        leave = sym leave,
    )
}

/// Returns from `enter`, given the host's stack.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        ".irp n, 15, 14, 13, 12, 11, 10, 9, 8; ldr d\\n, [sp], #16; .endr",
        ".irp r, x30, x29, x28, x27, x26, x25, x24, x23, x22, x21, x20, x19; ldr \\r, [sp], #16; .endr",
        "ret",
    )
}

/// Makes the interrupted thread return from `enter`, and gives where it was.
pub fn divert(context: &mut libc::ucontext_t, host_stack: usize) -> Position {
    let saved = &mut context.uc_mcontext;
    let pc = replace(&mut saved.pc, leave as *const () as _);
    Position { pc, sp: replace(&mut saved.sp, host_stack as _), link: Some(saved.regs[30]) }
}

/// Gives how far the stack is from its alignment. The upper halves of v8 to v15 are spoilt too, and x18 is not.
pub fn spoil_registers() -> usize {
    let stack: usize;
    // SAFETY: only registers that the C convention gives up are written.
    unsafe {
        asm!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17; mov x\\n, sp; .endr",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; dup v\\n\\().2d, x0; .endr",
            ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31; dup v\\n\\().2d, x0; .endr",
            out("x0") stack,
            clobber_abi("C"),
        );
    }
    stack % 16
}
