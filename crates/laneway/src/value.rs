//! Values as the embedder sees them, and their bits as compiled code does.

use crate::store::{Handle, StoreCore, append, core, core_mut};
use crate::typed::Bits;
use crate::{AsStore, Error, Func, Result, ValType};
use std::any::Any;

/// A WebAssembly value. Floats are held as their bits, so that NaNs keep their payloads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Val {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    /// Lane 0 is in the least significant bits.
    V128(u128),
    FuncRef(Option<Func>),
    ExternRef(Option<ExternRef>),
}

impl Val {
    /// The zero or null of a type.
    pub fn default_for(ty: ValType) -> Val {
        match ty {
            ValType::I32 => Val::I32(0),
            ValType::I64 => Val::I64(0),
            ValType::F32 => Val::F32(0),
            ValType::F64 => Val::F64(0),
            ValType::V128 => Val::V128(0),
            ValType::FuncRef => Val::FuncRef(None),
            ValType::ExternRef => Val::ExternRef(None),
        }
    }

    pub fn ty(&self) -> ValType {
        match self {
            Val::I32(_) => ValType::I32,
            Val::I64(_) => ValType::I64,
            Val::F32(_) => ValType::F32,
            Val::F64(_) => ValType::F64,
            Val::V128(_) => ValType::V128,
            Val::FuncRef(_) => ValType::FuncRef,
            Val::ExternRef(_) => ValType::ExternRef,
        }
    }

    /// The value's bits, zero-extended, once it is known to be of the type `expected` and to belong to the store.
    pub(crate) fn to_bits(self, store: &StoreCore, expected: ValType) -> Result<u128> {
        if self.ty() != expected {
            return Err(Error::Usage(format!("type mismatch: expected {expected}, found {}", self.ty())));
        }
        match self {
            Val::I32(value) => value.into_bits(store),
            Val::I64(value) => value.into_bits(store),
            Val::F32(bits) => bits.into_bits(store),
            Val::F64(bits) => bits.into_bits(store),
            Val::V128(bits) => bits.into_bits(store),
            Val::FuncRef(func) => func.into_bits(store),
            Val::ExternRef(reference) => reference.into_bits(store),
        }
    }

    /// The value of type `ty` in the low part of `bits`, which come from the store.
    pub(crate) fn from_bits(store: &StoreCore, ty: ValType, bits: u128) -> Val {
        match ty {
            ValType::I32 => Val::I32(Bits::from_low_bits(store, bits)),
            ValType::I64 => Val::I64(Bits::from_low_bits(store, bits)),
            ValType::F32 => Val::F32(Bits::from_low_bits(store, bits)),
            ValType::F64 => Val::F64(Bits::from_low_bits(store, bits)),
            ValType::V128 => Val::V128(bits),
            ValType::FuncRef => Val::FuncRef(Bits::from_low_bits(store, bits)),
            ValType::ExternRef => Val::ExternRef(Bits::from_low_bits(store, bits)),
        }
    }
}

impl From<i32> for Val {
    fn from(value: i32) -> Val {
        Val::I32(value)
    }
}

impl From<i64> for Val {
    fn from(value: i64) -> Val {
        Val::I64(value)
    }
}

impl From<f32> for Val {
    fn from(value: f32) -> Val {
        Val::F32(value.to_bits())
    }
}

impl From<f64> for Val {
    fn from(value: f64) -> Val {
        Val::F64(value.to_bits())
    }
}

/// A reference to host data that guests can hold but not look into. The data lives as long as the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExternRef(pub(crate) Handle);

impl ExternRef {
    pub fn new(store: &mut impl AsStore, data: impl Any + Send + Sync) -> ExternRef {
        let store = core_mut(store);
        let index = append(&mut store.extern_data, Box::new(data));
        // Zero is the null reference.
        ExternRef(store.handle(index + 1))
    }

    #[track_caller]
    pub fn data<'a>(&self, store: &'a impl AsStore) -> &'a (dyn Any + Send + Sync) {
        let store = core(store);
        &*store.extern_data[store.expect(self.0) - 1]
    }
}
