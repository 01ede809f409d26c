//! Calls the worker for one item, in a checkout of its own, and checks what it changed.
//!
//! The checkout is detached, so the user may have the ticket's branch checked out meanwhile.

use super::{Session, prompt};
use crate::agents::call::{AgentCall, agent_variables};
use crate::agents::checkout::WorkerCheckout;
use crate::agents::log::{Log, tail};
use crate::agents::said::{Said, WorkResult};
use crate::commands::verify::verify_proposal;
use crate::engine::run_state::logs_folder;
use crate::engine::staging::{Take, require_in_scope, stage_changes};
use crate::engine::survey::{Stack, StackCommit};
use crate::error::{Code, Error, Result};
use crate::model::CommitId;
use crate::model::feedback::{Feedback, FeedbackKind};
use crate::model::text::one_line;
use crate::team::feedback::progress::Work;

/// How often the worker is called for one remark, until its change passes.
const TRIES: u32 = 3;

/// Returns what came of it, and the worker's words. It fails with `WorkerFailed` if no try passes.
pub(super) fn call_worker(
    session: &Session,
    stack: &Stack,
    item: &Feedback,
    target: &StackCommit,
) -> Result<(Work, String)> {
    let (ws, ticket) = (session.ws, &stack.plan.tickets[target.ticket]);
    let checkout =
        WorkerCheckout::new(ws, stack.require_branch(target.ticket)?.tip, &session.limits)?;
    let folder = logs_folder(ws, &stack.plan).join(&*ticket.slug);
    let (mut failure, mut last_log) = (None::<String>, String::new());
    for attempt in 1..=TRIES {
        let prompt = &prompt::for_item(&ws.repo, stack, item, target, failure.as_deref())?;
        let mut log = Log::begin(&folder, &format!("feedback-{}", item.id), prompt)?;
        let mut variables =
            agent_variables(ws, "address", ticket.id, target.phase.map(|at| at.phase))?;
        variables.push(("STACK_ATTEMPT".into(), attempt.to_string()));
        variables.push(("STACK_FEEDBACK_ID".into(), item.id.to_string()));
        let (command, root, limits) = (&session.worker, checkout.root(), &session.limits);
        let variables = &variables;
        let call = AgentCall::worker(command, root, prompt, variables, limits, ticket.id);

        ws.progress.begin(&format!("Addressing {} in {}", item.id, stack.commit_label(target)));
        let answer = call.ask(ws).inspect(|_| ws.progress.end())?;
        log.write(format!("{}{}", answer.stderr, answer.text).as_bytes());
        let said = Said::read(&answer.text);
        if let (None, None, Some(last)) =
            (said.result, &answer.failure, answer.text.trim().lines().last())
        {
            ws.warn(format!(
                "the worker gave no RESULT for {}, and ended with: {}",
                item.id,
                one_line(&tail(last.as_bytes()))
            ));
        }
        let judged = match answer.failure {
            Some(why) => Err(format!("the worker {why}\n{}", tail(answer.stderr.as_bytes()))),
            None => judge(session, stack, item, target, &checkout, said)?,
        };
        match judged {
            Ok(result) => return Ok(result),
            Err(why) => log.note(failure.insert(why)),
        }
        last_log = log.path.display().to_string();
    }
    let why = one_line(&failure.unwrap_or_default().lines().take(2).collect::<Vec<_>>().join(": "));
    Err(Error::new(Code::WorkerFailed, format!("{why}; see {last_log}"), "read that log"))
}

/// The inner error is what to tell the worker.
fn judge(
    session: &Session,
    stack: &Stack,
    item: &Feedback,
    target: &StackCommit,
    checkout: &WorkerCheckout,
    said: Said,
) -> Result<Result<(Work, String), String>> {
    if said.result == Some(WorkResult::Unclear) {
        return Ok(Err("the word after RESULT is none of those allowed".into()));
    }
    if said.needs_person() {
        return Ok(Ok((Work::Held, said.words)));
    }
    let patch = match changes(session, stack, target, checkout) {
        Err(error)
            if matches!(
                error.code,
                Code::OutOfScope | Code::GitHookFailed | Code::OperationInProgress
            ) =>
        {
            return Ok(Err(error.message));
        }
        changes => changes?,
    };
    let is_outdated = item.kind == FeedbackKind::Check
        && stack.plan.index_of(item.ticket).is_some_and(|index| stack.needs_push(index));
    Ok(match patch {
        Some(patch) => match verify_proposal(session.ws, target.ticket, patch)? {
            Some(error) => Err(error.message),
            None => Ok((Work::Proposed(patch), said.words)),
        },
        None if is_outdated => Ok((Work::AwaitsPush, said.words)),
        None if said.words.is_empty() => {
            Err("the worker changed nothing, and did not say why".into())
        }
        None => Ok((Work::Held, said.words)),
    })
}

/// A commit on the ticket's tip with all that the worker changed or committed, if that is anything.
fn changes(
    session: &Session,
    stack: &Stack,
    target: &StackCommit,
    checkout: &WorkerCheckout,
) -> Result<Option<CommitId>> {
    let (repo, tip) = (&session.ws.repo, stack.require_branch(target.ticket)?.tip);
    let mut there = checkout.open()?;
    there.repo.captures_hook_output = true;
    let worktree = there.repo.worktree()?;
    let head = there.repo.head_commit(&worktree.head)?.unwrap_or(tip);
    let before = repo.tree_of(tip)?;
    let take = if checkout.prepared == before {
        Take::All
    } else {
        // An edit that is mixed with the set-up's would be left out, and this refuses one.
        checkout.result(&stack.plan.tickets[target.ticket])?;
        Take::AllBut(checkout.prepared)
    };
    let mut staged = stage_changes(&there, &worktree, head, &take)?;
    if staged.tree == before {
        return Ok(None);
    }
    staged.pre_commit(&there, true)?;
    require_in_scope(repo, &stack.plan, target.ticket, before, staged.tree)?;
    repo.scratch_commit(staged.tree, &[tip], "a worker's changes").map(Some)
}
