//! The socket functions. Preview 1 cannot make a socket and none is granted, so no descriptor is one.

use super::Call;
use crate::errno::{Errno, Result};

impl Call<'_> {
    pub fn sock_accept(&mut self, fd: u32, _flags: u32, _result: u32) -> Result {
        self.not_a_socket(fd)
    }

    pub fn sock_recv(&mut self, fd: u32, _iovecs: u32, _count: u32, _flags: u32, _size: u32, _got: u32) -> Result {
        self.not_a_socket(fd)
    }

    pub fn sock_send(&mut self, fd: u32, _iovecs: u32, _count: u32, _flags: u32, _size: u32) -> Result {
        self.not_a_socket(fd)
    }

    pub fn sock_shutdown(&mut self, fd: u32, _how: u32) -> Result {
        self.not_a_socket(fd)
    }

    fn not_a_socket(&self, fd: u32) -> Result {
        self.wasi.descriptors.get(fd).and(Err(Errno::NotSock))
    }
}
