//! Edits that an update cannot apply, found by comparing the file with an export of the result.

use std::collections::HashSet;

use crate::error::Result;
use crate::formats::read::read_any_size;
use crate::formats::read_only::{ReadOnlyField, ReadOnlyValue};
use crate::formats::{Document, Finding, Format, ReadOptions, write};
use crate::hint::{Command, Hint, hint};
use crate::model::Plan;

/// Only for an export of the current plan. An older export differs even if nobody edited it.
pub(super) fn findings(edited: &Document, result: &Plan) -> Result<Vec<Finding>> {
    let options = ReadOptions { format: Some(Format::Stack), ..ReadOptions::default() };
    let actual = read_any_size(&write::stack::export(result), &options)?.read_only;
    let actual: HashSet<&ReadOnlyValue> = actual.iter().map(|(_, value)| value).collect();
    let lost = edited.read_only.iter().filter(|(_, value)| !actual.contains(value));
    let mut findings: Vec<Finding> =
        lost.map(|(line, value)| Finding::warning(*line, reason(value.kind).to_string())).collect();
    findings.sort_by_key(|finding| finding.line);
    Ok(findings)
}

fn reason(kind: ReadOnlyField) -> Hint {
    use ReadOnlyField::*;
    let approval =
        |command| hint!("a file cannot add, change or remove an approval; use {}", command);
    match kind {
        PlanSlug => hint!("a file cannot change the plan's slug; give a title in `- **Title:**`"),
        Abandoned => hint!(
            "a file cannot abandon or reopen a ticket; use {} or {}",
            Command::TicketAbandon,
            Command::TicketReopen
        ),
        TicketApproved => approval(Command::TicketApprove),
        TaskApproved => approval(Command::TaskApprove),
        Commit => hint!("a phase's commit comes from git, so a file cannot change it"),
    }
}
