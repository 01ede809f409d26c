//! `stack absorb`: sends each changed hunk to the phase that last touched its lines.

mod lineage;

use std::collections::{BTreeMap, HashMap};

use lineage::{Lineage, Renames};

use super::amend::{amendment, lock_if_unchanged, rewrite_with_changes, source_branch};
use crate::engine::Workspace;
use crate::engine::linear::linearize;
use crate::engine::report::{Amended, Report};
use crate::engine::rewrite::{Outcome, Revision, RewriteOptions, only_adds};
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::{Take, stage_changes};
use crate::engine::survey::{Stack, StackCommit, own_commits};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Repo, TreeId};
use crate::model::{CommitId, Span};

pub(crate) fn absorb(ws: &Workspace, take: &Take, no_verify: bool) -> Result<Outcome<Report>> {
    let (repo, stack) = (&ws.repo, ws.stack_here()?);
    let source = source_branch(ws)?;
    let here = stack.ticket(None)?;
    stack.require_branch(here)?;
    let (plan, tickets) = (&stack.plan, stack.plan.downstack(here));
    let mut staged = stage_changes(ws, &source.worktree, source.tip, take)?;
    if staged.is_empty() {
        let message = "there are no changes to absorb";
        return Err(Error::new(Code::NothingToCommit, message, "change some files first"));
    }
    let history = linear_history(repo, &stack, &tickets, source.tip)?;
    let mut owners: HashMap<CommitId, StackCommit> = HashMap::new();
    for &ticket in tickets.iter().filter(|&&ticket| !plan.tickets[ticket].frozen) {
        let commits = stack.commits(ticket).iter().filter(|commit| !commit.is_merge());
        owners.extend(commits.map(|commit| (commit.id, stack.with_phase(ticket, commit))));
    }

    let (base, offered) = (staged.base, staged.tree);
    let place = |tree| place_hunks(repo, &history, &owners, [base, tree]);
    let mut placed = place(offered)?;
    let mut left = repo.changed_paths(placed.tree, offered)?;
    if !placed.received.is_empty() {
        staged.narrow(placed.tree)?;
        // The hook may have formatted the files and staged them again.
        if staged.pre_commit(ws, !no_verify)? {
            placed = place(staged.tree)?;
            left.extend(repo.changed_paths(placed.tree, staged.tree)?);
            left.sort();
            left.dedup();
            staged.narrow(placed.tree)?;
        }
    }
    let names = left.iter().map(|path| path.display().to_string());
    let report = Report { left: names.collect(), ..Report::default() };
    let Placed { trees, received, files, .. } = placed;
    if received.is_empty() {
        return Ok(Outcome::Done(report));
    }
    staged.left_on_purpose.extend(left);

    let patches = patch_commits(repo, &history, &trees)?;
    let edit = lock_if_unchanged(ws, &stack, &source, None)?;
    let mut rewriting = RewriteOptions {
        summary: "absorb".into(),
        taken_stays: true,
        report,
        ..Default::default()
    };
    let pick = |commit: &Commit| {
        let Some(&patch) = patches.get(&commit.id) else { return Pick::of(commit) };
        let receives = received.keys().any(|&at| history[at].id == commit.id);
        let purpose = if receives { Purpose::Amend } else { Purpose::Rebase };
        Pick { patches: [patch].into(), purpose, ..Pick::of(commit) }
    };
    for ticket in tickets {
        let commits = stack.commits(ticket);
        let is_own = |at: &usize| commits.iter().any(|it| it.id == history[*at].id);
        let own = received.iter().filter(|(at, _)| is_own(at));
        let mut amended: Vec<_> = own
            .map(|(&at, files)| (at, Amended::of(plan, &owners[&history[at].id], files.clone())))
            .collect();
        let picks = match (0..history.len()).rfind(is_own) {
            Some(last) if only_adds(ws, plan, ticket)? => {
                if history[last].tree == repo.tree_of(plan.require_live(ticket)?.tip)? {
                    rewriting.merged_trees.insert(ticket, trees[last]);
                }
                let mut picks: Vec<Pick> = commits.iter().map(Pick::of).collect();
                let (mut so_far, mut before) = (Vec::new(), history[last].tree);
                for (at, report) in &mut amended {
                    so_far.push(*at);
                    let after = edited_tree(repo, &files, &so_far, last, before)?;
                    let patch = repo.scratch_patch(
                        std::mem::replace(&mut before, after),
                        after,
                        "your changes",
                    )?;
                    picks.push(amendment(
                        repo,
                        &stack,
                        &owners[&history[*at].id],
                        None,
                        patch,
                        report,
                    )?);
                }
                (!amended.is_empty()).then_some(picks)
            }
            _ => commits
                .iter()
                .any(|it| patches.contains_key(&it.id))
                .then(|| commits.iter().map(pick).collect()),
        };
        if let Some(picks) = picks {
            let old_tip = Some(stack.require_branch(ticket)?.tip);
            rewriting.revisions.insert(ticket, Revision { old_tip, picks });
        }
        rewriting.report.amended.extend(amended.into_iter().map(|(_, report)| report));
    }
    Ok(rewrite_with_changes(edit, rewriting, &source, &staged)?.map(|done| done.report))
}

/// The commits of `tickets` up to `tip`. Where they have merges, each has its tree and parent as a
/// rebase would give them.
fn linear_history(
    repo: &Repo,
    stack: &Stack,
    tickets: &[usize],
    tip: CommitId,
) -> Result<Vec<Commit>> {
    if !tickets.iter().flat_map(|&ticket| stack.commits(ticket)).any(Commit::is_merge) {
        return own_commits(repo, Span { base: stack.plan.require_live(tickets[0])?.base, tip });
    }
    let mut history: Vec<Commit> = Vec::new();
    for &ticket in tickets.iter().rev() {
        let mut own = Vec::new();
        for linear in linearize(repo, stack.commits(ticket), &stack.history_below(repo, ticket)?)? {
            let (mut commit, patch) = (linear.original, repo.commit(linear.patch)?);
            (commit.tree, commit.parents) = (patch.tree, patch.parents);
            own.push(commit);
        }
        let above = history.first().map_or_else(|| repo.tree_of(tip), |it| repo.tree_before(it))?;
        if own.last().is_some_and(|it| it.tree != above) {
            break;
        }
        history.splice(..0, own);
    }
    Ok(history)
}

/// `tree`, which is that of the commit `at`, with the hunks that go to `owners`.
fn edited_tree(
    repo: &Repo,
    files: &[(Lineage, Vec<lineage::Placed>)],
    owners: &[usize],
    at: usize,
    tree: TreeId,
) -> Result<TreeId> {
    let mut contents = Vec::new();
    for (lineage, edits) in files {
        let edits: Vec<_> = edits.iter().filter(|edit| owners.contains(&edit.owner)).collect();
        contents.extend(
            lineage
                .edited(&edits)
                .find(|it| it.0 == at)
                .map(|(_, path, text)| (path.to_owned(), text)),
        );
    }
    repo.with_contents(tree, contents.iter().map(|(path, text)| (&**path, &text[..])).collect())
}

/// Where the hunks go.
struct Placed {
    /// The new tree of each commit.
    trees: Vec<TreeId>,
    /// The new tree of HEAD.
    tree: TreeId,
    /// The files that each commit gets hunks of, by its index.
    received: BTreeMap<usize, Vec<String>>,
    files: Vec<(Lineage, Vec<lineage::Placed>)>,
}

/// Edits the trees of `history`. Nothing is merged, so nothing can conflict.
fn place_hunks(
    repo: &Repo,
    history: &[Commit],
    owners: &HashMap<CommitId, StackCommit>,
    [base, tree]: [TreeId; 2],
) -> Result<Placed> {
    let mut renames = Renames::default();
    let mut received: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    let mut files = Vec::new();
    for path in repo.changed_paths(base, tree)? {
        let Some(wanted) = repo.text_file(tree, &path)? else { continue };
        let lineage = Lineage::trace(repo, history, &path, &mut renames)?;
        let edits = lineage.place(&wanted, |at| owners.contains_key(&history[at].id))?;
        for edit in &edits {
            let files = received.entry(edit.owner).or_default();
            files.push(path.display().to_string());
            files.dedup();
        }
        files.push((lineage, edits));
    }
    let mut contents = vec![Vec::new(); history.len()];
    for (lineage, edits) in &files {
        for (at, path, text) in lineage.edited(&Vec::from_iter(edits)) {
            contents[at].push((path.to_owned(), text));
        }
    }
    let trees = history.iter().zip(contents).map(|(commit, contents)| {
        repo.with_contents(
            commit.tree,
            contents.iter().map(|(path, text)| (&**path, &text[..])).collect(),
        )
    });
    let trees: Vec<TreeId> = trees.collect::<Result<_>>()?;
    Ok(Placed { tree: trees.last().copied().unwrap_or(base), trees, received, files })
}

/// Maps each commit, from the first whose tree changes, to a temporary commit with its new tree.
fn patch_commits(
    repo: &Repo,
    old: &[Commit],
    new: &[TreeId],
) -> Result<HashMap<CommitId, CommitId>> {
    let (mut patches, mut below) = (HashMap::new(), None);
    for (commit, &tree) in old.iter().zip(new).skip_while(|(commit, tree)| commit.tree == **tree) {
        let parent = below.or(commit.parent());
        let patch = repo.scratch_commit(tree, parent.as_slice(), &commit.subject())?;
        patches.insert(commit.id, patch);
        below = Some(patch);
    }
    Ok(patches)
}
