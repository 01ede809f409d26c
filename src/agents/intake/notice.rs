//! The comments that intake posts. Each opens with a marker that says where the issue then stood.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::formats::forge_text::{code, markdown, plain, quoted, unquoted};
use crate::formats::{self, Format, graph};
use crate::model::Plan;
use crate::team::epics::{Label, Labels, marker};

pub(super) const SILENCE: &str = "nobody has answered in time";

const PLAN_BEGINS: &str = "<details><summary>The whole plan, as it will be published</summary>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Questions,
    Proposal,
    /// An approval did not count. The issue stands where it stood.
    Declined,
    Stopped,
    /// Publishing failed, or nobody answered. The proposal stands, and an approval publishes it.
    Unpublished,
}

/// It stays on the forge for good, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Notice {
    #[serde(rename = "intake")]
    pub kind: Kind,
    /// The last comment that had been read. A later one is an answer, even if it came before this.
    pub heard: u64,
    /// The last adding of a label before this. Ids give an order where times, in seconds, do not.
    pub labelled: u64,
    /// Of the rest of the comment.
    digest: String,
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text.trim()))
}

/// All but the first line, which in a comment is its marker.
pub(super) fn text_of(comment: &str) -> &str {
    comment.split_once('\n').map_or("", |(_, text)| text)
}

pub(super) fn comment(kind: Kind, heard: u64, labelled: u64, text: &str) -> String {
    format!("{}\n{text}", marker::write(&Notice { kind, heard, labelled, digest: digest(text) }))
}

impl Notice {
    pub fn has_plan(&self) -> bool {
        matches!(self.kind, Kind::Proposal | Kind::Unpublished)
    }

    /// The plan in the proposal `comment`, unless somebody has edited that.
    pub fn plan_in(&self, comment: &str) -> Option<String> {
        let text = Some(text_of(comment)).filter(|text| digest(text) == self.digest)?;
        let fenced = unquoted(text.lines().skip_while(|line| *line != PLAN_BEGINS).skip(2));
        let (inside, _fence) = text_of(&fenced).rsplit_once('\n')?;
        Some(format!("{inside}\n"))
    }
}

pub(super) fn questions(questions: &[String]) -> String {
    let list: Vec<_> = questions.iter().map(|text| format!("- {}", plain(text))).collect();
    format!(
        "A plan needs answers to these:\n\n{}\n\nAnswer in a comment, and drafting resumes at the next pass. \
         Only an owner's, a member's or a collaborator's comment is read.",
        list.join("\n")
    )
}

pub(super) fn proposal(plan: &Plan, labels: &Labels) -> Result<String> {
    let tickets = plan.tickets.iter().zip(1..).filter(|(ticket, _)| ticket.counts());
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

pub(super) fn declined(labels: &Labels) -> String {
    format!(
        "The label {} counts only when somebody who may push adds it after the latest proposal, so it was taken off.",
        code(labels.name(Label::PlanApproved))
    )
}

pub(super) fn nothing_to_approve(labels: &Labels) -> String {
    format!(
        "No proposal stands, so the label {} was taken off. Add the label {} to have one drafted.",
        code(labels.name(Label::PlanApproved)),
        code(labels.name(Label::Plan))
    )
}

pub(super) fn lapsed(labels: &Labels) -> String {
    format!(
        "This needs a person: {SILENCE}.\n\n\
         Add the label {} to publish the proposal as it is, or {} to have it drafted again.",
        code(labels.name(Label::PlanApproved)),
        code(labels.name(Label::Plan))
    )
}

/// `detail` is free text, and `retry` is the label that has intake try again.
pub(super) fn stopped(why: &str, detail: &str, retry: &str) -> String {
    const SHOWN: usize = 8000;
    let detail = markdown(&detail.chars().take(SHOWN).collect::<String>());
    let again = format!("Add the label {} to try again.", code(retry));
    let blocks = [format!("This needs a person: {why}."), detail, again];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}
