//! The `stack phase` commands that move, join and delete commits.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::reshape::{Shape, give_commits_phases};
use crate::engine::rewrite::Outcome;
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::trailers;
use crate::error::{Code, Error, Result};
use crate::git::message;
use crate::hint::{Arguments, Command, hint};
use crate::model::{Link, PhaseAt, PhaseId, Plan, add_missing};
use crate::plans::change::{Edited, Item, Verb, reshape_plan};

/// The phase that `selector` names. A commit that was made with plain git is given one.
pub(crate) fn find_phase(edit: &mut Edit, selector: Option<&str>) -> Result<PhaseAt> {
    let plan = &edit.stack.plan;
    if let Some(at) = selector.and_then(|it| plan.find_phase(it).ok())
        && plan.phase(at).commit().is_none()
    {
        return Ok(at);
    }
    let found = edit.stack.commit(&edit.ws.repo, selector)?;
    let named = found.phase.map(|at| plan.phase(at).id);
    give_commits_phases(&mut edit.stack, found.ticket)?;
    let phases = &edit.stack.plan.tickets[found.ticket].phases;
    let is_it = |id: PhaseId, own| named.map_or(own == Some(found.commit.id), |it| it == id);
    let phase = phases.iter().position(|it| is_it(it.id, it.linked(Link::Own)));
    Ok(PhaseAt { ticket: found.ticket, phase: phase.unwrap_or_default() })
}

/// The phases of `at`'s ticket that have its commit: several, after a squash with plain git, or if
/// it makes their change too.
fn sharing(plan: &Plan, at: PhaseAt) -> Vec<PhaseId> {
    let (named, phases) = (plan.phase(at), plan.tickets[at.ticket].phases.iter());
    let own = named.linked(Link::Own);
    let same = phases.filter(|it| it.id == named.id || (own.is_some() && it.commit() == own));
    same.map(|phase| phase.id).collect()
}

/// `position` counts from 1 in `ticket`, which is by default the phase's own. `None` is last.
pub(crate) fn move_to(
    ws: &Workspace,
    selector: &str,
    ticket: Option<&str>,
    position: Option<usize>,
) -> Result<Outcome<Edited>> {
    let mut emptied = None;
    let outcome = reshape_plan(ws, Verb::MOVE, |edit, _| {
        let before = edit.stack.plan.clone();
        let at = find_phase(edit, Some(selector))?;
        let (shape, plan) = (Shape::of(&edit.stack), &mut edit.stack.plan);
        let to = ticket.map_or(Ok(at.ticket), |it| plan.find_ticket(it))?;
        let (moved, is_committed) = (sharing(plan, at), plan.phase(at).commit().is_some());
        if to == at.ticket && !is_committed {
            let position = position.unwrap_or(plan.tickets[to].phases.len());
            return Ok((shape, Item::Phase(plan.move_phase(at, position)?)));
        }
        plan.require_ticket_takes_work(to)?;
        // Counted as the user saw them, before any commit was given a phase.
        let others: Vec<_> =
            before.tickets[to].phases.iter().filter(|it| !moved.contains(&it.id)).collect();
        let places = 1..=others.len() + 1;
        if let Some(position) = position.filter(|it| !places.contains(it)) {
            let message = format!("{} has no position {position}", plan.label(to));
            let hint = format!("choose a position from 1 to {}", places.end());
            return Err(Error::new(Code::InvalidPosition, message, hint));
        }
        let (id, next) = (plan.phase(at).id, position.and_then(|it| others.get(it - 1)));
        let phases: Vec<_> =
            plan.tickets[at.ticket].phases.extract_if(.., |it| moved.contains(&it.id)).collect();
        let all = &mut plan.tickets[to].phases;
        let end =
            all.iter().position(|it| !it.is_active() || (is_committed && it.commit().is_none()));
        let place = all.iter().position(|it| Some(it.id) == next.map(|next| next.id));
        let place = place.or(end).unwrap_or(all.len());
        all.splice(place..place, phases);
        if plan.tickets[at.ticket].active_phases().next().is_none() && is_committed {
            let checks = plan.tickets[at.ticket].acceptance.clone();
            add_missing(&mut plan.tickets[to].acceptance, &checks);
            let (label, delete) = (plan.label(at.ticket), Command::TicketDelete.arg(at.ticket + 1));
            emptied = Some(hint!("{label} has no commits left; {} removes it", delete));
        }
        Ok((shape, Item::Phase(plan.locate(id)?)))
    })?;
    if let (Some(emptied), Outcome::Done(_)) = (emptied, &outcome) {
        ws.warn(emptied);
    }
    Ok(outcome)
}

/// Joins a phase with the one before. With no `text`, the commit has both messages.
pub(crate) fn squash(
    ws: &Workspace,
    selector: Option<&str>,
    text: Option<&str>,
) -> Result<Outcome<Edited>> {
    reshape_plan(ws, Verb::new("squash", "Squashed"), |edit, _| {
        let at = find_phase(edit, selector)?;
        let (mut shape, plan) = (Shape::of(&edit.stack), &edit.stack.plan);
        let (joined, phases) = (sharing(plan, at), &plan.tickets[at.ticket].phases);
        let into =
            phases[..at.phase].iter().rposition(|it| it.is_active() && !joined.contains(&it.id));
        let into = PhaseAt { phase: into.ok_or_else(|| nothing_before(plan, at))?, ..at };
        let label = format!("{} into {}", plan.phase_label(at), plan.phase_label(into));
        if plan.phase(at).commit().or(plan.phase(into).commit()).is_some() {
            let [first, second] = [into, at].map(|at| ws.repo.commit(plan.own_commit(at)?));
            let (first, second) = (first?, second?);
            if second.parent() != Some(first.id) {
                let message = format!(
                    "another commit lies between {} and the phase before",
                    plan.phase_label(at)
                );
                return Err(Error::new(
                    Code::InvalidPosition,
                    message,
                    "squash them with `git rebase -i`",
                ));
            }
            let both =
                [&first, &second].map(|it| message::without_trailers(&it.message)).join(&b'\n');
            let new = message::strip_space(text.map_or(&both[..], str::as_bytes));
            if text.is_some() && message::is_blank(&new) {
                return Err(Error::new(
                    Code::EmptyMessage,
                    "the message is empty",
                    "give one, or leave it out",
                ));
            }
            let phases = sharing(plan, into);
            let pick = Pick {
                patches: [first.id, second.id].into(),
                message: Some(message::with_trailers(new, &trailers(&ws.repo, phases.clone())?)),
                phases,
                purpose: Purpose::Amend,
                tree: Some(second.tree),
                ..Pick::of(&first)
            };
            shape.replace(first.id, 2, vec![pick]);
        }
        for id in joined {
            let from = edit.stack.plan.locate(id)?;
            edit.plan().join_phases(from, into.phase);
        }
        Ok((shape, Item::Phase(into).called(label)))
    })
}

fn nothing_before(plan: &Plan, at: PhaseAt) -> Error {
    let message = format!("{} is its ticket's first, so it has none to join", plan.phase_label(at));
    let hint = match plan.parent(at.ticket) {
        Some(_) => {
            hint!("{} first joins the ticket with the one below", Command::Fold.arg(at.ticket + 1))
        }
        None => "name the later of the two".into(),
    };
    Error::new(Code::InvalidPosition, message, hint)
}

/// Drops a phase, and takes its commit out of all that is above.
pub(crate) fn delete(ws: &Workspace, selector: &str) -> Result<Outcome<Edited>> {
    reshape_plan(ws, Verb::DELETE, |edit, _| {
        let mut at = find_phase(edit, Some(selector))?;
        let (mut shape, plan) = (Shape::of(&edit.stack), &mut edit.stack.plan);
        shape.delete(plan.phase(at).linked(Link::Own));
        let label = plan.phase_label(at);
        for id in sharing(plan, at) {
            shape.delete(shape.amendments_of(id));
            at = plan.remove_phase(plan.locate(id)?);
        }
        Ok((shape, Item::Phase(at).called(label)))
    })
}
