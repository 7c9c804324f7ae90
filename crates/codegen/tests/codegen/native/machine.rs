//! Runs machine code in this process, on a stack of its own, and checks that it keeps the calling convention.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::Once;

use laneway_codegen::abi::{NATIVE_STACK_BYTES, OVERFLOW_CELL_BYTES, Place};
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{TrapCode, Type};
use laneway_codegen::{Image, Target};

use crate::support::world::{Addresses, CONTEXT_BYTES, HEAP_BYTES, Outcome, mix};

const HEAP_RESERVATION: usize = (8 << 30) + (64 << 10);
const STACK_GUARD: usize = 2 * NATIVE_STACK_BYTES as usize;
const STACK_BYTES: usize = 256 << 10;
const OVERFLOW_CELLS: usize = 64;
/// What fills the registers, and the parts of them, that carry nothing.
const JUNK: u64 = 0xdead_beef_badc_0ffe;

struct Mapping {
    start: *mut u8,
    len: usize,
}

impl Mapping {
    fn reserve(len: usize) -> Mapping {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED);
        Mapping { start: start.cast(), len }
    }

    fn protect(&mut self, offset: usize, len: usize, protection: i32) {
        assert!(offset + len <= self.len);
        // SAFETY: the range lies in our mapping, to which no reference is alive.
        assert_eq!(unsafe { libc::mprotect(self.start.add(offset).cast(), len, protection) }, 0);
    }

    fn address(&self) -> u64 {
        self.start.expose_provenance() as u64
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing points into it any more.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

/// An image that is ready to run.
pub struct Code {
    pub target: Target,
    pub image: Image,
    mapping: Mapping,
}

impl Code {
    pub fn load(target: Target, image: Image) -> Code {
        let len = image.bytes.len();
        let mut mapping = Mapping::reserve(len);
        mapping.protect(0, len, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the mapping is new, writable and as long as the image.
        unsafe { mapping.start.copy_from_nonoverlapping(image.bytes.as_ptr(), len) };
        mapping.protect(0, len, libc::PROT_READ | libc::PROT_EXEC);
        Code { target, image, mapping }
    }

    fn offset(&self, address: u64) -> Option<usize> {
        Some(address.wrapping_sub(self.mapping.address()) as usize).filter(|&offset| offset < self.image.code_len)
    }
}

/// The registers before a call and after it.
#[repr(C, align(16))]
struct Registers {
    vectors: [u128; 8],
    /// In the order of arguments, and afterwards of results.
    ints: [u64; 8],
    /// rbx, rbp, r12, r13, r14, r15.
    preserved: [u64; 6],
    code: u64,
    guest_stack: u64,
    host_stack: u64,
    fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug)]
struct Fault {
    signal: i32,
    address: u64,
    rip: u64,
    rsp: u64,
}

thread_local! {
    static RUNNING: Cell<*mut Registers> = const { Cell::new(null_mut()) };
}

/// What `enter` pushes on the guest's stack, the return address included.
const ENTRY_FRAME_BYTES: u64 = 24;

#[unsafe(naked)]
unsafe extern "C" fn enter(registers: *mut Registers) {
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

extern "C" fn on_signal(signal: i32, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the kernel passes valid pointers, and `RUNNING` is null or points to the registers of the call that
    // this thread is in. The frames that are abandoned are the guest's, which own nothing.
    unsafe {
        let Some(registers) = RUNNING.get().as_mut() else {
            libc::signal(signal, libc::SIG_DFL);
            return;
        };
        let saved = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let rip = std::mem::replace(&mut saved[libc::REG_RIP as usize], leave as *const () as i64) as u64;
        let rsp = std::mem::replace(&mut saved[libc::REG_RSP as usize], registers.host_stack as i64) as u64;
        registers.fault = Some(Fault { signal, address: (*info).si_addr() as u64, rip, rsp });
    }
}

/// Spoils every register that it may, and its result too if the stack is not aligned.
extern "C" fn native(count: u64, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    let stack: u64;
    // SAFETY: only registers that the C convention gives up are written.
    unsafe {
        asm!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; pcmpeqb xmm\\n, xmm\\n; .endr",
            ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov \\r, rsp; .endr",
            out("rax") stack,
            clobber_abi("C"),
        );
    }
    mix(&[count, a, b, c, d, e]) ^ (stack % 16)
}

pub struct Machine {
    heap: Mapping,
    stack: Mapping,
}

impl Machine {
    pub fn new() -> Machine {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            for signal in [libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGTRAP] {
                // SAFETY: zeros are a valid action, and the handler has the signature that SA_SIGINFO asks for. It
                // runs on the signal stack that the standard library gives each thread.
                unsafe {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    action.sa_sigaction = on_signal as *const () as usize;
                    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                    assert_eq!(libc::sigaction(signal, &action, null_mut()), 0);
                }
            }
        });
        let (mut heap, mut stack) = (Mapping::reserve(HEAP_RESERVATION), Mapping::reserve(STACK_GUARD + STACK_BYTES));
        heap.protect(0, HEAP_BYTES, libc::PROT_READ | libc::PROT_WRITE);
        stack.protect(STACK_GUARD, STACK_BYTES, libc::PROT_READ | libc::PROT_WRITE);
        Machine { heap, stack }
    }

    /// Calls the function at `index`. The contexts have records for it and those after it. Fails if the code does
    /// what no IR can.
    pub fn run(
        &mut self,
        code: &Code,
        index: usize,
        args: &[Datum],
        results: &[Type],
        heap: &[u8],
    ) -> Result<Outcome, String> {
        let junk = u128::from(JUNK) << 64 | u128::from(JUNK);
        let mut cells = [junk; OVERFLOW_CELLS];
        assert_eq!(size_of_val(&cells[0]), OVERFLOW_CELL_BYTES as usize);
        let mut contexts = [0; 2 * CONTEXT_BYTES];
        let start =
            |i: usize| code.image.functions.get(index + i).map_or(0, |at| code.mapping.address() + u64::from(at.start));
        let mut addresses = Addresses {
            heap: self.heap.address(),
            native: native as *const () as u64,
            code: std::array::from_fn(start),
            ..Addresses::default()
        };
        let mut registers = Registers {
            vectors: [junk; 8],
            ints: [JUNK; 8],
            preserved: [JUNK + 1, JUNK + 2, JUNK + 3, JUNK + 4, 0, addresses.heap],
            code: start(0),
            guest_stack: self.stack_top(),
            host_stack: 0,
            fault: None,
        };
        let mut places = code.target.places();
        for arg in args {
            let mut bytes = if arg.ty().is_int() { [0; 16] } else { junk.to_le_bytes() };
            bytes[..arg.bytes().len()].copy_from_slice(arg.bytes());
            match places.next(arg.ty()) {
                Place::Int(n) => registers.ints[usize::from(n)] = arg.bits(),
                Place::Vector(n) => registers.vectors[usize::from(n)] = u128::from_le_bytes(bytes),
                Place::Overflow(n) => cells[n as usize] = u128::from_le_bytes(bytes),
                Place::Pair(_) => unreachable!("registers have 64 bits"),
            }
        }
        addresses.overflow_area = cells.as_mut_ptr().expose_provenance() as u64;
        let contexts_at = &raw mut contexts;
        addresses.contexts = contexts_at.expose_provenance() as u64;
        registers.preserved[4] = addresses.contexts;
        let preserved = registers.preserved;

        assert_eq!(heap.len(), HEAP_BYTES);
        // SAFETY: the heap is mapped and writable for this length. The code touches only the memory set up here, and
        // faults end in `on_signal`, provided that the compiler is right, which is what the tests are to find out.
        let heap = unsafe {
            contexts_at.write(addresses.contexts());
            self.heap.start.copy_from_nonoverlapping(heap.as_ptr(), HEAP_BYTES);
            RUNNING.set(&raw mut registers);
            enter(RUNNING.get());
            RUNNING.set(null_mut());
            std::slice::from_raw_parts(self.heap.start, HEAP_BYTES)
        };
        if let Some(fault) = registers.fault {
            return Ok(Outcome::new(Err(self.trap(code, fault)?), heap, &contexts));
        }

        // A tail call through a record may end in the second context.
        if registers.preserved[4] == addresses.contexts + CONTEXT_BYTES as u64 {
            registers.preserved[4] = addresses.contexts;
        }
        if registers.preserved != preserved {
            return Err(format!("preserved registers went from {preserved:x?} to {:x?}", registers.preserved));
        }
        let mut places = code.target.places();
        let results = results.iter().map(|&ty| match places.next(ty) {
            Place::Int(n) => {
                let bits = registers.ints[usize::from(n)];
                let datum = Datum::scalar(ty, bits);
                if datum.bits() == bits { Ok(datum) } else { Err(format!("an {ty} result is {bits:#x}")) }
            }
            Place::Vector(n) => Ok(Datum::from_bytes(ty, &registers.vectors[usize::from(n)].to_le_bytes())),
            Place::Overflow(n) => Ok(Datum::from_bytes(ty, &cells[n as usize].to_le_bytes())),
            Place::Pair(_) => unreachable!("registers have 64 bits"),
        });
        Ok(Outcome::new(Ok(results.collect::<Result<_, _>>()?), heap, &contexts))
    }

    fn stack_top(&self) -> u64 {
        self.stack.address() + self.stack.len as u64
    }

    fn trap(&self, code: &Code, fault: Fault) -> Result<TrapCode, String> {
        let crash = || format!("a crash at the code offset {:x?}: {fault:x?}", code.offset(fault.rip));
        let offset = code.offset(fault.rip).ok_or_else(crash)?;
        let hits = |mapping: &Mapping, len| fault.address.wrapping_sub(mapping.address()) < len as u64;
        let trap = match fault.signal {
            libc::SIGILL => code.target.trap_at(&code.image.bytes[offset..]).ok_or_else(crash)?,
            libc::SIGSEGV if hits(&self.heap, HEAP_RESERVATION) => TrapCode::MemoryOutOfBounds,
            libc::SIGSEGV if hits(&self.stack, STACK_GUARD) => TrapCode::StackOverflow,
            _ => return Err(crash()),
        };
        self.unwind(code, offset, fault.rsp).ok_or_else(|| format!("the frame rows do not lead out of {}", crash()))?;
        Ok(trap)
    }

    /// Succeeds if the image's frame rows lead from a trap to the frame of `enter`.
    fn unwind(&self, code: &Code, mut offset: usize, mut rsp: u64) -> Option<()> {
        let frames = &code.image.frames;
        let readable = self.stack.address() + STACK_GUARD as u64..self.stack_top() - ENTRY_FRAME_BYTES;
        loop {
            rsp += u64::from(frames[frames.partition_point(|row| row.offset as usize <= offset) - 1].depth);
            if !readable.contains(&rsp) {
                return (rsp == readable.end).then_some(());
            }
            // SAFETY: the address lies in the mapped part of the guest's stack, on which nothing runs now.
            let return_address = unsafe { std::ptr::with_exposed_provenance::<u64>(rsp as usize).read_unaligned() };
            offset = code.offset(return_address.wrapping_sub(1))?;
            rsp += 8;
        }
    }
}
