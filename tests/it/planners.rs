//! Other planners' files: finding them, importing folders, and writing progress back.

use serde_json::json;

use crate::harness::*;

const BACKLOG: &str = include_str!("../plans/backlog.md");
const BEADS: &str = include_str!("../plans/beads.jsonl");
const GSD: &str = include_str!("../plans/gsd.md");
const TASK_MASTER: &str = include_str!("../plans/task-master.json");

fn with_backlog() -> Repo {
    let r = Repo::new();
    let first = BACKLOG.replace("TASK-012", "task-4").replace("dependencies:\n  - task-4\n", "");
    r.write("backlog/tasks/task-12 - Print.md", BACKLOG);
    r.write("backlog/tasks/task-4 - Add.md", &first.replace("Print the", "Add up the"));
    r.write("backlog/tasks/readme.md", "# Tasks\n- One file each\n");
    r.sh("git add .; git commit -qm plans");
    r
}

#[test]
fn a_folder_is_one_plan_whose_progress_goes_back_and_whose_edits_come_in() {
    let r = with_backlog();
    has(
        &r.stack("plan import backlog/tasks"),
        "left out 1 file, not in the format of the others: readme.md",
    );
    assert_eq!(r.tickets("slug"), "add-up-the-bill print-the-bill");
    has(&r.stack("plan writeback"), "nothing new");
    r.sh("stack start; echo a >a; stack commit-phase");
    has(&r.stack("plan writeback --dry-run"), "Would tick 1 task");
    assert_eq!(r.changes(), "");
    r.sh("cd backlog; stack plan writeback");
    assert_eq!(
        r.sh("git diff -U0 | grep '^[+-][s-][t ]' | grep -v '^---'"),
        "-status: To Do\n+status: Done\n-- [ ] #2 Long names wrap\n+- [x] #2 Long names wrap"
    );
    has(&r.stack("plan writeback"), "nothing new");
    r.write(
        "backlog/tasks/task-13 - Mail.md",
        &BACKLOG.replace("012", "13").replace("Print", "Mail"),
    );
    has(&r.stack("plan import --update"), "+ ticket 3 \"Mail the bill\"");
    has(&r.stack("plan import --update"), "already matches");
}

#[test]
fn with_no_file_the_repositorys_plans_are_offered() {
    has(&Repo::new().refuses("plan import", "not_found"), "found no plan file");
    let r = with_backlog();
    r.write(".gitignore", ".beads\n");
    r.write(".beads/issues.jsonl", BEADS);
    let said = r.refuses("plan import", "needs_input");
    has(&said, ".beads/issues.jsonl (beads: 3 tickets, 1/3 done)");
    has(&said, "backlog/tasks (backlog: 2 tickets, 2/4 done)");
}

#[test]
fn beads_gets_a_command_and_an_update_reads_what_the_import_chose() {
    let r = Repo::new();
    r.write("../issues.jsonl", BEADS);
    r.sh("stack plan import ../issues.jsonl --part m-cart --skip-done; stack start; echo a >a; stack commit-phase");
    assert_eq!(r.json("plan writeback")["commands"], json!(["bd close m-x7"]));
    assert_eq!(r.read("../issues.jsonl"), BEADS);
    r.stack("plan import --update ../issues.jsonl");
    assert_eq!(r.tickets("slug"), "remove-a-dish");
}

#[test]
fn a_gsd_plan_is_done_once_its_summary_exists() {
    let r = Repo::new();
    r.write("../02-02-PLAN.md", GSD);
    r.sh("stack plan import ../02-02-PLAN.md; stack task done 1/1/1; stack plan writeback; test ! -e ../02-02-SUMMARY.md
          stack task approve 1/2/1; stack task done 1/2/1; stack plan writeback");
    has(&r.read("../02-02-SUMMARY.md"), "- Queue orders");
    assert_eq!(r.read("../02-02-PLAN.md"), GSD);
    has(&r.stack("plan import ../02-02-PLAN.md --slug again"), "every task is ticked");
}

#[test]
fn a_writeback_keeps_links_and_modes_and_says_what_it_cannot_write() {
    let r = Repo::planned(&[1]);
    r.sh("stack plan new Bare; stack plan use bare");
    has(&r.refuses("plan writeback", "not_found"), "was not imported from a file");
    r.write("../real.md", "# T\n## A\n- [ ] Add\n- [ ] Drop\n- [ ] Keep\n");
    r.sh("chmod 640 ../real.md; ln -s ../real.md plan.md; stack plan import plan.md; stack plan use t
          stack task done 1/1/1; stack task done 1/1/2; sed -i 's/Drop/Drop all/' ../real.md");
    assert_eq!(r.json("plan writeback")["not_written"], json!(["Drop"]));
    assert_eq!(r.read("plan.md"), "# T\n## A\n- [x] Add\n- [ ] Drop all\n- [ ] Keep\n");
    r.sh("test -L plan.md; ls -l ../real.md | grep -q '^-rw-r-----'; mv plan.md moved.md");
    has(&r.refuses("plan writeback", "unreadable_file"), "--update");
}

#[test]
fn check_explains_each_line_and_a_file_with_no_ticket_is_refused() {
    let r = Repo::new();
    r.write("tasks.json", TASK_MASTER);
    let said = r.stack("plan check --explain tasks.json");
    has(&said, "        6  ticket         2  \"title\": \"Show the menu\"");
    has(&said, "    30-32  left out");
    r.write("notes.md", "# Notes\nOnly prose.\n");
    has(&r.refuses("plan import notes.md", "invalid_plan_file"), "the file has no tasks");
}

#[test]
fn another_id_is_other_work_however_alike_it_is() {
    let r = with_backlog();
    r.sh("stack plan import backlog/tasks; stack start; echo a >a; stack commit-phase
          cd backlog/tasks; sed 's/task-4/task-5/; s/the bill/the tip/' task-4* >task-5.md; rm task-4*");
    assert_eq!(r.json("plan writeback")["files"], json!([]));
    r.stack("plan import --update backlog/tasks/task-5.md");
    assert_eq!(r.tickets("slug"), "add-up-the-bill add-up-the-tip print-the-bill");
    assert_eq!(r.json("plan writeback")["files"], json!([]));
}

#[test]
fn only_work_that_is_finished_and_in_the_stack_is_ticked() {
    for steps in [
        "stack start; echo a >a; stack commit-phase 1/2; git switch -q main; stack ticket abandon 1 --yes",
        "stack phase drop 1/2",
        "stack task done 2/1/1; stack task add 2/1 More",
    ] {
        let r = Repo::new();
        r.write("../tasks.json", TASK_MASTER);
        r.sh(&format!("stack plan import ../tasks.json; {steps}; stack plan writeback"));
        assert_eq!(r.read("../tasks.json"), TASK_MASTER, "{steps}");
    }
}

#[test]
fn a_task_that_the_planner_reopens_is_named() {
    let r = with_backlog();
    r.sh("stack plan import backlog/tasks; stack task done 1/1/2");
    has(&r.stack("plan import --update"), "the file has 1 task open, which the plan has done");
    r.sh("stack plan writeback; stack task reopen 1/1/2");
    has(&r.stack("plan writeback"), "has 1 task done, which the plan has open");
}
