//! What a worker says of its work: its result, notes and follow-ups.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::labelled::{Labelled, balanced, labelled};
use crate::model::text::one_line;

/// The most characters of a result's reason, or of a note, that are kept.
const WORDS: usize = 2000;

/// The most notes, and the most follow-ups, that one answer can have.
const ITEMS: usize = 10;

/// A result other than done, in a place or a form that the prompt did not ask for. Not in a diff.
static TROUBLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^([^+].*)?(RESULT|Status|STATUS)[ :|*_`=]{1,6}(?i:blocked|question|needs.scope)")
        .ok()
});

static IN_PART: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)^\(?(partial|partly|mostly|except|but |with (errors|failures))").ok()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WorkResult {
    Done,
    NoChange,
    Blocked,
    Question,
    NeedsScope,
    Disagree,
    /// It has a `RESULT` line with none of those.
    Unclear,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Said {
    pub result: Option<WorkResult>,
    /// What follows the result. Nothing else that a worker prints is ever posted.
    pub words: String,
    pub notes: Vec<String>,
    pub follow_ups: Vec<String>,
}

impl Said {
    pub fn read(output: &str) -> Self {
        use WorkResult::*;
        let choices = [
            ("no change|no changes|nochange|unchanged|already done", NoChange),
            (
                "done|success|successful|complete|completed|finished|fixed|resolved|ok|pass|passed",
                Done,
            ),
            ("blocked|stuck", Blocked),
            ("question|questions", Question),
            ("needs scope|need scope|needs more scope", NeedsScope),
            ("disagree|disagreed", Disagree),
        ];
        let output = console::strip_ansi_codes(output);
        // Compilers and test runners print these words too, but not in capitals.
        let is_capitals = |line: &Labelled| !line.label.contains(char::is_lowercase);
        let results = labelled(&output, &["result"]);
        let has_capitals = results.iter().any(is_capitals);
        let last =
            results.iter().rev().filter(|it| is_capitals(it) || !has_capitals).find_map(|line| {
                let (result, reason) =
                    line.choice(&choices).or(is_capitals(line).then_some((Unclear, line.value)))?;
                let is_own = |it: &&str| {
                    labelled(&format!("{it}\n."), &["note", "notes", "followup", "followups"])
                        .is_empty()
                };
                let lines: Vec<_> = [reason]
                    .into_iter()
                    .chain(line.rest.lines().take(100).take_while(is_own))
                    .collect();
                Some((result, balanced(&lines.join("\n")).chars().take(WORDS).collect()))
            });
        let items = |labels: &[&str]| {
            let lines = labelled(&output, labels);
            let is_meant = |it: &&Labelled| {
                is_capitals(it) || (last.is_some() && it.label.starts_with(char::is_uppercase))
            };
            let items = lines.iter().filter(is_meant).flat_map(Labelled::items);
            items.take(ITEMS).map(|it| one_line(it).chars().take(WORDS).collect()).collect()
        };
        let (notes, follow_ups) = (items(&["note", "notes"]), items(&["followup", "followups"]));
        let (mut result, mut words) =
            last.map_or((None, String::new()), |(it, words)| (Some(it), words));
        let ending = Vec::from_iter(
            output.lines().rev().filter(|it| it.contains(char::is_alphanumeric)).take(10),
        );
        match result {
            None | Some(Done) => {
                // To take trouble for done is the worst mistake, so any sign of it is asked about.
                let matches = |pattern: &Option<Regex>, text| {
                    pattern.as_ref().is_some_and(|it| it.is_match(text))
                };
                if let Some(line) = ending.iter().find(|line| matches(&TROUBLE, line)) {
                    (result, words) = (Some(Unclear), line.trim().chars().take(WORDS).collect());
                } else if matches(&IN_PART, &words) {
                    result = Some(Unclear);
                }
            }
            // The question may come before the result.
            Some(Blocked | Question | NeedsScope) if words.is_empty() => {
                let mut before =
                    ending.iter().skip_while(|line| !line.to_lowercase().contains("result"));
                words =
                    before.nth(1).map_or(words, |line| line.trim().chars().take(WORDS).collect());
            }
            _ => {}
        }
        Self { result, words, notes, follow_ups }
    }

    pub fn needs_person(&self) -> bool {
        !matches!(self.result, None | Some(WorkResult::Done | WorkResult::NoChange))
    }
}

#[cfg(test)]
mod tests {
    use super::Said;
    use super::WorkResult::*;

    #[test]
    fn a_result_is_read_as_models_write_it() {
        for (output, result, words) in [
            ("Edited.\nRESULT: done - Renamed it.", Some(Done), "Renamed it."),
            ("**RESULT: done** \u{2014} Renamed `it`.\n", Some(Done), "Renamed `it`."),
            ("**RESULT: Disagree - It is needed.**", Some(Disagree), "It is needed."),
            ("```\r\nRESULT: question: Which one?\r\n```", Some(Question), "Which one?"),
            ("## Final result: disagreed\n\nIt is needed.", Some(Disagree), "It is needed."),
            ("- **Result**: `needs_scope` - Cargo.toml", Some(NeedsScope), "Cargo.toml"),
            ("❌ RESULT: BLOCKED\nNo database.\nNOTE: a", Some(Blocked), "No database."),
            ("### Result\n\nNo changes. It passes now.", Some(NoChange), "It passes now."),
            ("RESULT: blocked\nResult: PASS", Some(Blocked), "Result: PASS"),
            ("RESULT: half of it", Some(Unclear), "half of it"),
            ("The result: done, I think.\nResult: FAIL\ntest result: ok", None, ""),
            ("+RESULT: blocked", None, ""),
            (
                "I could not. RESULT: blocked - no key",
                Some(Unclear),
                "I could not. RESULT: blocked - no key",
            ),
            ("| RESULT | blocked |", Some(Unclear), "| RESULT | blocked |"),
            ("Status: BLOCKED", Some(Unclear), "Status: BLOCKED"),
            ("RESULT: blocked\nThen I will say\nRESULT: done", Some(Unclear), "RESULT: blocked"),
            ("RESULT: completed with errors", Some(Unclear), "with errors"),
            ("UTC or local?\n\nRESULT: question", Some(Question), "UTC or local?"),
        ] {
            let said = Said::read(output);
            assert_eq!((said.result, &*said.words), (result, words), "{output}");
        }
    }

    #[test]
    fn notes_and_follow_ups_are_read_but_a_compilers_notes_are_not() {
        let said = Said::read(
            "note: unused\n**NOTE:** Use `Db`.\nNotes:\n- b\n- c\n\n* Follow up: Cache it\nFOLLOW-UP: none\nFOLLOW-UP: No follow-ups are needed\nRESULT: done",
        );
        assert_eq!(
            (said.notes.join("|"), said.follow_ups.join("|")),
            ("Use `Db`.|b|c".into(), "Cache it".into())
        );
        assert_eq!(Said::read("Note: switching to 'HEAD~'."), Said::default());
    }
}
