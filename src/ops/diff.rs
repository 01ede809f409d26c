//! `stack diff`: what a ticket's review will show.

use serde::Serialize;

use super::Workspace;
use crate::error::Result;
use crate::model::{CommitId, Move, Slug, Span};

#[derive(Debug, Serialize)]
pub(crate) struct Diff {
    pub ticket: Slug,
    pub base_sha: CommitId,
    pub head_sha: CommitId,
    pub files: Vec<String>,
    pub diff: String,
}

impl Workspace {
    fn span_of(&self, selector: Option<&str>) -> Result<(Slug, Span)> {
        let stack = self.stack()?;
        let index = stack.ticket(selector)?;
        let ticket = &stack.plan.tickets[index];
        let cut = ticket.cut.as_ref().ok_or_else(|| stack.plan.refusal(index, Move::Submit))?;
        Ok((ticket.slug.clone(), cut.span()))
    }

    /// `options` are for `git diff`.
    pub(crate) fn diff(&self, selector: Option<&str>, options: &[&str]) -> Result<Diff> {
        let (ticket, span) = self.span_of(selector)?;
        let paths =
            self.repo.changed_paths(self.repo.tree_of(span.base)?, self.repo.tree_of(span.tip)?)?;
        Ok(Diff {
            ticket,
            base_sha: span.base,
            head_sha: span.tip,
            files: paths.iter().map(|path| path.display().to_string()).collect(),
            diff: self.repo.diff_text(span, options)?,
        })
    }

    /// Hands the terminal to `git diff`, for the user's own pager and colours.
    pub(crate) fn page_diff(&self, selector: Option<&str>, options: &[&str]) -> Result<()> {
        self.repo.show_diff(self.span_of(selector)?.1, options)
    }
}
