//! What consensus planning needs of the repository: agents in checkouts, checks, briefs, and the
//! drafts that are kept. The loop itself is `consensus`.

mod brief;
mod consumed;
mod discover;
mod history;
mod record;
mod shelf;

pub(crate) use brief::{Brief, BriefChoice};
pub(crate) use history::DraftView;
pub(crate) use record::{Agents, Draft, Guidance, Review, Role, State, Stop, Version};
pub(crate) use shelf::Wanted;

use super::Workspace;
use super::agent::{Answer, Errand};
use crate::error::Result;
use crate::formats::Severity;
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{count, list, one_line, required};
use crate::sys::DeferredSignals;

/// What code holds a draft to.
pub(crate) struct Limits {
    pub tickets: u32,
    /// How often findings go back to the drafter.
    pub repairs: u32,
}

impl Workspace {
    /// A draft that is not stored yet.
    pub(crate) fn new_draft(
        &self,
        task: &str,
        slug: Option<&str>,
        base: Option<&str>,
    ) -> Result<Draft> {
        let task = required("the task", task)?;
        let slug = choose_slug(slug, &task, Noun::Plan)?;
        let (_, commit) = self.resolve_base(base)?;
        Ok(Draft { base_ref: base.map(str::to_owned), ..Draft::new(slug, task, commit) })
    }

    pub(crate) fn draft_limits(&self) -> Result<Limits> {
        let config = self.repo.config()?;
        let repairs = match config.get("stack.planRounds") {
            Some("0") => 0,
            _ => config.number("stack.planRounds", 2)?,
        };
        Ok(Limits { tickets: config.number("stack.planNodes", 12)?, repairs })
    }

    /// Refuses unless every role has a command, so that no agent works in vain.
    pub(crate) fn agent_commands(&self, agents: &Agents) -> Result<()> {
        [Role::Drafter, Role::Architect, Role::Critic]
            .into_iter()
            .try_for_each(|role| self.agent_command(&role.to_string(), agents.of(role)).map(drop))
    }

    /// Asks one agent, in a checkout that no other ever sees.
    pub(crate) fn consult(&self, draft: &Draft, role: Role, prompt: &str) -> Result<Answer> {
        let (name, iteration) = (role.to_string(), draft.iteration_for(role));
        let command = self.agent_command(&name, draft.agents.of(role))?;
        // Ctrl-C takes effect once the checkout is gone, and before the answer can count.
        let _deferred = DeferredSignals::new();
        let checkout = self.scratch(draft.base)?;
        self.progress.begin(&format!("Round {iteration}: waiting for the {role}"));
        let answer = self.ask_agent(&Errand {
            command: &command,
            root: &checkout.root,
            prompt,
            role: &name,
            variables: &[
                ("PLAN_SLUG".into(), draft.slug.to_string()),
                ("STACK_ITERATION".into(), iteration.to_string()),
            ],
        });
        self.progress.end();
        answer
    }

    /// Says how far the drafting has got, as it happens.
    pub(crate) fn narrate(&self, news: &str) {
        self.progress.output(format!("{}\n", one_line(news)).as_bytes());
    }

    /// `text` as a version, with what `plan check` and the limit on tickets have against it.
    pub(crate) fn check_version(&self, text: String) -> Result<Version> {
        let (limit, single_owner) = (self.draft_limits()?.tickets, self.single_owner()?);
        let (summary, findings) = match super::plan::read_drafted(&text, single_owner) {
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
}
