//! Opens one ticket's review, or sends what differs from what it should be.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::Publication;
use super::changes::describe_changes;
use super::native::set_base;
use super::record::{current_review, record_review};
use crate::engine::Workspace;
use crate::engine::events::describe_review;
use crate::engine::survey::{Stack, own_commits};
use crate::error::Result;
use crate::forge::{Forge, Kind, NewReview, Review, Update};
use crate::formats::forge_text;
use crate::git::Repo;
use crate::hint::{Command, hint};
use crate::model::{Branch, PublishedReview, ReviewRequests, ReviewState, TicketStatus};
use crate::team::section;

/// What a ticket's review should be.
pub(super) struct ReviewContent {
    head: Branch,
    base: Branch,
    text: String,
    pub sent: PublishedReview,
}

/// `None` for a ticket whose review has been merged; no review in a dry run that would open one.
pub(super) fn find_or_open(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &mut Stack,
    index: usize,
) -> Result<Option<(Option<Review>, Publication)>> {
    let (review, result) = match current_review(forge, stack, index)? {
        Some(review) if review.state.is_open() => (review, Publication::Unchanged),
        Some(review)
            if review.state == ReviewState::Merged
                && !has_new_work(&ws.repo, stack, index, &review)? =>
        {
            record_review(ws, stack, index, &review, None, None)?;
            let label = stack.plan.label(index);
            ws.warn(hint!("the review of {label} is merged; run {}", Command::Sync));
            return Ok(None);
        }
        _ if ws.dry_run => return Ok(Some((None, Publication::Opened))),
        _ => {
            let ReviewContent { head, base, text, sent } = review_content(ws, stack, index)?;
            let template = read_template(&ws.repo, forge.kind(), stack)?;
            let body = section::rewrite(&template, &text, forge.body_limit())
                .or_else(|| section::rewrite("", &text, forge.body_limit()));
            let (body, PublishedReview { title, draft, .. }) = (body.unwrap_or_default(), sent);
            let new = NewReview { head: &head, base: &base, title: &title, body: &body, draft };
            (forge.create(&new)?, Publication::Opened)
        }
    };
    record_review(ws, stack, index, &review, None, None)?;
    Ok(Some((Some(review), result)))
}

/// Whether the ticket has been restacked on its own merge, and has more to review.
fn has_new_work(repo: &Repo, stack: &Stack, index: usize, merged: &Review) -> Result<bool> {
    let base = stack.plan.require_live(index)?.base;
    merged.merged_as.or(merged.head_sha).map_or(Ok(false), |id| repo.is_ancestor(id, base))
}

/// Sends what differs, and says whether anything did.
pub(super) fn bring_up_to_date(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &mut Stack,
    index: usize,
    mut review: Review,
    asked: Option<&ReviewRequests>,
) -> Result<bool> {
    let ReviewContent { base, text, sent, .. } = review_content(ws, stack, index)?;
    let last = stack.sent(index);
    let body = section::rewrite(&review.body, &text, forge.body_limit());
    // A title or draft state that a person set is kept until ours changes.
    let retitles = review.title != sent.title && last.is_some_and(|last| last.title != sent.title);
    let toggles_draft = (review.state == ReviewState::Draft) != sent.draft
        && last.map_or(!sent.draft, |last| last.draft != sent.draft);
    let update = Update {
        title: retitles.then_some(&sent.title),
        body: body.as_deref(),
        draft: toggles_draft.then_some(sent.draft),
        close: false,
    };
    let mut invite = asked.cloned().unwrap_or_default();
    // Once for each review that we opened, even if a crash came in between.
    if last.is_none() && section::is_marked(&review.body) {
        let config = ws.repo.config()?;
        invite.reviewers.extend(config.all("stack.reviewer"));
        invite.labels.extend(config.all("stack.label"));
    }
    let (updates, invites) = (update != Update::default(), invite != ReviewRequests::default());
    let retargets = review.base != *base;
    if ws.dry_run {
        return Ok(updates || invites || retargets);
    }
    if retargets {
        set_base(ws, forge, stack, review.number, &base)?;
        review.base = base.to_string();
    }
    if updates {
        forge.update(&review, &update)?;
        if toggles_draft {
            review.state = if sent.draft { ReviewState::Draft } else { ReviewState::Open };
        }
    }
    if invites {
        let warnings =
            forge.add_reviewers_and_labels(&review, &invite.reviewers, &invite.labels)?;
        warnings.into_iter().for_each(|warning| ws.warn(warning));
    }
    record_review(
        ws,
        stack,
        index,
        &review,
        None,
        Some((sent, asked.cloned().unwrap_or_default())),
    )?;
    Ok(updates || invites || retargets)
}

pub(super) fn review_content(ws: &Workspace, stack: &Stack, index: usize) -> Result<ReviewContent> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    let head = plan.require_remote_branch(index)?.clone();
    let base = plan.target_branch(index).cloned().map_or_else(|| ws.repo.trunk(), Ok)?;
    let mut described = describe_review(ws, stack, index)?;
    if let Some(pushed) = ticket.pushed.filter(|_| stack.is_left_unpushed(index)) {
        // The forge does not have the restacked commits.
        for (local, there) in stack.commits(index).iter().zip(own_commits(&ws.repo, pushed)?) {
            described.body = described.body.replace(&local.id.short(), &there.id.short());
        }
    }
    described.body += &describe_changes(ws, stack, index)?;
    let pushed = ticket.pushed.map(|span| span.tip.to_string()).unwrap_or_default();
    let digest =
        format!("{:x}", Sha256::digest([&*head, &*base, &pushed, &described.body].join("\n")));
    let title = forge_text::cut_title(&described.title);
    let sent = PublishedReview { title, draft: ticket.status == TicketStatus::InProgress, digest };
    Ok(ReviewContent { head, base, text: described.body, sent })
}

/// The repository's template for a description, from trunk, where the forge itself would look.
fn read_template(repo: &Repo, kind: Kind, stack: &Stack) -> Result<String> {
    let pull = ["pull_request_template.md", "PULL_REQUEST_TEMPLATE.md"];
    let (folders, names): (&[&str], _) = match kind {
        Kind::Github => (&[".github", "", "docs"], pull),
        Kind::Gitea => (&["", ".forgejo", ".gitea", ".github"], pull),
        Kind::Gitlab => (&[".gitlab/merge_request_templates"], ["Default.md", "default.md"]),
    };
    let Some(trunk) = stack.trunk.newest(repo)? else { return Ok(String::new()) };
    for path in folders.iter().flat_map(|folder| names.map(|name| Path::new(folder).join(name))) {
        if let Some(text) = repo.text_file(repo.tree_of(trunk)?, &path)? {
            return Ok(String::from_utf8_lossy(&text).trim().to_owned());
        }
    }
    Ok(String::new())
}
