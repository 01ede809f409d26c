//! `plan import` of many tasks, in each kind of file.

use std::path::Path;

use crate::fixture::{STACK, command};
use crate::measure::{median, time};

/// A format, what its file begins and ends with, and the text of each hundred tasks and of each task.
/// `@` stands for a task's number.
const FORMATS: [(&str, [&str; 4]); 9] = [
    ("outline", ["# Large\n", "", "## Area @\n", "- [ ] Change the file `src/part_@.rs`\n"]),
    (
        "task-master",
        [
            r#"{"tasks":["#,
            r#"{"id":0,"title":"Last"}]}"#,
            "",
            r#"{"id":"t@","title":"Task @","dependencies":[]},"#,
        ],
    ),
    ("beads", ["", "", "", "{\"id\":\"b-@\",\"title\":\"Task @\",\"issue_type\":\"task\"}\n"]),
    (
        "ralph",
        [
            r#"{"userStories":["#,
            r#"{"title":"Last"}]}"#,
            "",
            r#"{"id":"@","title":"Task @","passes":false},"#,
        ],
    ),
    (
        "gsd",
        ["<objective>\nLarge\n</objective>\n", "", "", "<task>\n<name>Part @</name>\n</task>\n"],
    ),
    ("bmad", ["# Story 1.1\n## Tasks / Subtasks\n", "", "- [ ] Area @\n", "  - [ ] Part @\n"]),
    ("cursor", ["---\ntodos:\n", "---\n", "", "- id: t@\n  content: Part @\n  status: pending\n"]),
    (
        "execplan",
        ["## Purpose\n## Decision Log\n## Outcomes\n## Progress\n", "", "", "- [ ] Part @\n"],
    ),
    (
        "backlog",
        [
            "---\nid: 1\ntitle: A\nstatus: To Do\nassignee:\n---\n## Acceptance Criteria\n",
            "",
            "",
            "- [ ] #@ Part @\n",
        ],
    ),
];

pub fn import(folder: &Path) {
    println!("| format | 1,000 tasks | 10,000 tasks |\n|---|---|---|");
    for (format, [start, end, hundred, task]) in FORMATS {
        let [small, large] = [1_000, 10_000].map(|tasks| {
            let text = |n: usize| {
                [if n % 100 == 1 { hundred } else { "" }, task]
                    .concat()
                    .replace('@', &n.to_string())
            };
            let plan = [start, &String::from_iter((1..=tasks).map(text)), end].concat();
            median(&[0, 1, 2].map(|round| {
                let root = folder.join(format!("{format}-{tasks}-{round}"));
                std::fs::create_dir(&root).unwrap();
                std::fs::write(root.join("plan"), &plan).unwrap();
                time([command(&root, "git", &["init", "-q"])]);
                time([command(&root, STACK, &["plan", "import", "plan", "--format", format])])
            }))
        });
        println!("| {format} | {small:.0} ms | {large:.0} ms |");
    }
}
