//! Tells a check that is a command from one that is only prose.

use std::sync::LazyLock;

use regex::Regex;

use super::markdown::inline::{accept_command, plain, split_code};
use super::pattern;
use crate::model::Check;

/// The commands at the start of the inline markdown `raw`, and what follows them.
pub(super) fn commands(raw: &str) -> (Vec<Check>, &str) {
    let (mut checks, mut rest) = (Vec::new(), raw);
    while let Some((check, after)) = command(rest, checks.is_empty()) {
        checks.push(check);
        rest = after;
    }
    (checks, rest)
}

/// A planner's acceptance criterion. Code in it is often a name, so only a known program is run.
pub(super) fn criterion(raw: &str) -> Vec<Check> {
    let (mut checks, rest) = commands(raw.trim());
    let found = checks.len();
    checks.retain(|it| matches!(it, Check::Command { command, .. } if is_program(command)));
    if checks.len() < found.max(1) || rest.contains(char::is_alphanumeric) {
        let text = plain(&raw.split_whitespace().collect::<Vec<_>>().join(" "));
        checks.extend((!text.trim().is_empty()).then_some(Check::Manual { text }));
    }
    checks
}

/// The value of a field such as `Verify`, which may also be a bare command line.
pub(super) fn verification(raw: &str) -> Vec<Check> {
    command_line(raw).map_or_else(|| criterion(raw), |check| vec![check])
}

/// `line` as a command, unless it is a sentence that only begins with a program's name.
pub(super) fn command_line(line: &str) -> Option<Check> {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) [`\n] | [\w)]\.$ | \s[(\#] | ,\s | ^(make|test|go|find|node|just)\s(sure|that|the|it|to|for|all|each)\s
              | \s( [—–→] | - | -- \s [a-z]+ \s [a-z]+ | and | or | the | is | are | has | with | without | to | in | then | should | must
                  | (return|show|exist|work|contain|print|output|compile|confirm|find|produce|report|start|exit|succeed|fail)s
                  | pass | passes | runs | builds | clean | green )(\s|$)",
        )
    });
    let line = line.trim().trim_start_matches("$ ");
    let command = line.trim_end_matches('.');
    let command =
        command.strip_suffix(" passes").or(command.strip_suffix(" succeeds")).unwrap_or(line);
    (is_program(command) && !PROSE.is_match(command))
        .then(|| Check::Command { command: command.into(), prints: None })
}

fn is_program(command: &str) -> bool {
    static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x-u) ^ (\(\ )? (!\ )? ([A-Z_]+=[!-~]+\ )* ( \./[a-z] | (make|pytest|tox|tsc)$
              | (npm|npx|pnpm|yarn|bun|deno|node|tsc|cargo|go|make|just|mise|pytest|tox|python3?|uv|poetry|ruff|mypy
                |bundle|rake|mix|mvn|gradle|dotnet|swift|flutter|dart|php|composer|ctest|bazel
                |test|grep|rg|ls|diff|cd|sh|bash) \  )",
        )
    });
    PROGRAM.is_match(command)
}

/// The check at the start of `raw`, and what follows it.
fn command(raw: &str, first: bool) -> Option<(Check, &str)> {
    static LEAD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i-u)[,;]? *(and |run:? |running )?"));
    static PRINTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i-u),? *(and )?(prints|outputs)( exactly)?:? *"));
    let after = |words: &Regex, text| words.find(text).map(|found| &text[found.end()..]);

    let (command, rest) = split_code(after(&LEAD, raw)?)?;
    let command =
        accept_command(&command).filter(|_| rest.is_empty()).map_or(command.clone(), Into::into);
    let early = exit_status(rest);
    let rest = early.map_or(rest, |(_, rest)| rest);
    let (prints, rest) = match after(&PRINTS, rest).and_then(split_code) {
        Some((text, rest)) => (Some(text), rest),
        None => (None, rest),
    };
    let late = exit_status(rest).filter(|_| early.is_none());
    let rest = late.map_or(rest, |(_, rest)| rest);
    let status = early.or(late).map(|(status, _)| status);
    let bare = first && matches!(rest.trim(), "" | ".");
    let is_check = status.is_some() || prints.is_some() || bare;
    is_check.then(|| {
        (Check::Command { command: expecting(command, status.unwrap_or(0)), prints }, rest)
    })
}

/// The single exit status at the start of `text`, and what follows it.
fn exit_status(text: &str) -> Option<(u8, &str)> {
    static EXITS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix-u) ^ ,? \ * (and\ )? (must\ |should\ )?
              ( (exits?|returns?\ exit|fails?\ with\ exit) (\ with)? (\ exit)? (\ code|\ status)?
                \ (`(?<quoted>[0-9]+)`|(?<plain>[0-9]+)\b|zero\b|cleanly\b)
              | (pass(es)?|succeeds?)\b )",
        )
    });
    static ANOTHER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(,? or (`?[0-9]|more|higher|above)|(, |[-–/.])`?[0-9]|\+)"));
    let found = EXITS.captures(text)?;
    let number = found.name("quoted").or(found.name("plain"));
    let status = number.map_or(Some(0), |number| number.as_str().parse().ok())?;
    let rest = &text[found.get(0)?.end()..];
    (status == 0 || !ANOTHER.is_match(rest)).then_some((status, rest))
}

/// A shell line that exits 0 only if `command` exits with `status`.
fn expecting(command: String, status: u8) -> String {
    if status == 0 {
        return command;
    }
    // A comment or a here-document would hide a `)` on the same line.
    let end = if command.contains(['#', '\n']) { '\n' } else { ' ' };
    format!("( {command}{end}); test $? -eq {status}")
}

/// Whether `text` names something to observe, and the exact value that it must have.
pub(super) fn is_exact(text: &str) -> bool {
    static EXACT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?ix-u) ( \b (is|are|equals?|returns?|responds|contains?|prints?|outputs?|exits?|has|have
                            |matches|yields?|reports?|shows?) \b | = )
                 (\ (with|exactly|to|code|status|http|the\ (line|string|text|value)))* :? \ *
                 ( ` | " | -?[0-9] | (true|false|null|empty)\b )
               | `\ (exists|does\ not\ exist)\b"#,
        )
    });
    EXACT.is_match(text)
}
