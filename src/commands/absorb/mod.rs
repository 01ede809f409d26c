//! `stack absorb`: sends each changed hunk to the phase that last touched its lines.

mod lineage;

use std::collections::{BTreeMap, HashMap};

use lineage::Lineage;

use super::amend::{edit_unmoved, rewrite_with, source_branch};
use crate::engine::Workspace;
use crate::engine::report::{Amended, Report};
use crate::engine::rewrite::{Outcome, Revision, RewriteOptions};
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::{Take, stage_changes};
use crate::engine::survey::{Stack, own_commits};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, TreeId};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::{CommitId, Link, PhaseAt, Span};

pub(crate) fn absorb(ws: &Workspace, take: &Take, no_verify: bool) -> Result<Outcome<Report>> {
    let stack = ws.stack()?;
    let source = source_branch(ws)?;
    let here = stack.ticket(None)?;
    stack.require_branch(here)?;
    let (plan, layers) = (&stack.plan, stack.plan.downstack(here));
    let mut staged = stage_changes(ws, &source.worktree, take)?;
    if staged.is_empty() {
        return Err(Error::new(
            Code::NothingToCommit,
            "there are no changes to absorb",
            "change some files first",
        ));
    }
    let history =
        own_commits(&ws.repo, Span { base: plan.require_live(layers[0])?.base, tip: source.tip })?;
    let mut owners: HashMap<CommitId, PhaseAt> = HashMap::new();
    for &ticket in &layers {
        for (phase, item) in plan.tickets[ticket].active_phases() {
            owners.extend(item.linked(Link::Own).map(|id| (id, PhaseAt { ticket, phase })));
        }
    }

    // Each commit's tree as it will be. Editing those, not merging, cannot conflict.
    let mut trees: Vec<TreeId> = history.iter().map(|commit| commit.tree).collect();
    let mut received: BTreeMap<PhaseAt, Vec<String>> = BTreeMap::new();
    let mut rewriting =
        RewriteOptions { summary: "absorb".into(), taken_stays: true, ..RewriteOptions::default() };
    for path in ws.repo.changed_paths(staged.base, staged.tree)? {
        let name = path.display().to_string();
        if let Some(wanted) = ws.repo.text_file(staged.tree, &path)? {
            let lineage = Lineage::trace(&ws.repo, &history, &path)?;
            let edits = lineage.place(&wanted, |at| {
                let is_owned = owners.contains_key(&history[at].id);
                if !is_owned && let Some(advice) = how_to_adopt(&stack, &history[at]) {
                    ws.warn(advice);
                }
                is_owned
            })?;
            for (at, content) in lineage.edited(&edits) {
                trees[at] = ws.repo.with_content(trees[at], &path, &content)?;
            }
            for edit in &edits {
                let files = received.entry(owners[&history[edit.owner].id]).or_default();
                files.extend((files.last() != Some(&name)).then(|| name.clone()));
            }
        }
    }
    let absorbed = trees.last().copied().unwrap_or(staged.base);
    let left = ws.repo.changed_paths(absorbed, staged.tree)?;
    rewriting.report.left = left.iter().map(|path| path.display().to_string()).collect();
    if received.is_empty() {
        return Ok(Outcome::Done(rewriting.report));
    }
    staged.narrow(absorbed)?;
    if !no_verify && !ws.dry_run {
        staged.hooks(ws, true, false).pre_commit()?;
    }

    let mut patches: HashMap<CommitId, CommitId> = HashMap::new();
    let mut below = None;
    for (commit, &tree) in
        history.iter().zip(&trees).skip_while(|(commit, tree)| commit.tree == **tree)
    {
        let patch = ws.repo.scratch_commit(
            tree,
            below.or(commit.parent()).as_slice(),
            &commit.subject(),
        )?;
        patches.insert(commit.id, patch);
        below = Some(patch);
    }
    let edit = edit_unmoved(ws, &stack, &source, None)?;
    for &ticket in layers.iter().filter(|&&ticket| {
        stack.commits(ticket).iter().any(|commit| patches.contains_key(&commit.id))
    }) {
        let picks = stack.commits(ticket).iter().map(|commit| match patches.get(&commit.id) {
            Some(&patch) => {
                let receives = owners.get(&commit.id).is_some_and(|at| received.contains_key(at));
                Pick {
                    patches: [patch].into(),
                    purpose: if receives { Purpose::Amend } else { Purpose::Rebase },
                    ..Pick::of(commit)
                }
            }
            None => Pick::of(commit),
        });
        rewriting.revisions.insert(
            ticket,
            Revision { old_tip: Some(stack.require_branch(ticket)?.tip), picks: picks.collect() },
        );
    }
    rewriting.report.amended =
        received.into_iter().map(|(at, files)| Amended::of(plan, at, files)).collect();
    rewrite_with(ws, edit, rewriting, &source, &staged)
}

/// Says how to give a phase to a commit that has none, such as a teammate's.
fn how_to_adopt(stack: &Stack, commit: &Commit) -> Option<Hint> {
    let plan = &stack.plan;
    let ticket =
        plan.live_tickets().find(|&index| stack.unowned(index).any(|own| own.id == commit.id))?;
    let at = PhaseAt { ticket, phase: plan.tickets[ticket].phases.len() };
    let (id, subject) = (commit.id.short(), commit.subject());
    let mut steps = hint!(
        "{} and {}",
        Command::PhaseAdd.arg(ticket + 1).arg("NAME"),
        Command::CommitPhase.arg(at).option(Flag::Adopt, &id)
    );
    if stack.current() != Some(ticket) {
        steps = hint!("{}, {}", Command::Switch.arg(ticket + 1), steps);
    }
    let problem = format!("some of those lines are from {id} \"{subject}\", which is in no phase");
    Some(hint!("{problem}; give it one with {}, then absorb again", steps))
}
