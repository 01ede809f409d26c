//! The formats of other planners.

use super::*;
use crate::formats::{Format, ReadOptions, read_several, read_with};
use crate::model::{Approval, Check};

fn checks(plan: &Plan, ticket: usize) -> Vec<String> {
    let text = |check: &Check| match check {
        Check::Command { command, .. } => format!("$ {command}"),
        Check::Manual { text } => text.clone(),
    };
    plan.tickets[ticket].acceptance.iter().map(text).collect()
}

fn waits(plan: &Plan) -> Vec<Vec<usize>> {
    crate::formats::order::direct_dependencies(&plan.tickets)
}

fn read_as(text: &str, format: Format) -> Document {
    let document = document(text);
    assert_eq!(document.format, format);
    document
}

fn part(text: &str, part: &str) -> crate::Result<Plan> {
    read_with(text, &ReadOptions { part: Some(part), ..ReadOptions::default() }).map(|it| it.plan)
}

#[test]
fn task_master() {
    let Document { plan, findings, .. } = read_as(TASK_MASTER, Format::TaskMaster);
    assert_eq!(
        shape(&plan),
        [
            "Store dishes / Add the table: x Add the table",
            "Store dishes / Seed the table: Seed the table",
            "Store dishes / Import photos: Import photos",
            "Show the menu / Show the menu: Show the menu",
        ]
    );
    assert!(!plan.tickets[0].phases[2].is_active());
    assert_eq!(
        (waits(&plan), checks(&plan, 1)),
        (vec![vec![], vec![0]], vec!["$ npm test".into()])
    );
    assert_findings(&findings, &[(30, "only the tag `master` is read")]);
    assert_eq!(shape(&part(TASK_MASTER, "dinner").unwrap()), ["Wine list / Wine list: Wine list"]);
    assert!(part(TASK_MASTER, "tea").unwrap_err().hint.contains("master, dinner"));
    let untagged = r#"{"tasks": [{"id": 1, "title": "A", "status": "done", "dependencies": [], "subtasks": [{"title": "b"}]}]}"#;
    assert_eq!(shape(&read_as(untagged, Format::TaskMaster).plan), ["A / b: x b"]);
}

#[test]
fn beads() {
    let Document { plan, findings, .. } = read_as(BEADS, Format::Beads);
    let names = Vec::from_iter(plan.tickets.iter().map(|it| &*it.name));
    assert_eq!(names, ["Add a dish", "Remove a dish", "Take payment"]);
    assert_eq!(waits(&plan), [vec![], vec![], vec![0, 1]]);
    assert_eq!(checks(&plan, 1), ["The total falls", "$ cargo test cart"]);
    assert!(plan.notes.contains("Orders begin here.") && findings.is_empty());
    let epic = part(BEADS, "m-cart").unwrap();
    assert_eq!((epic.tickets.len(), &*epic.slug), (2, "the-cart"));
    let bug = super::plan(&BEADS.replace("epic", "bug").replace("in_progress", "closed"));
    assert!(bug.tickets.iter().any(|it| it.name == "The cart"));
    read_as(&format!("[{}]", BEADS.trim().replace('\n', ",")), Format::Beads);
    assert!(
        read(&format!("// issues\n{BEADS}"), None, None).unwrap_err().hint.contains("comments")
    );
    let damaged = read(&format!("{BEADS}<<<<<<< HEAD\n"), None, None).unwrap_err();
    assert!(damaged.message.contains("line 6"), "{damaged}");
}

#[test]
fn ralph() {
    let Document { plan, findings, .. } = read_as(RALPH, Format::Ralph);
    assert_eq!(
        shape(&plan),
        [
            "Ask for a tip / Ask for a tip: x Ask for a tip",
            "Split the tip / Split the tip: Split the tip"
        ]
    );
    assert_eq!(checks(&plan, 1), ["Shares add up", "`Ledger` passes"]);
    assert_eq!(
        (plan.branch.as_deref(), &*plan.intent),
        (Some("ralph/tips"), "Let guests leave a tip")
    );
    assert_findings(&findings, &[]);
    assert_eq!(shape(&super::plan(&RALPH.replace(": 1,", ": 1.0,"))), shape(&plan));
    let copy = read_as(r#"[{"description": "Tip", "passes": false}]"#, Format::Ralph);
    assert_findings(&copy.findings, &[(1, "the format is a guess")]);
}

#[test]
fn gsd() {
    let Document { plan, findings, .. } = read_as(GSD, Format::Gsd);
    let ticket = &plan.tickets[0];
    assert_eq!(ticket.name, "Send orders to the kitchen in <2 s");
    assert_eq!(
        Vec::from_iter(ticket.phases.iter().map(|it| &*it.name)),
        ["Queue orders", "Which printer?"]
    );
    assert_eq!(
        checks(&plan, 0),
        [
            "$ npm test && npm run lint",
            "An order is queued",
            "npm run print shows a slip",
            "$ npm run build"
        ]
    );
    assert!(
        ticket.phases[0].detail.contains("Promise<void> if a < b && c.\n- [ ] Keep the <task> tag")
    );
    assert_eq!(ticket.phases[1].tasks[0].approval, Approval::Required);
    assert_eq!(ticket.write_scope, ["src/orders.ts"]);
    assert_findings(&findings, &[(5, "which is not in this plan")]);
}

#[test]
fn bmad() {
    let Document { plan, findings, .. } = read_as(BMAD, Format::Bmad);
    assert_eq!(
        shape(&plan),
        [
            "Story 2.3: Book a table / Find a table: x 1.1 List the free ones, 1.2 Pick the smallest",
            "Story 2.3: Book a table / Confirm by mail: Task 2: Confirm by mail",
        ]
    );
    assert_eq!(checks(&plan, 0), ["A free table is offered even on Sundays", "$ make test"]);
    assert_findings(&findings, &[]);
}

#[test]
fn cursor() {
    let Document { plan, findings, .. } = read_as(CURSOR, Format::Cursor);
    assert_eq!(
        shape(&plan)[..2],
        [
            "Allergens / Tag each dish: x Tag each dish",
            "Allergens / Show a badge: red for nuts: - Show a badge: red for nuts",
        ]
    );
    assert!(!plan.tickets[0].phases[2].is_active() && findings.is_empty());
    let project = "---\nname: A\ntodos:\n- id: b\n  content: B\nphases:\n- name: One\n  todos:\n  - id: b\n    content: B\n  - id: c\n    content: C\n---\n";
    assert_eq!(shape(&read_as(project, Format::Cursor).plan), ["A / B: B", "A / C: C"]);
    let older = "# A\n## Why\n- a reason\n### To-dos\n- [x] B\n- [ ] C\n";
    assert_eq!(shape(&read_as(older, Format::Cursor).plan), ["A / B: x B", "A / C: C"]);
}

#[test]
fn execplan() {
    let Document { plan, findings, .. } = read_as(EXECPLAN, Format::Execplan);
    assert_eq!(
        shape(&plan),
        [
            "Zones / Zones: x Read the routing code., Milestone 1: draw the zones.",
            "Couriers / Couriers: Call a courier (M2)., Track the courier.",
        ]
    );
    assert_eq!(checks(&plan, 1), ["An order arrives warm.", "$ cargo test delivery"]);
    assert_findings(&findings, &[]);
    let forbidden = super::plan(&EXECPLAN.replace("An order arrives warm.", "Never run this:"));
    assert!(checks(&forbidden, 1).is_empty());
    let whole = EXECPLAN.replace("### Milestone", "### Part");
    assert_eq!(super::plan(&whole).tickets.len(), 1);
}

#[test]
fn backlog() {
    let plan = read_as(BACKLOG, Format::Backlog).plan;
    assert_eq!(shape(&plan), ["Print the bill / Print the bill: x Tax is listed, Long names wrap"]);
    assert_eq!(checks(&plan, 0), ["Tax is listed", "Long names wrap"]);
    assert!(!plan.tickets[0].detail.contains("<!--"));
    assert!(
        shape(&super::plan(&BACKLOG.replace("To Do", "Done")))[0].ends_with("x Long names wrap")
    );
}

fn several(files: &[(&str, &str)]) -> Document {
    let files = Vec::from_iter(files.iter().map(|&(name, text)| (name.to_owned(), text)));
    read_several(&files, &ReadOptions::default()).unwrap()
}

#[test]
fn files_that_are_tickets_find_each_other_and_a_finding_names_its_file() {
    let other = BACKLOG
        .replace("task-4", "task-9")
        .replace("TASK-012", "task-04")
        .replace("Print", "Add up");
    let Document { plan, findings, .. } = several(&[("a.md", BACKLOG), ("b.md", &other)]);
    assert_eq!((&*plan.tickets[0].name, waits(&plan)), ("Add up the bill", vec![vec![], vec![0]]));
    assert_findings(&findings, &[(6, "`task-9`, which is not in this plan")]);
    assert_eq!(findings[0].file.as_deref(), Some("b.md"));

    let free = |phase| {
        GSD.replace("[\"02-01\"]", "[]").replace("02-orders", phase).replace("orders.ts", phase)
    };
    let files = [
        ("02-01-PLAN.md", &*free("02-a")),
        ("02-02-PLAN.md", GSD),
        ("03-01-PLAN.md", &free("03-b")),
    ];
    assert_eq!(waits(&several(&files).plan), [vec![], vec![0], vec![0, 1]]);
}

#[test]
fn a_first_word_with_digits_is_not_a_number() {
    for check in [
        "768px layout holds",
        "404 page has the footer",
        "2FA prompt fits",
        "2.5 s to load",
        "3 columns",
    ] {
        let text = format!(
            "- [ ] 1. Header\n  - _Requirements: 1_\n- [ ] 2. Footer\n## Checks\n- [ ] {check}\n"
        );
        let plan = read_as(&text, Format::Kiro).plan;
        assert_eq!(shape(&plan), ["Header / Header: Header", "Footer / Footer: Footer"]);
        assert!(plan.notes.contains(check));
    }
}

#[test]
fn an_outlines_fields_are_not_tasks() {
    let fields = [
        "**Depends on:** Task 1",
        "**Files:** `help.txt`",
        "**Do:** Reword it",
        "**Done when:** It reads well",
    ];
    for layout in [
        fields.map(|it| format!("- {it}\n")).concat(),
        fields.join("\n\n"),
        format!("- {}", fields.join("\n- ").replace("**", "")),
    ] {
        let plan = plan(&format!(
            "### Task 1: A\n- a\n### Task 2: B\n- b\n### Task 3: Fix help\n{layout}"
        ));
        assert_eq!(
            (&*shape(&plan)[2], &waits(&plan)[2]),
            ("Fix help / Fix help: Reword it", &vec![0])
        );
        assert_eq!(checks(&plan, 2), ["It reads well"]);
        assert!(plan.tickets[2].detail.contains("help.txt"));
    }
}

#[test]
fn where_a_list_has_marks_only_the_marked_are_parallel() {
    let text = "## A\n- [ ] Add the table\n- [ ] [P] List\n- [ ] [P] Total\n- [ ] Wire up\n";
    let parallel =
        Vec::from_iter(plan(text).tickets[0].phases[0].tasks.iter().map(|it| it.parallel));
    assert_eq!(parallel, [false, true, true, false]);
    let outline = crate::formats::Outline::parse(text).unwrap();
    assert_eq!(outline.ready(&[]).steps.len(), 1);
    assert_eq!(outline.ready(&["0.0".parse().unwrap()]).steps.len(), 2);
}

#[test]
fn work_that_is_not_in_a_list_is_read() {
    let table = plan(&format!("{TABLE}## Phase 2: Top\n- [ ] Paint\n"));
    assert_eq!(shape(&table), ["Base / Base: x 1 Dig, 2 Pour", "Top / Top: Paint"]);
    assert_eq!(table.tickets[0].phases[0].tasks[1].detail, "**Depends on:** 1");
    let code =
        plan("## A\n### Install\n```\nnpm ci\n```\n### Run\n- [ ] Go\n### Example\n```\nx\n```\n");
    assert_eq!(shape(&code), ["A / Install: ", "A / Run: Go"]);
    assert!(code.tickets[0].phases[0].detail.contains("npm ci"));
    let headings = document("# T\n## Overview\n## A\n### B\n### C\n## D\n");
    assert_eq!(shape(&headings.plan), ["A / B: ", "A / C: ", "D / D: "]);
    assert_findings(&headings.findings, &[(1, "the format is a guess")]);
    let numbered =
        read_as("## Phase 1: Parser\n- [ ] 1.1 Lex\n- [ ] 1.2 Parse\n", Format::Openspec).plan;
    assert!(numbered.tickets[0].phases[0].tasks.iter().all(|it| !it.parallel));
}

#[test]
fn a_plan_in_a_code_fence_is_read() {
    let export = crate::formats::export(&plan(OUTLINE), Format::Json).unwrap();
    for (info, text) in [("json", &*export), ("", RALPH), ("markdown", TASKS), ("md", EXECPLAN)] {
        let fenced = plan(&format!("Here it is:\n\n```{info}\n{text}```\n"));
        assert_eq!(shape(&fenced), shape(&plan(text)));
        assert!(fenced.notes.ends_with("Here it is:"));
    }
}

#[test]
fn what_may_be_misread_is_said_first() {
    for (text, line, message, blocks) in [
        ("# T\nOnly prose.\n", 1, "the file has no tasks", true),
        ("# T\n## Risks\n- Rain\n## Build\n- Wall\n", 1, "the format is a guess", false),
        (
            "## Task 1: A\n- [ ] a\n## Later\n- [ ] b\n- [ ] c\n- [ ] d\n",
            1,
            "3 lines that look like work",
            false,
        ),
    ] {
        let first = &document(text).findings[0];
        assert!(first.message.contains(message), "{first}");
        assert_eq!((first.line, first.blocks_import), (line, blocks));
    }
}

#[test]
fn ids_put_a_list_in_sequence_and_two_levels_of_numbers_are_kiro() {
    for first in ["**T1** Lex", "T-01: Lex", "TASK-001 Lex", "1.1 Lex"] {
        assert!(!plan(&format!("## A\n- [ ] {first}\n")).tickets[0].phases[0].tasks[0].parallel);
    }
    let unreferenced = "- [ ] 1. A\n- [ ] 2. B\n## Checks\n- [ ] 404 page holds\n";
    assert_eq!(shape(&read_as(unreferenced, Format::Kiro).plan), ["A / A: A", "B / B: B"]);
    let bare = read_as("- [ ] 1. A\n  - [ ] 1.1 B\n- [ ] 2. C\n", Format::Kiro).plan;
    assert_eq!(shape(&bare), ["A / B: B", "C / C: C"]);
}
