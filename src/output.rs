//! Writes the files that commands make.

use std::fs::{self, File, Permissions};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::input::is_dash;

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// For a command whose output cannot take the place of its input.
pub fn check_differs(input: &Path, output: &Path) -> Result<()> {
    let input = if is_dash(input) { Path::new("/dev/stdin") } else { input };
    ensure!(
        is_dash(output) || !output.is_file() || !is_same_file(input, output),
        "the output {} is the input",
        output.display()
    );
    Ok(())
}

pub fn is_standard_output(path: &Path) -> bool {
    is_dash(path) || is_same_file(path, Path::new("/dev/stdout"))
}

/// Replaces the file at `path`, or at the end of a link there, in one step.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    replace(path, write).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let (path, permissions) = match fs::metadata(path) {
        _ if is_dash(path) => return write(&mut std::io::stdout().as_fd().try_clone_to_owned()?.into()),
        // A device or a pipe, such as /dev/null, must not be replaced by a file.
        Ok(existing) if !existing.is_file() => return write(&mut File::create(path)?),
        Ok(existing) => (fs::canonicalize(path)?, existing.permissions()),
        Err(_) => (std::path::absolute(path)?, Permissions::from_mode(0o666)),
    };
    // The umask narrows these permissions, as for any new file.
    let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path))?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}
