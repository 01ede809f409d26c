//! `stack plan intake`: one pass over the issues that ask for a plan.
//!
//! ```text
//! plan ──► in-progress ──► needs-clarification ──(comment)──► in-progress
//!               │     └──► plan-proposed ──(comment)──► in-progress
//!               ▼                └──(plan-approved)──► epic
//!          needs-human ◄── silence, rejection, failure
//! ```
//!
//! A pass remembers nothing. It reads each issue's state from its comments and label
//! history, so it can be killed anywhere, and the next can run in a fresh clone.

mod approved;
mod notice;
mod steps;
mod thread;

use std::time::Duration;

use serde::Serialize;
use thread::{Step, Thread};

use super::draft::require_agents;
use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::error::{Code, Error, Result};
use crate::forge::issues::{Filter, Issue, IssueNumber, Tracker};
use crate::plans::drafts::Agents;
use crate::team::epics::{Epic, Label, Labels};
use crate::team::forge::connect_tracker;
use crate::team::share::{
    Hold, Terms, claim_names, find_claim, release_claim, renew_claim, take_claim,
};

/// The folder of the issues' claims, and their owner: any pass may resume what another left.
const CLAIMS: &str = "issues/";

const OWNER: &str = "intake";

const DAY: u32 = 24 * 3600;

/// What a pass did with an issue, or in a dry run would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    /// Only in a dry run, which cannot tell how drafting would end.
    Draft,
    Asked,
    Proposed,
    Waiting,
    Published,
    /// Left to a person after a rejection, silence, or an edit to the proposal.
    HandedOver,
    Failed,
    /// An invalid approval label was removed from an issue that intake had finished.
    Declined,
    /// It was closed or unlabelled, and its claim is released.
    Released,
    /// Another pass is at work on it.
    Busy,
    /// Its author labelled it, and is not a member of the project.
    Ignored,
}

#[derive(Debug, Serialize)]
pub(crate) struct Handled {
    pub number: IssueNumber,
    pub title: String,
    pub url: String,
    pub result: Action,
    pub epic: Option<Epic>,
    pub error: Option<Error>,
}

struct Pass<'a> {
    ws: &'a Workspace,
    tracker: &'a dyn Tracker,
    agents: &'a Agents,
    labels: Labels,
    /// A project board's address, and the status that an issue must have on it.
    board: Option<(&'a str, &'a str)>,
    /// How long an issue waits for a person.
    reply_timeout: Duration,
    /// How long a pass that has died keeps other clones from taking its issue.
    lease: Duration,
}

/// Handles every issue that is in progress, then takes the oldest new one.
pub(crate) fn pass(ws: &Workspace, agents: &Agents) -> Result<Vec<Handled>> {
    require_no_worker(ws, "answer issues")?;
    // Checked first. Otherwise each pass would fail on one more issue for this reason.
    require_agents(ws, agents)?;
    let (labels, config) = (Labels::read(ws)?, ws.repo.config()?);
    let board = config.get("stack.board").zip(config.get("stack.boardStatus").or(Some("Ready")));
    let reply_timeout = config.seconds("stack.intakeTimeout", 14 * DAY)?;
    let lease = config.seconds("stack.intakeLease", DAY / 6)?;
    let tracker = connect_tracker(ws)?;
    let pass = Pass { ws, tracker: &*tracker, agents, labels, board, reply_timeout, lease };
    let labelled = |label| tracker.issues(Filter::OpenWith(pass.labels.name(label)));

    let claims = claim_names(ws, CLAIMS)?;
    let claimed: Vec<IssueNumber> = claims.iter().filter_map(|name| name.parse().ok()).collect();
    let mut started = claimed.clone();
    let asking = labelled(Label::Plan)?;
    for label in
        [Label::InProgress, Label::NeedsClarification, Label::PlanProposed, Label::PlanApproved]
    {
        started.extend(labelled(label)?.iter().map(|issue| issue.number));
    }
    started.retain(|n| claimed.contains(n) || asking.iter().all(|issue| issue.number != *n));
    started.sort();
    started.dedup();

    let mut handled = Vec::new();
    for number in started {
        handled.extend(pass.handle(number, claimed.contains(&number))?);
    }
    for issue in asking.iter().filter(|issue| !claimed.contains(&issue.number)) {
        if !pass.is_ready(issue)? {
            continue;
        }
        let Some(outcome) = pass.handle(issue.number, false)? else { continue };
        let is_taken = !matches!(outcome.result, Action::Busy | Action::Ignored | Action::Waiting);
        handled.push(outcome);
        if is_taken {
            break;
        }
    }
    Ok(handled)
}

impl Handled {
    fn new(issue: &Issue, result: Action) -> Self {
        let Issue { number, title, url, .. } = issue.clone();
        Self { number, title, url, result, epic: None, error: None }
    }
}

impl Pass<'_> {
    fn is_ready(&self, issue: &Issue) -> Result<bool> {
        let Some((board, ready)) = self.board else { return Ok(true) };
        let status = self.tracker.board_status(board, issue)?;
        Ok(status.is_some_and(|status| status.eq_ignore_ascii_case(ready)))
    }

    /// Reads before it claims, so a waiting issue costs no write. `None` if it is not ours.
    fn handle(&self, number: IssueNumber, is_claimed: bool) -> Result<Option<Handled>> {
        let name = format!("{CLAIMS}{}", number.0);
        let thread = self.read(number, is_claimed)?;
        let report = |action| Ok(thread.as_ref().map(|it| Handled::new(&it.issue, action)));
        let is_reserved = || -> Result<bool> {
            let claim = find_claim(self.ws, &name)?;
            Ok(claim.is_some_and(|(_, claim)| claim.hold == Hold::Reserved && !claim.is_expired()))
        };
        match thread.as_ref().map_or(&Step::Leave, |thread| &thread.step) {
            Step::Leave if !is_claimed => return Ok(None),
            Step::Ignore if !is_claimed => return report(Action::Ignored),
            Step::Wait { is_labelled: true, .. } if is_reserved()? => {
                return report(Action::Waiting);
            }
            _ => {}
        }
        let terms = Terms { owner: OWNER, hold: Hold::Working, lasts: self.lease };
        let mut held = match take_claim(self.ws, &name, &format!("issue {number}"), terms) {
            Err(error) if error.code == Code::Claimed => return report(Action::Busy),
            held => held?,
        };
        // Another pass may have handled it since it was read.
        let Some(mut thread) = self.read(number, held.resumed)? else {
            return release_claim(self.ws, held).map(|()| None);
        };
        if self.ws.dry_run {
            return Ok(Some(Handled::new(&thread.issue, thread.step.expected_action())));
        }
        let handled = match self.act(&mut thread, &mut held) {
            Ok(handled) => handled,
            Err(error) if error.code == Code::Claimed => return report(Action::Busy),
            Err(error) => self.fail(&mut thread, error),
        };
        match handled.result {
            Action::Asked | Action::Proposed | Action::Waiting => {
                let lasts = self.reply_timeout + self.lease;
                renew_claim(self.ws, &mut held, Hold::Reserved, lasts)?;
            }
            _ => release_claim(self.ws, held)?,
        }
        Ok(Some(handled))
    }

    fn read(&self, number: IssueNumber, is_claimed: bool) -> Result<Option<Thread>> {
        self.tracker.issue(number)?.map(|issue| Thread::read(self, issue, is_claimed)).transpose()
    }
}
