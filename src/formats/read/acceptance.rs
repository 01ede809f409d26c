//! Acceptance bullets: which are commands, which name an exact value, and which are only prose.

use std::sync::LazyLock;

use regex::Regex;

use super::builder::{Owner, PlanBuilder};
use crate::formats::markdown::inline::{accept_command, plain, split_code};
use crate::formats::{Finding, pattern};
use crate::model::Check;

/// Adds what the bullet `raw` asks for to the ticket.
pub(super) fn add(builder: &mut PlanBuilder, ticket: usize, raw: &str, line: usize) {
    let (mut checks, mut rest) = (Vec::new(), raw);
    while let Some((check, after)) = command(rest, checks.is_empty()) {
        checks.push(check);
        rest = after;
    }
    if checks.is_empty() {
        return add_prose(builder, ticket, raw, line);
    }
    builder.ticket_mut(ticket).acceptance.extend(checks);
    // A remark after the command is not part of the check, so it is kept as detail.
    if rest.contains(char::is_alphanumeric) {
        builder.append(Owner::Ticket(ticket), &format!("Acceptance: {raw}"));
    }
}

/// Adds a check that the file marks as manual.
pub(super) fn add_manual(builder: &mut PlanBuilder, ticket: usize, raw: &str) {
    builder.ticket_mut(ticket).acceptance.push(Check::Manual { text: plain(raw) });
}

/// A bullet that holds no command can only be checked by hand.
fn add_prose(builder: &mut PlanBuilder, ticket: usize, raw: &str, line: usize) {
    let text = plain(raw);
    if !is_exact(&text) {
        let message = format!(
            "\"{text}\" cannot be checked automatically, so it is a manual check; \
             write a command that exits 0, or an exact value"
        );
        // Only the `tasks` format, as other tools write it, has a rule against this.
        let finding = if builder.parsed.is_export { Finding::warning } else { Finding::error };
        builder.report(finding(line, message));
    }
    builder.ticket_mut(ticket).acceptance.push(Check::Manual { text });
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
fn is_exact(text: &str) -> bool {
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
