//! `stack skills install`: copies the built-in skills to where agents look for them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::engine::skills::{AGENT_FOLDERS, BUILT_IN, FILE};
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Flag, hint};

/// The SHA-256 of each built-in skill of an earlier release. Nobody has edited such a copy.
const EARLIER: [&str; 2] = [
    "9532c435b0e0d1b9109ef75f7be16ba090de54eccddd13690939c8510c3c20f2",
    "eeeb69d688d5a04e2d75ba5a8b6e38ceebe7533ae16ac7e3e2d5be268db16d8d",
];

#[derive(Debug, Serialize)]
pub(crate) struct Installed {
    pub path: String,
    /// False if the file was up to date already.
    pub changed: bool,
}

/// Writes the built-in skills into each folder, as `stack-NAME` since other skills are there too.
pub(crate) fn install(folders: &[PathBuf], force: bool, dry_run: bool) -> Result<Vec<Installed>> {
    let (mut installed, mut to_write) = (Vec::new(), Vec::new());
    for (root, (name, source)) in folders.iter().flat_map(|it| BUILT_IN.map(|skill| (it, skill))) {
        let folder = root.join(format!("stack-{name}"));
        let path = folder.join(FILE);
        let shown = path.display().to_string();
        let old = fs::read(&path).unwrap_or_default();
        let changed = old != source.as_bytes();
        let is_earlier = EARLIER.contains(&&*format!("{:x}", Sha256::digest(old)));
        if changed && !force && !is_earlier && path.symlink_metadata().is_ok() {
            let message =
                format!("{shown} differs from the built-in skill, so nothing was written");
            let hint =
                hint!("{} replaces it; keep your own advice under another name", Flag::Force);
            return Err(Error::new(Code::InvalidInput, message, hint));
        }
        installed.push(Installed { path: shown, changed });
        to_write.extend((changed && !dry_run).then_some((folder, path, source)));
    }
    for (folder, path, source) in to_write {
        fs::create_dir_all(&folder).at(&folder)?;
        // A link is replaced, never written through.
        let _ = fs::remove_file(&path);
        fs::File::create_new(&path).at(&path)?.write_all(source.as_bytes()).at(&path)?;
    }
    Ok(installed)
}

/// The folders under `root` that agents read skills from.
pub(crate) fn agent_folders(root: &Path) -> Vec<PathBuf> {
    AGENT_FOLDERS.iter().map(|name| root.join(name)).collect()
}
