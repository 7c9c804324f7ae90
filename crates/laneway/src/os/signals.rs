//! Turns the faults of guest code into traps, and passes on all others.

use super::{Access, Mapping, Position, cpu, timer};
use libc::{c_int, c_void, siginfo_t};
use std::sync::{Once, OnceLock};
use std::{io, mem, ptr};

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];

/// What each of `SIGNALS` did before.
static PREVIOUS: OnceLock<[libc::sigaction; 3]> = OnceLock::new();

static PREVIOUS_FOR_TIMER: OnceLock<libc::sigaction> = OnceLock::new();

/// What the CPU refused to do.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Access { address: usize },
    Instruction,
}

pub(super) fn install_handlers() {
    static INSTALL: Once = Once::new();
    // SAFETY: zeros are a valid `sigaction`, the pointers are to locals, and `handle` is an SA_SIGINFO handler.
    INSTALL.call_once(|| unsafe {
        // The earlier handlers are recorded first, since another thread may fault as soon as ours is in place.
        PREVIOUS.get_or_init(|| {
            SIGNALS.map(|signal| {
                let mut previous = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut previous);
                previous
            })
        });
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = cpu::signal_entry as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        for signal in SIGNALS {
            assert_eq!(libc::sigaction(signal, &action, ptr::null_mut()), 0, "cannot handle signal {signal}");
        }
    });
}

/// Without `SA_RESTART`, so that the signal ends a system call that blocks.
pub(super) fn install_timer_handler() {
    // SAFETY: as in `install_handlers`.
    PREVIOUS_FOR_TIMER.get_or_init(|| unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = cpu::signal_entry as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        assert_eq!(libc::sigaction(timer::signal(), &action, &mut previous), 0, "cannot handle the timer's signal");
        previous
    });
}

pub(super) unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t` to an SA_SIGINFO handler.
    let (code, address, machine) =
        unsafe { ((*info).si_code, (*info).si_addr() as usize, &mut *context.cast::<libc::ucontext_t>()) };
    // A code of zero or less marks a signal that a process sent.
    let is_timer = signal == timer::signal();
    let is_fault = code > 0 && !is_timer;
    // SAFETY: as above.
    if is_timer && (timer::is_ours(unsafe { &*info }) || crate::call::wants_to_be_stopped()) {
        if let Some(entry_sp) = crate::call::catch_timeout(Position::of_signal(machine)) {
            cpu::resume_at_entry(machine, entry_sp);
        }
        return;
    }
    let fault = if signal == libc::SIGILL { Fault::Instruction } else { Fault::Access { address } };
    if is_fault && let Some(entry_sp) = crate::call::catch_fault(fault, Position::of_signal(machine)) {
        return cpu::resume_at_entry(machine, entry_sp);
    }

    let index = SIGNALS.iter().position(|&handled| handled == signal);
    let previous = index.map_or(PREVIOUS_FOR_TIMER.get(), |index| PREVIOUS.get().map(|all| &all[index]));
    let Some(previous) = previous else { return };
    // SAFETY: the earlier handler is called with the signature that its flags declare.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault strikes again on return, now with its default effect. A sent signal must be repeated.
                libc::sigaction(signal, previous, ptr::null_mut());
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler)(
                    signal, info, context,
                );
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// A thread's stack for signal handlers, which must run even when the guest stack is exhausted.
pub(super) struct SignalStack(Mapping);

impl SignalStack {
    const GUARD: usize = 64 << 10;
    const SIZE: usize = 128 << 10;

    pub fn install() -> io::Result<SignalStack> {
        let mut mapping = Mapping::reserve(Self::GUARD + Self::SIZE)?;
        mapping.protect(Self::GUARD..Self::GUARD + Self::SIZE, Access::ReadWrite)?;
        let stack =
            libc::stack_t { ss_sp: (mapping.start() + Self::GUARD) as *mut _, ss_flags: 0, ss_size: Self::SIZE };
        // SAFETY: the pages stay mapped until `drop` has withdrawn them.
        match unsafe { libc::sigaltstack(&stack, ptr::null_mut()) } {
            0 => Ok(SignalStack(mapping)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let disabled = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: Self::SIZE };
        let mut current = disabled;
        // SAFETY: both pointers are to locals, and this runs on the thread that installed the stack.
        unsafe {
            libc::sigaltstack(ptr::null(), &mut current);
            if self.0.addresses().contains(&(current.ss_sp as usize)) {
                libc::sigaltstack(&disabled, ptr::null_mut());
            }
        }
    }
}
