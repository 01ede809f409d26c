//! The comments that intake posts. Each opens with a marker that records the issue's state.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::formats::forge_text::{code, markdown, plain, quoted, unquoted};
use crate::formats::{self, Format, graph};
use crate::model::Plan;
use crate::team::epics::{Label, Labels, marker};
use crate::team::markdown::Markdown;

pub(super) const NO_REPLY: &str = "nobody has answered in time";

const PLAN_BEGINS: &str = "<details><summary>The whole plan, as it will be published</summary>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Questions,
    Proposal,
    /// An approval was invalid. The issue's state is unchanged.
    Declined,
    Stopped,
    /// Publishing failed, or nobody answered. An approval still publishes the proposal.
    Unpublished,
}

/// It stays on the forge permanently, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Notice {
    #[serde(rename = "intake")]
    pub kind: Kind,
    /// The last comment that had been read. A later one is an answer, even if it came before this.
    #[serde(rename = "heard")]
    pub last_comment: u64,
    /// The last label event before this. Ids give an order, which times in whole seconds do not.
    pub labelled: u64,
    /// The hash of the comment without its marker.
    digest: String,
}

/// All but the first line, which in a comment is its marker.
pub(super) fn text_of(comment: &str) -> &str {
    comment.split_once('\n').map_or("", |(_, text)| text)
}

pub(super) fn comment(kind: Kind, last_comment: u64, labelled: u64, text: &str) -> String {
    let notice = Notice { kind, last_comment, labelled, digest: digest(text) };
    format!("{}\n{text}", marker::write(&notice))
}

impl Notice {
    pub fn has_plan(&self) -> bool {
        matches!(self.kind, Kind::Proposal | Kind::Unpublished)
    }

    /// Whether intake has left the issue to a person.
    pub fn is_stop(&self) -> bool {
        matches!(self.kind, Kind::Stopped | Kind::Unpublished)
    }

    /// The plan in the proposal `comment`, unless somebody has edited that.
    pub fn plan_in(&self, comment: &str) -> Option<String> {
        let text = Some(text_of(comment)).filter(|text| digest(text) == self.digest)?;
        let fenced = unquoted(text.lines().skip_while(|line| *line != PLAN_BEGINS).skip(2));
        let (inside, _fence) = text_of(&fenced).rsplit_once('\n')?;
        Some(format!("{inside}\n"))
    }
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text.trim()))
}

pub(super) fn questions(questions: &[String]) -> String {
    let list: Vec<_> = questions.iter().map(|text| format!("- {}", plain(text))).collect();
    format!(
        "A plan needs answers to these:\n\n{}\n\nAnswer in a comment, and drafting resumes at the \
         next pass. Only an owner's, a member's or a collaborator's comment is read.",
        list.join("\n")
    )
}

pub(super) fn proposal(plan: &Plan, labels: &Labels) -> Result<String> {
    let tickets = plan.tickets.iter().zip(1..).filter(|(ticket, _)| ticket.is_in_plan());
    let list: Vec<_> =
        tickets.map(|(it, n)| format!("{n}. {} ({})", plain(&it.name), it.kind)).collect();
    // An export opens with a line that invites edits, and an edited proposal is not published.
    let export = formats::export(plan, Format::Stack)?;
    Ok(format!(
        "### Proposed plan\n\n{}\n\n{}\n\n```mermaid\n{}```\n\n{PLAN_BEGINS}\n\n{}\n\n</details>\n\n\
         To publish it, somebody who may push adds the label {}. To change it, say how in a \
         new comment, and it is drafted again. If this comment is edited, it cannot be published.",
        plain(&plan.intent),
        list.join("\n"),
        graph::mermaid(plan),
        quoted(&formats::fenced(text_of(&export).trim_start())),
        code(labels.name(Label::PlanApproved)),
    ))
}

/// Why the approval label was removed.
pub(super) fn declined(labels: &Labels, has_proposal: bool) -> String {
    let [approve, plan] = [Label::PlanApproved, Label::Plan].map(|it| code(labels.name(it)));
    if has_proposal {
        format!(
            "The label {approve} counts only when somebody who may push adds it after the latest \
             proposal, so it was taken off."
        )
    } else {
        format!(
            "No proposal stands, so the label {approve} was taken off. \
             Add the label {plan} to have one drafted."
        )
    }
}

pub(super) fn timed_out(labels: &Labels) -> String {
    let [approve, plan] = [Label::PlanApproved, Label::Plan].map(|it| code(labels.name(it)));
    format!(
        "This needs a person: {NO_REPLY}.\n\n\
         Add the label {approve} to publish the proposal as it is, \
         or {plan} to have it drafted again."
    )
}

/// `detail` is free text, and `retry` is the label that has intake try again.
pub(super) fn stopped(why: &str, detail: &str, retry: &str) -> String {
    const SHOWN: usize = 8000;
    let mut text = Markdown::default();
    text.add(format!("This needs a person: {why}."));
    text.add(markdown(&detail.chars().take(SHOWN).collect::<String>()));
    text.text() + &format!("\nAdd the label {} to try again.", code(retry))
}
