//! Reads an issue's history, and decides what it needs next. Nothing here writes.

use super::notice::{self, Kind, Notice};
use super::{Action, Pass};
use crate::error::Result;
use crate::forge::issues::{Comment, Issue, LabelEvent, Permission, Tracker, same_label};
use crate::model::Time;
use crate::team::epics::{Label, marker};

/// The labels of an issue that intake is handling, in the order they are removed. `Plan` and
/// `PlanApproved` are requests, so they go last: after a crash the next pass sees them.
pub(super) const ACTIVE: [Label; 5] = [
    Label::InProgress,
    Label::NeedsClarification,
    Label::PlanProposed,
    Label::PlanApproved,
    Label::Plan,
];

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// It is not, or no longer, intake's.
    Leave,
    Ignore,
    Draft,
    /// `is_labelled` if it has `label` and no other active label.
    Wait {
        label: Label,
        is_labelled: bool,
    },
    Publish(String),
    /// Nobody has answered the proposal, which can still be approved.
    TimeOut,
    /// It has an invalid approval, added after intake had finished with it.
    Decline,
    /// Why it needs a person. `None` if that has been said.
    HandOver(Option<&'static str>),
}

impl Step {
    /// The result of this step, as far as it is known beforehand.
    pub fn expected_action(&self) -> Action {
        match self {
            Self::Leave => Action::Released,
            Self::Ignore => Action::Ignored,
            Self::Draft => Action::Draft,
            Self::Wait { .. } => Action::Waiting,
            Self::Publish(_) => Action::Published,
            Self::Decline => Action::Declined,
            Self::TimeOut | Self::HandOver(_) => Action::HandedOver,
        }
    }
}

pub(super) struct Thread {
    pub issue: Issue,
    pub step: Step,
    /// What trusted people wrote, and the questions that they were asked.
    comments: Vec<Comment>,
    /// The last notice since the issue was labelled for planning.
    notice: Option<(Notice, Comment)>,
    /// The id of the last comment.
    pub last_comment: u64,
    /// Whether it has an invalid approval that no comment has explained yet.
    pub has_unexplained_approval: bool,
}

impl Thread {
    pub fn read(pass: &Pass, issue: Issue, is_claimed: bool) -> Result<Self> {
        let (tracker, labels) = (pass.tracker, &pass.labels);
        let mut thread = Self {
            issue: issue.clone(),
            step: Step::Leave,
            comments: Vec::new(),
            notice: None,
            last_comment: 0,
            has_unexplained_approval: false,
        };
        let has = |label| labels.is_on(&issue, label);
        if !issue.is_open || !ACTIVE.into_iter().any(has) {
            return Ok(thread);
        }
        let history = tracker.label_events(&issue)?;
        let last = |label| {
            let named = history.iter().filter(|event| same_label(&event.label, labels.name(label)));
            named.max_by_key(|event| event.id)
        };
        let request = last(Label::Plan);
        let declined = thread.read_comments(tracker, request.map_or(0, |event| event.id))?;
        let approval = last(Label::PlanApproved).filter(|_| has(Label::PlanApproved));
        let is_approved =
            approval.map_or(Ok(false), |event| thread.is_approved_by(tracker, event))?;
        thread.has_unexplained_approval =
            !is_approved && approval.is_some_and(|event| event.id > declined);

        // An issue template adds labels in the name of whoever fills it in.
        let is_by_author = request.is_none_or(|event| event.by.id == issue.author.id);
        thread.step = match &thread.notice {
            // People may use these labels for work of their own.
            None if request.is_none() && !has(Label::Plan) && !is_claimed => Step::Leave,
            None if is_by_author && !is_trusted(tracker, &issue)? => Step::Ignore,
            None if has(Label::Epic) && has(Label::Plan) => {
                Step::HandOver(Some("it is an epic already, so change its plan and publish that"))
            }
            None if has(Label::Epic) => Step::Leave,
            None => Step::Draft,
            Some((notice, comment)) if is_approved => notice.plan_in(&comment.body).map_or(
                Step::HandOver(Some("the proposal was edited, so it may not be what was approved")),
                Step::Publish,
            ),
            Some((notice, _)) if has(Label::Epic) || notice.is_stop() => {
                if approval.is_some_and(|event| event.id > notice.labelled) {
                    Step::Decline
                } else if notice.is_stop() && is_claimed {
                    Step::HandOver(None)
                } else {
                    Step::Leave
                }
            }
            Some(_) if thread.answers().next().is_some() => Step::Draft,
            Some((notice, comment)) if age(comment) >= pass.reply_timeout.as_secs() => {
                if notice.has_plan() {
                    Step::TimeOut
                } else {
                    Step::HandOver(Some(notice::NO_REPLY))
                }
            }
            Some((notice, _)) => {
                let label = match notice.kind {
                    Kind::Proposal => Label::PlanProposed,
                    _ => Label::NeedsClarification,
                };
                let is_labelled = ACTIVE.into_iter().all(|it| has(it) == (it == label));
                Step::Wait { label, is_labelled }
            }
        };
        Ok(thread)
    }

    /// `request` is the label event that began this round. Returns the last label event
    /// that a [`Kind::Declined`] comment has answered.
    fn read_comments(&mut self, tracker: &dyn Tracker, request: u64) -> Result<u64> {
        let mut declined = 0;
        for comment in tracker.comments(&self.issue)? {
            self.last_comment = comment.id;
            match marker::of_comment::<Notice>(tracker, &comment)? {
                Some(notice) if notice.kind == Kind::Declined => declined = notice.labelled,
                Some(Notice { kind: Kind::Unpublished, labelled, .. }) => {
                    if let Some((notice, _)) = self.notice.as_mut().filter(|(it, _)| it.has_plan())
                    {
                        (notice.kind, notice.labelled) = (Kind::Unpublished, labelled);
                    }
                }
                Some(notice) => {
                    self.comments.extend((notice.kind == Kind::Questions).then(|| comment.clone()));
                    self.notice = (notice.labelled >= request).then_some((notice, comment));
                }
                None if !marker::opens(&comment)
                    && tracker.has_permission(&comment.author, Permission::Member)? =>
                {
                    self.comments.push(comment);
                }
                None => {}
            }
        }
        Ok(declined)
    }

    /// An approval from before the proposal was of another plan, or of none.
    fn is_approved_by(&self, tracker: &dyn Tracker, event: &LabelEvent) -> Result<bool> {
        let follows = self.notice.as_ref().is_some_and(|(notice, comment)| {
            notice.has_plan() && event.id > notice.labelled && event.at >= comment.created_at
        });
        Ok(follows && tracker.has_permission(&event.by, Permission::Writer)?)
    }

    /// The trusted comments that the last notice does not take into account.
    fn answers(&self) -> impl Iterator<Item = &Comment> {
        let read = self.notice.as_ref().map_or(u64::MAX, |(notice, _)| notice.last_comment);
        self.comments.iter().filter(move |comment| comment.id > read && !marker::opens(comment))
    }

    /// The issue, and all that was said before the [`Self::feedback`].
    pub fn task(&self) -> String {
        let mut task = format!("{}\n\n{}", self.issue.title, self.issue.body);
        for comment in &self.comments {
            if marker::opens(comment) {
                task += &format!("\n\nThe planner asked:\n{}", notice::text_of(&comment.body));
            } else if self.answers().all(|answer| answer.id != comment.id) {
                task += &format!("\n\n{}", attributed(comment));
            }
        }
        task
    }

    pub fn feedback(&self) -> Vec<String> {
        self.answers().map(attributed).collect()
    }

    pub fn has_proposal(&self) -> bool {
        self.notice.as_ref().is_some_and(|(notice, _)| notice.has_plan())
    }

    /// The plan that was proposed last.
    pub fn earlier(&self) -> Option<String> {
        self.notice.as_ref().and_then(|(notice, comment)| notice.plan_in(&comment.body))
    }
}

fn attributed(comment: &Comment) -> String {
    format!("{} commented:\n{}", comment.author.login, comment.body)
}

fn is_trusted(tracker: &dyn Tracker, issue: &Issue) -> Result<bool> {
    Ok(tracker.has_permission(&issue.author, Permission::Member)?
        || tracker.is_ours(&issue.author)?)
}

/// In seconds.
fn age(comment: &Comment) -> u64 {
    (Time::now().unix_seconds() - comment.created_at.unix_seconds()).try_into().unwrap_or(0)
}
