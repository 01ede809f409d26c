//! Does what an error's hint says, which must make progress.

use super::action::Reply;
use super::state::text;
use super::trial::Trial;

/// The hints of these errors name something to do instead, so the command is not tried again.
const INSTEAD: [&str; 13] = [
    "already_committed",
    "already_started",
    "cycle",
    "invalid_input",
    "invalid_position",
    "invalid_transition",
    "no_change",
    "no_ticket",
    "not_committed",
    "not_found",
    "no_review",
    "nothing_in_progress",
    "nothing_to_commit",
];

/// These need what the model has not: a forge, or a person who reads a worker's log.
/// A conflict is resolved or aborted by later steps.
const NOT_FOLLOWED: [&str; 3] = ["conflict", "no_forge", "worker_failed"];

/// Commands that only show something, and so cannot get past an error.
const READERS: [&str; 7] =
    ["status", "next", "history", "diff", "plan show", "plan list", "hooks list"];

/// How many hints in a row are followed.
const DEPTH: usize = 6;

/// Runs a command, and follows its hint if it fails.
pub fn run(trial: &mut Trial, line: &str) {
    let reply = trial.stack(line);
    follow(trial, &reply);
}

pub fn follow(trial: &mut Trial, reply: &Reply) {
    get_past(trial, reply, &mut Vec::new());
}

fn error_of(reply: &Reply) -> String {
    format!("{}: {}", reply.code().unwrap_or_default(), text(&reply.json["error"], "message"))
}

/// Returns whether the command went through in the end. `trail` has the errors that led here.
fn get_past(trial: &mut Trial, failed: &Reply, trail: &mut Vec<String>) -> bool {
    let Some(code) = failed.code() else { return true };
    if NOT_FOLLOWED.contains(&code) || trail.len() == DEPTH {
        return false;
    }
    let hint = text(&failed.json["error"], "hint");
    assert!(!hint.is_empty(), "an error has no hint: {}", error_of(failed));
    let seen = format!("`{}` {}; {hint}", failed.line, error_of(failed));
    assert!(!trail.contains(&seen), "hints go round in a circle: {seen:?}, after {trail:#?}");
    trail.push(seen);
    let ways: Vec<_> = ways(hint).iter().filter_map(|way| complete(trial, failed, way)).collect();
    if ways.is_empty() {
        return false;
    }
    trial.log.push("# following the hint".into());
    let mut may_pass = false;
    for command in trial.dice.pick(&ways) {
        let Some(line) = command.strip_prefix("stack ") else {
            trial.discard(&command);
            may_pass = true;
            continue;
        };
        prepare(trial, line);
        let reply = trial.stack(line);
        let is_same = error_of(&reply) == error_of(failed) && reply.json["error"]["hint"] == hint;
        assert!(!is_same, "a hint fails with the same error: `{line}` {}", error_of(failed));
        if !get_past(trial, &reply, trail) {
            return false;
        }
        if is_same_request(line, &failed.line) {
            // A draft is less than what was asked for.
            return !reply.has_flag("--draft") || failed.has_flag("--draft");
        }
        may_pass |= !reply.is(&READERS);
    }
    if !may_pass || INSTEAD.contains(&code) || failed.is(&["ticket abandon"]) {
        return false;
    }
    prepare(trial, &failed.line);
    let again = trial.stack(&failed.line);
    assert!(error_of(&again) != error_of(failed), "a hint does not help: {}", error_of(failed));
    get_past(trial, &again, trail)
}

/// `ticket edit`, or `submit`.
fn name_of(line: &str) -> Vec<&str> {
    let is_group = ["plan ", "ticket ", "phase ", "task "].iter().any(|it| line.starts_with(it));
    line.split(' ').take(1 + usize::from(is_group)).collect()
}

/// Whether two lines differ only in their options.
fn is_same_request(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|line| line.split(" -").next().unwrap());
    name_of(one) == name_of(other) && (one.starts_with(other) || other.starts_with(one))
}

/// The work that a person knows to do before a command.
fn prepare(trial: &mut Trial, line: &str) {
    match name_of(line)[..] {
        ["commit-phase" | "commit" | "amend"]
            if !trial.state.has_conflict && !line.contains(" -- ") =>
        {
            trial.edit_something();
        }
        ["continue"] => trial.resolve(),
        _ => {}
    }
}

/// The alternatives that a hint offers, each as the pieces in backticks, in order.
fn ways(hint: &str) -> Vec<Vec<String>> {
    let mut ways = vec![Vec::new()];
    let mut is_conditional = false;
    for (at, piece) in hint.split('`').enumerate() {
        if at % 2 == 1 {
            ways.last_mut().unwrap().extend((!is_conditional).then(|| piece.to_owned()));
            continue;
        }
        let piece = piece.replace("; then", ", then");
        let breaks = ["; ", ". ", " or "].iter().filter_map(|it| piece.rfind(it)).max();
        if breaks.is_some() {
            ways.push(Vec::new());
            is_conditional = false;
        }
        is_conditional |= format!(" {} ", &piece[breaks.unwrap_or(0)..]).contains(" if ");
    }
    ways
}

/// The command lines of one alternative. `None` if it has none, or needs a value that is not known.
fn complete(trial: &mut Trial, failed: &Reply, way: &[String]) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    for piece in way {
        let mut words = Vec::new();
        for word in piece.split(' ') {
            let is_name = |it: u8| it.is_ascii_uppercase() || it == b'/';
            let is_placeholder = word.len() > 2 && word.bytes().all(is_name);
            words.push(if is_placeholder { fill(trial, word)? } else { word.into() });
        }
        let line = words.join(" ");
        match &*words[0] {
            // `doctor` names it as the way back from its repairs.
            "stack" if line == "stack undo" && failed.is(&["doctor"]) => {}
            "stack" => commands.push(line),
            // With no file or branch, it only names a command.
            "git" if words[2..].iter().any(|it| !it.starts_with('-')) || words[1] == "stash" => {
                commands.push(line);
            }
            flag if flag.len() > 2 && flag.starts_with("--") => {
                commands.push(format!("stack {}", with_flag(failed, &line)?));
            }
            _ => {}
        }
    }
    Some(commands).filter(|commands| !commands.is_empty())
}

fn fill(trial: &mut Trial, placeholder: &str) -> Option<String> {
    Some(match placeholder {
        "NAME" => format!("name-{}", trial.dice.unique()),
        "TICKET" => text(trial.state.live().next()?.0, "slug").into(),
        "BRANCH" => "main".into(),
        "SLUG" => "p".into(),
        "MESSAGE" => format!("message-{}", trial.dice.unique()),
        _ => return None,
    })
}

/// The failed command with a flag added or, if it has that flag, left out.
fn with_flag(failed: &Reply, flag: &str) -> Option<String> {
    if failed.has_flag(flag) {
        return Some(failed.line.replace(&format!(" {flag}"), ""));
    }
    let flag = match flag {
        "--draft" if failed.has_flag("--complete") => return None,
        "--message" => "--message reworded",
        "--plan" => "--plan p",
        "--base" | "--worktree" | "--help" => return None,
        flag => flag,
    };
    Some(match failed.line.split_once(" -- ") {
        Some((command, paths)) => format!("{command} {flag} -- {paths}"),
        None => format!("{} {flag}", failed.line),
    })
}
