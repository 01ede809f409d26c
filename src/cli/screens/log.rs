//! Every stack in the clone, as a tree of branches.

use console::{measure_text_width, style};

use super::stack::{fitted, notes};
use super::tree::{self, Row};
use crate::cli::style::{clipped, screen_width};
use crate::commands::log::Log;
use crate::model::Branch;

/// How many of a branch's newest commits are shown.
const COMMITS: usize = 5;

/// Each line, with its branch if it is that branch's first.
pub(in crate::cli) fn draw(log: &Log, with_commits: bool) -> Vec<(String, Option<&Branch>)> {
    let index_of = |branch: &Branch| log.branches.iter().position(|it| it.branch == *branch);
    let parents: Vec<_> = log.branches.iter().map(|it| index_of(it.parent.as_ref()?)).collect();
    let mut lines = Vec::new();
    for row in tree::rows(&parents) {
        let (logged, column) = match row {
            Row::Node(at, column) => (&log.branches[at], column),
            Row::Join(column) => {
                lines.push((tree::join(column), None));
                continue;
            }
        };
        let (margin, is_current) =
            (tree::margin(column), log.branch.as_ref() == Some(&logged.branch));
        let room = screen_width().saturating_sub(measure_text_width(&margin) + 2);
        let name = style(clipped(&logged.branch, room));
        let first = match is_current {
            true => format!("{margin}{} {}", style("●").cyan(), name.bold()),
            false => format!("{margin}{} {name}", style("○").dim()),
        };
        let notes = match (&logged.ticket, &logged.parent) {
            (Some(ticket), _) => notes(ticket),
            (None, Some(_)) => vec![style("not tracked").dim().to_string()],
            (None, None) => Vec::new(),
        };
        let bar = format!("{margin}{}", style("│").dim());
        let mut own = fitted(first, &notes, &format!("{bar}  ")).into_iter();
        lines.extend(own.next().map(|line| (line, Some(&logged.branch))));
        if with_commits {
            let commits = logged.commits.iter().rev().take(COMMITS).map(|it| {
                let id = it.commit.short();
                format!(
                    "{bar}   {} {}",
                    style(&id).yellow(),
                    clipped(&it.subject, room.saturating_sub(id.len() + 3))
                )
            });
            let more = logged.commits.len().checked_sub(COMMITS).filter(|&more| more > 0);
            let more = more.map(|more| format!("{bar}   and {more} more"));
            lines.extend(own.chain(commits).chain(more).map(|line| (line, None)));
        }
    }
    lines
}
