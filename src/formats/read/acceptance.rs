//! The acceptance bullets of the `stack` and `tasks` formats.

use super::builder::PlanBuilder;
use crate::formats::Finding;
use crate::formats::checks::{commands, is_exact};
use crate::formats::markdown::inline::plain;
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;
use crate::model::Check;

/// Adds what the bullet `raw` asks for to the ticket.
pub(super) fn add(builder: &mut PlanBuilder, ticket: usize, raw: &str, line: usize) {
    let (checks, rest) = commands(raw);
    builder.account(line, Became::Check, Some(ticket));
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
pub(super) fn add_manual(builder: &mut PlanBuilder, ticket: usize, raw: &str, line: usize) {
    builder.account(line, Became::Check, Some(ticket));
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
