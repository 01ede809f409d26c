//! Calls each agent in turn, until the reviewers agree or something stops the draft.

use super::answers::{self, Drafted};
use super::check::{Limits, check_version};
use super::prompts;
use crate::agents::call::{AgentCall, Answer, agent_command};
use crate::agents::limits;
use crate::engine::Workspace;
use crate::engine::scratch::Scratch;
use crate::error::Result;
use crate::model::Verdict;
use crate::model::text::{count, one_line};
use crate::plans::drafts::{Agents, Draft, DraftStop, Role};
use crate::sys::DeferredSignals;

/// How much of a failed agent's output is kept.
const LAST_LINES: usize = 20;

pub(super) struct Rounds<'a> {
    pub ws: &'a Workspace,
    pub limits: Limits,
    /// A plan for the same task that was proposed before this draft began.
    pub earlier: Option<&'a str>,
    /// Whether the plan takes the draft's slug, whatever its text says.
    pub is_named: bool,
}

impl Rounds<'_> {
    /// `save` is called after each turn.
    pub fn run(&self, draft: &mut Draft, save: impl Fn(&mut Draft) -> Result<()>) -> Result<()> {
        while let (None, Some(role)) = (&draft.stop, draft.turn()) {
            draft.stop = match role {
                Role::Drafter if draft.iterations() >= draft.max_iterations => {
                    Some(DraftStop::NoAgreement)
                }
                Role::Drafter => self.write(draft)?,
                Role::Architect | Role::Critic => self.review(draft, role)?,
            };
            save(draft)?;
        }
        Ok(())
    }

    fn write(&self, draft: &mut Draft) -> Result<Option<DraftStop>> {
        let prompt = prompts::drafter(draft, self.limits.tickets, self.earlier, self.is_named);
        let answer = self.ask(draft, Role::Drafter, &prompt)?;
        if answer.failure.is_some() {
            return Ok(Some(failed(Role::Drafter, answer)));
        }
        let version = match answers::drafted(&answer.text) {
            Drafted::Questions(questions) => return Ok(Some(DraftStop::Questions { questions })),
            Drafted::Plan(text) => check_version(&self.ws.repo, text)?,
        };
        let (round, findings) = (draft.iteration_for(Role::Drafter), version.findings.clone());
        let result = match findings.len() {
            0 => format!("drafted {}", version.summary),
            found => format!("the check has {}", count(found, "finding")),
        };
        show_progress(self.ws, &format!("Round {round}: {result}"));
        draft.versions.push(version);
        draft.repairs = if findings.is_empty() { 0 } else { draft.repairs + 1 };
        Ok((draft.repairs > self.limits.repairs).then_some(DraftStop::Findings { findings }))
    }

    fn review(&self, draft: &mut Draft, role: Role) -> Result<Option<DraftStop>> {
        let mut answer = self.ask(draft, role, &prompts::reviewer(draft, role, None))?;
        if answer.failure.is_none() && Verdict::of(&answer.text).is_none() {
            // A redraft would not fix this, so the reviewer alone is asked once more.
            let prompt = prompts::reviewer(draft, role, Some(&answer.text));
            answer = self.ask(draft, role, &prompt)?;
        }
        let Some(review) = answers::review(&answer.text).filter(|_| answer.failure.is_none())
        else {
            return Ok(Some(failed(role, answer)));
        };
        let (round, verdict) = (draft.iterations(), review.verdict);
        show_progress(self.ws, &format!("Round {round}: the {role} says {verdict}"));
        let Some(version) = draft.versions.last_mut() else { return Ok(None) };
        match role {
            Role::Critic => version.critic = Some(review),
            _ => version.architect = Some(review),
        }
        Ok((verdict == Verdict::Reject).then_some(DraftStop::Rejected))
    }

    /// Calls one agent, in a temporary checkout of its own.
    fn ask(&self, draft: &Draft, role: Role, prompt: &str) -> Result<Answer> {
        let (ws, round) = (self.ws, draft.iteration_for(role));
        let command = &agent_command(ws, role.flag(), draft.agents.of(role))?;
        let (role, limits) = (&role.to_string(), &limits::Limits::new(&ws.repo, None, None)?);
        let variables = &[
            ("PLAN_SLUG".into(), draft.slug.to_string()),
            ("STACK_ITERATION".into(), round.to_string()),
        ];
        // Ctrl-C takes effect after the checkout is removed, and before the answer is used.
        let _deferred = DeferredSignals::new();
        let checkout = Scratch::new(ws, draft.base)?;
        ws.progress.begin(&format!("Round {round}: waiting for the {role}"));
        let call = AgentCall {
            command,
            root: &checkout.root,
            prompt,
            role,
            variables,
            limits,
            ticket: None,
        };
        let answer = call.ask(ws);
        ws.progress.end();
        limits.spent().reported().iter().for_each(|usage| {
            show_progress(ws, &format!("Round {round}: the {role} used {usage}"))
        });
        answer
    }
}

/// The stop for an agent that failed, or else for a reviewer that gave no verdict.
fn failed(role: Role, answer: Answer) -> DraftStop {
    let failure = answer.failure.unwrap_or("gave no verdict, though asked twice".into());
    let output = answer.text + &answer.stderr;
    let lines: Vec<_> = output.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter();
    let clipped: Vec<String> = last.map(|line| line.chars().take(500).collect()).collect();
    DraftStop::AgentFailed { role, failure, output: clipped.join("\n") }
}

/// Fails unless every role has a command, so that no agent's work is wasted.
pub(crate) fn require_agents(ws: &Workspace, agents: &Agents) -> Result<()> {
    [Role::Drafter, Role::Architect, Role::Critic]
        .into_iter()
        .try_for_each(|role| agent_command(ws, role.flag(), agents.of(role)).map(drop))
}

pub(super) fn show_progress(ws: &Workspace, line: &str) {
    ws.progress.output(format!("{}\n", one_line(line)).as_bytes());
}
