//! What an edit, a rewrite, a push or a verification did.

use console::style;

use super::{mention, ticket};
use crate::cli::style::{safe, safe_block, table};
use crate::engine::report::{CheckResult, Report, Submitted, Verified};
use crate::git::Head;
use crate::model::text::{count, list};
use crate::model::{Check, CommitId, PlanStatus};
use crate::plans::change::Edited;

pub(in crate::cli) fn short(id: Option<CommitId>) -> String {
    id.map(|id| style(id.short()).yellow().to_string()).unwrap_or_default()
}

pub(in crate::cli) fn edited(edited: &Edited) -> Vec<String> {
    let mut lines = vec![edited.summary.clone()];
    lines.extend(edited.restack.iter().flat_map(rewrite));
    lines
        .extend(edited.completed_plan.then(|| format!("That completes plan {}", edited.plan.slug)));
    lines
}

pub(in crate::cli) fn rewrite(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(
        report
            .trunk
            .iter()
            .map(|step| format!("Fast-forwarded {} to {}", safe(&step.branch), short(step.new))),
    );
    lines.extend(report.merged.iter().map(|ticket| format!("Merged: {}", mention(ticket))));
    lines.extend(report.deleted.iter().map(|branch| format!("Deleted {}", safe(branch))));
    lines.extend(
        report
            .taken_in
            .iter()
            .map(|ticket| format!("Took in the remote's commits for {}", mention(ticket))),
    );
    lines.extend(
        report
            .approved
            .iter()
            .map(|ticket| format!("Approved, so now reviewed: {}", mention(ticket))),
    );
    lines.extend(
        report
            .retargeted
            .iter()
            .map(|ticket| format!("Retargeted the review of {}", mention(ticket))),
    );
    for amended in &report.amended {
        let now = amended.commit.map(|id| format!(", now {}", short(Some(id)))).unwrap_or_default();
        lines.push(format!("Amended {} {}{now}", amended.phase, safe(&amended.name)));
        lines.extend(
            (!amended.files.is_empty()).then(|| format!("  with {}", safe(&list(&amended.files)))),
        );
    }
    lines.extend(report.restacked.iter().map(|ticket| format!("Restacked {}", mention(ticket))));
    lines.extend(report.skipped.iter().map(|skipped| {
        format!(
            "{} {}: {}",
            style("Skipped").yellow(),
            mention(&skipped.ticket),
            safe(&skipped.reason)
        )
    }));
    if !report.left.is_empty() {
        lines.push(format!(
            "Left uncommitted, as no one phase last touched those lines: {}",
            safe(&list(&report.left))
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
    lines.push(match submitted.tickets.iter().filter(|sent| sent.pushed).count() {
        0 => format!("{} is up to date", safe(&submitted.remote)),
        pushed => format!("Pushed {} to {}", count(pushed, "branch"), safe(&submitted.remote)),
    });
    let rows = submitted.tickets.iter().map(|sent| {
        let item = &sent.ticket;
        let route = format!(
            "{} → {}",
            item.branch.as_deref().unwrap_or_default(),
            item.base_branch.as_deref().unwrap_or_default()
        );
        let mark = if sent.pushed { style("↑").green() } else { style("=").dim() };
        vec![
            format!("{mark} {}", ticket(item.position, &item.name)),
            item.status.words(),
            safe(&route),
        ]
    });
    lines.extend(table(&rows.collect::<Vec<_>>()));
    lines.extend(
        (submitted.plan_status == PlanStatus::Completed).then(|| "The plan is completed".into()),
    );
    lines
}

pub(in crate::cli) fn verified(results: &[Verified]) -> Vec<String> {
    let mut lines = Vec::new();
    for result in results {
        let none = if result.checks.is_empty() { ": no acceptance checks" } else { "" };
        lines.push(format!(
            "{} at {}{none}",
            ticket(result.position, &result.name),
            short(Some(result.commit))
        ));
        for run in &result.checks {
            let (Check::Command { command: text, .. } | Check::Manual { text }) = &run.check;
            let (mark, note) = match run.result {
                CheckResult::Passed => (style("✓").green(), String::new()),
                CheckResult::Remembered => {
                    (style("✓").green(), " (passed on this tree before)".into())
                }
                CheckResult::Failed => (
                    style("✗").red(),
                    format!(": {}", safe(run.reason.as_deref().unwrap_or_default())),
                ),
                CheckResult::Manual => (style("?").yellow(), " (for the reviewer)".into()),
            };
            lines.push(format!("  {mark} {}{}", safe(text), style(note).dim()));
            lines.extend(safe_block(&run.output).lines().map(|line| format!("      {line}")));
        }
    }
    lines
}
