//! A disk that is full or read-only, and a remote, a hook or a reader that goes away.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::{behind, stack};
use crate::harness::*;

#[test]
#[ignore = "slow"]
fn a_full_disk_stops_a_change_cleanly_at_any_size() {
    let r = behind();
    r.sh("git switch -q main; seq 200000 >large; git add large; git commit -qm large; git switch -q -");
    let before = r.snapshot();
    let mut codes = Vec::new();
    for blocks in [0, 1, 8, 64, 200] {
        let limited = |line| r.try_sh(&format!("ulimit -f {blocks}; stack --json {line}"));
        let ran = limited("restack");
        assert_eq!(ran.code, 1, "{blocks}: {}{}", ran.out, ran.err);
        let error = serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["error"].take();
        assert!(error["hint"].is_string());
        codes.push(error["code"].as_str().unwrap().to_owned());
        assert_eq!(limited("status").code, 0, "{blocks}");
        assert_eq!(r.snapshot(), before, "{blocks}: {error}");
    }
    assert!(codes.contains(&"database".into()) && codes.contains(&"git".into()), "{codes:?}");
    r.sh("stack restack; stack doctor --fix; git fsck");
}

#[test]
fn a_change_that_could_not_be_recorded_is_recorded_later() {
    let r = stack();
    let long = "word ".repeat(20_000);
    r.stack(&format!("task add 3/1 '{long}'"));
    r.sh("for n in 1 2 3; do stack undo; stack redo; done");
    // The copy of the plans is now the one file that is past the limit.
    let ran = r.try_sh("ulimit -f 300; stack start 3 --force");
    has(&ran.err, "git has the change, but it is not recorded yet");
    has(&r.stack("status"), "finished an interrupted command");
    assert_eq!(r.tickets("status"), "in_progress in_progress in_progress");
}

#[test]
fn a_read_only_git_folder_can_be_read_and_refuses_changes() {
    const NOBODY: u32 = 65534;
    let r = behind();
    let before = r.snapshot();
    // Permissions do not bind root, which therefore hands everything to another user.
    let is_root = r.sh("id -u") == "0";
    r.sh(&format!("cp '{BIN}' ../stack; chmod -R a-w .git"));
    if is_root {
        r.sh(&format!("chown -R {NOBODY} .."));
    }
    let run = |line: &str| {
        let mut command = r.command("../stack");
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(line.split(' '));
        Repo::execute(command)
    };
    let reads = ["status", "plan show", "history", "next", "diff"].map(run);
    let writes =
        ["restack", "task done 2/2/1", "commit-phase", "switch 1", "undo", "plan new q", "doctor"]
            .map(run);
    r.sh("chown -R $(id -u) ..; chmod -R u+w .git");
    for ran in reads {
        assert_eq!(ran.code, 0, "{}", ran.err);
    }
    for ran in writes {
        assert_eq!(ran.code, 1, "{}", ran.err);
        has(&(ran.out + &ran.err), "Permission denied");
        has(&ran.err, "hint: ");
    }
    assert_eq!(r.snapshot(), before);
}

#[test]
fn a_remote_that_dies_mid_push_changes_no_status_and_the_next_submit_works() {
    // Before it has taken the branches, and after.
    for (hook, landed) in [("pre-receive", false), ("reference-transaction", true)] {
        let r = Repo::stacked(&[1, 1]);
        let path = format!("../origin.git/hooks/{hook}");
        r.script(&path, "case $1 in '' | committed) kill -9 $PPID ;; esac");
        r.refuses("submit", "push_failed");
        assert_eq!(r.origin().branches().contains("stack/"), landed);
        r.sh(&format!("rm {path}; stack submit"));
        assert_eq!(r.tickets("status"), "ready_for_review ready_for_review");
        assert_eq!(r.origin().rev("stack/p-t2"), r.rev("HEAD"));
    }
}

#[test]
fn a_hook_that_floods_for_ever_is_ended_and_blocks_no_other_command() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "[ -e ../once ] || stack task done 1/1/1; touch ../once; yes");
    r.sh("git config stack.hookTimeout 1");
    let mut reply = r.json_exits(4, "-q start");
    // On a busy machine, a second may not be enough for the command inside.
    while !r.exists("../once") {
        reply = r.json_exits(4, "-q hooks retry");
    }
    has(reply["hooks"][0]["reason"].as_str().unwrap(), "timed out");
    assert!(reply.to_string().len() < 500_000);
    assert_eq!(r.show()["tickets"][0]["phases"][0]["tasks"][0]["status"], "done");
}

#[test]
fn a_change_is_made_whole_although_nobody_reads_its_output() {
    let r = behind();
    r.hook("ticket.pushed", "seq 100000; touch ../ran");
    for line in ["restack", "--json commit-phase", "submit --all", "doctor", "history"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = r.command(BIN);
        command.args(line.split(' ')).stdin(Stdio::null()).stdout(writer.try_clone().unwrap());
        assert_eq!(command.stderr(writer).status().unwrap().code(), Some(0), "{line}");
    }
    assert_eq!(r.tickets("status"), "ready_for_review ready_for_review pending");
    assert!(r.exists("../ran"));
}

#[test]
fn quiet_keeps_the_warnings_of_a_hook_that_succeeds() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "echo chatter; echo 'warning: no such label' >&2");
    assert_eq!(r.stack("-q start"), "warning: no such label\n");
}
