//! `plan draft`: begins or resumes a stored draft, and imports the plan that is agreed.

use serde::Serialize;

use super::brief::{BriefChoice, consume_brief, read_brief};
use super::steps::{agent_commands, check_version, draft_limits, narrate, new_draft};
use super::stored::{
    Wanted, add_draft, complete_draft, find_draft, hold_draft, open_draft, save_draft,
};
use super::turns::Panel;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::required;
use crate::plans::drafts::{
    Agents, Brief, Draft, DraftStop, DraftView, Guidance, Role, draft_view,
};
use crate::plans::import::Imported;

#[derive(Clone, Copy)]
pub(crate) struct DraftOptions<'a> {
    pub wanted: Wanted<'a>,
    pub agents: &'a Agents,
    pub base: Option<&'a str>,
    pub brief: BriefChoice<'a>,
    pub max_iterations: Option<u32>,
    pub feedback: Option<&'a str>,
    /// A person's own text of the plan, to go on from.
    pub text: Option<&'a str>,
}

/// Where the draft has got to, and its plan if that is the end.
#[derive(Serialize)]
pub(crate) struct Drafting {
    pub draft: DraftView,
    #[serde(flatten)]
    pub imported: Option<Imported>,
}

pub(crate) fn draft(ws: &Workspace, orders: &DraftOptions) -> Result<Drafting> {
    let panel = Panel { ws, limits: draft_limits(&ws.repo)?, earlier: None, is_named: true };
    let feedback = orders.feedback.map(|text| required("the feedback", text)).transpose()?;
    let (held, mut draft) = hold_draft(ws, &choose(ws, orders)?)?;
    draft.agents = orders.agents.or(&draft.agents);
    draft.max_iterations = orders.max_iterations.unwrap_or(draft.max_iterations);
    agent_commands(ws, &draft.agents)?;
    match &mut draft.brief {
        Some(brief) => {
            consume_brief(ws, brief);
            let path = brief.spec_path.as_deref().or(brief.state_path.as_deref());
            narrate(ws, &format!("Planning with the brief {}", path.unwrap_or_default()));
        }
        None => narrate(ws, "Planning runs without a brief"),
    }
    take_up(ws, &mut draft, feedback, orders.text)?;
    save_draft(ws, &mut draft)?;

    panel.deliberate(&mut draft, |draft| save_draft(ws, draft))?;
    let agreed = draft.agreed().map(|version| version.text.clone());
    let imported = agreed.map(|text| complete_draft(ws, &mut draft, &text)).transpose()?;
    drop(held);
    Ok(Drafting { draft: draft_view(ws, &draft), imported })
}

/// The open draft that is meant, else a new one.
fn choose(ws: &Workspace, orders: &DraftOptions) -> Result<Draft> {
    let Some(task) = orders.wanted.task else {
        return resumed(ws, find_draft(ws, orders.wanted, true)?, orders);
    };
    let has_news =
        orders.max_iterations.is_some() || orders.feedback.is_some() || orders.text.is_some();
    let goes_on = |draft: &Draft| has_news || !matches!(draft.stop, Some(DraftStop::NoAgreement));
    if let Some(draft) = open_draft(ws, orders.wanted)?.filter(goes_on) {
        return resumed(ws, draft, orders);
    }
    agent_commands(ws, orders.agents)?;
    let mut draft = new_draft(&ws.repo, task, orders.wanted.slug, orders.base)?;
    (draft.brief, draft.agents) = (read_brief(ws, orders.brief)?, orders.agents.clone());
    draft.max_iterations = orders.max_iterations.unwrap_or(draft.max_iterations);
    add_draft(ws, draft)
}

/// Refuses another base or brief than those that the reviews so far were made against.
fn resumed(ws: &Workspace, draft: Draft, orders: &DraftOptions) -> Result<Draft> {
    let paths = |brief: &Option<Brief>| {
        brief.as_ref().map(|brief| (brief.spec_path.clone(), brief.state_path.clone()))
    };
    let other_brief = !matches!(orders.brief, BriefChoice::Discover)
        && paths(&read_brief(ws, orders.brief)?) != paths(&draft.brief);
    let other_base = orders.base.is_some() && orders.base != draft.base_ref.as_deref();
    if draft.ending.is_none() && (other_brief || other_base) {
        let (slug, what) = (&draft.slug, if other_base { "base" } else { "brief" });
        let cancel = Command::PlanDraft.option(Flag::Slug, slug).flag(Flag::Cancel);
        return Err(Error::new(
            Code::InvalidInput,
            format!("draft {slug} is under way, and its {what} cannot be changed"),
            hint!("leave that option out, or begin again after {}", cancel),
        ));
    }
    Ok(draft)
}

/// Takes in what a person has given, and lifts the stop unless it still waits for them.
fn take_up(
    ws: &Workspace,
    draft: &mut Draft,
    feedback: Option<String>,
    text: Option<&str>,
) -> Result<()> {
    let (stop, has_spoken) = (draft.stop.take(), feedback.is_some() || text.is_some());
    if let Some(text) = feedback {
        let questions = match &stop {
            Some(DraftStop::Questions { questions }) => questions.clone(),
            _ => Vec::new(),
        };
        // The same command may be run again, after it was interrupted.
        if !questions.is_empty() || draft.guidance.last().is_none_or(|last| last.text != text) {
            draft.guidance.push(Guidance { questions, text });
        }
    }
    match text.filter(|text| draft.versions.last().is_none_or(|last| last.text != *text)) {
        Some(text) => draft.versions.push(check_version(&ws.repo, text.to_owned())?),
        None => {
            // The settings may have been changed to let it pass.
            if let Some(last) = draft.versions.last_mut().filter(|last| !last.findings.is_empty()) {
                *last = check_version(&ws.repo, std::mem::take(&mut last.text))?;
            }
        }
    }
    let findings = draft.versions.last().map(|last| last.findings.clone()).unwrap_or_default();
    if has_spoken {
        draft.repairs = 0;
        let needed = draft.iteration_for(draft.turn().unwrap_or(Role::Critic));
        draft.max_iterations = draft.max_iterations.max(needed);
    }
    draft.stop = match stop {
        _ if has_spoken => None,
        Some(DraftStop::Findings { .. }) if findings.is_empty() => {
            draft.repairs = 0;
            None
        }
        Some(DraftStop::Findings { .. }) => Some(DraftStop::Findings { findings }),
        Some(DraftStop::Questions { .. } | DraftStop::Rejected) => stop,
        Some(DraftStop::NoAgreement | DraftStop::AgentFailed { .. }) | None => None,
    };
    Ok(())
}
