//! The part of a review's description that says what its last push changed.

use crate::engine::Workspace;
use crate::engine::survey::{Stack, is_same_change, own_commits};
use crate::engine::versions::{earlier_versions, interdiff};
use crate::error::Result;
use crate::formats::forge_text::{code_block, plain};
use crate::git::Commit;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::Span;

/// The most lines of the diff that are shown, and the most characters of each.
const LINES: usize = 40;
const WIDTH: usize = 160;

/// It lets a reviewer's new clone find the version before.
const MARKER: &str = "<!-- stack:previous ";

/// Nothing, for a ticket's first version.
pub(super) fn describe_changes(ws: &Workspace, stack: &Stack, index: usize) -> Result<String> {
    let (repo, earlier) = (&ws.repo, earlier_versions(ws, &stack.plan, index)?.pop());
    let Some((old, new)) = earlier.zip(stack.plan.tickets[index].pushed) else {
        return Ok(String::new());
    };
    let commits = |span| {
        own_commits(repo, span)
            .map(|all| Vec::from_iter(all.into_iter().filter(|it| !it.is_merge())))
    };
    let (before, now) = (commits(old)?, commits(new)?);
    let name = |it: &Commit| {
        stack.with_phase(index, it).phase.map_or(it.name(), |at| stack.plan.phase(at).name.clone())
    };
    let mut lines = vec![format!("\n### Since the last push ({})\n", old.tip.short())];
    for commit in &now {
        let what = match before.iter().find(|it| it.id == commit.id || is_same_change(it, commit)) {
            None if stack.phase_amended_by(index, commit).is_some() => "**changed**",
            None => "**new**",
            Some(was) if was.id == commit.id => "unchanged",
            Some(was)
                if repo.patch_id_without_context(was)?
                    != repo.patch_id_without_context(commit)? =>
            {
                "**changed**"
            }
            Some(was) if was.message != commit.message => "reworded",
            Some(_) => "only rebased",
        };
        lines.push(format!("- {}: {what}", plain(&name(commit))));
    }
    let removed = before.iter().filter(|was| !now.iter().any(|it| is_same_change(it, was)));
    lines.extend(removed.map(|it| format!("- {}: **removed**", plain(&it.name()))));

    let span = interdiff(repo, old, new)?;
    if repo.tree_of(span.base)? != repo.tree_of(span.tip)? {
        let diff = repo.diff_text(span, &["--unified=1"])?;
        let shown = diff.lines().take(LINES).map(|line| line.chars().take(WIDTH).chain(['\n']));
        lines.push(format!(
            "\n{}",
            code_block("diff", &String::from_iter(shown.flatten())).trim_end()
        ));
        if diff.lines().count() > LINES {
            let rest = Command::Diff.flag(Flag::SinceSubmit);
            lines.push(
                hint!("\nFor the rest, run {} on this branch, then {}.", Command::Get, rest)
                    .to_string(),
            );
        }
    }
    lines.push(format!("\n{MARKER}{} {} -->\n", old.base, old.tip));
    Ok(lines.join("\n"))
}

/// The version before the present one, from a review's description.
pub(crate) fn previous_version(body: &str) -> Option<Span> {
    let mut ids = body.split_once(MARKER)?.1.split(' ').map(str::parse);
    Some(Span { base: ids.next()?.ok()?, tip: ids.next()?.ok()? })
}
