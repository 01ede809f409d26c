//! Paths and file modes.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A file that is always empty. No path below it exists.
pub(crate) const NULL_DEVICE: &str = "/dev/null";

pub(crate) fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    os_str(bytes).into()
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// Writes a new executable file; fails if anything is at `path`.
pub(crate) fn create_executable(path: &Path, content: &str) -> std::io::Result<()> {
    let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o777).open(path)?;
    file.write_all(content.as_bytes())
}

/// Whether `path` is named `<prefix><process id>-…` after a process that has ended.
pub(crate) fn is_orphan(path: &Path, prefix: &str) -> bool {
    let name = path.file_name().and_then(OsStr::to_str);
    let pid = name.and_then(|name| name.strip_prefix(prefix)?.split('-').next()?.parse().ok());
    pid.is_some_and(|pid| {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None)
            == Err(nix::errno::Errno::ESRCH)
    })
}

/// Whether two paths are links to one file.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    let id = |path| fs::metadata(path).ok().map(|meta| (meta.dev(), meta.ino()));
    id(a).is_some_and(|a| Some(a) == id(b))
}

/// Creates a folder if it is missing, and lets only its owner into it.
pub(crate) fn create_private_folder(path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o700))
}

/// Creates a file that only its owner can read, and opens it to read and append.
pub(crate) fn create_private_file(path: &Path) -> std::io::Result<fs::File> {
    fs::OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)
}

/// Whether the file has hard links.
pub(crate) fn has_other_names(file: &std::fs::Metadata) -> bool {
    file.nlink() > 1
}
