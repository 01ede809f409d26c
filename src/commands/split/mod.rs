//! `stack split`: splits a ticket at a phase, or a phase by files or hunks.

mod by_plan;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) use by_plan::{ByPlanOptions, Unassigned, by_plan};

use super::phase::find_phase;
use crate::engine::Workspace;
use crate::engine::reshape::Shape;
use crate::engine::rewrite::Outcome;
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::trailers;
use crate::engine::view::CommitView;
use crate::error::{Code, Error, Result};
use crate::git::{TempIndex, list_paths, message};
use crate::hint::{Arguments, Command, hint};
use crate::model::Phase;
use crate::model::text::required;
use crate::plans::change::{Edited, Item, Verb, reshape_plan};

/// Begins a new ticket at each of these phases or commits. `name` is for the lowest of them.
pub(crate) fn at(
    ws: &Workspace,
    selectors: &[String],
    name: Option<&str>,
) -> Result<Outcome<Edited>> {
    reshape_plan(ws, Verb::new("split off", "Split off"), |edit, _| {
        // By id, because finding a commit may renumber the phases.
        let seen = edit.stack.plan.clone();
        let mut firsts = Vec::new();
        for selector in selectors {
            let named = seen.find_phase(selector).map(|at| seen.phase(at).id);
            let now = named.and_then(|id| edit.stack.plan.locate(id)).map(|at| at.to_string());
            let at = find_phase(edit, Some(now.as_ref().unwrap_or(selector)))?;
            firsts.push(edit.stack.plan.phase(at).id);
        }
        let (shape, plan) = (Shape::of(&edit.stack), &mut edit.stack.plan);
        let mut firsts =
            firsts.into_iter().map(|id| plan.locate(id)).collect::<Result<Vec<_>>>()?;
        firsts.sort();
        firsts.dedup();
        let mut lowest = Item::Plan;
        for (nth, &at) in firsts.iter().enumerate().rev() {
            plan.require_ticket_takes_work(at.ticket)?;
            if plan.tickets[at.ticket].active_phases().all(|(phase, _)| phase >= at.phase) {
                let message = format!(
                    "{} is its ticket's first, so nothing would stay",
                    plan.phase_label(at)
                );
                let hint = hint!(
                    "name a later one, or split it by files: {}",
                    Command::Split.arg(at).arg("--").arg("PATH")
                );
                return Err(Error::new(Code::InvalidPosition, message, hint));
            }
            let name = name.filter(|_| nth == 0).unwrap_or(&plan.phase(at).name).to_owned();
            lowest = Item::Ticket(plan.split_ticket(at, &name, edit.now)?);
        }
        Ok((shape, lowest))
    })
}

/// Which changes of a commit go into a commit of their own.
pub(crate) enum Part {
    Paths(Vec<OsString>),
    /// Those that the user chooses.
    Hunks,
}

/// Moves a part of a commit into a new phase before it. `text` gives that phase's message.
pub(crate) fn commit(
    ws: &Workspace,
    selector: Option<&str>,
    part: &Part,
    text: impl FnOnce() -> Result<Option<String>>,
) -> Result<Outcome<Edited>> {
    let (repo, stack) = (&ws.repo, ws.stack_here()?);
    ws.require_can_rewrite()?;
    let found = stack.commit(repo, selector)?;
    let (old, base) = (&found.commit, repo.tree_before(&found.commit)?);
    let tree = match part {
        Part::Paths(pathspecs) => {
            let mut paths = repo.changed_paths_matching(&ws.folder, [base, old.tree], pathspecs)?;
            // Half of a rename would be a copy, or a deletion.
            let chosen: HashSet<PathBuf> = paths.iter().cloned().collect();
            for (from, to) in repo.renames(base, old.tree)? {
                paths.extend(match (chosen.contains(&from), chosen.contains(&to)) {
                    (true, false) => Some(to),
                    (false, true) => Some(from),
                    _ => None,
                });
            }
            repo.with_files_of(base, old.tree, &paths)?
        }
        Part::Hunks => TempIndex::new(repo, &repo.worktree()?)?.choose_hunks(base, old.tree)?,
    };
    if tree == base || tree == old.tree {
        let (how_many, label) =
            (if tree == base { "none" } else { "all" }, stack.commit_label(&found));
        let message =
            format!("you chose {how_many} of the changes of {label}, which splits nothing");
        let hint = format!(
            "choose a part of its changes, which are to {}",
            list_paths(&repo.paths_of(old)?)
        );
        return Err(Error::new(Code::NoChange, message, hint));
    }
    let files = list_paths(repo.changed_paths(base, tree)?.iter().take(3));
    let text = text()?.unwrap_or_else(|| format!("{} ({files})", old.name()));
    let text = message::strip_space(text.as_bytes());
    let mut new = Phase::new(required("the message", &message::subject(&text))?);
    let first = repo.scratch_commit(tree, &old.parents, &new.name)?;
    let rest = repo.scratch_commit(old.tree, &[first], &old.subject())?;
    reshape_plan(ws, Verb::new("split off", "Split off"), |edit, _| {
        // By its id, so that this fails if the commit was rewritten while the user chose.
        let at = find_phase(edit, Some(&old.id.to_string()))?;
        let (mut shape, phases) =
            (Shape::of(&edit.stack), &mut edit.stack.plan.tickets[at.ticket].phases);
        let pick = |patch, tree, phases| Pick {
            patches: [patch].into(),
            tree: Some(tree),
            phases,
            purpose: Purpose::Amend,
            ..Pick::of(old)
        };
        let message = Some(message::with_trailers(text, &trailers(repo, [new.id])?));
        let owners =
            phases.iter().filter(|it| it.commit() == Some(old.id)).map(|it| it.id).collect();
        let picks =
            vec![Pick { message, ..pick(first, tree, vec![new.id]) }, pick(rest, old.tree, owners)];
        shape.replace(old.id, 1, picks);
        new.commit.clone_from(&phases[at.phase].commit);
        phases.insert(at.phase, new);
        Ok((shape, Item::Phase(at)))
    })
}

/// The commits of a ticket, oldest first, for the user to choose from.
pub(crate) fn commits(ws: &Workspace, selector: Option<&str>) -> Result<Vec<CommitView>> {
    let stack = ws.stack_here()?;
    let commits = stack.commits(stack.commit(&ws.repo, selector)?.ticket).iter();
    Ok(commits.filter(|commit| !commit.is_merge()).map(CommitView::of).collect())
}
