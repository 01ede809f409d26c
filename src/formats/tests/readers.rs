//! Each format gives the tickets, phases and tasks that its authors meant.

use super::*;
use crate::formats::{Format, export};
use crate::model::{Approval, Check, PlanType};

fn command(command: &str, prints: Option<&str>) -> Check {
    Check::Command { command: command.into(), prints: prints.map(Into::into) }
}

#[test]
fn the_format_is_detected_unless_one_is_named() {
    let formats = SAMPLES.map(|text| document(text).format.to_string());
    assert_eq!(formats, ["tasks", "spec-kit", "superpowers", "kiro", "openspec", "outline"]);
    let forced = read(KIRO, None, Some(Format::Outline)).unwrap();
    assert_eq!((forced.format, forced.plan.tickets.len()), (Format::Outline, 1));
    let mentions = "# Notes\n## A\n- [ ] One\n```\n- [ ] T001 quoted\n## Task 1: quoted\n```\n";
    assert_eq!(document(mentions).format, Format::Outline);
    assert_eq!(shape(&plan(mentions)), ["A / A: One"]);
}

#[test]
fn tasks_format() {
    let Document { plan, findings, .. } = document(TASKS);
    assert_findings(&findings, &[(39, "this task has no `Acceptance:`")]);
    assert_eq!((&*plan.slug, &*plan.intent), ("seat-map", "Let guests pick their seats"));
    assert_eq!(
        (plan.source.as_deref(), plan.plan_type),
        (Some("docs/prd/seats.md"), Some(PlanType::Feature))
    );
    assert_eq!(plan.closed_decisions, ["Rows are letters, seats are numbers."]);
    assert_eq!(plan.notes, "");
    assert_eq!(
        shape(&plan),
        [
            "Layout parser / Layout parser: Read rows, Reject gaps",
            "Picker / Picker: ",
            "Holds / Holds: "
        ]
    );
    let [parser, picker, holds] = &plan.tickets[..] else { panic!() };
    assert_eq!(parser.detail, "Parse the venue's layout file.");
    assert_eq!(
        parser.acceptance,
        [command("cargo test layout", None), command("./seats --count", Some("120"))]
    );
    assert_eq!(picker.acceptance, [Check::Manual { text: "`GET /seats` returns 200".into() }]);
    assert_eq!(holds.depends_on, Some(vec![parser.id]));
    assert_eq!([parser.milestone, picker.milestone, holds.milestone], [false, false, true]);
}

#[test]
fn acceptance_bullets_in_other_words() {
    let checks = |bullet: &str| {
        let text = TASKS.replace("`GET /seats` returns 200", bullet);
        plan(&text).tickets.swap_remove(1)
    };
    assert_eq!(checks("Run `make` exits with code 0.").acceptance, [command("make", None)]);
    assert_eq!(
        checks("`a` passes and `b` exits 0").acceptance,
        [command("a", None), command("b", None)]
    );
    assert_eq!(checks("`a` exits 0 and prints `ok`").acceptance, [command("a", Some("ok"))]);
    for (bullet, line, prints) in [
        ("`a b` exits 1", "( a b ); test $? -eq 1", None),
        ("`a` fails with exit code `2` and prints `no`", "( a ); test $? -eq 2", Some("no")),
        ("`a` prints `no` and exits 3", "( a ); test $? -eq 3", Some("no")),
        ("`a # why` exits 1.", "( a # why\n); test $? -eq 1", None),
    ] {
        assert_eq!(checks(bullet).acceptance, [command(line, prints)]);
    }
    for bullet in ["`a` exits 1 or 2", "`a` exits 256", "`a` exits non-zero"] {
        assert!(matches!(checks(bullet).acceptance[..], [Check::Manual { .. }]), "{bullet}");
    }
    assert_eq!(checks("`a` exits 0 (slow)").detail, "Acceptance: `a` exits 0 (slow)");
}

#[test]
fn spec_kit() {
    let Document { plan, findings, .. } = document(SPEC_KIT);
    assert_eq!(
        shape(&plan),
        [
            "Setup / Setup: x T001 Create the package, T002 Add the linter",
            "Daily specials 🎯 / Models: - T011a [US1] Add `Special` with its price and its last day",
            "Daily specials 🎯 / Screen: T012 [US1] Draw the list",
        ]
    );
    assert_eq!(&*plan.tickets[1].slug, "daily-specials");
    assert_eq!(plan.tickets[1].phases[0].tasks[0].detail, "- keep prices in cents");
    assert_eq!(
        Vec::from_iter(plan.tickets[0].phases[0].tasks.iter().map(|it| it.parallel)),
        [false, true]
    );
    assert_findings(&findings, &[(41, "outside any ticket")]);
}

#[test]
fn metadata_under_the_title_is_no_intent() {
    let plan = |opening: &str| plan(&format!("# Tasks: Menu\n\n{opening}\n\n## A\n- [ ] a\n"));
    let metadata = "**Input**: The designs\n**Needs:** a plan";
    let Plan { intent, notes, .. } = plan(metadata);
    assert_eq!((&*intent, &*notes), ("Tasks: Menu", metadata));
    let with_goal = "**State:** new\n\n**Goal**: Show the\nmenu\n**Owner:** Ada";
    let Plan { intent, notes, .. } = plan(with_goal);
    assert_eq!((&*intent, &*notes), ("Show the menu", with_goal));
    assert_eq!(plan("**Soup** comes first: always.").intent, "Soup comes first: always.");
}

#[test]
fn stock_words_of_a_title_are_no_part_of_the_slug() {
    for (title, slug) in [
        ("Tasks: Tea Rooms", "tea-rooms"),
        ("Tea Rooms Implementation Plan", "tea-rooms"),
        ("Implementation Plan: Tea Rooms", "tea-rooms"),
        ("Implementation Plan", "implementation-plan"),
        ("Tasks view", "tasks-view"),
    ] {
        let text = format!("# {title}\n- a\n");
        let plan = plan(&text);
        assert_eq!((&*plan.slug, plan.title.as_deref()), (slug, Some(title)));
        assert_eq!(*crate::formats::Outline::parse(&text).unwrap().slug(), plan.slug);
    }
}

#[test]
fn superpowers() {
    let Document { plan, findings, .. } = document(SUPERPOWERS);
    assert_findings(&findings, &[]);
    assert_eq!(plan.intent, "Retry failed uploads.");
    assert_eq!(
        shape(&plan),
        [
            "Backoff / Backoff: x Step 1: Write the failing test, Step 2: Commit",
            "Backoff / Backoff (part 2): Step 3: Read the commit log, Step 4: Add jitter and commit",
            "Wire it in / Wire it in: Step 1: Call the backoff",
        ]
    );
    let steps = &plan.tickets[0].phases[0].tasks;
    assert!(steps[0].detail.starts_with("```rust\n"));
    assert_eq!(steps[1].detail, "Run: `git commit`");
}

#[test]
fn superpowers_steps_continue_after_odd_headings() {
    let text = "- [ ] ### Task 1: A\n- [ ] Step 1: a\n## Quoted\n- [ ] Step 2: b\n## Check\n- [ ] Step 1: c\n";
    let Document { plan, findings, .. } = document(text);
    assert_eq!(shape(&plan), ["A / A: Step 1: a, Step 2: b"]);
    assert_findings(&findings, &[(6, "outside any ticket")]);
}

#[test]
fn superpowers_steps_may_be_bold_paragraphs() {
    let Document { plan, findings, format, .. } =
        document(include_str!("../../../tests/plans/superpowers-bold.md"));
    assert_eq!((format, findings), (Format::Superpowers, vec![]));
    assert_eq!(
        shape(&plan),
        [
            "Countdown / Countdown: Step 1: Write the failing test, Step 2: Commit",
            "Countdown / Countdown (part 2): Step 3: Add a pause",
            "Bell / Bell: Step 1: Ring once, Step 2: Commit",
            "Announce it / Announce it: ",
        ]
    );
    assert_eq!(plan.tickets[1].detail, "**Files:**\n- Modify: `src/main.rs`");
    assert_eq!(
        plan.tickets[0].phases[0].tasks[0].detail,
        "It counts from three.\n\n- Use a fake clock"
    );
    let aside = "## Task 1: A\n- a\n\n**Step 1: b**\n## Task 2: C\n- c\n## Task 3: D\n- d\n";
    assert_eq!(document(aside).format, Format::Outline);
}

#[test]
fn kiro() {
    let plan = plan(KIRO);
    assert_eq!(
        shape(&plan),
        [
            "Store bookmarks / Store bookmarks: x Add the table, x Add the index",
            "Store bookmarks / Test the store: Test the store",
            "検索を追加 / 索引を作る: 単語に分ける",
            "検索を追加 / Rank results: - Weigh titles, Weigh tags",
            "Checkpoint / Checkpoint: Checkpoint",
        ]
    );
    assert!(
        plan.tickets[0].phases[1].tasks[0].optional && plan.tickets[1].phases[0].tasks[0].parallel
    );
    let property = "- [ ] 1. A\n  - **Property 2: Order**\n  - a\n  - _Requirements: 1_\n";
    assert_eq!(shape(&super::plan(property)), ["A / A: a"]);
    let headed = "## 1. Base\n- [ ] 1.1 A\n  - a\n  - _Requirements: 1_\n## 2. Top\n- [x] 2.1 B\n";
    assert_eq!(shape(&super::plan(headed)), ["Base / A: a", "Top / B: x B"]);
}

#[test]
fn openspec() {
    let plan = plan(OPENSPEC);
    assert_eq!(
        shape(&plan),
        [
            "Schema / Schema: x 1.1 Add the column, x 1.2 Fill it, >x 1.2.1 In batches",
            "API / API: 2.1 Return the column",
        ]
    );
    assert_eq!(plan.notes, "## 3. Background\nWhy the column is needed.");
}

#[test]
fn outline() {
    let plan = plan(OUTLINE);
    assert_eq!((&*plan.slug, &*plan.intent), ("move-the-blog", "Leave the old host before June."));
    assert_eq!(
        shape(&plan),
        [
            "Export / Export: Posts, Images",
            "Switch / Prepare: Lower the TTL, Freeze comments",
            "Switch / Cut over: Change the DNS record",
        ]
    );
    assert_eq!(plan.tickets[0].acceptance, [command("test -s posts.xml", None)]);
    assert!(plan.tickets[0].phases[0].tasks[0].parallel);
    let held = &plan.tickets[1].phases[1].tasks[0];
    assert_eq!((&held.approval, held.parallel), (&Approval::Required, false));
    assert_eq!(held.detail, "Keep the old value at hand.");
}

#[test]
fn an_outlines_tickets_are_the_first_kind_of_heading_that_has_steps() {
    let cases: [(&str, &[&str]); 6] = [
        ("# Task 9: T\n## Task 1: A\n### Task 1.1: B\n- b\n", &["A / B: b"]),
        ("# T\n## Work\n### Task 1: A\n- a\n### Task 2 - B\n- b\n", &["A / A: a", "B / B: b"]),
        ("# A\n- a\n# B\n## C\n- c\n", &["A / A: a", "B / C: c"]),
        ("# T\n## A\n- a\n#### B\n- b\n  - c\n", &["A / A: a", "A / B: b, >c"]),
        ("# T\n### A\n- a\n", &["T / A: a"]),
        ("- [ ] a\n- not a task\n", &["ideas / ideas: a"]),
    ];
    for (text, expected) in cases {
        assert_eq!(shape(&plan(text)), expected, "{text}");
    }
    assert!(
        document("# Only prose\n\nHere.").findings.iter().any(|it| it.message.contains("no tasks"))
    );
}

#[test]
fn text_that_looks_like_styling_is_kept() {
    let plan =
        plan("## A\n- **Edit** __init__.py, src/**/*.rs and lib/**/x as Vec<T> &amp; [b](c)\n");
    assert_eq!(
        shape(&plan),
        ["A / A: Edit __init__.py, src/**/*.rs and lib/**/x as Vec<T> & [b](c)"]
    );
}

#[test]
fn repeated_headings_get_their_own_slugs() {
    let plan = plan("## A\n- a\n## A 2\n- b\n## A\n- c\n## A\n- d\n");
    assert_eq!(Vec::from_iter(plan.tickets.iter().map(|it| &*it.slug)), ["a", "a-2", "a-3", "a-4"]);
}

#[test]
fn steps_hidden_by_a_fence_are_reported() {
    let nested = "## A\n- [ ] One\n\n```markdown\n```sh\nls\n```\n```\n\n- [ ] Two\n\n```\n";
    assert_findings(&document(nested).findings, &[(10, "inside the code fence at line 8")]);
    assert_findings(
        &document("## A\n- [ ] One\n```\n- [ ] Two\n").findings,
        &[(4, "never closed")],
    );
    assert_findings(
        &document("## A\n- [ ] One\n\n<details>\n- [ ] Two\n").findings,
        &[(5, "HTML")],
    );
}

#[test]
fn no_word_of_a_file_is_lost() {
    let extras =
        "\n\n[link]: https://example.test/alpha\n\n<!-- bravo -->\n\n- - charlie\n\n| delta |\n";
    let structure =
        ["Phase", "Task", "Acceptance", "Closed", "Decisions", "Source", "Goal", "Approval"];
    for sample in SAMPLES {
        let text = format!("{sample}{extras}");
        let kept = export(&plan(&text), Format::Json).unwrap() + "exits yaml prd end";
        for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1) {
            assert!(
                kept.contains(word) || structure.contains(&word),
                "{word} is lost from {sample}"
            );
        }
    }
}

#[test]
fn skipping_done_tickets_keeps_the_order_around_them() {
    let text = TASKS.replace("**Acceptance:**\n- `GET", "- [x] Draw\n\n**Acceptance:**\n- `GET");
    let mut document =
        document(&text.replace("[1]\nwrite_scope: [src/h", "[2]\nwrite_scope: [src/h"));
    assert_eq!(document.skip_done(), 1);
    let [parser, holds] = &document.plan.tickets[..] else { panic!() };
    assert_eq!(holds.depends_on, Some(vec![parser.id]));

    let mut document = super::document(OPENSPEC);
    assert_eq!((document.skip_done(), document.skip_done()), (1, 0));
    assert_eq!(document.plan.tickets[0].depends_on, None);
}

#[test]
fn a_subheading_of_a_task_is_no_phase() {
    let text = "---\nslug: a\nsource_prd: b\nintent: c\ntype: bug\n---\n## Task 1: T\n```yaml\ndepends_on: []\n```\n\
                ### Why\nProse.\n### First\n- [ ] x\n### Acceptance\n- [ ] `true` exits 0\n";
    assert_findings(&document(text).findings, &[(13, "a task is one phase")]);
}
