//! The steps of drafting: asking one agent, and checking what it wrote.

use super::import::read_drafted;
use crate::agents::call::{AgentCall, Answer, agent_command, ask_agent};
use crate::engine::Workspace;
use crate::engine::scratch::Scratch;
use crate::engine::trunk::resolve_base;
use crate::error::Result;
use crate::formats::Severity;
use crate::git::Repo;
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{count, list, one_line, required};
use crate::plans::drafts::{Agents, Draft, Role, Version};
use crate::plans::file::single_owner;
use crate::sys::DeferredSignals;

/// What code holds a draft to.
pub(super) struct Limits {
    pub tickets: u32,
    /// How often findings go back to the drafter.
    pub repairs: u32,
}

/// A draft that is not stored yet.
pub(super) fn new_draft(
    repo: &Repo,
    task: &str,
    slug: Option<&str>,
    base: Option<&str>,
) -> Result<Draft> {
    let task = required("the task", task)?;
    let slug = choose_slug(slug, &task, Noun::Plan)?;
    let (_, commit) = resolve_base(repo, base)?;
    Ok(Draft { base_ref: base.map(str::to_owned), ..Draft::new(slug, task, commit) })
}

pub(super) fn draft_limits(repo: &Repo) -> Result<Limits> {
    let config = repo.config()?;
    let repairs = match config.get("stack.planRounds") {
        Some("0") => 0,
        _ => config.number("stack.planRounds", 2)?,
    };
    Ok(Limits { tickets: config.number("stack.planNodes", 12)?, repairs })
}

/// Refuses unless every role has a command, so that no agent works in vain.
pub(crate) fn agent_commands(ws: &Workspace, agents: &Agents) -> Result<()> {
    [Role::Drafter, Role::Architect, Role::Critic]
        .into_iter()
        .try_for_each(|role| agent_command(ws, &role.to_string(), agents.of(role)).map(drop))
}

/// Asks one agent, in a checkout that no other ever sees.
pub(super) fn consult(ws: &Workspace, draft: &Draft, role: Role, prompt: &str) -> Result<Answer> {
    let (name, iteration) = (role.to_string(), draft.iteration_for(role));
    let command = agent_command(ws, &name, draft.agents.of(role))?;
    // Ctrl-C takes effect once the checkout is gone, and before the answer can count.
    let _deferred = DeferredSignals::new();
    let checkout = Scratch::new(ws, draft.base)?;
    ws.progress.begin(&format!("Round {iteration}: waiting for the {role}"));
    let answer = ask_agent(
        &ws.repo,
        &AgentCall {
            command: &command,
            root: &checkout.root,
            prompt,
            role: &name,
            variables: &[
                ("PLAN_SLUG".into(), draft.slug.to_string()),
                ("STACK_ITERATION".into(), iteration.to_string()),
            ],
        },
    );
    ws.progress.end();
    answer
}

/// Says how far the drafting has got, as it happens.
pub(super) fn narrate(ws: &Workspace, news: &str) {
    ws.progress.output(format!("{}\n", one_line(news)).as_bytes());
}

/// `text` as a version, with what `plan check` and the limit on tickets have against it.
pub(super) fn check_version(repo: &Repo, text: String) -> Result<Version> {
    let (limit, single_owner) = (draft_limits(repo)?.tickets, single_owner(repo)?);
    let (summary, findings) = match read_drafted(&text, single_owner) {
        Err(error) => (String::new(), vec![format!("{error}; {}", error.hint)]),
        Ok(document) => {
            let tickets = document.plan.tickets.iter().filter(|ticket| ticket.counts());
            let names: Vec<_> = tickets.map(|ticket| &ticket.name).collect();
            let size = count(names.len(), "ticket");
            let mut findings = Vec::new();
            if names.is_empty() {
                findings.push("the plan has no tickets".into());
            } else if names.len() > limit as usize {
                findings.push(format!(
                    "the plan has {size}, and the limit is {limit}; merge some, or plan less"
                ));
            }
            // Warnings fail no check, but may explain what does.
            if !findings.is_empty()
                || document.findings.iter().any(|found| found.severity == Severity::Error)
            {
                findings.extend(document.findings.iter().map(ToString::to_string));
            }
            (one_line(&format!("{} ({size}: {})", document.plan.intent, list(names))), findings)
        }
    };
    Ok(Version { text, summary, findings, architect: None, critic: None })
}
