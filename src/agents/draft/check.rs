//! The automatic check of a drafted plan, which runs before any reviewer sees it.

use super::import::read_drafted;
use crate::error::Result;
use crate::formats::{Document, Severity};
use crate::git::Repo;
use crate::model::text::{count, list, one_line};
use crate::plans::drafts::Version;
use crate::plans::file::single_owner;

/// `text` as a version, with the findings of `plan check` and of the limit on tickets.
pub(super) fn check_version(repo: &Repo, text: String) -> Result<Version> {
    let (limit, single_owner) = (draft_limits(repo)?.tickets as usize, single_owner(repo)?);
    let (summary, findings) = match read_drafted(&text, single_owner) {
        Err(error) => (String::new(), vec![format!("{error}; {}", error.hint)]),
        Ok(Document { plan, findings: found, .. }) => {
            let tickets = plan.tickets.iter().filter(|ticket| ticket.is_in_plan());
            let names: Vec<_> = tickets.map(|ticket| &ticket.name).collect();
            let size = count(names.len(), "ticket");
            let mut findings = Vec::new();
            if names.is_empty() {
                findings.push("the plan has no tickets".into());
            } else if names.len() > limit {
                let advice = "merge some, or plan less";
                findings.push(format!("the plan has {size}, and the limit is {limit}; {advice}"));
            }
            // Warnings do not fail the check, but they may explain a failure.
            if !findings.is_empty() || found.iter().any(|it| it.severity == Severity::Error) {
                findings.extend(found.iter().map(ToString::to_string));
            }
            (one_line(&format!("{} ({size}: {})", plan.intent, list(names))), findings)
        }
    };
    Ok(Version { text, summary, findings, architect: None, critic: None })
}

pub(super) struct Limits {
    pub tickets: u32,
    /// How often findings go back to the drafter.
    pub repairs: u32,
}

pub(super) fn draft_limits(repo: &Repo) -> Result<Limits> {
    let config = repo.config()?;
    let repairs = match config.get("stack.planRounds") {
        Some("0") => 0,
        _ => config.number("stack.planRounds", 2)?,
    };
    Ok(Limits { tickets: config.number("stack.planNodes", 12)?, repairs })
}
