//! `stack address --watch`: goes on until the stack is approved and green, or needs a person.

use std::time::Duration;

use super::{Addressed, ItemResult, Session};
use crate::commands::land::{LandOptions, land};
use crate::engine::rewrite::Outcome;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{Decision, Obstacle, ReviewState};

/// Seconds between polls, unless `stack.watchInterval` says otherwise.
const INTERVAL: u32 = 60;

/// The default interval is for this many reviews, and grows with more.
const REVIEWS_PER_INTERVAL: usize = 20;

/// How many polls in a row may fail. The pause doubles after each, so it outlasts an hour's rate limit.
const FAILURES: u32 = 6;

pub(super) fn watch(session: &Session) -> Result<Outcome<Addressed>> {
    let (ws, mut all, mut failures, mut reported) =
        (session.ws, Addressed::default(), 0, String::new());
    let interval = ws.repo.config()?.seconds("stack.watchInterval", INTERVAL)?;
    loop {
        let waits_for = match session.round() {
            Ok(Outcome::Done(round)) => {
                report(session, &round);
                let has_pushed = !round.pushed.is_empty();
                all.add(round);
                failures = 0;
                match waits_for(session, &ws.stack()?)? {
                    _ if all.failure().is_some() => return Ok(Outcome::Done(all)),
                    None if !has_pushed => return finish(session, all),
                    what => what.unwrap_or("the new commits' checks".into()),
                }
            }
            Err(error) if error.code == Code::ForgeUnavailable && failures < FAILURES => {
                failures += 1;
                format!("the forge, as {error}")
            }
            stopped => return stopped,
        };
        if reported != waits_for {
            ws.progress.output(format!("Waiting for {waits_for}\n").as_bytes());
            reported = waits_for;
        }
        let batches = ws.stack()?.reviews.len().div_ceil(REVIEWS_PER_INTERVAL).max(1) as u32;
        pause(session, interval * batches * 2u32.pow(failures));
    }
}

fn pause(session: &Session, time: Duration) {
    session.ws.progress.begin(&format!("Looking again in {} s", time.as_secs()));
    std::thread::sleep(time);
    session.ws.progress.end();
}

fn report(session: &Session, round: &Addressed) {
    let answered = round
        .items
        .iter()
        .filter(|it| it.result == ItemResult::Changed && !round.pushed.is_empty());
    for item in answered {
        let line = format!("Addressed {} on #{}\n", item.feedback.id, item.feedback.review);
        session.ws.progress.output(line.as_bytes());
    }
}

/// The tickets that are watched, bottom first: the named one and those below it, or all that are pushed.
fn watched(session: &Session, stack: &Stack) -> Vec<usize> {
    let plan = &stack.plan;
    let mut tickets = match session.ticket.and_then(|id| plan.index_of(id)) {
        Some(index) => plan.downstack(index),
        None => plan.stack_order(),
    };
    tickets.retain(|&index| stack.review_snapshot(index).is_some());
    tickets
}

/// `None` once every review is approved and green. It fails at what only a person can end.
fn waits_for(session: &Session, stack: &Stack) -> Result<Option<String>> {
    let (tickets, mut waiting) = (watched(session, stack), Vec::new());
    if tickets.is_empty() {
        let hint = hint!("{} opens them", Command::Submit);
        return Err(Error::new(Code::NoReview, "there is no pull request to watch", hint));
    }
    for (index, seen) in tickets.into_iter().filter_map(|it| Some((it, stack.review_snapshot(it)?)))
    {
        let (number, mut obstacles) = (seen.number, stack.obstacles(index));
        obstacles.retain(|it| *it != Obstacle::Behind);
        let stop =
            |what: &str, hint| Err(Error::new(Code::Waiting, format!("#{number} {what}"), hint));
        match seen.state {
            ReviewState::Merged => {}
            ReviewState::Closed => return stop("has been closed", hint!("reopen it on the forge")),
            ReviewState::Draft => {
                return stop("is a draft", hint!("finish it, and run {}", Command::Submit));
            }
            _ if obstacles.contains(&Obstacle::Conflict) => {
                return stop(
                    "conflicts with its base",
                    hint!("resolve that with {}", Command::Sync.flag(Flag::Push)),
                );
            }
            _ if obstacles.iter().any(|it| matches!(it, Obstacle::ManualChecks { .. })) => {
                return stop(
                    &format!("cannot go on: {}", list(&obstacles)),
                    hint!("start them on the forge"),
                );
            }
            _ if stack.needs_push(index) => {
                return stop(
                    "lacks your latest changes",
                    hint!("push them with {}", stack.how_to_push(&[index])),
                );
            }
            _ if !obstacles.is_empty() => waiting.push(format!("#{number} ({})", list(&obstacles))),
            _ if seen.readiness.decision != Decision::Approved => {
                waiting.push(format!("#{number} (no approval)"))
            }
            _ => {}
        }
    }
    Ok((!waiting.is_empty()).then(|| list(waiting)))
}

fn finish(session: &Session, all: Addressed) -> Result<Outcome<Addressed>> {
    let (ws, all) = (session.ws, Addressed { approved: true, ..all });
    if !session.options.land {
        return Ok(Outcome::Done(all));
    }
    let top = watched(session, &ws.stack()?).last().map(|index| (index + 1).to_string());
    let landed = land(ws, &LandOptions { ticket: top, ..LandOptions::default() })?;
    Ok(landed.map(|landed| Addressed { landed: Some(landed), ..all }))
}
