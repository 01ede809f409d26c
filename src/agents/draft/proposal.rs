//! Drafting for a caller that keeps the conversation elsewhere: nothing is stored or imported.

use super::import::read_drafted;
use super::steps::{agent_commands, draft_limits, narrate, new_draft};
use super::turns::Panel;
use crate::engine::Workspace;
use crate::error::Result;
use crate::model::text::count;
use crate::model::{Plan, Verdict};
use crate::plans::drafts::{Agents, DraftStop, Guidance};

pub(crate) struct ProposalRequest<'a> {
    pub task: &'a str,
    /// The text that was proposed last time.
    pub earlier: Option<&'a str>,
    pub feedback: &'a [String],
    pub agents: &'a Agents,
}

pub(crate) enum Proposal {
    Agreed {
        plan: Box<Plan>,
    },
    Questions(Vec<String>),
    /// The reviews that reject it.
    Rejected(String),
    /// Why, without a failed agent's output, which may hold secrets.
    Failed(String),
}

pub(crate) fn propose(ws: &Workspace, commission: &ProposalRequest) -> Result<Proposal> {
    agent_commands(ws, commission.agents)?;
    let mut draft = new_draft(&ws.repo, commission.task, None, None)?;
    draft.agents = commission.agents.clone();
    let guidance = |text: &String| Guidance { questions: Vec::new(), text: text.clone() };
    draft.guidance = commission.feedback.iter().map(guidance).collect();
    let panel =
        Panel { ws, limits: draft_limits(&ws.repo)?, earlier: commission.earlier, is_named: false };
    panel.deliberate(&mut draft, |_| Ok(()))?;

    if let Some(agreed) = draft.agreed() {
        let plan = Box::new(read_drafted(&agreed.text, Vec::new())?.plan);
        return Ok(Proposal::Agreed { plan });
    }
    let said = |verdict| {
        let reviews = draft.last_reviewed().into_iter().flat_map(|it| it.with_verdict(verdict));
        let texts = reviews.map(|(role, review)| format!("The {role}:\n{}", review.feedback));
        texts.collect::<Vec<_>>().join("\n\n")
    };
    Ok(match &draft.stop {
        Some(DraftStop::Questions { questions }) => Proposal::Questions(questions.clone()),
        Some(DraftStop::Rejected) => Proposal::Rejected(said(Verdict::Reject)),
        Some(DraftStop::Findings { findings }) => {
            Proposal::Failed(format!("the draft does not pass the check:\n{}", findings.join("\n")))
        }
        Some(DraftStop::AgentFailed { role, failure, output }) => {
            output.lines().for_each(|line| narrate(ws, line));
            Proposal::Failed(format!("the {role} {failure}"))
        }
        Some(DraftStop::NoAgreement) | None => Proposal::Failed(format!(
            "the reviewers did not agree in {}\n\n{}",
            count(draft.iterations() as usize, "round"),
            said(Verdict::Iterate)
        )),
    })
}
