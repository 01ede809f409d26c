//! Drafting for a caller that keeps the conversation elsewhere: nothing is stored or imported.

use super::check::draft_limits;
use super::import::read_drafted;
use super::rounds::{Rounds, require_agents, show_progress};
use super::stored::new_draft;
use crate::engine::Workspace;
use crate::error::Result;
use crate::model::text::count;
use crate::model::{Plan, Verdict};
use crate::plans::drafts::{Agents, DraftStop, Guidance};

pub(crate) enum Proposal {
    Agreed(Box<Plan>),
    Questions(Vec<String>),
    /// The reviews that reject it.
    Rejected(String),
    /// Why, without a failed agent's output, which may hold secrets.
    Failed(String),
}

/// `earlier` is the plan that was proposed last time.
pub(crate) fn propose(
    ws: &Workspace,
    agents: &Agents,
    task: &str,
    earlier: Option<&str>,
    feedback: &[String],
) -> Result<Proposal> {
    require_agents(ws, agents)?;
    let mut draft = new_draft(&ws.repo, task, None, None)?;
    draft.agents = agents.clone();
    let guidance = |text: &String| Guidance { questions: Vec::new(), text: text.clone() };
    draft.guidance = feedback.iter().map(guidance).collect();
    let limits = draft_limits(&ws.repo)?;
    Rounds { ws, limits, earlier, is_named: false }.run(&mut draft, |_| Ok(()))?;

    if let Some(agreed) = draft.agreed() {
        let plan = Box::new(read_drafted(&agreed.text, Vec::new())?.plan);
        return Ok(Proposal::Agreed(plan));
    }
    let feedback_with = |verdict| {
        let reviews = draft.last_reviewed().into_iter().flat_map(|it| it.with_verdict(verdict));
        let texts = reviews.map(|(role, review)| format!("The {role}:\n{}", review.feedback));
        texts.collect::<Vec<_>>().join("\n\n")
    };
    Ok(match &draft.stop {
        Some(DraftStop::Questions { questions }) => Proposal::Questions(questions.clone()),
        Some(DraftStop::Rejected) => Proposal::Rejected(feedback_with(Verdict::Reject)),
        Some(DraftStop::Findings { findings }) => {
            Proposal::Failed(format!("the draft does not pass the check:\n{}", findings.join("\n")))
        }
        Some(DraftStop::AgentFailed { role, failure, output }) => {
            output.lines().for_each(|line| show_progress(ws, line));
            Proposal::Failed(format!("the {role} {failure}"))
        }
        Some(DraftStop::NoAgreement) | None => Proposal::Failed(format!(
            "the reviewers did not agree in {}\n\n{}",
            count(draft.iterations() as usize, "round"),
            feedback_with(Verdict::Iterate)
        )),
    })
}
