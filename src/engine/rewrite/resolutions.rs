//! Remembers how each conflict was resolved, as `git rerere` does. That needs a work tree, and a
//! rewrite has none.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::engine::Workspace;
use crate::error::{IoContext, Result};
use crate::git::{Repo, TreeId, split_lines};

/// As long as git keeps its own.
const KEPT_FOR: Duration = Duration::from_secs(60 * 24 * 60 * 60);

/// A file with conflict markers, without their labels.
struct Marked {
    text: Vec<u8>,
    /// Where its resolution is kept. The name depends on the path and the conflicting lines alone.
    record: PathBuf,
}

fn folder(repo: &Repo) -> PathBuf {
    repo.common_dir().join("stack/resolutions")
}

fn marked(repo: &Repo, tree: TreeId, path: &Path) -> Result<Option<Marked>> {
    let file = repo.text_file(tree, path)?.unwrap_or_default();
    let (mut text, mut hash) =
        (Vec::new(), Sha256::new_with_prefix(path.as_os_str().as_encoded_bytes()));
    let (mut is_inside, mut has_conflict) = (false, false);
    for line in split_lines(&file) {
        let marker =
            [b"<<<<<<< ", b"||||||| ", b">>>>>>> "].into_iter().find(|it| line.starts_with(*it));
        let line = marker.map_or(line.to_vec(), |marker| [marker, &b"\n"[..]].concat());
        is_inside |= line.starts_with(b"<<<<<<< ");
        if is_inside {
            hash.update(&line);
            has_conflict = true;
        }
        is_inside &= !line.starts_with(b">>>>>>> ");
        text.extend(line);
    }
    let record = folder(repo).join(format!("{:x}", hash.finalize()));
    Ok(has_conflict.then_some(Marked { text, record }))
}

fn is_on(repo: &Repo) -> Result<bool> {
    repo.config()?.flag("rerere.enabled", true)
}

/// Records what the files of `conflicted` that have markers became in `resolved`.
pub(super) fn record(repo: &Repo, conflicted: TreeId, resolved: TreeId) -> Result<()> {
    if !is_on(repo)? {
        return Ok(());
    }
    for entry in fs::read_dir(folder(repo)).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            fs::remove_file(entry.path()).at(entry.path())?;
        }
    }
    for path in repo.changed_paths(conflicted, resolved)? {
        if let Some(Marked { text, record }) = marked(repo, conflicted, &path)?
            && let Some(answer) = repo.text_file(resolved, &path)?
            && marked(repo, resolved, &path)?.is_none()
        {
            fs::create_dir_all(folder(repo)).at(folder(repo))?;
            // A text file has no NUL, and the last one shows that all of it was written.
            fs::write(&record, [text, answer, Vec::new()].join(&0)).at(&record)?;
        }
    }
    Ok(())
}

/// `tree` with each of its conflicting `paths` resolved that was before, and those paths.
pub(super) fn reuse(
    repo: &Repo,
    mut tree: TreeId,
    paths: &[PathBuf],
) -> Result<(TreeId, Vec<PathBuf>)> {
    let mut reused = Vec::new();
    for path in paths {
        let Some(Marked { text, record }) = marked(repo, tree, path)? else { continue };
        let stored = fs::read(record).unwrap_or_default();
        let [before, answer, b""] = stored.split(|&byte| byte == 0).collect::<Vec<_>>()[..] else {
            continue;
        };
        let with = |text: &[u8]| repo.with_content(tree, path, text);
        if is_on(repo)?
            && let Some(merged) = repo.merge(with(before)?, with(&text)?, with(answer)?)?.clean()
        {
            tree = merged;
            reused.push(path.clone());
        }
    }
    Ok((tree, reused))
}

pub(crate) fn forget_resolutions(ws: &Workspace) -> Result<()> {
    let folder = folder(&ws.repo);
    if folder.exists() && !ws.dry_run { fs::remove_dir_all(&folder).at(folder) } else { Ok(()) }
}
