//! What a pass does to an issue that it has claimed. Each comment is posted before its label is
//! set, so after a crash the next pass can finish the step.

use super::approved::publish_approved;
use super::notice::{self, Kind};
use super::thread::{ACTIVE, Step, Thread};
use super::{Action, Handled, Pass};
use crate::agents::draft::{Proposal, propose};
use crate::error::{Code, Error, Result};
use crate::forge::issues::Issue;
use crate::hint::{Command, hint};
use crate::model::Plan;
use crate::team::epics::{Label, criteria};
use crate::team::share::{HeldClaim, Hold, renew_claim};

impl Pass<'_> {
    pub fn act(&self, thread: &mut Thread, held: &mut HeldClaim) -> Result<Handled> {
        let step = thread.step.clone();
        let mut handled = Handled::new(&thread.issue, step.expected_action());
        match &step {
            Step::Leave | Step::Ignore => {}
            Step::Draft => return self.draft(thread, held),
            Step::Wait { label, .. } => {
                if thread.has_unexplained_approval {
                    self.post(thread, Kind::Declined, &notice::declined(&self.labels, true))?;
                }
                self.set_label(thread, Some(*label))?;
            }
            Step::Decline => {
                if thread.has_unexplained_approval {
                    let why = notice::declined(&self.labels, thread.has_proposal());
                    self.post(thread, Kind::Declined, &why)?;
                }
                let is_epic = self.labels.is_on(&thread.issue, Label::Epic);
                self.set_label(thread, (!is_epic).then_some(Label::NeedsHuman))?;
            }
            Step::TimeOut => {
                self.post(thread, Kind::Unpublished, &notice::timed_out(&self.labels))?;
                self.set_label(thread, Some(Label::NeedsHuman))?;
            }
            Step::Publish(plan) => {
                self.labels.swap(self.tracker, &mut thread.issue, None, &[Label::NeedsHuman])?;
                handled.epic = Some(publish_approved(self.ws, self.tracker, &thread.issue, plan)?);
                self.set_label(thread, None)?;
            }
            Step::HandOver(Some(why)) => self.hand_over(thread, why, "")?,
            Step::HandOver(None) => self.set_label(thread, Some(Label::NeedsHuman))?,
        }
        Ok(handled)
    }

    fn draft(&self, thread: &mut Thread, held: &mut HeldClaim) -> Result<Handled> {
        let stale: Vec<_> = [Label::NeedsHuman].into_iter().chain(ACTIVE).collect();
        self.labels.swap(self.tracker, &mut thread.issue, Some(Label::InProgress), &stale)?;
        let (task, earlier, feedback) = (thread.task(), thread.earlier(), thread.feedback());
        let proposal = propose(self.ws, self.agents, &task, earlier.as_deref(), &feedback);
        // Drafting may have outlasted the claim, and then the issue is another pass's.
        renew_claim(self.ws, held, Hold::Working, self.lease)?;
        let mut error = None;
        let action = match proposal? {
            Proposal::Agreed(plan) => {
                let text =
                    notice::proposal(&with_issue_details(*plan, &thread.issue)?, &self.labels)?;
                self.post(thread, Kind::Proposal, &text)?;
                self.set_label(thread, Some(Label::PlanProposed))?;
                Action::Proposed
            }
            Proposal::Questions(questions) => {
                self.post(thread, Kind::Questions, &notice::questions(&questions))?;
                self.set_label(thread, Some(Label::NeedsClarification))?;
                Action::Asked
            }
            Proposal::Rejected(why) => {
                self.hand_over(thread, "the plan was rejected in review", &why)?;
                Action::HandedOver
            }
            Proposal::Failed(why) => {
                self.hand_over(thread, "drafting failed", &why)?;
                error = Some(Error::new(Code::DraftFailed, why, self.how_to_retry(thread)));
                Action::Failed
            }
        };
        Ok(Handled { error, ..Handled::new(&thread.issue, action) })
    }

    /// Hands the issue over as far as the forge allows. The error's message may hold a path or a
    /// secret, so only its code is posted.
    pub fn fail(&self, thread: &mut Thread, error: Error) -> Handled {
        let why =
            format!("`stack plan intake` failed with `{}`, and its output says more", error.code);
        let labelled = self.hand_over(thread, &why, "");
        let labelled = labelled.or_else(|_| self.set_label(thread, Some(Label::NeedsHuman)));
        let retry =
            labelled.map_or("the next pass tries again".into(), |()| self.how_to_retry(thread));
        let error = error.map_hint(|hint| hint!("{}; {retry}", hint));
        Handled { error: Some(error), ..Handled::new(&thread.issue, Action::Failed) }
    }

    /// The label that has a later pass try again. A plan that was approved needs no second draft.
    fn retry_label(&self, thread: &Thread) -> &str {
        let is_approved = matches!(thread.step, Step::Publish(_));
        self.labels.name(if is_approved { Label::PlanApproved } else { Label::Plan })
    }

    fn how_to_retry(&self, thread: &Thread) -> String {
        format!("add the label `{}` to try again", self.retry_label(thread))
    }

    fn hand_over(&self, thread: &mut Thread, why: &str, detail: &str) -> Result<()> {
        let kind =
            if matches!(thread.step, Step::Publish(_)) { Kind::Unpublished } else { Kind::Stopped };
        self.post(thread, kind, &notice::stopped(why, detail, self.retry_label(thread)))?;
        self.set_label(thread, Some(Label::NeedsHuman))
    }

    fn post(&self, thread: &Thread, kind: Kind, text: &str) -> Result<()> {
        let history = self.tracker.label_events(&thread.issue)?;
        let labelled = history.iter().map(|event| event.id).max().unwrap_or_default();
        let comment = notice::comment(kind, thread.last_comment, labelled, text);
        if comment.chars().count() > self.tracker.body_limit() {
            let hint = hint!("split the issue, or plan it with {}", Command::PlanDraft);
            return Err(Error::new(Code::DraftFailed, "the draft is too long for a comment", hint));
        }
        self.tracker.comment(&thread.issue, &comment)
    }

    /// Leaves the issue with just that one of intake's labels.
    fn set_label(&self, thread: &mut Thread, label: Option<Label>) -> Result<()> {
        self.labels.swap(self.tracker, &mut thread.issue, label, &ACTIVE)
    }
}

/// Copies in what the plan needs from the issue, since its author may edit that after approval.
fn with_issue_details(mut plan: Plan, issue: &Issue) -> Result<Plan> {
    plan.slug = format!("{}-{}", plan.slug, issue.number.0).parse()?;
    (plan.source, plan.base_ref) = (Some(issue.url.clone()), None);
    if let Some(asked) = criteria::section(&issue.body) {
        plan.notes = criteria::put(&plan.notes, asked);
    }
    Ok(plan)
}
