//! Sees which tickets trunk has, with no forge to ask, and takes them out of the stack.

mod news;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use news::News;

use super::Workspace;
use super::edit::Edit;
use super::rewrite::{Mention, Orders};
use super::survey::Stack;
use crate::error::Result;
use crate::model::{CommitId, EventKind, Link, Move, Span, TicketStatus};

/// How much of a ticket trunk has.
#[derive(Clone, Copy, Debug)]
struct Landing {
    /// The commit of trunk that has it.
    at: CommitId,
    /// How many of the ticket's own commits, from the first, were seen there.
    commits: usize,
}

impl Workspace {
    /// Marks the tickets that trunk has as merged and completed.
    pub(super) fn mark_merged(&self, edit: &mut Edit, orders: &mut Orders) -> Result<()> {
        let order = edit.stack.plan.stack_order();
        let mut judge =
            Judge { ws: self, stack: &edit.stack, news: HashMap::new(), paths: HashMap::new() };
        let mut landings: HashMap<usize, Landing> = HashMap::new();
        // From the top, since one squash may hold several layers.
        for &index in order.iter().rev() {
            if !landings.contains_key(&index) {
                for (index, landing) in judge.landings(index)? {
                    landings.insert(index, landing);
                }
            }
        }
        let carriers: HashMap<_, _> =
            judge.news.into_values().flat_map(|news| news.phases).collect();
        for &index in &order {
            let Some(landing) = landings.get(&index) else { continue };
            let own: Vec<CommitId> =
                edit.stack.commits(index).iter().map(|commit| commit.id).collect();
            let (landed, later) = own.split_at(landing.commits);
            let children = edit.stack.plan.children(Some(index));
            let ticket = &mut edit.stack.plan.tickets[index];
            let has_more = ticket.open_phases().next().is_some()
                || ticket
                    .phases
                    .iter()
                    .filter_map(|phase| phase.commit())
                    .any(|id| later.contains(&id));
            let goes_on = ticket.status == TicketStatus::InProgress
                && has_more
                && ticket.phases.iter().any(|phase| phase.commit().is_some());
            if goes_on && landed.is_empty() {
                continue;
            }
            for phase in &mut ticket.phases {
                let Some(known) = phase.commit.as_mut().filter(|known| landed.contains(&known.id))
                else {
                    continue;
                };
                if !self.repo.is_ancestor(known.id, landing.at)? {
                    (known.id, known.link) =
                        (carriers.get(&phase.id).copied().unwrap_or(landing.at), Link::Folded);
                } else if goes_on {
                    known.link = Link::Folded;
                }
            }
            if let (true, Some(cut), Some(&last)) = (goes_on, &mut ticket.cut, landed.last()) {
                cut.base = last;
                self.warn(format!(
                    "trunk has the first phases of {}, which goes on with the rest; `stack ticket edit {} --merged` closes it",
                    edit.stack.plan.label(index),
                    index + 1
                ));
                continue;
            }
            ticket.landed = ticket.cut.as_ref().map(|cut| cut.tip).filter(|_| later.is_empty());
            if !later.is_empty() {
                self.keep_later(edit, index, &children, landed.last().copied(), later);
            }
            orders.report.merged.push(Mention::of(&edit.stack.plan, index));
            edit.merge(index)?;
        }
        if !landings.is_empty() {
            edit.stack.refresh(&self.repo, &[])?;
        }
        Ok(())
    }

    /// Commits made after the merge stay on the branch, and in the tickets that were built on them.
    fn keep_later(
        &self,
        edit: &mut Edit,
        index: usize,
        children: &[usize],
        last_landed: Option<CommitId>,
        later: &[CommitId],
    ) {
        let plan = edit.plan();
        let mut places = Vec::from_iter(plan.tickets[index].branch().cloned());
        for &child in children {
            if let (Some(cut), Some(base)) = (
                plan.tickets[child].cut.as_mut().filter(|cut| later.contains(&cut.base)),
                last_landed,
            ) {
                cut.base = base;
                places.push(cut.branch.clone());
            }
        }
        self.warn(format!(
            "{} is merged, but trunk may lack {}: kept on {}",
            plan.label(index),
            crate::model::text::list(later.iter().map(CommitId::short)),
            crate::model::text::list(places),
        ));
    }
}

impl Edit<'_> {
    /// Records that trunk has the ticket, which also completes it.
    pub(super) fn merge(&mut self, index: usize) -> Result<()> {
        self.stack.plan.require_live(index)?;
        self.plan().tickets[index].merged = true;
        let first = self.fired.len();
        self.advance(index, Move::Complete)?;
        self.fire(EventKind::TicketMerged, Some(index));
        self.fired[first..].rotate_right(1);
        Ok(())
    }
}

struct Judge<'a> {
    ws: &'a Workspace,
    stack: &'a Stack,
    /// By the base of a bottom ticket.
    news: HashMap<CommitId, News>,
    paths: HashMap<usize, Vec<PathBuf>>,
}

impl Judge<'_> {
    /// The landing of this ticket, and of those beneath it that went in with it.
    fn landings(&mut self, index: usize) -> Result<Vec<(usize, Landing)>> {
        let (repo, stack) = (&self.ws.repo, self.stack);
        let span = |index: usize| stack.plan.require_live(index).map(|cut| cut.span());
        let chain = stack.plan.downstack(index);
        let (own, bottom) = (span(index)?, span(chain[0])?);
        let Some(trunk) = stack.seen(chain[0]).map(|seen| seen.target) else {
            return Ok(Vec::new());
        };
        let (ticket, commits) = (&stack.plan.tickets[index], stack.commits(index));
        let phase_commits = || ticket.phases.iter().filter_map(|phase| phase.commit());
        let found = |at, commits| Ok(vec![(index, Landing { at, commits })]);

        // Its commits are beneath its base, as after a rebase by hand onto a trunk that has them.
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
        let news = match self.news.entry(bottom.base) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(News::since(repo, bottom.base, trunk)?),
        };
        let paths = &self.paths[&index];
        let carriers = ticket.phases.iter().filter(|phase| phase.linked(Link::Own).is_some());
        let carriers: Option<Vec<CommitId>> =
            carriers.map(|phase| news.phases.get(&phase.id).copied()).collect();
        let named_in = carriers.and_then(|carriers| carriers.last().copied());
        if !news.has(commits[0].id)
            && named_in.is_none()
            && !paths.iter().any(|path| news.touches(path))
        {
            return Ok(Vec::new());
        }

        let stands_on = |pair: &[usize]| {
            span(pair[0])
                .is_ok_and(|below| span(pair[1]).is_ok_and(|above| below.tip == above.base))
        };
        let layers = &chain
            [chain.len() - 1 - chain.windows(2).rev().take_while(|pair| stands_on(pair)).count()..];
        let explained = |path: &PathBuf| {
            news.touches(path)
                || layers.iter().any(|below| *below != index && self.paths[below].contains(path))
        };
        if layers.len() > 1
            && paths.iter().all(explained)
            && let Some(at) =
                news.holder(repo, Span { base: span(layers[0])?.base, tip: own.tip })?
        {
            let with_commits = layers.iter().filter(|&&layer| !stack.commits(layer).is_empty());
            return Ok(with_commits
                .map(|&layer| (layer, Landing { at, commits: stack.commits(layer).len() }))
                .collect());
        }

        // Part of a ticket counts only if it is what was up for review, not just any cherry-pick.
        let on_remote = repo.remote_tips(&stack.plan.require_live(index)?.branch)?;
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
                news.holder(repo, pushed)?
            }
            _ => None,
        };
        let evidence = pushed_in.or(named_in);
        for (position, commit) in commits.iter().enumerate().rev() {
            if (evidence.is_some() || ends.contains(&commit.id))
                && let Some(at) = news.holder(repo, Span { base: own.base, tip: commit.id })?
            {
                return found(at, position + 1);
            }
        }
        evidence.map_or(Ok(Vec::new()), |at| found(at, 0))
    }
}
