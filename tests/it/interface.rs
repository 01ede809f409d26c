//! What holds for every command: streams, JSON, exit codes, and the pictures.

use crate::harness::*;

#[test]
fn outside_a_repository_or_a_plan() {
    let r = Repo::folder();
    r.refuses("status", "not_a_repository");
    r.refuses("-C nowhere status", "not_found");
    r.sh("git init -q");
    for line in [
        "status",
        "start",
        "commit-phase",
        "submit",
        "ticket add t",
        "restack",
        "sync",
        "plan show",
    ] {
        r.refuses(line, "no_plan");
    }
    r.sh("stack plan list; stack history; stack undo; stack hooks list; stack doctor");
    assert_eq!(r.json("next")["next"], "stack plan new");
    assert!(!r.exists(".git/stack"));
}

#[test]
fn wrong_usage_exits_2_and_help_exits_0() {
    let r = Repo::new();
    r.exits(2, "frobnicate");
    has(&r.refuses("start --frobnicate", "usage"), "--frobnicate");
    has(&r.stack("--help"), "commit-phase");
}

#[test]
fn results_go_to_stdout_and_the_rest_to_stderr() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "echo noise");
    let ran = r.at("..").run("-C work start");
    assert_eq!(
        (&*ran.out, &*ran.err),
        ("Started 1 t1\n  branch: stack/p-t1 on main\n", "noise\nnext: stack commit-phase\n")
    );
    r.stack("undo");
    assert_eq!(r.json("start")["next"], "stack commit-phase");
    r.stack("undo");
    assert_eq!(r.stack("start --quiet"), "");
}

#[test]
fn plan_show_has_the_promised_fields() {
    let show = Repo::planned(&[1]).show();
    let (ticket, phase) = (&show["tickets"][0], &show["tickets"][0]["phases"][0]);
    for (object, set, null) in [
        (&show["plan"], "slug intent status", "branch base_branch base_sha"),
        (
            ticket,
            "position slug name status skills merged needs_restack depends_on write_scope acceptance status_changed_at",
            "branch base_branch base_sha started_at pushed_at",
        ),
        (phase, "position name status", "commit"),
        (&phase["tasks"][0], "position text status", ""),
    ] {
        set.split(' ').for_each(|field| assert!(!object[field].is_null(), "{field}"));
        null.split_whitespace()
            .for_each(|field| assert!(object.get(field).unwrap().is_null(), "{field}"));
    }
}

#[test]
fn status_is_the_stack_at_a_glance() {
    let r = Repo::planned(&[2, 2, 1]);
    r.build(&[2, 1]);
    r.sh(
        "stack ticket edit 1 --name 'Token bucket'; stack task add 2/2 more; stack task done 2/2/1
          stack down; git commit -q --allow-empty -m by-hand; stack submit; stack up",
    );
    let [commit, by_hand] = ["HEAD", "stack/p-t1"].map(|name| r.rev(name)[..7].to_owned());
    assert_eq!(
        r.stack("status"),
        format!(
            "p · The intent.

○ 3 t3             pending            0/1 phases
● 2 t2             in progress        1/2 phases   needs restack
│     ✓ {commit} phase 2.1
│     ▸ phase 2.2   1/2 tasks
✓ 1 Token bucket   ready for review   2/2 phases
│     + {by_hand} by-hand   in no phase
┴ main

next: stack restack
"
        )
    );
}

#[test]
fn following_next_ships_the_plan() {
    let r = Repo::planned(&[2, 1]);
    let mut steps = Vec::new();
    while steps.last().is_none_or(|last| last != "stack sync") && steps.len() < 12 {
        let command = r.json("next")["next"].as_str().unwrap().to_owned();
        if command == "stack commit-phase" {
            r.write(&format!("f{}", steps.len()), "x");
        }
        r.sh(&command);
        steps.push(command);
    }
    assert_eq!(
        steps.join(",").replace("stack ", ""),
        "start,commit-phase,commit-phase,submit,start,commit-phase,submit,sync"
    );
}

#[test]
fn diff_shows_only_the_tickets_own_changes() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack down; git commit -q --allow-empty -m moved; echo x >>shared; git commit -qam edit; stack up");
    assert_eq!(r.stack("diff --name-only"), "f2.1\n");
    let diff = r.json("diff 1");
    assert_eq!(diff["files"], serde_json::json!(["f1.1", "shared"]));
    has(diff["diff"].as_str().unwrap(), "+1.1");
}

#[test]
fn colour_is_asked_for_and_plan_text_cannot_bring_its_own() {
    let r = Repo::stacked(&[1]);
    let text = "'a\u{1b}[31m\u{1b}]0;title\u{7}\u{9b}b'";
    r.stack(&format!("plan edit --intent {text} --notes {text} --decision {text}"));
    r.stack(&format!("phase edit 1/1 --name {text}"));
    let mut said = r.stack(&format!("ticket edit 1 --name {text} --skill {text} --detail {text}"));
    for line in [
        "status",
        "plan show",
        "plan list",
        "next",
        "history",
        "submit",
        "plan graph",
        "plan render --stdout",
        "ticket drop 1",
    ] {
        let ran = r.run(line);
        said += &(ran.out + &ran.err);
    }
    assert!(!said.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{said:?}");
    has(&r.stack("status --color always"), "\u{1b}[1m");
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let r = Repo::planned(&[1]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(r.command(BIN).arg("status").stdout(writer).status().unwrap().success());
    if r.exists("/dev/full") {
        assert_eq!(r.try_sh("stack plan export >/dev/full").code, 1);
    }
}

#[test]
fn under_another_name_it_suggests_that_name() {
    let r = Repo::planned(&[1]);
    let ran =
        r.try_sh(&format!("ln -s '{BIN}' ../pstack; ../pstack start; ../pstack ticket drop 1"));
    has(&ran.err, "next: pstack commit-phase");
    has(&ran.err, "`pstack ticket abandon 1`");
    let ran = r.try_sh(
        "stack ticket edit 1 --approval; stack plan accept -y; ../pstack run --worker true",
    );
    has(&ran.err, "hint: `pstack ticket approve 1`");
    has(&r.try_sh("../pstack amend 1/9").err, "`pstack phase add 1 NAME`");
}

#[test]
fn the_demo_pushes_a_stack_and_fires_its_hooks() {
    let r = Repo::folder();
    r.sh("git config --global commit.gpgSign true");
    has(&r.stack("demo here"), "$ stack submit --all");
    let demo = r.at("here/tally");
    assert_eq!(demo.tickets("status"), "completed completed completed");
    assert_eq!(demo.origin().rev("stack/csv-export-documentation"), demo.rev("HEAD"));
    has(&demo.events(), "completed:documentation plan.completed:");
    demo.assert_stacked();
    r.refuses("demo here", "invalid_input");
}

#[test]
fn the_library_reads_the_same_plan() {
    let r = Repo::stacked(&[1]);
    let plan = planstack::Workspace::open(&r.root).unwrap().with_plan("p").plan().unwrap();
    assert_eq!(plan.tickets[0].phases[0].commit().unwrap().to_string(), r.rev("HEAD"));
}
