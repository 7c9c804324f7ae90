//! The cache's folder: private, written in single steps, and bounded in size.
//!
//! A file's name is a hash and a suffix. Files with the same hash are removed together.

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::process;
use std::time::SystemTime;

use blake3::Hash;
use rustix::fs::{AtFlags, Dir, Mode, OFlags, openat, renameat, statat, unlinkat};
use rustix::process::{Resource, geteuid, getrlimit};

/// What even a small file takes of a disk.
const BLOCK_BYTES: u64 = 4096;
/// More than any note holds.
const MAX_NOTE_BYTES: u64 = 1024;

/// Held open, so that the folder that was checked is the one that is used.
pub struct Folder {
    handle: File,
    limit: u64,
}

impl Folder {
    /// Makes the folder if need be. Fails if another user could have put code there, or could read it.
    pub fn open(path: &Path, limit: u64) -> io::Result<Folder> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let handle = File::open(path)?;
        let metadata = handle.metadata()?;
        if metadata.uid() != geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Folder { handle, limit })
    }

    fn open_file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        Ok(openat(&self.handle, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn read(&self, hash: Hash, suffix: &str) -> io::Result<File> {
        self.open_file(&format!("{hash}.{suffix}"), OFlags::RDONLY)
    }

    /// The text of a small file, which is marked as used now.
    pub fn read_note(&self, hash: Hash, suffix: &str) -> io::Result<String> {
        let file = self.read(hash, suffix)?;
        // A cache that cannot be written is still worth reading.
        let _ = file.set_modified(SystemTime::now());
        let mut text = String::with_capacity(MAX_NOTE_BYTES as usize);
        file.take(MAX_NOTE_BYTES).read_to_string(&mut text)?;
        Ok(text)
    }

    pub fn write_note(&self, hash: Hash, suffix: &str, text: &str) -> io::Result<()> {
        self.write(hash, suffix, |draft| io::Write::write_all(draft, text.as_bytes())).map(drop)
    }

    /// Has `fill` write a draft, which then takes the name. No file is written once it has its name, so whoever has
    /// mapped an earlier one keeps it whole.
    pub fn write(&self, hash: Hash, suffix: &str, fill: impl FnOnce(&mut Draft) -> io::Result<()>) -> io::Result<File> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // Containers that share a folder may have equal process ids.
        let unique = blake3::hash(format!("{hash} {} {now:?}", process::id()).as_bytes());
        let name = format!("{unique}.draft");
        let file = self.open_file(&name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        // To pass the process's limit on the size of files would raise a fatal signal.
        let room = self.limit.min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX));
        let mut draft = Draft { file, room, hasher: blake3::Hasher::new() };
        let rename = |()| Ok(renameat(&self.handle, &name, &self.handle, format!("{hash}.{suffix}"))?);
        fill(&mut draft).and_then(rename).inspect_err(|_| self.remove(&name))?;
        Ok(draft.file)
    }

    fn remove(&self, name: &str) {
        // Another process may have been quicker.
        let _ = unlinkat(&self.handle, name, AtFlags::empty());
    }

    /// Removes what was used longest ago, abandoned drafts included, until the rest is within the limit.
    pub fn trim(&self) -> io::Result<()> {
        #[derive(Default)]
        struct Group {
            last_use: (i128, i128),
            bytes: u64,
            names: Vec<String>,
        }
        let mut groups = HashMap::<Hash, Group>::new();
        for entry in Dir::read_from(&self.handle)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let hash = name.split_once('.').and_then(|(hash, _)| Hash::from_hex(hash).ok());
            if let (Some(hash), Ok(status)) = (hash, statat(&self.handle, &name, AtFlags::SYMLINK_NOFOLLOW)) {
                let group = groups.entry(hash).or_default();
                group.last_use = group.last_use.max((status.st_mtime.into(), status.st_mtime_nsec.into()));
                group.bytes += (status.st_size as u64).max(1).next_multiple_of(BLOCK_BYTES);
                group.names.push(name);
            }
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| group.last_use);
        let mut kept = 0u64;
        for group in groups.iter().rev() {
            kept = kept.saturating_add(group.bytes);
            if kept > self.limit {
                group.names.iter().for_each(|name| self.remove(name));
            }
        }
        Ok(())
    }
}

/// A file being written, which refuses to grow too large.
pub struct Draft {
    pub file: File,
    /// Has seen all that was written.
    pub hasher: blake3::Hasher,
    room: u64,
}

impl io::Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.hasher.count() + bytes.len() as u64 > self.room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
