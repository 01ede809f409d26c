//! Tells a ticket's own commits from those below it, where merges have mixed the two.

use super::{Stack, own_commits};
use crate::error::Result;
use crate::git::{Commit, Repo};
use crate::model::{CommitId, Link, Span, Ticket};

impl Stack {
    /// The ticket's commits in `span`, oldest first.
    ///
    /// ```text
    ///   t---s        trunk, with a squash of `a`
    ///    \   \
    ///     a---b---m  `a` is a merged ticket's, though `s..m` has it
    /// ```
    pub fn commits_in(&self, repo: &Repo, index: usize, span: Span) -> Result<Vec<Commit>> {
        let mut line = own_commits(repo, span)?;
        if !line.iter().any(Commit::is_merge) {
            return Ok(line);
        }
        let (former, phases) =
            (self.formerly_below(repo, index)?, &self.plan.tickets[index].phases);
        let mut first = 0;
        for commit in &line {
            if phases.iter().any(|phase| phase.linked(Link::Own) == Some(commit.id))
                || repo.is_ancestor(span.base, commit.id)?
                || !repo.is_in_any(commit.id, &former)?
            {
                break;
            }
            first += 1;
        }
        Ok(line.split_off(first))
    }

    /// The tips of what the ticket was once based on.
    fn formerly_below(&self, repo: &Repo, index: usize) -> Result<Vec<CommitId>> {
        let gone = |ticket: &Ticket| {
            let tracked = ticket.tracked.as_ref().filter(|_| ticket.live().is_none())?;
            // Commits that were added after the merge stay in the tickets above.
            let pushed = ticket.pushed.map(|it| it.tip);
            match ticket.landed {
                Some(landed) => landed.tip.or(pushed),
                None => pushed.filter(|_| ticket.merged).or(Some(tracked.tip)),
            }
        };
        let mut tips: Vec<_> = self.plan.tickets[..index].iter().filter_map(gone).collect();
        tips.extend(self.plan.base_sha);
        if let Some(parent) = self.plan.parent(index).and_then(|at| self.plan.tickets[at].branch())
        {
            tips.extend(repo.former_tips(parent)?);
        }
        Ok(tips)
    }

    /// The tips of all that is below the ticket, or once was.
    pub fn history_below(&self, repo: &Repo, index: usize) -> Result<Vec<CommitId>> {
        let mut tips = [self.trunk.tips(), self.formerly_below(repo, index)?].concat();
        for at in self.plan.downstack(index) {
            let ticket = &self.plan.tickets[at];
            let stored =
                self.stored.as_ref().and_then(|it| it.tickets.get(it.index_of(ticket.id)?));
            for version in stored.into_iter().chain([ticket]) {
                let spans = version.live().map(|it| it.span()).into_iter().chain(version.pushed);
                tips.extend(spans.map(|span| if at == index { span.base } else { span.tip }));
            }
        }
        Ok(tips)
    }

    /// The base and the commits of the ticket that had `commit` when it was last surveyed.
    pub fn line_with(&self, commit: CommitId) -> Option<(CommitId, &[Commit])> {
        let mut lines =
            self.branches.iter().flatten().map(|state| (state.base, &state.commits[..]));
        lines.find(|(_, line)| line.iter().any(|it| it.id == commit))
    }
}
