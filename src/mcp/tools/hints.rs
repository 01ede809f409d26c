//! Puts hints, which are written for the command line, in terms of tools and their arguments.

use super::{TOOLS, Tool};
use crate::error::{Code, Error};

/// Commands that a tool covers besides its own, and the `status` that it then takes.
const ALIASES: [(&str, &str, Option<&str>); 10] = [
    ("status", "get_plan", None),
    ("ticket drop", "update_ticket", Some("dropped")),
    ("ticket restore", "update_ticket", Some("pending")),
    ("ticket abandon", "update_ticket", Some("abandoned")),
    ("ticket reopen", "update_ticket", Some("in_progress")),
    ("phase drop", "update_phase", Some("dropped")),
    ("phase restore", "update_phase", Some("active")),
    ("task done", "update_task", Some("done")),
    ("task drop", "update_task", Some("dropped")),
    ("task reopen", "update_task", Some("pending")),
];

/// Keeps an error from sending an agent to a flag that it lacks, or to a person's command.
pub(in crate::mcp) fn in_our_terms(mut error: Error) -> Error {
    // Any other quotation in a message may be the user's text.
    if error.message.starts_with("`--") {
        error.message = reworded(&error.message);
    }
    let hint = match error.code {
        Code::AmbiguousPlan => "pass its slug as `plan`".into(),
        Code::OutOfScope => "name the files to take in `paths`, or widen `write_scope` with \
                             `update_ticket`; in an accepted plan, ask the user to widen it"
            .into(),
        _ if error.hint.starts_with("ask the user") => return error,
        Code::ApprovalRequired | Code::NotAccepted => {
            format!("ask the user, and do not do this yourself: {}", error.hint)
        }
        _ if error.hint.contains("--no-verify") || error.hint.contains("--force") => {
            format!("{}. Only the user may skip or force this", reworded(&error.hint))
        }
        _ => reworded(&error.hint),
    };
    error.with_hint(hint)
}

/// Replaces each quoted command or flag that a tool has. The others are for a shell, and stay.
pub(in crate::mcp) fn reworded(text: &str) -> String {
    let parts = text.split('`').enumerate().map(|(index, part)| {
        let is_quoted = index % 2 == 1;
        is_quoted.then(|| call(part).or_else(|| lone_flag(part))).flatten().unwrap_or(part.into())
    });
    parts.collect::<Vec<_>>().join("`")
}

/// The argument that a flag would be.
fn argument(flag: &str) -> Option<String> {
    Some(match flag {
        "-m" => "message".into(),
        "--after" => "depends_on".into(),
        _ => flag.strip_prefix("--")?.replace('-', "_"),
    })
}

fn lone_flag(quoted: &str) -> Option<String> {
    if quoted == "--help" {
        return Some("tools/list".into());
    }
    let name = argument(quoted.split(' ').next()?)?;
    TOOLS.iter().flat_map(Tool::arguments).map(|(known, _)| known).find(|known| *known == name)
}

/// `stack ticket drop 2` as `update_ticket {ticket: 2, status: dropped}`.
fn call(line: &str) -> Option<String> {
    // `task` has verbs that are a person's, so only its aliases count.
    let own = TOOLS.iter().filter(|it| it.command != "task").map(|it| (it.command, it.name, None));
    let (rest, name, status) = own.chain(ALIASES).find_map(|(command, name, status)| {
        let rest = line.strip_prefix("stack ")?.strip_prefix(command)?;
        (rest.is_empty() || rest.starts_with(' ')).then_some((rest, name, status))
    })?;
    let known = TOOLS.iter().find(|tool| tool.name == name)?.arguments();
    let (mut words, mut in_order) = (shell_words::split(rest).ok()?.into_iter(), known.iter());
    let mut given = Vec::new();
    while let Some(word) = words.next() {
        let Some(flag) = argument(&word) else {
            given.push(format!("{}: {word}", in_order.next()?.0));
            continue;
        };
        given.push(match &*known.iter().find(|(name, _)| *name == flag)?.1 {
            "boolean" => format!("{flag}: true"),
            "array" => format!("{flag}: [{}]", words.next()?),
            _ => format!("{flag}: {}", words.next()?),
        });
    }
    given.extend(status.map(|status| format!("status: {status}")));
    Some(if given.is_empty() { name.into() } else { format!("{name} {{{}}}", given.join(", ")) })
}

#[cfg(test)]
mod tests {
    use super::reworded;

    #[test]
    fn what_a_tool_has_is_reworded_and_the_rest_stays() {
        for (shell, tool) in [
            ("stack commit-phase", "commit_phase"),
            ("stack phase add 2 NAME", "add_phase {ticket: 2, name: NAME}"),
            ("stack task reopen 1/1/2", "update_task {task: 1/1/2, status: pending}"),
            ("stack ticket edit 3 --after \"\"", "update_ticket {ticket: 3, depends_on: []}"),
            ("stack plan edit --base BRANCH", "update_plan {base: BRANCH}"),
            ("stack verify --in-place", "verify_ticket {in_place: true}"),
            ("--allow-markers", "allow_markers"),
            ("-m", "message"),
        ] {
            assert_eq!(reworded(&format!("use `{shell}`.")), format!("use `{tool}`."));
        }
        for kept in [
            "`stack task approve 1/1/1`",
            "`stack start 2 --force`",
            "`stack doctor --fix`",
            "`git switch -` or `--no-verify`",
            "stack sync, and a stray ` mark",
        ] {
            assert_eq!(reworded(kept), kept);
        }
    }
}
