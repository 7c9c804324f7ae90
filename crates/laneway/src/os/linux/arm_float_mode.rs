//! The floating-point mode on ARM, where one register holds it and all its controls are zero in the standard mode.

use super::cpu::{FLOAT_CONTROLS, read_float_register, write_float_register};

/// How floats are rounded, whether subnormals are flushed, and which exceptions fault.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct FloatMode(usize);

impl FloatMode {
    #[inline]
    pub fn current() -> FloatMode {
        FloatMode(read_float_register())
    }

    /// A write may stall the CPU, so one that would change no result is left out.
    #[inline]
    pub fn install(self) {
        if !FloatMode(read_float_register() ^ self.0).is_standard() {
            // SAFETY: the mode is the standard one, or the one in which the host was running already.
            unsafe { write_float_register(self.0) };
        }
    }

    #[inline]
    pub fn is_standard(self) -> bool {
        self.0 & FLOAT_CONTROLS == 0
    }

    #[inline]
    pub fn made_standard(self) -> FloatMode {
        FloatMode(self.0 & !FLOAT_CONTROLS)
    }
}
