//! The review gate after a milestone ticket.

use super::Job;
use crate::agents::call::{AgentCall, agent_variables};
use crate::agents::log::tail;
use crate::agents::run::ending::Ending;
use crate::agents::run::prompt::{self, Failure};
use crate::commands::diff::diff;
use crate::engine::run_state::TicketRecord;
use crate::engine::scratch::Scratch;
use crate::error::Result;
use crate::hint::{Arguments, Command, hint};
use crate::model::labelled::labelled;
use crate::model::{TicketId, Verdict};

pub(crate) const NO_REVIEWER: &str = "it is a milestone, and there is no reviewer";

pub(super) enum Outcome {
    Ends(Ending),
    /// The reviewer's feedback, for this ticket's worker.
    Iterate(TicketId, Failure),
}

pub(super) fn review(job: &Job) -> Result<Outcome> {
    let ws = &job.ws;
    let (plan, index) = job.read_plan()?;
    let ticket = &plan.tickets[index];
    let has_passed = ticket.status.has_passed_review();
    if !ticket.milestone || has_passed || TicketRecord::read(ws, ticket.id)?.approved {
        return Ok(Outcome::Ends(Ending::Done));
    }
    let Some(command) = &job.run.reviewer else {
        return Ok(Outcome::Ends(unreviewed(index, NO_REVIEWER)));
    };
    job.step("in review");
    // The review covers all the work since the previous milestone.
    let mut group = plan.all_dependencies(index, |earlier| earlier.milestone || earlier.merged);
    group.insert(index);
    group.retain(|&at| plan.tickets[at].tracked.is_some());
    let diffs =
        group.iter().map(|&at| Ok((at, diff(ws, Some(&plan.tickets[at].slug), None, &[])?.diff)));
    let diffs = diffs.collect::<Result<Vec<_>>>()?;
    let checkout = Scratch::new(ws, plan.require_live(index)?.tip)?;
    let variables = &agent_variables(ws, "run.review", ticket.id, None)?;
    let ask = |unfinished: Option<&str>| {
        let prompt = &prompt::for_reviewer(&plan, index, &diffs, unfinished);
        let (mut log, root, limits) =
            (job.log(&plan, index, "review", prompt)?, &checkout.root, &job.run.limits);
        let call = AgentCall {
            command,
            root,
            prompt,
            role: "reviewer",
            variables,
            limits,
            ticket: Some(ticket.id),
        };
        call.ask(ws)
            .inspect(|answer| log.write(format!("{}{}", answer.stderr, answer.text).as_bytes()))
    };
    let mut answer = ask(None)?;
    if answer.failure.is_none() && Verdict::of(&console::strip_ansi_codes(&answer.text)).is_none() {
        answer = ask(Some(&answer.text))?;
    }
    Ok(Outcome::Ends(
        match (answer.failure, Verdict::of(&console::strip_ansi_codes(&answer.text))) {
            (Some(failure), _) => unreviewed(index, format!("the reviewer {failure}")),
            (None, None) => unreviewed(index, "the reviewer gave no verdict"),
            (None, Some(Verdict::Approve)) => {
                let record = TicketRecord { approved: true, ..TicketRecord::read(ws, ticket.id)? };
                record.write(ws, ticket.id).map(|()| Ending::Done)?
            }
            (None, Some(Verdict::Reject)) => {
                let reviewed = Command::Reviewed.arg(index + 1);
                let hint = hint!("read the log; fix the work, or overrule it with {}", reviewed);
                Ending::waiting("the reviewer rejected it", hint)
            }
            (None, Some(Verdict::Iterate)) => {
                let summary = "the reviewer asks for changes".into();
                let named = named_ticket(&answer.text).and_then(|slug| plan.find_ticket(slug).ok());
                let about = named.filter(|at| group.contains(at)).unwrap_or(index);
                let feedback = Failure {
                    summary,
                    detail: tail(answer.text.as_bytes()),
                    advice: String::new(),
                };
                return Ok(Outcome::Iterate(plan.tickets[about].id, feedback));
            }
        },
    ))
}

/// The ending of a milestone that only a person can approve.
pub(crate) fn unreviewed(index: usize, reason: impl Into<String>) -> Ending {
    let [diff, reviewed] = [Command::Diff, Command::Reviewed].map(|command| command.arg(index + 1));
    let hint = hint!("look at {}, and approve it with {}", diff, reviewed);
    Ending::Unreviewed { reason: reason.into(), hint }
}

/// The slug on an answer's last `TICKET:` line.
fn named_ticket(answer: &str) -> Option<&str> {
    Some(labelled(answer, &["ticket"]).pop()?.value.trim_matches(|c: char| !c.is_alphanumeric()))
}
