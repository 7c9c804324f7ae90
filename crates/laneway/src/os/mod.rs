//! Everything that depends on the operating system. What also depends on the CPU is in the `cpu` module's file.

#[cfg(not(all(
    target_os = "linux",
    any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_endian = "little"),
        all(target_arch = "arm", target_abi = "eabihf")
    )
)))]
compile_error!("Laneway's runtime supports only Linux on x86-64, on AArch64 and on ARMv7 with hardware floats");

#[cfg_attr(target_arch = "x86_64", path = "x64.rs")]
#[cfg_attr(target_arch = "arm", path = "armv7.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod cpu;
mod file;
#[cfg(not(target_arch = "x86_64"))]
mod link_register;
mod mapping;
mod shortcut;
mod signals;
mod stack;
mod timer;

pub(crate) use cpu::{HOST_PROBE_OFFSET, PLACES, Position, Registers, enter, host_call_address};
pub(crate) use file::{MappedFile, anonymous_file, map_copy_on_write};
pub(crate) use mapping::{Access, Mapping};
pub(crate) use shortcut::Shortcut;
pub(crate) use signals::Fault;
pub(crate) use stack::GuestStack;
pub(crate) use timer::Timer;
