//! Plan files through the command line. The readers' own tests are beside them in `src/formats`.

use crate::harness::*;

const PLAIN: &str = "# Rate limit\n\nLimit requests.\n\n## Bucket\n### Refill\n- [x] one\n- [x] two\n\n## Middleware\n### Wire\n- [ ] three\n### Reject\n- [ ] four `accept: touch ran`\n";

fn tasks_file(second: &str) -> String {
    let task = |n: u32, yaml: &str| {
        format!("## Task {n}: t{n}\n```yaml\n{yaml}\n```\n**Acceptance:**\n- `true` exits 0\n\n")
    };
    format!(
        "---\nslug: p\nsource_prd: x\nintent: y\ntype: bug\n---\n{}{}",
        task(1, "depends_on: []\nwrite_scope: [a/**]"),
        task(2, second)
    )
}

fn with_file(text: &str) -> Repo {
    let r = Repo::new();
    r.write("../plan.md", text);
    r
}

#[test]
fn the_plain_form_from_a_file_or_standard_input_runs_nothing() {
    let r = with_file(PLAIN);
    has(&r.sh("stack plan import - <../plan.md"), "1 acceptance command");
    let show = r.show();
    assert_eq!(
        (&show["plan"]["slug"], &show["plan"]["intent"]),
        (&"rate-limit".into(), &"Limit requests.".into())
    );
    assert_eq!(each(&show["tickets"][1]["phases"], "name"), "Wire Reject");
    assert_eq!(r.changes(), "");
    assert_eq!(r.json("plan import ../plan.md")["plan"]["slug"], "rate-limit-2");
    let named = r.json("plan import ../plan.md --slug q --branch feature/X --skip-done");
    assert_eq!(
        (&named["plan"]["branch"], each(&named["tickets"], "slug")),
        (&"feature/X".into(), "middleware".into())
    );
}

#[test]
fn a_dry_run_shows_the_stack_and_stores_nothing() {
    let r = with_file(PLAIN);
    let said = r.stack("plan import ../plan.md --dry-run");
    has(&said, "[ ] 2/1/1 three");
    has(&said, "stack/rate-limit-middleware");
    assert!(!r.exists(".git/stack"));
}

#[test]
fn a_file_that_cannot_be_read_is_refused() {
    let r = with_file("");
    r.refuses("plan import nope.md", "unreadable_file");
    r.refuses("plan import .", "unreadable_file");
    for file in ["../plan.md", BIN, "/dev/zero"] {
        r.refuses(&format!("plan import '{file}'"), "invalid_plan_file");
    }
}

#[test]
fn only_what_cannot_be_executed_is_refused_unless_strict() {
    let r = with_file(&tasks_file("depends_on: [9]\nwrite_scope: [b/**]"));
    has(&r.refuses("plan import ../plan.md", "invalid_plan_file"), "../plan.md:17: error: ");
    r.write("../plan.md", &tasks_file("depends_on: []\nwrite_scope: [a/b/**]"));
    r.refuses("plan import ../plan.md --strict", "invalid_plan_file");
    has(&r.stack("plan import ../plan.md"), "warning: ../plan.md:");
    assert_eq!(r.tickets("depends_on"), r#"[] ["t1"]"#);
}

#[test]
fn check_needs_no_repository() {
    let r = Repo::folder();
    r.write("bad.md", &tasks_file("depends_on: [2]\nwrite_scope: [b/**]"));
    has(&r.exits(1, "plan check bad.md"), "bad.md:17: error: ");
    assert_eq!(each(&r.json_exits(1, "plan check bad.md")["findings"], "severity"), "error");
    r.write(
        "outline.md",
        "# Move\n## Export\n- posts\n- images\n## Switch\n1. ttl\n2. dns\n## Empty\n",
    );
    has(&r.stack("plan check outline.md"), "outline.md:8: warning: ");
    let ready = |done: &str| {
        let ready = r.json(&format!("plan check outline.md --ready {done}"));
        format!("{} {}", each(&ready["steps"], "id"), ready["parallel"])
    };
    assert_eq!(ready(""), "0.0.0 0.0.1 true");
    assert_eq!(ready("--done 0.0.0 --done 0.0.1"), "0.1.0 false");
    r.refuses("plan check outline.md --ready --done 7", "not_found");
}

#[test]
fn check_reads_the_stored_plan_and_the_single_owner_setting() {
    let r = Repo::planned(&[1, 1]);
    r.sh("stack ticket edit 1 --scope schema.sql; stack ticket edit 2 --scope schema.sql; stack plan check");
    r.sh("git config stack.singleOwner '*.sql'");
    has(&r.exits(1, "plan check"), "schema.sql");
}

#[test]
fn an_export_imports_as_the_same_plan() {
    let r = with_file(PLAIN);
    r.sh("stack plan import ../plan.md; stack ticket add 'Odd *name*' --skill rust --after 1 --scope 'src/**' --kind human");
    for format in ["stack", "tasks", "json"] {
        r.sh(&format!("stack plan export --format {format} >../export"));
        let clone = r.other();
        clone.sh("stack plan import ../export");
        assert_eq!(
            clone.stack("plan export --format json"),
            r.stack("plan export --format json"),
            "{format}"
        );
        clone.stack("undo");
    }
    assert_eq!(r.json("plan export")["stack_plan"], 1);
}

#[test]
fn an_update_shows_the_difference_and_keeps_what_is_in_git() {
    let r = with_file(PLAIN);
    r.sh("stack plan import ../plan.md; stack start; echo a >a; stack commit-phase");
    let id = r.tickets("id");
    has(&r.stack("plan import --update ../plan.md"), "already");
    r.write(
        "../plan.md",
        &PLAIN
            .replace("## Bucket", "## Token bucket")
            .replace("- [ ] three", "- [ ] three\n- [ ] more"),
    );
    let before = r.snapshot();
    has(&r.stack("plan import --update ../plan.md --dry-run"), "+ task 2/1/2");
    assert_eq!(r.snapshot(), before);
    has(&r.stack("plan import --update ../plan.md"), "~ ticket 1 \"Token bucket\"");
    assert_eq!(
        (r.tickets("id"), r.show()["tickets"][0]["phases"][0]["commit"].take()),
        (id, r.rev("HEAD").into())
    );
    r.write("../plan.md", "# Rate limit\n## Middleware\n### Wire\n- [ ] three\n");
    r.refuses("plan import --update ../plan.md", "already_started");
}

#[test]
fn the_editor_applies_an_edit_or_keeps_it() {
    let r = Repo::planned(&[1, 1]);
    r.build(&[1]);
    has(&r.refuses("plan edit --editor", "needs_input"), "GIT_EDITOR");
    r.sh("git config core.editor 'sed -i -e \"s/task 2.1/better/\" -e \"s/.x. task 1.1/[ ] task 1.1/\"'");
    has(&r.stack("plan edit --editor"), "better");
    assert_eq!(r.show()["tickets"][0]["phases"][0]["tasks"][0]["status"], "pending");
    r.sh("git config core.editor 'sed -i \"/phase 1.1/,/task 1.1/d\"'");
    has(&r.refuses("plan edit --editor", "already_committed"), "Your edit is kept");
    has(&r.sh("cat .git/stack/plans/p/edit-*.md"), "better");
}

#[test]
fn the_graph_has_parallel_groups_and_escaped_names() {
    let r = Repo::planned(&[1, 1, 1]);
    r.stack("ticket edit 3 --after 1 --name 'a\"] --> x[<b>'");
    assert_eq!(r.json("plan graph")["groups"], serde_json::json!([["t1"], ["t2", "t3"]]));
    let mermaid = r.stack("plan graph --format mermaid");
    assert_eq!(mermaid.matches("-->").count(), 2, "{mermaid}");
    lacks(&mermaid, "<b>");
}

#[test]
fn a_file_updates_the_plan_that_came_from_it() {
    let r = Repo::new();
    r.write("a.md", PLAIN);
    r.write("b.md", "# Other\n## Billing\n- [ ] x\n");
    has(&r.stack("plan import a.md"), "--skip-done");
    r.sh("stack plan import b.md; stack plan use rate-limit; echo '- [ ] y' >>b.md");
    assert_eq!(r.json("plan import --update b.md")["plan"]["slug"], "other");
}

#[test]
fn a_tools_tasks_file_is_named_after_its_folder() {
    let r = Repo::new();
    r.write("openspec/changes/add-2fa/tasks.md", "## 1. Codes\n- [ ] 1.1 Generate them\n");
    assert_eq!(r.json("plan import openspec/changes/add-2fa/tasks.md")["plan"]["slug"], "add-2fa");
}
