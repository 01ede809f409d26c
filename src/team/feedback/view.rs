//! An item of feedback as programs see it. These field names are promised to scripts and agents.

use serde::Serialize;

use super::written_by;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::git::Repo;
use crate::model::feedback::{Feedback, FeedbackId, FeedbackKind};
use crate::model::{CommitId, ReviewNumber, Slug};

#[derive(Debug, Serialize)]
pub(crate) struct FeedbackView {
    pub id: FeedbackId,
    pub kind: FeedbackKind,
    pub review: ReviewNumber,
    /// The ticket of that review.
    pub ticket: Option<Slug>,
    /// Whether it waits for the author.
    pub open: bool,
    pub url: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub code: String,
    /// The selector of the phase that wrote those lines, or a commit's id if it has no phase.
    pub phase: Option<String>,
    pub phase_name: Option<String>,
    pub commit: Option<CommitId>,
    pub comments: Vec<CommentView>,
    /// An answer of a worker's that waits for a person.
    pub draft: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct CommentView {
    /// A person, or the name of a check.
    pub author: String,
    pub text: String,
    /// Whether its author may push, or is a bot that `stack.trustedBot` names.
    pub trusted: bool,
}

impl FeedbackView {
    pub fn of(repo: &Repo, stack: &Stack, item: &Feedback) -> Result<Self> {
        let (plan, place, target) =
            (&stack.plan, item.place.as_ref(), written_by(repo, stack, item)?);
        let comments = item.remarks.iter().map(|it| CommentView {
            author: it.author.clone(),
            text: it.text.clone(),
            trusted: it.is_trusted,
        });
        let (phase, phase_name) = target
            .as_ref()
            .map(|it| match it.phase {
                Some(at) => (at.to_string(), plan.phase(at).name.clone()),
                None => (it.commit.id.short(), it.commit.subject()),
            })
            .unzip();
        Ok(Self {
            id: item.id.clone(),
            kind: item.kind,
            review: item.review,
            ticket: plan.index_of(item.ticket).map(|at| plan.tickets[at].slug.clone()),
            open: item.is_open(),
            url: item.url.clone(),
            file: place.map(|it| it.path.clone()),
            line: place.and_then(|it| it.line),
            code: place.map(|it| it.code.clone()).unwrap_or_default(),
            phase,
            phase_name,
            commit: target.map(|it| it.commit.id),
            comments: comments.collect(),
            draft: None,
        })
    }
}
