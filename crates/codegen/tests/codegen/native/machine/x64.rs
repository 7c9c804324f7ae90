//! The way into machine code and out of it on x86-64.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use super::{Position, Registers};

pub const INTS: usize = 8;
/// rbx, rbp, r12, r13, r14, r15.
pub const PRESERVED: usize = 6;
pub const HEAP_RESERVATION: usize = (8 << 30) + (64 << 10);
pub const HEAP_START: usize = 0;
pub const HEAP_BIAS: usize = 0;

/// What `enter` pushes on the guest's stack before its call.
pub const ENTRY_FRAME_BYTES: u64 = 16;

#[unsafe(naked)]
pub unsafe extern "C" fn enter(registers: *mut Registers) {
    naked_asm!(
        ".irp r, rbx, rbp, r12, r13, r14, r15; push \\r; .endr",
        "mov r11, rdi",
        "mov [r11 + {host_stack}], rsp",
        "mov rsp, [r11 + {guest_stack}]",
        "push r11; push r11",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movaps xmm\\n, [r11 + 16 * \\n]; .endr",
        "add r11, {ints}",
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax, r10, rbx, rbp, r12, r13, r14, r15; mov \\r, [r11]; add r11, 8; .endr",
        "call [r11]",
        "mov r11, [rsp]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movaps [r11 + 16 * \\n], xmm\\n; .endr",
        "mov rsp, [r11 + {host_stack}]",
        "add r11, {ints}",
        ".irp r, rax, rdx, rcx, rsi, rdi, r8, r9, r10, rbx, rbp, r12, r13, r14, r15; mov [r11], \\r; add r11, 8; .endr",
        "jmp {leave}",
        ints = const offset_of!(Registers, ints),
        guest_stack = const offset_of!(Registers, guest_stack),
        host_stack = const offset_of!(Registers, host_stack),
        leave = sym leave,
    )
}

/// Returns from `enter`, given the host's stack.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(".irp r, r15, r14, r13, r12, rbp, rbx; pop \\r; .endr", "ret")
}

/// Makes the interrupted thread return from `enter`, and gives where it was.
pub fn divert(context: &mut libc::ucontext_t, host_stack: usize) -> Position {
    let saved = &mut context.uc_mcontext.gregs;
    let pc = std::mem::replace(&mut saved[libc::REG_RIP as usize], leave as *const () as i64) as u64;
    let sp = std::mem::replace(&mut saved[libc::REG_RSP as usize], host_stack as i64) as u64;
    Position { pc, sp, link: None }
}

/// Gives how far the stack is from its alignment.
pub fn spoil_registers() -> usize {
    let stack: usize;
    // SAFETY: only registers that the C convention gives up are written.
    unsafe {
        asm!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; pcmpeqb xmm\\n, xmm\\n; .endr",
            ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov \\r, rsp; .endr",
            out("rax") stack,
            clobber_abi("C"),
        );
    }
    stack % 16
}
