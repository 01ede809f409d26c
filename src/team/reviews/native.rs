//! Keeps the reviews in one of GitHub's native stacks, if the user asks or someone made one.

use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::{Forge, NativeStack, NativeStacks};
use crate::hint::hint;
use crate::model::{Branch, ReviewNumber};
use crate::store::RecordKind;

fn remember(ws: &Workspace, stack: &Stack, reviews: &[ReviewNumber]) -> Result<()> {
    ws.store.set_record(RecordKind::NativeStacks, &stack.plan.id.to_string(), &reviews)
}

/// Changes a review's base. A native stack forbids that, so it is dissolved until the next publish.
pub(super) fn set_base(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &Stack,
    number: ReviewNumber,
    base: &Branch,
) -> Result<()> {
    let Err(refusal) = forge.retarget(number, base) else { return Ok(()) };
    let Some(stacks) = forge.native_stacks() else { return Err(refusal) };
    let Ok(Some(native)) = stacks.find(number) else { return Err(refusal) };
    // GitHub itself retargets the next pull request after a merge.
    if forge.review(number)?.base == **base {
        return Ok(());
    }
    remember(ws, stack, &[])?;
    stacks.dissolve(&native)?;
    forge.retarget(number, base)
}

/// The open reviews from the lowest up, as far as they form one line.
fn line_of_reviews(stack: &Stack) -> Vec<ReviewNumber> {
    let open = stack.plan.stack_order().into_iter().filter_map(|it| stack.review_snapshot(it));
    let open: Vec<_> = open.filter(|seen| seen.state.is_open()).collect();
    let line =
        std::iter::successors(open.first(), |below| open.iter().find(|it| it.base == *below.head));
    line.take(open.len().min(NativeStack::LIMIT)).map(|seen| seen.number).collect()
}

/// The reviews that should be a native stack, unless they are known to be one.
pub(super) fn unregistered_reviews(
    ws: &Workspace,
    stack: &Stack,
) -> Result<Option<Vec<ReviewNumber>>> {
    let known: Option<Vec<ReviewNumber>> =
        ws.store.record(RecordKind::NativeStacks, &stack.plan.id.to_string())?;
    let is_wanted = ws.repo.config()?.flag("stack.nativeStacks", known.is_some())?;
    let line = line_of_reviews(stack);
    Ok((is_wanted && line.len() > 1 && !known.is_some_and(|it| it.ends_with(&line)))
        .then_some(line))
}

/// The reviews are complete without it, so a failure is only a warning.
pub(super) fn register_native_stack(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &Stack,
) -> Result<()> {
    let Some(line) = unregistered_reviews(ws, stack)?.filter(|_| !ws.dry_run) else {
        return Ok(());
    };
    match forge.native_stacks().map(|stacks| register(&stacks, &line)) {
        Some(Err(error)) => {
            ws.warn(hint!("the pull requests were not made one of GitHub's stacks: {}", error));
            return Ok(());
        }
        Some(Ok(false)) => {
            ws.warn("this server has no native stacks, so the pull requests stay separate")
        }
        Some(Ok(true)) | None => {}
    }
    remember(ws, stack, &line)
}

fn register(stacks: &NativeStacks, line: &[ReviewNumber]) -> Result<bool> {
    for (at, &review) in line.iter().enumerate() {
        let Some(native) = stacks.find(review)? else { continue };
        // Other people's pull requests may be below ours, or above them.
        let members = native.open_reviews();
        let from_ours = &members[members.iter().position(|it| *it == review).unwrap_or(0)..];
        if at == 0 && from_ours.starts_with(line) {
            return Ok(true);
        }
        if at == 0
            && let Some(rest) = line.strip_prefix(from_ours)
        {
            return stacks.add(Some(&native), rest);
        }
        stacks.dissolve(&native)?;
    }
    stacks.add(None, line)
}
