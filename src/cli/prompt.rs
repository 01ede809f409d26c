//! Questions for a person at a terminal.

use dialoguer::{Confirm, FuzzySelect, Input, MultiSelect, Select};

use super::style::{clipped, safe};
use crate::error::{Code, Error, Result};
use crate::model::Slug;
use crate::store::PlanSummary;
use crate::sys::BlockedSignals;

pub(super) fn cancelled() -> Error {
    Error::new(Code::Cancelled, "cancelled", "nothing was changed")
}

/// dialoguer hides the cursor, and Ctrl-C would end the process before it is shown again.
fn ask<T>(question: impl FnOnce() -> dialoguer::Result<Option<T>>) -> Result<T> {
    let _held = BlockedSignals::only_interrupt();
    let answer = question();
    let _ = console::Term::stderr().show_cursor();
    answer.ok().flatten().ok_or_else(cancelled)
}

pub(super) fn confirm(question: &str) -> Result<bool> {
    ask(|| Confirm::new().with_prompt(safe(question)).default(false).interact_opt())
}

pub(super) fn pick_plan(plans: &[PlanSummary]) -> Result<Slug> {
    let items = plans.iter().map(|plan| format!("{} · {}", plan.slug, clipped(&plan.intent, 50)));
    Ok(plans[pick("Which plan?", items, 0)?].slug.clone())
}

/// dialoguer cannot redraw an item that wraps.
fn one_line_each(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let width = usize::from(console::Term::stderr().size().1).saturating_sub(7);
    let plain = |item: String| console::strip_ansi_codes(&item).replace(char::is_control, " ");
    items.into_iter().map(|item| console::truncate_str(&plain(item), width, "…").into()).collect()
}

/// Returns the index of the chosen item.
pub(super) fn pick(
    question: &str,
    items: impl IntoIterator<Item = String>,
    first: usize,
) -> Result<usize> {
    let select = Select::new().with_prompt(safe(question)).items(one_line_each(items));
    ask(|| select.default(first).interact_opt())
}

/// As [`pick`], for a list that may be long: what the user types narrows it.
pub(super) fn search(
    question: &str,
    items: impl IntoIterator<Item = String>,
    first: usize,
) -> Result<usize> {
    let select = FuzzySelect::new().with_prompt(question).items(one_line_each(items));
    ask(|| select.default(first).interact_opt())
}

pub(super) fn pick_some(
    question: &str,
    items: impl IntoIterator<Item = String>,
) -> Result<Vec<usize>> {
    ask(|| MultiSelect::new().with_prompt(question).items(one_line_each(items)).interact_opt())
}

/// One line; `None` if it is left empty.
pub(super) fn line(question: &str) -> Result<Option<String>> {
    let input = Input::<String>::new().with_prompt(question).allow_empty(true);
    let answer = input.interact_text().map_err(|_| cancelled())?;
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}
