//! `stack phase`: adds, edits, moves, drops and restores phases.

mod reshape;

pub(super) use reshape::find_phase;
pub(crate) use reshape::{delete, move_to, squash};

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::{PhaseAt, PhaseStatus, Plan};
use crate::plans::change::{Edited, Item, Verb, change_plan};
use crate::plans::fields::{NewPhase, PhaseFields};

pub(crate) fn add(
    ws: &Workspace,
    ticket: &str,
    phase: &NewPhase,
    fields: &PhaseFields,
) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::ADD, |edit| {
        let plan = edit.plan();
        let index = plan.find_ticket(ticket)?;
        let at = phase.add_to(plan, index)?;
        fields.set(plan.phase_mut(at)).map(|()| Item::Phase(at))
    })
}

pub(crate) fn edit(
    ws: &Workspace,
    selector: Option<&str>,
    fields: &PhaseFields,
) -> Result<Outcome<Edited>> {
    change_phase(ws, Verb::EDIT, selector, |plan, at| fields.set(plan.phase_mut(at)).map(|()| at))
}

pub(crate) fn drop_phase(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_phase(ws, Verb::DROP, selector, |plan, at| plan.drop_phase(at).map(|()| at))
}

pub(crate) fn restore(ws: &Workspace, selector: &str) -> Result<Outcome<Edited>> {
    change_phase(ws, Verb::RESTORE, Some(selector), |plan, at| {
        plan.phase_mut(at).status = PhaseStatus::Active;
        Ok(at)
    })
}

fn change_phase(
    ws: &Workspace,
    verb: Verb,
    selector: Option<&str>,
    change: impl FnOnce(&mut Plan, PhaseAt) -> Result<PhaseAt>,
) -> Result<Outcome<Edited>> {
    change_plan(ws, verb, |edit| {
        let at = edit.stack.phase(selector)?;
        change(edit.plan(), at).map(Item::Phase)
    })
}
