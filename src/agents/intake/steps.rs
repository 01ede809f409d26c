//! What a pass does to an issue that it has claimed. A comment always goes before the label that
//! tells of it, so the next pass can finish what a crash cut short.

use super::approved::publish_approved;
use super::notice::{self, Kind};
use super::thread::{ACTIVE, Step, Thread};
use super::{Action, Handled, Pass};
use crate::agents::draft::{Proposal, ProposalRequest, proposal};
use crate::error::{Code, Error, Result};
use crate::forge::issues::Issue;
use crate::hint::{Command, hint};
use crate::model::Plan;
use crate::team::epics::{Label, criteria};
use crate::team::share::{Held, Hold, renew_claim};

impl Pass<'_> {
    pub fn act(&self, thread: &mut Thread, held: &mut Held) -> Result<Handled> {
        let step = thread.step.clone();
        let mut handled = Handled::new(&thread.issue, step.foreseen());
        match &step {
            Step::Leave | Step::Ignore => {}
            Step::Draft => return self.draft(thread, held),
            Step::Wait { label, .. } => {
                if thread.owes_refusal {
                    self.post(thread, Kind::Declined, &notice::declined(&self.settings.labels))?;
                }
                self.show(thread, Some(*label))?;
            }
            Step::Decline => {
                let labels = &self.settings.labels;
                if thread.owes_refusal {
                    let why = match thread.has_proposal() {
                        true => notice::declined(labels),
                        false => notice::nothing_to_approve(labels),
                    };
                    self.post(thread, Kind::Declined, &why)?;
                }
                let is_epic = labels.is_on(&thread.issue, Label::Epic);
                self.show(thread, (!is_epic).then_some(Label::NeedsHuman))?;
            }
            Step::Lapse => {
                self.post(thread, Kind::Unpublished, &notice::lapsed(&self.settings.labels))?;
                self.show(thread, Some(Label::NeedsHuman))?;
            }
            Step::Publish(plan) => {
                self.settings.labels.swap(
                    self.tracker,
                    &mut thread.issue,
                    None,
                    &[Label::NeedsHuman],
                )?;
                handled.epic = Some(publish_approved(self.ws, self.tracker, &thread.issue, plan)?);
                self.show(thread, None)?;
            }
            Step::HandOver(Some(why)) => self.hand_over(thread, why, "")?,
            Step::HandOver(None) => self.show(thread, Some(Label::NeedsHuman))?,
        }
        Ok(handled)
    }

    fn draft(&self, thread: &mut Thread, held: &mut Held) -> Result<Handled> {
        let labels = &self.settings.labels;
        let stale: Vec<_> = [Label::NeedsHuman].into_iter().chain(ACTIVE).collect();
        labels.swap(self.tracker, &mut thread.issue, Some(Label::InProgress), &stale)?;
        let (task, earlier, feedback) = (thread.task(), thread.earlier(), thread.feedback());
        let commission = ProposalRequest {
            task: &task,
            earlier: earlier.as_deref(),
            feedback: &feedback,
            agents: self.agents,
        };
        let proposal = proposal::propose(self.ws, &commission);
        // Drafting may have outlasted the claim, and then the issue is another pass's.
        renew_claim(self.ws, held, Hold::Working, self.settings.lease)?;
        let mut handled = Handled::new(&thread.issue, Action::HandedOver);
        match proposal? {
            Proposal::Agreed { plan } => {
                let text = notice::proposal(&fitted(*plan, &thread.issue)?, labels)?;
                self.post(thread, Kind::Proposal, &text)?;
                self.show(thread, Some(Label::PlanProposed))?;
                handled.result = Action::Proposed;
            }
            Proposal::Questions(questions) => {
                self.post(thread, Kind::Questions, &notice::questions(&questions))?;
                self.show(thread, Some(Label::NeedsClarification))?;
                handled.result = Action::Asked;
            }
            Proposal::Rejected(why) => {
                self.hand_over(thread, "the plan was rejected in review", &why)?
            }
            Proposal::Failed(why) => {
                self.hand_over(thread, "drafting failed", &why)?;
                handled.result = Action::Failed;
                handled.error = Some(Error::new(Code::DraftFailed, why, self.how_to_retry(thread)));
            }
        }
        Ok(handled)
    }

    /// Hands the issue over as far as the forge allows. The error's words may hold a path or a
    /// secret, so only its code is posted.
    pub fn fail(&self, thread: &mut Thread, error: Error) -> Handled {
        let why =
            format!("`stack plan intake` failed with `{}`, and its output says more", error.code);
        let shown = self
            .hand_over(thread, &why, "")
            .or_else(|_| self.show(thread, Some(Label::NeedsHuman)));
        let retry =
            shown.map_or("the next pass tries again".into(), |()| self.how_to_retry(thread));
        let error = error.map_hint(|hint| hint!("{}; {retry}", hint));
        Handled { error: Some(error), ..Handled::new(&thread.issue, Action::Failed) }
    }

    /// The label that has a later pass try again. A plan that was approved needs no second draft.
    fn retry_label(&self, thread: &Thread) -> &str {
        let is_approved = matches!(thread.step, Step::Publish(_));
        self.settings.labels.name(if is_approved { Label::PlanApproved } else { Label::Plan })
    }

    fn how_to_retry(&self, thread: &Thread) -> String {
        format!("add the label `{}` to try again", self.retry_label(thread))
    }

    fn hand_over(&self, thread: &mut Thread, why: &str, detail: &str) -> Result<()> {
        let kind =
            if matches!(thread.step, Step::Publish(_)) { Kind::Unpublished } else { Kind::Stopped };
        self.post(thread, kind, &notice::stopped(why, detail, self.retry_label(thread)))?;
        self.show(thread, Some(Label::NeedsHuman))
    }

    fn post(&self, thread: &Thread, kind: Kind, text: &str) -> Result<()> {
        let history = self.tracker.labellings(&thread.issue)?;
        let labelled = history.iter().map(|event| event.id).max().unwrap_or_default();
        let comment = notice::comment(kind, thread.heard, labelled, text);
        if comment.chars().count() > self.tracker.body_limit() {
            return Err(Error::new(
                Code::DraftFailed,
                "the draft is too long for a comment",
                hint!("split the issue, or plan it with {}", Command::PlanDraft),
            ));
        }
        self.tracker.comment(&thread.issue, &comment)
    }

    /// Leaves the issue with just that one of intake's labels.
    fn show(&self, thread: &mut Thread, label: Option<Label>) -> Result<()> {
        self.settings.labels.swap(self.tracker, &mut thread.issue, label, &ACTIVE)
    }
}

/// The plan with all that it takes from the issue, which its author may edit after the approval.
fn fitted(mut plan: Plan, issue: &Issue) -> Result<Plan> {
    plan.slug = format!("{}-{}", plan.slug, issue.number.0).parse()?;
    (plan.source, plan.base_ref) = (Some(issue.url.clone()), None);
    if let Some(asked) = criteria::section(&issue.body) {
        plan.notes = criteria::put(&plan.notes, asked);
    }
    Ok(plan)
}
