//! `stack skills install`: copies the built-in skills to where agents look for them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::engine::skills::{AGENT_FOLDERS, BUILT_IN, FILE};
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Flag, hint};

#[derive(Debug, Serialize)]
pub(crate) struct Installed {
    pub path: String,
    /// False if the file was as it should be already.
    pub changed: bool,
}

/// The folders under `root` that agents read skills from.
pub(crate) fn agent_folders(root: &Path) -> Vec<PathBuf> {
    AGENT_FOLDERS.iter().map(|name| root.join(name)).collect()
}

/// Writes the built-in skills into each folder, as `stack-NAME` since others' skills live there too.
pub(crate) fn install(folders: &[PathBuf], force: bool, dry_run: bool) -> Result<Vec<Installed>> {
    let mut files = Vec::new();
    for (folder, (name, source)) in folders.iter().flat_map(|it| BUILT_IN.map(|skill| (it, skill)))
    {
        let folder = folder.join(format!("stack-{name}"));
        let path = folder.join(FILE);
        let changed = !fs::read(&path).is_ok_and(|old| old == source.as_bytes());
        if changed && !force && path.symlink_metadata().is_ok() {
            return Err(Error::new(
                Code::InvalidInput,
                format!(
                    "{} differs from the built-in skill, so nothing was written",
                    path.display()
                ),
                hint!("{} replaces it; keep your own advice under another name", Flag::Force),
            ));
        }
        files.push((folder, path, source, changed));
    }
    for (folder, path, source, _) in files.iter().filter(|(.., changed)| *changed && !dry_run) {
        fs::create_dir_all(folder).at(folder)?;
        // A link is replaced, never written through.
        let _ = fs::remove_file(path);
        fs::File::create_new(path)
            .and_then(|mut file| file.write_all(source.as_bytes()))
            .at(path)?;
    }
    let installed = files.into_iter();
    Ok(installed
        .map(|(_, path, _, changed)| Installed { path: path.display().to_string(), changed })
        .collect())
}
