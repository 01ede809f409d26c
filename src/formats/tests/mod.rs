//! The formats, tested through what callers see: text in, plans and findings out.

mod accounting;
mod files;
mod outline;
mod planners;
mod readers;
mod round_trip;
mod rules;
mod update;

use super::{Document, read};
use crate::model::{Plan, TaskStatus};

const TASKS: &str = include_str!("../../../tests/plans/tasks.md");
const SPEC_KIT: &str = include_str!("../../../tests/plans/spec-kit.md");
const SUPERPOWERS: &str = include_str!("../../../tests/plans/superpowers.md");
const KIRO: &str = include_str!("../../../tests/plans/kiro.md");
const OPENSPEC: &str = include_str!("../../../tests/plans/openspec.md");
const OUTLINE: &str = include_str!("../../../tests/plans/outline.md");
const TASK_MASTER: &str = include_str!("../../../tests/plans/task-master.json");
const BEADS: &str = include_str!("../../../tests/plans/beads.jsonl");
const RALPH: &str = include_str!("../../../tests/plans/ralph.json");
const GSD: &str = include_str!("../../../tests/plans/gsd.md");
const BMAD: &str = include_str!("../../../tests/plans/bmad.md");
const CURSOR: &str = include_str!("../../../tests/plans/cursor.md");
const EXECPLAN: &str = include_str!("../../../tests/plans/execplan.md");
const BACKLOG: &str = include_str!("../../../tests/plans/backlog.md");
const TABLE: &str = "## Phase 1: Base\n\n| ID | Task | Depends on | Status |\n|---|---|---|---|\n| 1 | Dig | | Done |\n| 2 | Pour | 1 | Todo |\n\n";
const SAMPLES: [&str; 6] = [TASKS, SPEC_KIT, SUPERPOWERS, KIRO, OPENSPEC, OUTLINE];

fn document(text: &str) -> Document {
    read(text, Some("docs/ideas.md"), None).unwrap()
}

fn plan(text: &str) -> Plan {
    document(text).plan
}

/// A line for each phase: `ticket / phase: task, x done task, - begun task, ~ dropped task`.
fn shape(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for ticket in &plan.tickets {
        for phase in &ticket.phases {
            let tasks = phase.tasks.iter().map(|task| {
                let mark = match task.status {
                    TaskStatus::Pending => "",
                    TaskStatus::InProgress => "- ",
                    TaskStatus::Done => "x ",
                    TaskStatus::Dropped => "~ ",
                };
                format!("{}{mark}{}", ">".repeat(task.depth.into()), task.text)
            });
            lines.push(format!(
                "{} / {}: {}",
                ticket.name,
                phase.name,
                Vec::from_iter(tasks).join(", ")
            ));
        }
    }
    lines
}

/// Asserts that there is one finding for each line and piece of message, and no other.
#[track_caller]
fn assert_findings(findings: &[super::Finding], expected: &[(usize, &str)]) {
    let fits = |(found, (line, text)): (&super::Finding, &(usize, &str))| {
        found.line == *line && found.message.contains(text)
    };
    assert!(
        findings.len() == expected.len() && findings.iter().zip(expected).all(fits),
        "{findings:#?}"
    );
}

/// All that a plan holds, with ids as positions and no times, so that two readings compare.
fn comparable(plan: &Plan) -> String {
    let mut text = serde_json::to_string_pretty(plan).unwrap();
    for (at, ticket) in plan.tickets.iter().enumerate() {
        text = text.replace(&ticket.id.to_string(), &format!("#{at}"));
    }
    let varies = |line: &str| line.trim_start().starts_with("\"id\":") || line.contains("_at\": ");
    text.lines().filter(|line| !varies(line)).collect::<Vec<_>>().join("\n")
}

/// A quarter of the cases, unless `STACK_TEST_FULL` asks for all.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let cases = if std::env::var_os("STACK_TEST_FULL").is_some() { cases } else { cases / 4 };
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..proptest::test_runner::Config::with_cases(cases)
    }
}
