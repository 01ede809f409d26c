//! Edits that an update cannot apply, found by comparing the file with an export of the result.

use std::collections::HashSet;

use crate::error::Result;
use crate::formats::read::read_any_size;
use crate::formats::shown::{Fact, Shown};
use crate::formats::{Document, Finding, Format, ReadOptions, write};
use crate::model::Plan;

/// Only for a file that was written from the plan as it is: an older one differs without any edit.
pub(super) fn findings(edited: &Document, result: &Plan) -> Result<Vec<Finding>> {
    let options = ReadOptions { format: Some(Format::Stack), ..ReadOptions::default() };
    let actual = read_any_size(&write::stack::export(result), &options)?.shown;
    let actual: HashSet<&Shown> = actual.iter().map(|(_, shown)| shown).collect();
    let lost = edited.shown.iter().filter(|(_, shown)| !actual.contains(shown));
    let mut findings: Vec<Finding> =
        lost.map(|(line, shown)| Finding::warning(*line, reason(shown.fact))).collect();
    findings.sort_by_key(|finding| finding.line);
    Ok(findings)
}

fn reason(fact: Fact) -> &'static str {
    match fact {
        Fact::PlanSlug => {
            "this heading is the plan's slug, which a file cannot change; give a title in `- **Title:**`"
        }
        Fact::Abandoned => {
            "a file cannot abandon a ticket or bring an abandoned one back; see `stack ticket --help`"
        }
        Fact::TicketApproved => {
            "a file cannot give, change or take back an approval; `stack ticket approve` gives one"
        }
        Fact::Commit => "a phase's commit comes from git, so a file cannot change it",
        Fact::TaskApproved => {
            "a file cannot give or take back an approval; `stack task approve` gives one"
        }
    }
}
