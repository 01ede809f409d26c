//! The loop: asks whoever's turn it is, until the reviewers agree or something stops it.

use super::answers::{self, Drafted};
use super::prompts;
use super::steps::{Limits, check_version, consult, narrate};
use crate::engine::Workspace;
use crate::error::Result;
use crate::model::Verdict;
use crate::model::text::count;
use crate::plans::drafts::{Draft, DraftStop, Role};

/// How much of a failed agent's output is kept.
const LAST_LINES: usize = 20;

pub(super) struct Panel<'a> {
    pub ws: &'a Workspace,
    pub limits: Limits,
    /// A plan for the same task that was proposed before this draft began.
    pub earlier: Option<&'a str>,
    /// Whether the plan takes the draft's slug, whatever its text says.
    pub is_named: bool,
}

impl Panel<'_> {
    /// `keep` is called after each turn.
    pub fn deliberate(
        &self,
        draft: &mut Draft,
        keep: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        while let (None, Some(role)) = (&draft.stop, draft.turn()) {
            draft.stop = match role {
                Role::Drafter if draft.iterations() >= draft.max_iterations => {
                    Some(DraftStop::NoAgreement)
                }
                Role::Drafter => self.write(draft)?,
                Role::Architect | Role::Critic => self.review(draft, role)?,
            };
            keep(draft)?;
        }
        Ok(())
    }

    fn write(&self, draft: &mut Draft) -> Result<Option<DraftStop>> {
        let prompt = prompts::drafter(draft, self);
        let answer = consult(self.ws, draft, Role::Drafter, &prompt)?;
        if let Some(failure) = answer.failure {
            return Ok(Some(failed(Role::Drafter, failure, &(answer.text + &answer.remarks))));
        }
        let version = match answers::drafted(&answer.text) {
            Drafted::Questions(questions) => return Ok(Some(DraftStop::Questions { questions })),
            Drafted::Plan(text) => check_version(&self.ws.repo, text)?,
        };
        let (round, findings) = (draft.iteration_for(Role::Drafter), version.findings.clone());
        narrate(
            self.ws,
            &match findings.len() {
                0 => format!("Round {round}: drafted {}", version.summary),
                found => format!("Round {round}: the check has {}", count(found, "finding")),
            },
        );
        draft.versions.push(version);
        draft.repairs = if findings.is_empty() { 0 } else { draft.repairs + 1 };
        Ok((draft.repairs > self.limits.repairs).then_some(DraftStop::Findings { findings }))
    }

    fn review(&self, draft: &mut Draft, role: Role) -> Result<Option<DraftStop>> {
        let mut answer = consult(self.ws, draft, role, &prompts::reviewer(draft, role, None))?;
        if answer.failure.is_none() && Verdict::of(&answer.text).is_none() {
            // A redraft would not mend this, so the reviewer alone is asked once more.
            let prompt = prompts::reviewer(draft, role, Some(&answer.text));
            answer = consult(self.ws, draft, role, &prompt)?;
        }
        let review = match (answer.failure, answers::review(&answer.text)) {
            (None, Some(review)) => review,
            (failure, _) => {
                let failure = failure.unwrap_or("gave no verdict, though asked twice".into());
                return Ok(Some(failed(role, failure, &(answer.text + &answer.remarks))));
            }
        };
        narrate(
            self.ws,
            &format!("Round {}: the {role} says {}", draft.iterations(), review.verdict),
        );
        let Some(version) = draft.versions.last_mut() else { return Ok(None) };
        match role {
            Role::Critic => version.critic = Some(review),
            _ => version.architect = Some(review),
        }
        let is_rejected = version.with_verdict(Verdict::Reject).next().is_some();
        Ok((version.is_reviewed() && is_rejected).then_some(DraftStop::Rejected))
    }
}

fn failed(role: Role, failure: String, output: &str) -> DraftStop {
    let lines: Vec<_> = output.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter();
    let clipped: Vec<String> = last.map(|line| line.chars().take(500).collect()).collect();
    DraftStop::AgentFailed { role, failure, output: clipped.join("\n") }
}
