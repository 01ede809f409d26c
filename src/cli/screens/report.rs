//! What an edit, a rewrite, a push or a verification did.

use console::style;

use super::{label, ticket};
use crate::cli::style::{safe, safe_block, table};
use crate::engine::report::{CheckResult, Report, Submitted, TicketSummary, Verified};
use crate::git::{Head, RefMove};
use crate::model::text::{count, list};
use crate::model::{Check, CommitId, PlanStatus};
use crate::plans::change::Edited;

pub(in crate::cli) fn short(id: Option<CommitId>) -> String {
    id.map(|id| style(id.short()).yellow().to_string()).unwrap_or_default()
}

pub(in crate::cli) fn edited(edited: &Edited) -> Vec<String> {
    let mut lines = vec![edited.summary.clone()];
    lines.extend(edited.restack.iter().flat_map(rewrite));
    lines.extend(edited.completed_plan.then(|| completed(&edited.plan.slug)));
    lines
}

pub(in crate::cli) fn completed(plan: &str) -> String {
    format!("That completes plan {plan}")
}

/// A line for each ticket, after the same words.
pub(in crate::cli) fn each(words: &str, tickets: &[TicketSummary]) -> Vec<String> {
    tickets.iter().map(|ticket| format!("{words} {}", label(ticket))).collect()
}

pub(in crate::cli) fn moved(step: &RefMove) -> String {
    match step.new {
        Some(_) => format!("  {} is at {}", safe(&step.branch), short(step.new)),
        None => format!("  {} is deleted", safe(&step.branch)),
    }
}

pub(in crate::cli) fn rewrite(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(step) = &report.trunk {
        lines.push(format!("Fast-forwarded {} to {}", safe(&step.branch), short(step.new)));
    }
    lines.extend(each("Merged:", &report.merged));
    let created = report.created.iter().filter_map(|ticket| ticket.branch.as_ref());
    lines.extend(created.map(|branch| format!("Created {}", safe(branch))));
    lines.extend(report.deleted.iter().map(|branch| format!("Deleted {}", safe(branch))));
    lines.extend(each("Pulled the remote's commits for", &report.taken_in));
    lines.extend(each("Approved, so now reviewed:", &report.approved));
    lines.extend(each("No longer approved:", &report.unapproved));
    lines.extend(each("Retargeted the pull request of", &report.retargeted));
    for amended in &report.amended {
        let how = if amended.added { "in the new commit" } else { "now" };
        let now =
            amended.commit.map(|id| format!(", {how} {}", short(Some(id)))).unwrap_or_default();
        lines.push(format!("Amended {} {}{now}", amended.phase, safe(&amended.name)));
        lines.extend(
            (!amended.files.is_empty()).then(|| format!("  with {}", safe(&list(&amended.files)))),
        );
    }
    lines.extend(each("Restacked", &report.restacked));
    for it in &report.skipped {
        let word = style("Skipped").yellow();
        lines.push(format!("{word} {}: {}", label(&it.ticket), safe(&it.reason)));
    }
    if !report.left.is_empty() {
        let files = safe(&list(&report.left));
        lines.push(format!(
            "Left uncommitted, as no single commit last touched those lines: {files}"
        ));
    }
    lines.extend(report.switched_to.iter().map(switched));
    lines.extend(report.submitted.iter().flat_map(submitted));
    lines
}

pub(in crate::cli) fn switched(head: &Head) -> String {
    match head {
        Head::Branch(branch) => format!("Switched to {}", safe(branch)),
        Head::Detached(id) => format!("HEAD is detached at {}", short(Some(*id))),
    }
}

pub(in crate::cli) fn submitted(submitted: &Submitted) -> Vec<String> {
    let mut lines = verified(&submitted.verified);
    let left = submitted.tickets.iter().filter(|sent| sent.only_restacked).count();
    lines.push(match submitted.tickets.iter().filter(|sent| sent.pushed).count() {
        0 if left > 0 => format!("Pushed nothing: {} only restacked", count(left, "branch")),
        0 => format!("{} is up to date", safe(&submitted.remote)),
        pushed => format!("Pushed {} to {}", count(pushed, "branch"), safe(&submitted.remote)),
    });
    let rows = submitted.tickets.iter().map(|sent| {
        let item = &sent.ticket;
        let branch = safe(item.remote_branch.as_deref().unwrap_or_default());
        let parent =
            submitted.tickets.iter().find(|it| Some(&it.ticket.slug) == item.parent.as_ref());
        let base = parent.map_or(&item.base_branch, |it| &it.ticket.remote_branch);
        let base = safe(base.as_deref().unwrap_or_default());
        let mark = if sent.pushed { style("↑").green() } else { style("=").dim() };
        let name = ticket(item.position, &item.name);
        vec![format!("{mark} {name}"), item.status.words(), format!("{branch} → {base}")]
    });
    lines.extend(table(rows));
    lines.extend(
        (submitted.plan_status == PlanStatus::Completed).then(|| "The plan is completed".into()),
    );
    lines
}

pub(in crate::cli) fn verified(results: &[Verified]) -> Vec<String> {
    let mut lines = Vec::new();
    for result in results {
        let none = if result.checks.is_empty() { ": no acceptance checks" } else { "" };
        let name = ticket(result.position, &result.name);
        lines.push(format!("{name} at {}{none}", short(Some(result.commit))));
        for run in &result.checks {
            let (Check::Command { command: text, .. } | Check::Manual { text }) = &run.check;
            let reason = format!(": {}", safe(run.reason.as_deref().unwrap_or_default()));
            let (mark, note) = match run.result {
                CheckResult::Passed => (style("✓").green(), ""),
                CheckResult::Remembered => (style("✓").green(), " (passed on this tree before)"),
                CheckResult::Failed => (style("✗").red(), &*reason),
                CheckResult::Manual => (style("?").yellow(), " (for the reviewer)"),
            };
            lines.push(format!("  {mark} {}{}", safe(text), style(note).dim()));
            lines.extend(safe_block(&run.output).lines().map(|line| format!("      {line}")));
        }
    }
    lines
}
