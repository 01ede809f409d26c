//! Feedback, and what `address` did with it. All of its text is from other people.

use console::style;

use crate::agents::address::{Addressed, AddressedItem, ItemResult};
use crate::cli::style::{ago, clipped, safe, safe_block, screen_width};
use crate::commands::feedback::FeedbackList;
use crate::model::feedback::FeedbackKind;
use crate::model::text::list;
use crate::team::feedback::FeedbackView;

/// How many lines of the end of a log are shown. `--json` has more.
const LOG_LINES: usize = 15;

const INDENT: &str = "    ";

pub(in crate::cli) fn draw(found: &FeedbackList) -> Vec<String> {
    let mut lines: Vec<String> =
        found.items.iter().flat_map(|it| [item(it), vec![String::new()]].concat()).collect();
    lines.pop();
    match found.fetched_at {
        None => lines.push("No feedback has been fetched yet".into()),
        Some(at) => {
            lines.extend(lines.is_empty().then(|| "There is no open feedback".into()));
            lines.extend(
                found.offline.then(|| style(format!("As fetched {}", ago(at))).dim().to_string()),
            );
        }
    }
    lines
}

/// As `3fa1c2 #41 src/a.rs:12`.
fn heading(item: &FeedbackView) -> String {
    let first = item.comments.first().map_or("", |it| &it.author);
    let what = match (item.kind, &item.file) {
        (FeedbackKind::Check, _) => style(format!("check {} failed", clipped(first, 40))).red(),
        (_, Some(file)) => style(format!(
            "{}{}",
            safe(file),
            item.line.map(|it| format!(":{it}")).unwrap_or_default()
        ))
        .bold(),
        (kind, None) => style(format!("{kind} by {}", clipped(first, 40))).bold(),
    };
    format!("{} #{} {what}", style(&item.id).yellow(), item.review)
}

fn phase(item: &FeedbackView) -> Option<String> {
    let name = clipped(item.phase_name.as_ref()?, screen_width().saturating_sub(24));
    Some(format!("{} {name}", item.phase.as_ref()?))
}

/// Every line is indented, so that nobody's text can pass for ours.
fn indented(text: &str) -> impl Iterator<Item = String> {
    let options =
        textwrap::Options::new(screen_width()).initial_indent(INDENT).subsequent_indent(INDENT);
    let lines = textwrap::wrap(&safe_block(text), options.break_words(false))
        .into_iter()
        .map(|it| it.trim_end().to_owned())
        .collect::<Vec<_>>();
    lines.into_iter()
}

fn item(item: &FeedbackView) -> Vec<String> {
    let state = if item.open { "" } else { " (nothing to do)" };
    let mut lines = vec![format!("{}{}", heading(item), style(state).dim())];
    lines.extend(phase(item).map(|phase| format!("  belongs in {phase}")));
    let room = screen_width().saturating_sub(INDENT.len());
    for line in safe_block(&item.code).replace('\t', INDENT).lines() {
        lines.push(
            format!("  {} {}", style("│").dim(), console::truncate_str(line, room, "…"))
                .trim_end()
                .into(),
        );
    }
    for comment in &item.comments {
        if item.kind == FeedbackKind::Check {
            let all: Vec<_> = comment.text.lines().collect();
            lines.extend(
                indented(&all[all.len().saturating_sub(LOG_LINES)..].join("\n"))
                    .filter(|it| !it.is_empty()),
            );
            lines.extend(item.url.iter().map(|url| format!("  {}", safe(url))));
        } else {
            let note = if comment.trusted { "" } else { " (no write access)" };
            lines.push(format!("  {}{}:", style(safe(&comment.author)).cyan(), style(note).dim()));
            lines.extend(indented(&comment.text));
        }
    }
    if let Some(draft) = &item.draft {
        lines.push(format!("  {}", style("the worker's answer, not posted:").yellow()));
        lines.extend(indented(draft));
    }
    lines
}

pub(in crate::cli) fn addressed(addressed: &Addressed) -> Vec<String> {
    let mut lines: Vec<String> = addressed.items.iter().flat_map(addressed_item).collect();
    lines.extend(
        (!addressed.pushed.is_empty())
            .then(|| format!("Pushed {}", safe(&list(&addressed.pushed)))),
    );
    lines.extend(addressed.approved.then(|| "Every pull request is approved and green".into()));
    lines
}

fn addressed_item(done: &AddressedItem) -> Vec<String> {
    let phase = phase(&done.feedback).unwrap_or_default();
    let what = match done.result {
        ItemResult::Planned => style(format!("would go to the worker, for {phase}")),
        ItemResult::Changed if done.replied => {
            style(format!("amended {phase}, and replied")).green()
        }
        ItemResult::Changed => style(format!("amended {phase}")).green(),
        ItemResult::AwaitsPush => style("waits for the next push".into()),
        ItemResult::Held => style("left as it is; the worker says:".into()).yellow(),
        ItemResult::Skipped | ItemResult::GaveUp => style("left for you:".into()).yellow(),
        ItemResult::Failed => style("failed:".into()).red(),
    };
    // The user must read what no worker did.
    let mut lines = match done.result {
        ItemResult::Skipped => item(&done.feedback),
        _ => vec![heading(&done.feedback)],
    };
    lines.push(format!("  {what}"));
    lines.extend(indented(&done.reason).filter(|it| !it.is_empty()));
    lines
}
