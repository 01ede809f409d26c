//! For every format: each line is accounted for, no word is lost, and a tick changes nothing else.

use std::collections::HashSet;

use proptest::prelude::*;

use super::*;
use crate::formats::parts::Became;
use crate::formats::ticks::{Tick, with_ticks};
use crate::formats::{Format, decode, export, progress};

fn samples() -> Vec<String> {
    let planners = [TASK_MASTER, BEADS, RALPH, GSD, BMAD, CURSOR, EXECPLAN, BACKLOG, TABLE];
    let own = [Format::Stack, Format::Json].map(|format| export(&plan(OUTLINE), format).unwrap());
    SAMPLES.into_iter().chain(planners).map(str::to_owned).chain(own).collect()
}

#[test]
fn every_format_has_a_sample() {
    let formats: HashSet<Format> = samples().iter().map(|text| document(text).format).collect();
    assert_eq!(formats.len(), <Format as strum::VariantNames>::VARIANTS.len());
}

/// Lines that people add to a plan. `@` is a word that must survive.
const LINES: [&str; 20] = [
    "@",
    "",
    "- @",
    "- [ ] @ first",
    "  - [x] 1.2 @",
    "1. @",
    "- [ ] 7. @ **@**",
    "## @",
    "### Task 9: @",
    "#### 2 @",
    "> @",
    "**Do:** @",
    "- **Depends on:** @",
    "- **Done when:** @",
    "| @ | @ | | | @ |",
    "    @",
    "<@>",
    "@: @",
    "<!-- @ -->",
    "---",
];

/// How a word may begin. A reader that takes numbers off must not cut these.
const STARTS: [&str; 4] = ["zq", "768pxzq", "2FAzq", "Tzq"];

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn no_line_is_unaccounted_and_no_word_is_lost_or_cut(
        sample in 0..17usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..LINES.len() + 10, 0..STARTS.len()), 0..6),
    ) {
        static SAMPLES: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(samples);
        let mut lines = Vec::from_iter(SAMPLES[sample].lines().map(str::to_owned));
        let (is_json, mut words) = (SAMPLES[sample].starts_with('{'), Vec::new());
        for (index, kind, start) in edits {
            let at = index.index(lines.len());
            let mut word = || {
                words.push(format!("{}{}x", STARTS[start], words.len()));
                words[words.len() - 1].clone()
            };
            let is_prose = |key: &&&str| lines[at].contains(&format!("\"{key}\": \"")) || lines[at].contains(&format!("\"{key}\":\""));
            match (LINES.get(kind), ["title", "description", "details", "text", "name"].iter().find(is_prose)) {
                (Some(_), _) if is_json && lines[at].ends_with('{') => lines[at] += &format!("\"extra{}\": \"{}\",", at + kind, word()),
                (_, Some(key)) => {
                    let value = lines[at].find(&format!("\"{key}\"")).unwrap() + key.len() + 2;
                    let quote = value + lines[at][value..].find('"').unwrap();
                    lines[at].insert_str(quote + 1, &format!("{} ", word()));
                }
                _ if is_json => {}
                (Some(line), _) => lines.insert(at, line.split('@').map(str::to_owned).reduce(|a, b| a + &word() + &b).unwrap()),
                (None, _) if lines[at].starts_with(['#', '-']) && lines[at].ends_with(char::is_alphabetic) && !lines[at].contains(":**") => lines[at] += &format!(" {}", word()),
                _ => {}
            }
        }
        let text = lines.join("\n");
        let Ok(document) = read(&text, None, None) else { return Ok(()) };
        let (plan, findings) = (serde_json::to_string(&document.plan).unwrap(), format!("{:?}", document.findings));
        for (line, number) in lines.iter().zip(1..).filter(|(line, _)| line.contains(char::is_alphanumeric)) {
            let parts = Vec::from_iter(document.parts.iter().filter(|it| (it.line..=it.last_line).contains(&number)));
            prop_assert!(!parts.is_empty() || is_json && line.ends_with('{'), "line {number} of\n{text}");
            let is_left_out = parts.iter().any(|it| it.became == Became::LeftOut);
            for word in words.iter().filter(|word| line.contains(*word) && !is_left_out) {
                prop_assert!(plan.contains(word) || findings.contains(word), "{word} of\n{text}");
            }
        }
    }
}

/// The file after a writeback of a plan in which all is done.
fn ticked(bytes: &[u8]) -> Vec<u8> {
    let file = document(&decode(bytes).unwrap());
    assert!(progress(&file.plan, &file).marks.is_empty());
    let mut plan = file.plan.clone();
    let phases = plan.tickets.iter_mut().flat_map(|it| &mut it.phases);
    phases.flat_map(|it| &mut it.tasks).for_each(|it| it.status = TaskStatus::Done);
    let replacements =
        progress(&plan, &file).marks.into_iter().filter_map(|mark| match &mark.tick {
            Tick::Replace(replacement) => Some(replacement),
            _ => None,
        });
    with_ticks(bytes, replacements.collect()).unwrap()
}

#[test]
fn a_tick_is_in_the_planners_terms_and_changes_no_other_byte() {
    let boxes = [("[ ]", "[x]"), ("[-]", "[x]")];
    let cases: [(&str, &[(&str, &str)]); 12] = [
        (
            TASK_MASTER,
            &[
                ("\"pending\",\n", "\"done\",\n"),
                ("\"pending\", \"dependencies\": [2]", "\"done\", \"dependencies\": [2]"),
                ("in-progress", "done"),
            ],
        ),
        (RALPH, &[("false", "true")]),
        (BMAD, &[("[ ]", "[x]"), ("ready-for-dev", "review")]),
        (CURSOR, &[("in_progress", "completed")]),
        (BACKLOG, &[("[ ]", "[x]"), ("To Do", "Done")]),
        (TABLE, &[("Todo", "Done")]),
        (
            "# Café\n## Naïve\n-\u{a0}[\u{a0}] a [ ]\n- [todo] b\n",
            &[("[\u{a0}]", "[x]"), ("[todo]", "[done]")],
        ),
        ("```md\n## Café\n- [ ] a\n```\n", &boxes),
        (EXECPLAN, &boxes),
        (KIRO, &boxes),
        (OPENSPEC, &boxes),
        (BEADS, &[]),
    ];
    let savings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
    ];
    for (text, changes) in cases {
        let expected =
            changes.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
        for save in savings {
            let result = ticked(&save(text));
            assert!(result == save(&expected), "{}", decode(&result).unwrap());
        }
    }
}
