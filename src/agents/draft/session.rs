//! `plan draft`: begins or resumes a stored draft, and imports the plan that is agreed.

use serde::Serialize;

use super::brief::{BriefChoice, consume_brief, read_brief};
use super::check::{check_version, draft_limits};
use super::rounds::{Rounds, require_agents, show_progress};
use super::stored::{
    DraftSelector, add_draft, complete_draft, find_draft, lock_draft, new_draft, open_draft,
    save_draft,
};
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
    pub wanted: DraftSelector<'a>,
    pub agents: &'a Agents,
    pub base: Option<&'a str>,
    pub brief: BriefChoice<'a>,
    pub max_iterations: Option<u32>,
    pub feedback: Option<&'a str>,
    /// A person's own text of the plan, to continue from.
    pub text: Option<&'a str>,
}

/// The draft's state, and its plan once that is imported.
#[derive(Serialize)]
pub(crate) struct DraftOutcome {
    pub draft: DraftView,
    #[serde(flatten)]
    pub imported: Option<Imported>,
}

pub(crate) fn draft(ws: &Workspace, options: &DraftOptions) -> Result<DraftOutcome> {
    let rounds = Rounds { ws, limits: draft_limits(&ws.repo)?, earlier: None, is_named: true };
    let feedback = options.feedback.map(|text| required("the feedback", text)).transpose()?;
    let (lock, mut draft) = lock_draft(ws, &choose(ws, options)?)?;
    draft.agents = options.agents.or(&draft.agents);
    draft.max_iterations = options.max_iterations.unwrap_or(draft.max_iterations);
    require_agents(ws, &draft.agents)?;
    match &mut draft.brief {
        Some(brief) => {
            consume_brief(ws, brief);
            let path = brief.spec_path.as_deref().or(brief.state_path.as_deref());
            show_progress(ws, &format!("Planning with the brief {}", path.unwrap_or_default()));
        }
        None => show_progress(ws, "Planning runs without a brief"),
    }
    apply_input(ws, &mut draft, feedback, options.text)?;
    save_draft(ws, &mut draft)?;

    rounds.run(&mut draft, |draft| save_draft(ws, draft))?;
    let agreed = draft.agreed().map(|version| version.text.clone());
    let imported = agreed.map(|text| complete_draft(ws, &mut draft, &text)).transpose()?;
    drop(lock);
    Ok(DraftOutcome { draft: draft_view(ws, &draft), imported })
}

/// The open draft that is meant, else a new one.
fn choose(ws: &Workspace, options: &DraftOptions) -> Result<Draft> {
    let Some(task) = options.wanted.task else {
        return resumed(ws, find_draft(ws, options.wanted, true)?, options);
    };
    let has_input =
        options.max_iterations.is_some() || options.feedback.is_some() || options.text.is_some();
    let can_resume =
        |draft: &Draft| has_input || !matches!(draft.stop, Some(DraftStop::NoAgreement));
    if let Some(draft) = open_draft(ws, options.wanted)?.filter(can_resume) {
        return resumed(ws, draft, options);
    }
    require_agents(ws, options.agents)?;
    let mut draft = new_draft(&ws.repo, task, options.wanted.slug, options.base)?;
    (draft.brief, draft.agents) = (read_brief(ws, options.brief)?, options.agents.clone());
    draft.max_iterations = options.max_iterations.unwrap_or(draft.max_iterations);
    add_draft(ws, draft)
}

/// Refuses a new base or brief, since the reviews so far used the old ones.
fn resumed(ws: &Workspace, draft: Draft, options: &DraftOptions) -> Result<Draft> {
    let paths = |brief: &Option<Brief>| {
        brief.as_ref().map(|brief| (brief.spec_path.clone(), brief.state_path.clone()))
    };
    let other_brief = !matches!(options.brief, BriefChoice::Discover)
        && paths(&read_brief(ws, options.brief)?) != paths(&draft.brief);
    let other_base = options.base.is_some() && options.base != draft.base_ref.as_deref();
    if draft.ending.is_none() && (other_brief || other_base) {
        let (slug, what) = (&draft.slug, if other_base { "base" } else { "brief" });
        let cancel = Command::PlanDraft.option(Flag::Slug, slug).flag(Flag::Cancel);
        let message = format!("draft {slug} is in progress, and its {what} cannot be changed");
        let hint = hint!("leave that option out, or begin again after {}", cancel);
        return Err(Error::new(Code::InvalidInput, message, hint));
    }
    Ok(draft)
}

/// Adds a person's feedback or text, and clears the stop unless it still needs their input.
fn apply_input(
    ws: &Workspace,
    draft: &mut Draft,
    feedback: Option<String>,
    text: Option<&str>,
) -> Result<()> {
    let (stop, has_input) = (draft.stop.take(), feedback.is_some() || text.is_some());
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
    if has_input {
        draft.repairs = 0;
        let needed = draft.iteration_for(draft.turn().unwrap_or(Role::Critic));
        draft.max_iterations = draft.max_iterations.max(needed);
    }
    draft.stop = match stop {
        _ if has_input => None,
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
