//! Reads an issue's history, and decides what it needs next. Nothing here writes.

use super::Action;
use super::notice::{self, Kind, Notice};
use super::settings::IntakeSettings;
use crate::error::Result;
use crate::forge::issues::{Comment, Issue, Labelling, Standing, Tracker, same_label};
use crate::model::Time;
use crate::team::epics::{Label, marker};

/// The labels of an issue that is in intake's hands, in the order they come off. `Plan` and
/// `PlanApproved` are requests, which must outlast whatever a crash could leave half done.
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
    /// `is_shown` if its labels say so, and say nothing else.
    Wait {
        label: Label,
        is_shown: bool,
    },
    Publish(String),
    /// Nobody has answered the proposal, which still stands.
    Lapse,
    /// It has an approval that does not count, added after intake was done with it.
    Decline,
    /// Why it needs a person. `None` if that has been said.
    HandOver(Option<&'static str>),
}

pub(super) struct Thread {
    pub issue: Issue,
    pub step: Step,
    /// What trusted people wrote, and the questions that they were asked.
    said: Vec<Comment>,
    /// The last notice since the issue was labelled for planning.
    notice: Option<(Notice, Comment)>,
    /// The last comment of all.
    pub heard: u64,
    /// Whether it has an approval that does not count, and nobody has been told.
    pub owes_refusal: bool,
}

impl Step {
    pub fn foreseen(&self) -> Action {
        match self {
            Self::Leave => Action::Released,
            Self::Ignore => Action::Ignored,
            Self::Draft => Action::Draft,
            Self::Wait { .. } => Action::Waiting,
            Self::Publish(_) => Action::Published,
            Self::Decline => Action::Declined,
            Self::Lapse | Self::HandOver(_) => Action::HandedOver,
        }
    }
}

impl Thread {
    pub fn read(
        tracker: &dyn Tracker,
        settings: &IntakeSettings,
        issue: Issue,
        is_claimed: bool,
    ) -> Result<Self> {
        let labels = &settings.labels;
        let mut thread = Self {
            issue,
            step: Step::Leave,
            said: Vec::new(),
            notice: None,
            heard: 0,
            owes_refusal: false,
        };
        let issue = thread.issue.clone();
        let has = |label| labels.is_on(&issue, label);
        if !issue.is_open || !ACTIVE.into_iter().any(has) {
            return Ok(thread);
        }
        let history = tracker.labellings(&issue)?;
        let last = |label| {
            let named = history.iter().filter(|event| same_label(&event.label, labels.name(label)));
            named.max_by_key(|event| event.id)
        };
        let request = last(Label::Plan);
        let declined = thread.read_comments(tracker, request.map_or(0, |event| event.id))?;
        let approval = last(Label::PlanApproved).filter(|_| has(Label::PlanApproved));
        let is_approved =
            approval.map_or(Ok(false), |event| thread.is_approved_by(tracker, event))?;
        thread.owes_refusal = !is_approved && approval.is_some_and(|event| event.id > declined);

        // An issue template adds labels in the name of whoever fills it in.
        let is_self_made = request.is_none_or(|event| event.by.id == issue.author.id);
        thread.step = match &thread.notice {
            // People may use these labels for work of their own.
            None if request.is_none() && !has(Label::Plan) && !is_claimed => Step::Leave,
            None if is_self_made && !is_trusted(tracker, &issue)? => Step::Ignore,
            None if has(Label::Epic) && has(Label::Plan) => {
                Step::HandOver(Some("it is an epic already, so change its plan and publish that"))
            }
            None if has(Label::Epic) => Step::Leave,
            None => Step::Draft,
            Some((notice, comment)) if is_approved => notice.plan_in(&comment.body).map_or(
                Step::HandOver(Some("the proposal was edited, so it may not be what was approved")),
                Step::Publish,
            ),
            Some((notice, _))
                if (has(Label::Epic)
                    || matches!(notice.kind, Kind::Stopped | Kind::Unpublished))
                    && approval.is_some_and(|event| event.id > notice.labelled) =>
            {
                Step::Decline
            }
            Some((Notice { kind: Kind::Stopped | Kind::Unpublished, .. }, _)) => match is_claimed {
                true => Step::HandOver(None),
                false => Step::Leave,
            },
            Some(_) if has(Label::Epic) => Step::Leave,
            Some(_) if thread.answers().next().is_some() => Step::Draft,
            Some((notice, comment)) if age(comment) >= settings.patience.as_secs() => {
                if notice.has_plan() { Step::Lapse } else { Step::HandOver(Some(notice::SILENCE)) }
            }
            Some((notice, _)) => {
                let is_proposal = notice.kind == Kind::Proposal;
                let label =
                    if is_proposal { Label::PlanProposed } else { Label::NeedsClarification };
                Step::Wait {
                    label,
                    is_shown: ACTIVE.into_iter().all(|it| has(it) == (it == label)),
                }
            }
        };
        Ok(thread)
    }

    /// `request` is the labelling that began this round. Returns the last labelling that a refusal
    /// of an approval has covered.
    fn read_comments(&mut self, tracker: &dyn Tracker, request: u64) -> Result<u64> {
        let mut declined = 0;
        for comment in tracker.comments(&self.issue)? {
            self.heard = comment.id;
            match marker::of_comment::<Notice>(tracker, &comment)? {
                Some(notice) if notice.kind == Kind::Declined => declined = notice.labelled,
                Some(Notice { kind: Kind::Unpublished, labelled, .. }) => {
                    if let Some((notice, _)) = self.notice.as_mut().filter(|(it, _)| it.has_plan())
                    {
                        (notice.kind, notice.labelled) = (Kind::Unpublished, labelled);
                    }
                }
                Some(notice) => {
                    self.said.extend((notice.kind == Kind::Questions).then(|| comment.clone()));
                    self.notice = (notice.labelled >= request).then_some((notice, comment));
                }
                None if !marker::opens(&comment)
                    && tracker.stands(&comment.author, Standing::Member)? =>
                {
                    self.said.push(comment);
                }
                None => {}
            }
        }
        Ok(declined)
    }

    /// An approval from before the proposal was of another plan, or of none.
    fn is_approved_by(&self, tracker: &dyn Tracker, event: &Labelling) -> Result<bool> {
        let follows = self.notice.as_ref().is_some_and(|(notice, comment)| {
            notice.has_plan() && event.id > notice.labelled && event.at >= comment.created_at
        });
        Ok(follows && tracker.stands(&event.by, Standing::Writer)?)
    }

    /// The trusted comments that the last notice does not take into account.
    fn answers(&self) -> impl Iterator<Item = &Comment> {
        let heard = self.notice.as_ref().map_or(u64::MAX, |(notice, _)| notice.heard);
        self.said.iter().filter(move |comment| comment.id > heard && !marker::opens(comment))
    }

    /// The issue, and all that was said before the [`Self::feedback`].
    pub fn task(&self) -> String {
        let mut task = format!("{}\n\n{}", self.issue.title, self.issue.body);
        for comment in &self.said {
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
    Ok(tracker.stands(&issue.author, Standing::Member)? || tracker.is_ours(&issue.author)?)
}

/// In seconds.
fn age(comment: &Comment) -> u64 {
    (Time::now().unix_seconds() - comment.created_at.unix_seconds()).try_into().unwrap_or(0)
}
