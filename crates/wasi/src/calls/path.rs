//! The functions that take a path. Every path goes through cap-primitives, which keeps it beneath its folder.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{OpenOptionsFollowExt, OpenOptionsMaybeDirExt};
use cap_primitives::fs::{self as confined, DirOptions, FollowSymlinks, OpenOptions, OpenOptionsExt, SystemTimeSpec};
use cap_primitives::time::SystemTime;
use rustix::fs::{OFlags, fstat};

use super::Call;
use crate::abi::{self, NewTime, SYMLINK_FOLLOW, fdflags, filetype, known_flags, oflags, rights};
use crate::descriptor::{Descriptor, Kind};
use crate::errno::{Errno, Result};
use crate::memory::copy_truncated;

const HOST_FLAGS: [(u32, OFlags); 5] = [
    (fdflags::APPEND, OFlags::APPEND),
    (fdflags::DSYNC, OFlags::DSYNC),
    (fdflags::NONBLOCK, OFlags::NONBLOCK),
    (fdflags::RSYNC, OFlags::RSYNC),
    (fdflags::SYNC, OFlags::SYNC),
];

impl Call<'_> {
    pub fn path_open(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        len: u32,
        how: u32,
        wanted_rights: u64,
        _inheriting: u64,
        flags: u32,
        result: u32,
    ) -> Result {
        let ((folder, path), result) = (self.locate(fd, path, len)?, self.memory.slot(result)?);
        let (how, flags) = (known_flags(how, oflags::ALL)?, known_flags(flags, fdflags::ALL)?);
        let asks = |bits| how & bits != 0;
        if asks(oflags::DIRECTORY) && asks(oflags::CREAT | oflags::EXCL | oflags::TRUNC) {
            return Err(Errno::Inval);
        }
        let writes = wanted_rights & rights::FD_WRITE != 0;
        let reads = wanted_rights & rights::FD_READ != 0 || !writes;
        let read_only = self.wasi.descriptors.get(fd)?.read_only;
        if writes || asks(oflags::CREAT | oflags::TRUNC) {
            self.wasi.descriptors.may_change(fd)?;
        }
        let host_flags = HOST_FLAGS.iter().filter(|(flag, _)| flags & flag != 0).map(|&(_, host)| host);

        let mut options = OpenOptions::new();
        options
            .read(reads)
            .write(writes || asks(oflags::CREAT | oflags::TRUNC))
            .create(asks(oflags::CREAT))
            .create_new(asks(oflags::CREAT) && asks(oflags::EXCL))
            .truncate(asks(oflags::TRUNC))
            .follow(follow(lookup, path)?)
            .maybe_dir(true)
            .custom_flags(host_flags.fold(OFlags::NOCTTY, OFlags::union).bits() as i32);
        let host = confined::open(folder, path, &options)?;

        let descriptor = match abi::filetype_in(&fstat(&host)?) {
            filetype::DIRECTORY => Descriptor::directory(host, None, read_only),
            _ if asks(oflags::DIRECTORY) => return Err(Errno::NotDir),
            filetype => {
                let withheld = if reads { 0 } else { rights::FD_READ } | if writes { 0 } else { rights::FD_WRITE };
                Descriptor {
                    host,
                    kind: Kind::File,
                    filetype,
                    rights: rights::FILE & !withheld,
                    flags,
                    read_only,
                    buffer: None,
                }
            }
        };
        self.memory.fill(result, self.wasi.descriptors.insert(descriptor).to_le_bytes());
        Ok(())
    }

    pub fn path_create_directory(&mut self, fd: u32, path: u32, len: u32) -> Result {
        let (folder, path) = self.locate_to_change(fd, path, len)?;
        Ok(confined::create_dir(folder, path, &DirOptions::new())?)
    }

    pub fn path_remove_directory(&mut self, fd: u32, path: u32, len: u32) -> Result {
        let (folder, path) = self.locate_to_change(fd, path, len)?;
        Ok(confined::remove_dir(folder, path)?)
    }

    pub fn path_unlink_file(&mut self, fd: u32, path: u32, len: u32) -> Result {
        let (folder, path) = self.locate_to_change(fd, path, len)?;
        Ok(confined::remove_file(folder, path)?)
    }

    pub fn path_filestat_get(&mut self, fd: u32, lookup: u32, path: u32, len: u32, result: u32) -> Result {
        let (folder, path) = self.locate(fd, path, len)?;
        let metadata = confined::stat(folder, path, follow(lookup, path)?)?;
        self.memory.write(result, abi::filestat(&metadata))
    }

    pub fn path_filestat_set_times(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        len: u32,
        access: u64,
        modification: u64,
        flags: u32,
    ) -> Result {
        let (folder, path) = self.locate_to_change(fd, path, len)?;
        let [access, modification] = abi::new_times(access, modification, flags)?.map(|time| match time {
            NewTime::Keep => None,
            NewTime::Now => Some(SystemTimeSpec::SymbolicNow),
            NewTime::At(nanos) => Some(SystemTime::from_std(UNIX_EPOCH + Duration::from_nanos(nanos)).into()),
        });
        let set = if follow(lookup, path)? == FollowSymlinks::Yes {
            confined::set_times
        } else {
            confined::set_times_nofollow
        };
        Ok(set(folder, path, access, modification)?)
    }

    pub fn path_rename(&mut self, fd: u32, path: u32, len: u32, new_fd: u32, new_path: u32, new_len: u32) -> Result {
        let ((folder, path), (new_folder, new_path)) =
            (self.locate_to_change(fd, path, len)?, self.locate_to_change(new_fd, new_path, new_len)?);
        Ok(confined::rename(folder, path, new_folder, new_path)?)
    }

    pub fn path_link(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        len: u32,
        new_fd: u32,
        new_path: u32,
        new_len: u32,
    ) -> Result {
        let ((folder, path), (new_folder, new_path)) =
            (self.locate_to_change(fd, path, len)?, self.locate_to_change(new_fd, new_path, new_len)?);
        // `linkat` would follow the link itself, unconfined.
        if known_flags(lookup, SYMLINK_FOLLOW)? != 0 {
            return Err(Errno::Inval);
        }
        Ok(confined::hard_link(folder, path, new_folder, new_path)?)
    }

    pub fn path_symlink(&mut self, target: u32, target_len: u32, fd: u32, path: u32, len: u32) -> Result {
        let (folder, path) = self.locate_to_change(fd, path, len)?;
        Ok(confined::symlink(self.memory.path(target, target_len)?, folder, path)?)
    }

    pub fn path_readlink(&mut self, fd: u32, path: u32, len: u32, buffer: u32, buffer_len: u32, result: u32) -> Result {
        let ((folder, path), result) = (self.locate(fd, path, len)?, self.memory.slot(result)?);
        let target = confined::read_link(folder, path)?;
        let used = copy_truncated(target.as_os_str().as_bytes(), self.memory.bytes_mut(buffer, buffer_len)?);
        self.memory.fill(result, (used as u32).to_le_bytes());
        Ok(())
    }

    /// A hard link counts as a change of its source too, since the file could be written through it.
    fn locate_to_change(&self, fd: u32, path: u32, len: u32) -> Result<(&File, &Path)> {
        self.wasi.descriptors.may_change(fd)?;
        self.locate(fd, path, len)
    }

    fn locate(&self, fd: u32, path: u32, len: u32) -> Result<(&File, &Path)> {
        Ok((self.wasi.descriptors.directory(fd)?, self.memory.path(path, len)?))
    }
}

/// Whether a link at the end of `path` is followed. As in POSIX, it always is when a slash comes after it.
fn follow(lookup: u32, path: &Path) -> Result<FollowSymlinks> {
    let (asked, path) = (known_flags(lookup, SYMLINK_FOLLOW)? != 0, path.as_os_str().as_bytes());
    Ok(FollowSymlinks::follow(asked || path.ends_with(b"/") || path.ends_with(b"/.")))
}
