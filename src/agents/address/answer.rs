//! Pushes the changes, and says on each thread what changed and in which commit.

use super::{Addressed, ItemResult};
use crate::commands::submit::{Selection, SubmitOptions, submit};
use crate::engine::Workspace;
use crate::engine::survey::{Stack, StackCommit};
use crate::error::Result;
use crate::formats::forge_text::{agent_text, code, plain};
use crate::model::feedback::{Feedback, FeedbackKind};
use crate::model::text::list;
use crate::team::feedback::progress::{Progress, Work};
use crate::team::feedback::{connect_discussions, fetch_feedback, written_by};

/// `addressed` has a result for each of `items`, in order.
pub(super) fn push_and_answer(
    ws: &Workspace,
    items: &[Feedback],
    addressed: &mut Addressed,
) -> Result<()> {
    let is_for_push = |result| matches!(result, ItemResult::Changed | ItemResult::AwaitsPush);
    if !addressed.items.iter().any(|it| is_for_push(it.result)) {
        return Ok(());
    }
    let stack = ws.stack()?;
    let mut tickets = stack.plan.stack_order();
    if tickets.iter().any(|&index| stack.is_ahead_of_push(index)) {
        tickets.retain(|&index| stack.plan.tickets[index].pushed.is_some());
        let ids = tickets.into_iter().map(|index| stack.plan.tickets[index].id).collect();
        let sent = submit(ws, &SubmitOptions::of(Selection::Again(ids)))?.tickets.into_iter();
        addressed.pushed = sent.filter(|it| it.pushed).filter_map(|it| it.ticket.branch).collect();
    }

    // Read again: the work took a while, and someone may have answered or resolved meanwhile.
    let (mut stack, forge) = (ws.stack()?, connect_discussions(ws)?);
    let now = fetch_feedback(ws, &forge, &mut stack, false)?.items;
    for (item, done) in items.iter().zip(&mut addressed.items) {
        if let Some(item) = now.iter().find(|it| it.id == item.id && it.kind != FeedbackKind::Check)
            && let Some(progress) =
                Progress::of(ws, stack.plan.id, item)?.filter(|it| it.is_current(item))
            && let (ItemResult::Changed, Work::Applied(patch)) = (done.result, progress.work)
            && let Some(target) =
                written_by(&ws.repo, &stack, item)?.filter(|it| !stack.needs_push(it.ticket))
        {
            let paths =
                ws.repo.commit(patch).and_then(|it| ws.repo.paths_of(&it)).unwrap_or_default();
            let files = list(paths.iter().map(|path| code(&path.display().to_string())));
            forge.answer(item, &text(&stack, item, &target, &files, &progress.words))?;
            done.replied = true;
        }
    }
    if addressed.items.iter().any(|it| it.replied) {
        fetch_feedback(ws, &forge, &mut stack, false)?;
    }
    Ok(())
}

fn text(stack: &Stack, item: &Feedback, target: &StackCommit, files: &str, words: &str) -> String {
    // Where commits are only added, the change is in the last one that amends the phase.
    let amends = |it: &&_| {
        target.phase.is_some() && stack.with_phase(target.ticket, it).phase == target.phase
    };
    let commit = stack.commits(target.ticket).iter().rfind(amends).unwrap_or(&target.commit);
    let review = stack.review_snapshot(target.ticket).filter(|seen| seen.number != item.review);
    let below = review.map(|_| {
        format!(", which is in the review of {}", plain(&stack.plan.tickets[target.ticket].name))
    });
    let change = format!(
        "Changed {files} in {} ({}){}.",
        commit.id,
        plain(&target.commit.subject()),
        below.unwrap_or_default()
    );
    if words.is_empty() { change } else { format!("{change}\n\n{}", agent_text(words)) }
}
