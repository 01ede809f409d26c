//! The `- **Label:** value` lines of the `stack` format: their labels, and how they are parsed.

use super::markdown::Block;
use super::markdown::inline::{plain, split_code};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum Field {
    Title,
    Type,
    Source,
    Base,
    #[strum(to_string = "Closed decision")]
    ClosedDecision,
    Slug,
    Branch,
    /// The parent branch, which is only displayed. [`Field::On`] is the setting.
    #[strum(to_string = "Stacks on")]
    StacksOn,
    Status,
    Skills,
    On,
    #[strum(to_string = "Depends on", serialize = "After")]
    DependsOn,
    #[strum(to_string = "Write scope", serialize = "Scope")]
    WriteScope,
    #[strum(to_string = "Acceptance", serialize = "Accept")]
    Acceptance,
    #[strum(to_string = "Manual check")]
    ManualCheck,
    Milestone,
    Kind,
    Approval,
}

/// The label and the value of a `- **Label:** value` line.
pub(super) fn split_label(block: &Block) -> Option<(&str, &str)> {
    let item = block.item().filter(|item| item.checkbox.is_none() && block.depth == 0)?;
    let (label, value) = item.raw.strip_prefix("**")?.split_once("**")?;
    match label.strip_suffix(':') {
        Some(label) => Some((label, value.trim())),
        None => Some((label, value.strip_prefix(':')?.trim())),
    }
}

pub(super) fn field(block: &Block) -> Option<(Field, &str)> {
    split_label(block).and_then(|(label, value)| Some((label.parse().ok()?, value)))
}

/// The values in `` `a`, `b` ``, or in `a, b` as a person might type it.
pub(super) fn values(mut raw: &str) -> Vec<String> {
    let mut values = Vec::new();
    while !raw.is_empty() {
        let (value, rest) = split_code(raw).unwrap_or_else(|| {
            // A comma in `*.{c,h}` has no space after it.
            let (value, rest) = raw.split_once(", ").unwrap_or((raw, ""));
            (value.trim().to_owned(), rest)
        });
        values.push(value);
        raw = rest.trim_start_matches([',', ' ']);
    }
    values
}

pub(super) fn single_value(raw: &str) -> String {
    split_code(raw).map_or_else(|| plain(raw), |(value, _)| value)
}

/// The line and the value of the last `wanted` field, which overrides any before it.
pub(super) fn last_field(blocks: &[Block], wanted: Field) -> Option<(usize, &str)> {
    blocks.iter().rev().find_map(|block| {
        let (_, raw) = field(block).filter(|&(field, _)| field == wanted)?;
        Some((block.line(), raw))
    })
}

pub(super) fn is_dropped(status: &str) -> bool {
    matches!(&*single_value(status), "dropped" | "abandoned")
}
