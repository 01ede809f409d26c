//! Finds worktrees that have lost their link to the repository, and refs that lack objects.

use super::{Diagnosis, Health};
use crate::engine::Workspace;
use crate::engine::run_state::broken_worktrees;
use crate::error::Result;
use crate::git::{RefMove, Repo, TempIndex};
use crate::model::text::count;
use crate::model::{Branch, CommitId};
use crate::txn::{Txn, broken_pins, pin, set_pin};

pub(super) fn check_worktrees(ws: &Workspace, found: &mut Diagnosis) -> Result<()> {
    let _txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    for worktree in broken_worktrees(&ws.repo)? {
        let mut remedy = "link it again, keep its files, and restore the missing ones".to_owned();
        if found.fixing
            && let Some(aside) = ws.repo.relink_worktree(&worktree)?
        {
            remedy += &format!("; what was there is now {}", aside.display());
        }
        let message = format!("the .git of {} was deleted or replaced", worktree.root.display());
        found.add(Health::Fixable, message, remedy);
    }
    Ok(())
}

/// Returns whether the branches can be read now.
///
/// Only commits that have no tree are dropped, since nothing in them can be read. Any other
/// missing object is left to a person.
pub(super) fn check_objects(ws: &Workspace, found: &mut Diagnosis) -> Result<bool> {
    let (repo, _txn) = (&ws.repo, Txn::lock(&ws.repo, &ws.store, &*ws.progress)?);
    let (mut tips, before) = (Vec::new(), found.findings.len());
    for branch in ws.store.ticket_branches()?.iter().filter_map(|it| it.parse::<Branch>().ok()) {
        let Some(tip) = repo.tip(&branch)? else { continue };
        let whole = repo.newest_with_tree(tip)?;
        tips.push((branch.clone(), whole.unwrap_or(tip)));
        if let Some(whole) = whole.filter(|&whole| whole != tip) {
            let message =
                format!("{branch} is at {}, whose files the repository lacks", tip.short());
            let remedy = format!("move it back to {}, and keep what is checked out", whole.short());
            found.add(Health::Fixable, message, remedy);
            if found.fixing {
                move_back(repo, &RefMove { branch, old: Some(tip), new: Some(whole) })?;
            }
        }
    }
    let is_readable = found.fixing || found.findings.len() == before;
    let pins = broken_pins(repo)?;
    if !pins.is_empty() {
        let refs = count(pins.len(), "ref");
        let message =
            format!("commits that lack their files are kept by {refs} under refs/stack/keep");
        found.add(Health::Fixable, message, "keep only the complete commits");
    }
    if found.fixing && found.findings.len() > before {
        for (name, whole) in pins {
            if whole.is_empty() { set_pin(repo, &name, None) } else { pin(repo, &name, whole) }?;
        }
        repo.prune_broken_reflog_entries()?;
    }
    let is_whole = |tips: &[CommitId]| repo.has_all_objects(tips, &["--remotes"]);
    if is_whole(&Vec::from_iter(tips.iter().map(|(_, tip)| *tip)))? {
        return Ok(is_readable);
    }
    for (branch, tip) in tips {
        if !is_whole(&[tip])? {
            let remedy = "`git fsck` lists them; if you have a file's content, `git hash-object -w FILE` restores it";
            found.add(Health::Broken, format!("the repository lacks objects of {branch}"), remedy);
        }
    }
    Ok(false)
}

/// The index goes first, because it has the missing objects too and nothing would find it later.
fn move_back(repo: &Repo, step: &RefMove) -> Result<()> {
    for worktree in repo.worktrees()?.iter().filter(|it| it.holds(&step.branch)) {
        let index = TempIndex::new(repo, worktree)?;
        step.new.into_iter().try_for_each(|new| index.reset(repo.tree_of(new)?))?;
        index.install()?;
    }
    let _marker = repo.mark_ref_lock(&step.branch.full(), false)?;
    repo.move_ref(step, "stack: drop commits that lack their files")
}
