//! Linux. What also depends on the CPU is in the `cpu` module's file.

#[cfg(not(target_arch = "x86_64"))]
mod arm_float_mode;
#[cfg(feature = "compiler")]
pub(super) mod code_space;
#[cfg_attr(target_arch = "x86_64", path = "x64.rs")]
#[cfg_attr(target_arch = "arm", path = "armv7.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub(super) mod cpu;
mod debugger;
pub(super) mod file;
pub(super) mod futex;
#[cfg(not(target_arch = "x86_64"))]
mod link_register;
pub(super) mod mapping;
pub(super) mod sampler;
pub(super) mod seal;
mod signals;
pub(super) mod thread;
pub(super) mod timer;
pub(super) mod tools;

pub(crate) use crate::libcalls::memmove;
pub(crate) use signals::catch_faults;
