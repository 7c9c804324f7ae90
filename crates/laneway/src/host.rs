//! Calls from guests to the host.

use crate::call::{Activation, Failure};
use crate::context::{FuncRecord, Header, NO_INSTANCE};
use crate::os::{self, Position, Registers};
use crate::signature::{OVERFLOW_CELLS, Signature};
use crate::store::{Private, StoreCore, StoreInner};
use crate::{AsStore, Engine, Error, Extern, Func, FuncType, Result, Val};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// What a host function sees of the store and of the instance that calls it.
pub struct Caller<'a, T> {
    pub(crate) store: &'a mut StoreInner<T>,
    instance: usize,
}

impl<T> Caller<'_, T> {
    pub fn data(&self) -> &T {
        &self.store.data
    }

    pub fn data_mut(&mut self) -> &mut T {
        &mut self.store.data
    }

    pub fn engine(&self) -> &Engine {
        &self.store.core.engine
    }

    /// An export of the instance that imported the host function. A function that was not reached through an import
    /// sees no exports.
    pub fn get_export(&self, name: &str) -> Option<Extern> {
        let store = &self.store.core;
        store.instances.get(self.instance)?.export(store, name)
    }

    pub(crate) fn reborrow(&mut self) -> Caller<'_, T> {
        Caller { store: self.store, instance: self.instance }
    }
}

impl<T: 'static> AsStore for Caller<'_, T> {
    type Data = T;

    fn inner(&self, _: Private) -> &StoreInner<T> {
        self.store
    }

    fn inner_mut(&mut self, _: Private) -> &mut StoreInner<T> {
        self.store
    }
}

/// Takes its arguments from the registers and leaves its results there. The pointer is to a whole `StoreInner`.
type Body = Arc<dyn Fn(*mut StoreCore, &HostContext, &mut Registers) -> Result<()> + Send + Sync>;

/// A host function that can be added to any store of `T`.
pub struct HostFunc<T> {
    pub(crate) ty: FuncType,
    body: Body,
    invariant: PhantomData<fn(T) -> T>,
}

impl<T> Clone for HostFunc<T> {
    fn clone(&self) -> Self {
        HostFunc { ty: self.ty.clone(), body: self.body.clone(), invariant: PhantomData }
    }
}

impl<T: 'static> HostFunc<T> {
    pub(crate) fn new(
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &Signature, &mut Registers) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let longest = ty.params().len().max(ty.results().len());
        assert!(longest <= OVERFLOW_CELLS, "a function has at most {OVERFLOW_CELLS} parameters and as many results");
        let body = move |store: *mut StoreCore, context: &HostContext, registers: &mut Registers| {
            // SAFETY: `add_to` puts the function only into stores of `T`, and `invoke` has lent out the whole store.
            let store = unsafe { &mut *store.cast::<StoreInner<T>>() };
            body(Caller { store, instance: context.header.instance }, &context.signature, registers)
        };
        HostFunc { ty, body: Arc::new(body), invariant: PhantomData }
    }

    pub(crate) fn untyped(
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        HostFunc::new(ty, move |mut caller, signature, registers| {
            let ty = &signature.ty;
            let mut values = std::mem::take(&mut caller.store.core.spare_values);
            values.clear();
            values.extend(ty.params().iter().chain(ty.results()).map(|&ty| Val::default_for(ty)));
            let (params, results) = values.split_at_mut(ty.params().len());
            caller.store.core.read_values(registers, &signature.params, ty.params(), params);
            body(caller.reborrow(), params, results)?;
            caller.store.core.write_values(registers, &signature.results, ty.results(), results)?;
            caller.store.core.spare_values = values;
            Ok(())
        })
    }

    /// Makes the function part of a store.
    pub(crate) fn add_to(self, store: &mut StoreInner<T>) -> Func {
        let signature = store.core.signatures.intern(&self.ty);
        HostContext::add(&mut store.core, signature, self.body, NO_INSTANCE)
    }
}

/// The context in a host function's record.
#[repr(C)]
pub(crate) struct HostContext {
    header: Header,
    record: FuncRecord,
    signature: Arc<Signature>,
    body: Body,
}

impl HostContext {
    fn add(store: &mut StoreCore, signature: u32, body: Body, instance: usize) -> Func {
        let context = Arc::new_cyclic(|this| HostContext {
            header: Header::new(None, store.overflow_area.address(), instance),
            record: FuncRecord { code: os::host_call_address(), context: this.as_ptr() as usize, signature },
            signature: store.signatures.get(signature).clone(),
            body,
        });
        let func = Func(store.handle(&raw const context.record as usize));
        store.host_contexts.push(context);
        func
    }
}

/// The record by which `instance` calls an imported function. A host function learns from it who its caller is.
pub(crate) fn record_for_import(store: &mut StoreCore, func: Func, instance: usize) -> Result<FuncRecord> {
    let record = func.record(store)?;
    if record.code != os::host_call_address() {
        return Ok(record);
    }
    // SAFETY: the context of a record with this code is a `HostContext`, which the store keeps alive.
    let body = unsafe { &*(record.context as *const HostContext) }.body.clone();
    HostContext::add(store, record.signature, body, instance).record(store)
}

/// Runs a host function for the host-call routine. Gives zero, or the stack pointer by which to abandon the guest.
///
/// # Safety
/// Only that routine may call this. `return_slot` is the address of its return address.
pub(crate) unsafe extern "C" fn dispatch(
    context: &HostContext,
    registers: &mut Registers,
    return_slot: usize,
) -> usize {
    // SAFETY: guests run only inside an activation.
    let activation = unsafe { &*Activation::current() };
    let body = || (context.body)(activation.store, context, registers);
    let outcome = activation.as_host(|| catch_unwind(AssertUnwindSafe(body)));
    let in_time = |()| if crate::is_out_of_time() { Err(crate::TrapCode::Timeout.into()) } else { Ok(()) };
    let failure = match outcome.map(|result| result.and_then(in_time)) {
        Ok(Ok(())) => return 0,
        Ok(Err(mut error)) => {
            if let Error::Trap(trap) = &mut error {
                // SAFETY: the host function has returned, and the frames of its callers are still on the stack.
                unsafe { activation.extend_backtrace(trap, Position::after_return(return_slot)) };
            }
            Failure::Error(error)
        }
        Err(payload) => Failure::Panic(payload),
    };
    activation.fail(failure)
}
