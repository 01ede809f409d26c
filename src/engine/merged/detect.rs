//! Finds how much of each ticket has been merged into trunk.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use super::trunk_commits::TrunkCommits;
use crate::engine::survey::{Stack, is_same_change};
use crate::engine::upstream::push_remote;
use crate::error::Result;
use crate::git::Repo;
use crate::model::{CommitId, Link, PhaseId, ReviewState, Span};

/// The part of a ticket that is in trunk.
#[derive(Clone, Copy, Debug)]
pub(super) struct Merge {
    /// The commit of trunk that has it.
    pub at: CommitId,
    /// How many of the ticket's own commits, from the first, were seen there.
    pub commits: usize,
    /// Whether the reviewed branch was merged, as opposed to some commits being cherry-picked.
    pub is_review: bool,
    /// The version that was merged, if a newer one has been pushed since.
    pub version: Option<Span>,
}

impl Merge {
    pub fn of_review(at: CommitId, commits: usize) -> Self {
        Self { at, commits, is_review: true, version: None }
    }
}

/// How many earlier pushes of a ticket are looked for in trunk.
const EARLIER_PUSHES: usize = 3;

/// The merge of each ticket that has one, and the commit of trunk whose trailer names each phase.
pub(super) fn find_merges(
    repo: &Repo,
    stack: &Stack,
) -> Result<(HashMap<usize, Merge>, HashMap<PhaseId, CommitId>)> {
    let mut detector =
        Detector { repo, stack, trunk_commits: HashMap::new(), paths: HashMap::new() };
    let mut merges = HashMap::new();
    // From the top, since one squash may hold several tickets.
    for index in stack.plan.stack_order().into_iter().rev() {
        if !merges.contains_key(&index) {
            merges.extend(detector.merges(index)?);
        }
    }
    Ok((
        merges,
        detector
            .trunk_commits
            .into_values()
            .flat_map(|trunk_commits| trunk_commits.phases)
            .collect(),
    ))
}

struct Detector<'a> {
    repo: &'a Repo,
    stack: &'a Stack,
    /// By the base of a bottom ticket.
    trunk_commits: HashMap<CommitId, TrunkCommits>,
    paths: HashMap<usize, Vec<PathBuf>>,
}

impl Detector<'_> {
    /// The merge of this ticket, and of the tickets below it that were merged with it.
    fn merges(&mut self, index: usize) -> Result<Vec<(usize, Merge)>> {
        let (repo, stack) = (self.repo, self.stack);
        let span = |index: usize| stack.plan.require_live(index).map(|tracked| tracked.span());
        let chain = stack.plan.downstack(index);
        let (own, bottom) = (span(index)?, span(chain[0])?);
        let Some(trunk) = stack.branch_state(chain[0]).map(|seen| seen.target) else {
            return Ok(Vec::new());
        };
        let (ticket, commits) = (&stack.plan.tickets[index], stack.commits(index));
        let phase_commits = || ticket.phases.iter().filter_map(|phase| phase.commit());
        let found = |at, commits| Ok(vec![(index, Merge::of_review(at, commits))]);

        // Its commits are ancestors of its base, as after `git rebase` onto a trunk that has them.
        let mut folded =
            ticket.phases.iter().filter_map(|phase| phase.linked(Link::Folded)).peekable();
        if folded.peek().is_some()
            && ticket.is_finished()
            && phase_commits().count() == folded.count()
        {
            let last = phase_commits().next_back().unwrap_or(own.base);
            if repo.is_ancestor(last, trunk)? {
                return found(last, 0);
            }
        }
        if commits.is_empty() || trunk == bottom.base {
            return Ok(Vec::new());
        }
        for &below in &chain {
            if let Entry::Vacant(entry) = self.paths.entry(below) {
                let span = span(below)?;
                let is_here = repo.has_commit(span.tip)?;
                entry.insert(if is_here {
                    repo.changed_paths(repo.tree_of(span.base)?, repo.tree_of(span.tip)?)?
                } else {
                    Vec::new()
                });
            }
        }
        let trunk_commits = match self.trunk_commits.entry(bottom.base) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(TrunkCommits::since(repo, bottom.base, trunk)?),
        };
        // Trust the forge first, if trunk has the commit that it names.
        let review = stack.review_snapshot(index).filter(|seen| seen.state == ReviewState::Merged);
        let reported = review
            .and_then(|seen| seen.merged_as.or(seen.head_sha))
            .filter(|&at| trunk_commits.has(at));
        if let (Some(at), Some(last)) = (
            reported,
            commits
                .iter()
                .position(|commit| Some(commit.id) == review.and_then(|seen| seen.head_sha)),
        ) && chain.len() == 1
        {
            return found(at, last + 1);
        }
        let paths = &self.paths[&index];
        let trailer_commits =
            ticket.phases.iter().filter(|phase| phase.linked(Link::Own).is_some());
        let trailer_commits: Option<Vec<CommitId>> =
            trailer_commits.map(|phase| trunk_commits.phases.get(&phase.id).copied()).collect();
        let named_in = reported
            .or(trailer_commits.and_then(|trailer_commits| trailer_commits.last().copied()));
        if !trunk_commits.has(commits[0].id)
            && named_in.is_none()
            && !paths.iter().any(|path| trunk_commits.touches(path))
        {
            return Ok(Vec::new());
        }

        let is_based_on = |pair: &[usize]| {
            span(pair[0])
                .is_ok_and(|below| span(pair[1]).is_ok_and(|above| below.tip == above.base))
        };
        let stacked = &chain[chain.len()
            - 1
            - chain.windows(2).rev().take_while(|pair| is_based_on(pair)).count()..];
        let explained = |path: &PathBuf| {
            trunk_commits.touches(path)
                || stacked.iter().any(|below| *below != index && self.paths[below].contains(path))
        };
        if stacked.len() > 1
            && paths.iter().all(explained)
            && let Some(at) =
                trunk_commits.merge_of(repo, Span { base: span(stacked[0])?.base, tip: own.tip })?
        {
            let with_commits = stacked.iter().filter(|&&layer| !stack.commits(layer).is_empty());
            return Ok(with_commits
                .map(|&layer| (layer, Merge::of_review(at, stack.commits(layer).len())))
                .collect());
        }

        let on_remote = repo.remote_tips(stack.plan.require_remote_branch(index)?)?;
        let ends: Vec<_> = [own.tip]
            .into_iter()
            .chain(ticket.pushed.map(|span| span.tip))
            .chain(on_remote)
            .chain(phase_commits().next_back())
            .collect();
        let pushed_in = match ticket
            .pushed
            .filter(|pushed| commits.iter().all(|commit| commit.id != pushed.tip))
        {
            Some(pushed) if pushed.base != pushed.tip && repo.has_commit(pushed.tip)? => {
                trunk_commits.merge_of(repo, pushed)?
            }
            _ => None,
        };
        let evidence = pushed_in.or(named_in);
        for (position, commit) in commits.iter().enumerate().rev() {
            let is_review = evidence.is_some() || ends.contains(&commit.id);
            // The replay copes with a single picked commit, but not with a squash of several.
            if (is_review || position > 0)
                && let Some(at) =
                    trunk_commits.merge_of(repo, Span { base: own.base, tip: commit.id })?
            {
                return Ok(vec![(
                    index,
                    Merge { is_review, ..Merge::of_review(at, position + 1) },
                )]);
            }
        }
        if pushed_in.is_none() {
            for version in earlier_pushes(repo, stack, index)? {
                if let Some(at) = trunk_commits.merge_of(repo, version)? {
                    return Ok(vec![(
                        index,
                        Merge { version: Some(version), ..Merge::of_review(at, 0) },
                    )]);
                }
            }
        }
        evidence.map_or(Ok(Vec::new()), |at| found(at, 0))
    }
}

/// The versions of the ticket's commits that were pushed before the last one, the latest first.
/// One with other commits is left out: trunk may have it though the review is still open.
fn earlier_pushes(repo: &Repo, stack: &Stack, index: usize) -> Result<Vec<Span>> {
    let (ticket, mut versions) = (&stack.plan.tickets[index], Vec::new());
    let (Some(pushed), Some(branch), Ok(remote)) =
        (ticket.pushed, ticket.remote_branch(), push_remote(repo, &stack.plan))
    else {
        return Ok(versions);
    };
    let tips = repo.former_remote_tips(remote, branch)?.into_iter();
    'tips: for tip in tips.filter(|&tip| tip != pushed.tip).take(EARLIER_PUSHES) {
        let mut base = tip;
        for commit in stack.commits(index).iter().rev() {
            let old = repo.commit(base).ok().filter(|old| is_same_change(old, commit));
            let Some(parent) = old.and_then(|old| old.parent()) else { continue 'tips };
            base = parent;
        }
        versions.push(Span { base, tip });
    }
    Ok(versions)
}
