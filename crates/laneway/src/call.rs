//! Calls from the host into guests, and how they end early: by a trap, a host's error or a host's panic.

use crate::code::Code;
use crate::os::{self, Fault, GuestStack, Position, Registers, Timer};
use crate::store::{StoreCore, StoreInner};
use crate::trap::MAX_FRAMES;
use crate::{Error, Frame, Func, Module, Result, Trap, TrapCode};
use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, compiler_fence};

thread_local! {
    /// The thread's innermost activation, or null.
    static CURRENT: Cell<*const Activation> = const { Cell::new(std::ptr::null()) };

    /// The code addresses of the frames at the last fault. The signal handler may not allocate.
    static FAULT_FRAMES: [Cell<usize>; MAX_FRAMES] = const { [const { Cell::new(0) }; MAX_FRAMES] };

    static OUT_OF_TIME: AtomicBool = const { AtomicBool::new(false) };

    static PHASE: AtomicU8 = const { AtomicU8::new(Phase::Host as u8) };
}

/// Whether a call on this thread has run past [`Config::timeout`](crate::Config::timeout).
///
/// A host function that blocks should return once this is true; the call then ends in a trap. System calls on the
/// thread fail with `EINTR` from then on, which is the moment to ask.
#[inline]
pub fn is_out_of_time() -> bool {
    OUT_OF_TIME.with(|flag| flag.load(Relaxed))
}

/// What the thread is doing, for the timer's signal, which may come at any instruction.
#[derive(Clone, Copy)]
enum Phase {
    /// The store stands still. The code may be the guest's, or that which enters or leaves it.
    Guest,
    /// The store may be changing.
    Host,
    /// Runtime code that has nothing to drop, and asks to be abandoned.
    Stopping,
}

impl Phase {
    #[inline]
    fn enter(self) {
        compiler_fence(SeqCst);
        PHASE.with(|phase| phase.store(self as u8, Relaxed));
        compiler_fence(SeqCst);
    }

    fn is_current(self) -> bool {
        PHASE.with(|phase| phase.load(Relaxed)) == self as u8
    }
}

/// One call from the host that has not yet returned.
pub(crate) struct Activation {
    /// Points to the whole `StoreInner`, which the caller has lent for the call.
    pub store: *mut StoreCore,
    /// The guest stack with its guard.
    stack: Range<usize>,
    entry_sp: Cell<usize>,
    failure: Cell<Option<Failure>>,
}

/// Why a call ended early.
pub(crate) enum Failure {
    /// A trap, with the number of `FAULT_FRAMES` that belong to it.
    Fault(TrapCode, usize),
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// Calls `func`, leaving its results in `registers` and the overflow area.
///
/// # Safety
/// Those hold arguments that fit the function's signature and belong to the store.
#[inline]
pub(crate) unsafe fn invoke<T>(store: &mut StoreInner<T>, func: Func, registers: &mut Registers) -> Result<()> {
    let (record, limits) = (store.core.resolve(func.0)?, &store.core.engine.limits);
    let kept = GuestStack::kept(limits.stack_bytes).filter(|_| CURRENT.get().is_null() && limits.timeout.is_none());
    let store = std::ptr::from_mut(store).cast();
    // SAFETY: the record is the store's, the caller vouches for the arguments, and no call is using the kept stack.
    unsafe {
        match kept {
            Some(stack) => {
                run(store, record, registers, stack.end, stack).map_or(Ok(()), |cause| conclude(&*store, cause))
            }
            None => prepare_and_run(store, record, registers),
        }
    }
}

/// For a thread's first call, a call from a host function, and a call with a time limit.
unsafe fn prepare_and_run(store: *mut StoreCore, record: usize, registers: &mut Registers) -> Result<()> {
    // SAFETY: the caller has lent the store, and an activation is current only while it lives.
    let (limits, outer) = unsafe { ((*store).engine.limits, CURRENT.get().as_ref()) };
    let (here, no_stack) = (&raw const outer as usize, Error::cannot("map a stack for the guest"));
    let own_stack;
    let stack = match outer {
        None => GuestStack::keep(limits.stack_bytes).map_err(no_stack)?,
        // A call from a host function goes on using the stack that it runs on, so one limit covers all recursion.
        Some(outer) if outer.stack.contains(&here) => outer.stack.clone(),
        Some(_) => {
            own_stack = GuestStack::new(limits.stack_bytes).map_err(no_stack)?;
            own_stack.addresses()
        }
    };
    let stack_top = if stack.contains(&here) { 0 } else { stack.end };
    let timer = limits.timeout.map(Timer::start).transpose().map_err(Error::cannot("start a timer"))?;
    // SAFETY: the caller's promise is the same, and the stack lives until the end.
    let failure = unsafe { run(store, record, registers, stack_top, stack) };
    if let Some(timer) = timer {
        drop(timer);
        // If it was an outer call whose time ran out, that call's timer says so again.
        OUT_OF_TIME.with(|flag| flag.store(false, Relaxed));
    }
    // SAFETY: the guest has ended, so nothing else uses the store.
    failure.map_or(Ok(()), |cause| conclude(unsafe { &*store }, cause))
}

/// # Safety
/// As for [`invoke`] and [`os::enter`]. `stack` has the addresses of the guest stack that the call runs on.
#[inline(always)]
unsafe fn run(
    store: *mut StoreCore,
    record: usize,
    registers: &mut Registers,
    stack_top: usize,
    stack: Range<usize>,
) -> Option<Failure> {
    let activation = Activation { store, stack, entry_sp: Cell::new(0), failure: Cell::new(None) };
    let outer = CURRENT.replace(&activation);
    Phase::Guest.enter();
    // SAFETY: the record, arguments and stack are the caller's promise. Nothing unwinds out of `enter`, and the frames
    // that an early end abandons have nothing to drop.
    unsafe { os::enter(registers, record as *const _, stack_top, activation.entry_sp.as_ptr()) };
    Phase::Host.enter();
    CURRENT.set(outer);
    activation.failure.into_inner()
}

#[cold]
fn conclude(store: &StoreCore, failure: Failure) -> Result<()> {
    match failure {
        Failure::Error(error) => Err(error),
        Failure::Panic(payload) => std::panic::resume_unwind(payload),
        Failure::Fault(code, depth) => {
            let mut trap = Trap::from(code);
            FAULT_FRAMES.with(|pcs| trap.frames.extend(pcs[..depth].iter().filter_map(|pc| frame_at(store, pc.get()))));
            Err(trap.into())
        }
    }
}

impl Activation {
    #[inline]
    pub fn current() -> *const Activation {
        CURRENT.get()
    }

    /// Runs code that may change the store.
    #[inline]
    pub fn as_host<R>(&self, work: impl FnOnce() -> R) -> R {
        Phase::Host.enter();
        let result = work();
        Phase::Guest.enter();
        result
    }

    /// Ends the call if its time is up. A loop of long libcalls would otherwise hardly ever be caught in guest code.
    ///
    /// # Safety
    /// No frame between here and the guest's has anything to drop.
    #[inline]
    pub unsafe fn stop_if_out_of_time(&self) {
        if is_out_of_time() {
            Phase::Stopping.enter();
            Timer::fire();
            Phase::Guest.enter();
        }
    }

    /// Records why the call ends, and gives the stack pointer by which to end it.
    pub fn fail(&self, failure: Failure) -> usize {
        self.failure.set(Some(failure));
        self.entry_sp.get()
    }

    /// Adds this activation's frames to a trap that is leaving a host function.
    ///
    /// # Safety
    /// `caller` is where that function would return to, and it no longer uses the store.
    pub unsafe fn extend_backtrace(&self, trap: &mut Trap, caller: Position) {
        // SAFETY: the store is not in use, and the position is that of a live frame.
        let (store, pcs) = unsafe { (&*self.store, walk(&*self.store, caller, true)) };
        let room = MAX_FRAMES - trap.frames.len();
        trap.frames.extend(pcs.take(room).filter_map(|pc| frame_at(store, pc)));
    }
}

/// Decides, inside the signal handler, whether a fault is a trap. If so, gives the stack pointer that ends the call.
pub(crate) fn catch_fault(fault: Fault, at: Position) -> Option<usize> {
    // SAFETY: an activation is current only while it lives.
    let activation = unsafe { CURRENT.get().as_ref()? };
    // SAFETY: faults are synchronous, and the store's lists change only in runtime code that does not fault.
    let store = unsafe { &*activation.store };
    let at_host_call = at.pc == os::host_call_address() + os::HOST_PROBE_OFFSET;
    let code = if at_host_call { None } else { Some(code_at(store, at.pc)?) };
    let trap = match fault {
        Fault::Instruction => code?.trap_at(at.pc)?,
        Fault::Access { address } if activation.stack.contains(&address) => TrapCode::StackOverflow,
        Fault::Access { address } => {
            store.memories.iter().find(|memory| memory.reservation().addresses().contains(&address))?;
            TrapCode::MemoryOutOfBounds
        }
    };
    // SAFETY: the position is in guest code, or at the start of the host-call routine, which has no frame yet.
    let pcs = unsafe { walk(store, if at_host_call { at.caller(0) } else { at }, at_host_call) };
    let depth = FAULT_FRAMES.with(|frames| frames.iter().zip(pcs).map(|(frame, pc)| frame.set(pc)).count());
    Some(activation.fail(Failure::Fault(trap, depth)))
}

/// Whether the thread has sent the timer's signal to itself.
pub(crate) fn wants_to_be_stopped() -> bool {
    Phase::Stopping.is_current()
}

/// Notes, inside the signal handler, that time is up. If the call can end here, gives the stack pointer that ends it.
pub(crate) fn catch_timeout(at: Position) -> Option<usize> {
    OUT_OF_TIME.with(|flag| flag.store(true, Relaxed));
    // SAFETY: an activation is current only while it lives.
    let activation = unsafe { CURRENT.get().as_ref()? };
    // SAFETY: in this phase nothing changes the store.
    let in_guest = Phase::Guest.is_current() && code_at(unsafe { &*activation.store }, at.pc).is_some();
    // Frames can be walked only from a call or a trap, so the backtrace has just the innermost function.
    (in_guest || Phase::Stopping.is_current()).then(|| {
        FAULT_FRAMES.with(|frames| frames[0].set(at.pc));
        activation.fail(Failure::Fault(TrapCode::Timeout, in_guest.into()))
    })
}

/// An address inside each guest function from `start` outwards, up to the routine that entered the guest.
///
/// # Safety
/// `start` is a position on this thread's stack, whose frames stay in place while the iterator is used.
unsafe fn walk(store: &StoreCore, start: Position, is_return_address: bool) -> impl Iterator<Item = usize> {
    let mut next = (start, is_return_address);
    std::iter::from_fn(move || {
        let (position, is_return_address) = next;
        // A return address may lie just past the end of the function that made the call.
        let pc = position.pc.wrapping_sub(is_return_address.into());
        let depth = code_at(store, pc)?.frame_depth(pc)?;
        // SAFETY: the depth is the image's.
        next = (unsafe { position.caller(depth) }, true);
        Some(pc)
    })
}

fn module_at(store: &StoreCore, pc: usize) -> Option<&Module> {
    store.instances.iter().map(|instance| &instance.module).find(|module| module.code().contains(pc))
}

fn code_at(store: &StoreCore, pc: usize) -> Option<&Code> {
    module_at(store, pc).map(Module::code)
}

fn frame_at(store: &StoreCore, pc: usize) -> Option<Frame> {
    let module = module_at(store, pc)?;
    Some(Frame::of_body(module.info(), module.code().body_at(pc)?))
}
