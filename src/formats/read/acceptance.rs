//! Acceptance bullets: which are commands, which are exact observations, and which are only prose.

use std::sync::LazyLock;

use regex::Regex;

use super::draft::{Draft, Owner};
use crate::formats::markdown::inline::{plain, split_code};
use crate::formats::markdown::marks::accept_command;
use crate::formats::{Finding, pattern};
use crate::model::Check;

/// Adds what the bullet `raw` asks for to the ticket.
pub(super) fn add(draft: &mut Draft, ticket: usize, raw: &str, line: usize) {
    let (mut checks, mut rest) = (Vec::new(), raw);
    while let Some((check, after)) = command(rest, checks.is_empty()) {
        checks.push(check);
        rest = after;
    }
    if checks.is_empty() {
        return add_manual(draft, ticket, raw, line);
    }
    draft.ticket_mut(ticket).acceptance.extend(checks);
    // A remark after the command is no part of the check, and is not to be lost.
    if rest.contains(char::is_alphanumeric) {
        draft.append(Owner::Ticket(ticket), &format!("Acceptance: {raw}"));
    }
}

pub(super) fn add_manual(draft: &mut Draft, ticket: usize, raw: &str, line: usize) {
    let text = plain(raw);
    if !is_exact(&text) {
        let message = format!(
            "\"{text}\" is not mechanical, so it is a manual check; \
             write a command that exits 0, or an exact value"
        );
        // In a plan that stack wrote down, a manual check is somebody's choice.
        let finding = if draft.parsed.complete { Finding::warning } else { Finding::error };
        draft.report(finding(line, message));
    }
    draft.ticket_mut(ticket).acceptance.push(Check::Manual { text });
}

/// The check that opens `raw`, and what follows it.
fn command(raw: &str, first: bool) -> Option<(Check, &str)> {
    static LEAD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i-u)[,;]? *(and |run:? |running )?"));
    static SUCCEEDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix-u) ^ \ * (must\ |should\ )?
              ( (exits?|returns?\ exit) (\ with)? (\ exit)? (\ code|\ status)? \ (`0`|0\b|zero\b|cleanly\b)
              | (pass(es)?|succeeds?)\b )",
        )
    });
    static PRINTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i-u),? *(and )?(prints|outputs)( exactly)?:? *"));
    let after = |words: &Regex, text| words.find(text).map(|found| &text[found.end()..]);

    let (command, rest) = split_code(after(&LEAD, raw)?)?;
    let command =
        accept_command(&command).filter(|_| rest.is_empty()).map_or(command.clone(), Into::into);
    let succeeds = after(&SUCCEEDS, rest);
    let rest = succeeds.unwrap_or(rest);
    if let Some((text, rest)) = after(&PRINTS, rest).and_then(split_code) {
        return Some((Check::Command { command, prints: Some(text) }, rest));
    }
    let bare = first && matches!(rest.trim(), "" | ".");
    (succeeds.is_some() || bare).then_some((Check::Command { command, prints: None }, rest))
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
