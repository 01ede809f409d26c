//! All that is specific to Unix, so that a port has one place to change.

mod crash;
mod process;
mod signals;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

#[cfg(debug_assertions)]
pub(crate) use crash::kill_self;
pub(crate) use crash::survive_file_size_limit;
pub(crate) use process::{
    Finished, is_not_a_program, run_bounded, run_leashed, set_variables, shell,
};
pub(crate) use signals::{DeferredSignals, HeldSignals, is_interrupted};

/// A path that is always empty, and has nothing beneath it.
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

/// Runs a file as a shell script, whatever its first line.
pub(crate) fn shell_script(path: &Path) -> Command {
    let mut command = Command::new("sh");
    command.arg(path);
    command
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

/// Stores a path in JSON whether or not it is UTF-8: as text where it is, else as bytes.
pub(crate) mod any_path {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(PathBuf),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(out),
            None => path.as_os_str().as_encoded_bytes().serialize(out),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(input)? {
            Stored::Text(path) => path,
            Stored::Bytes(bytes) => super::path_from_bytes(&bytes),
        })
    }
}
