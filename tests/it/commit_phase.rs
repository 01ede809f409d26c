//! `stack commit-phase`.

use serde_json::json;

use crate::harness::*;

fn started() -> Repo {
    Repo::cached((), || {
        let r = Repo::planned(&[2, 1]);
        r.stack("start");
        r
    })
}

fn committed_files(r: &Repo) -> String {
    r.sh("git show --format= --name-only").replace('\n', " ")
}

#[test]
fn one_commit_is_recorded_and_its_tasks_ticked() {
    let r = started();
    r.sh("stack task add 1/1 '#2 second'; stack task add 1/1 gone; stack task drop 1/1/3; echo a >new; echo b >>shared");
    has(&r.stack("commit-phase"), "new: new\n");
    let phase = &r.show()["tickets"][0]["phases"][0];
    assert_eq!(phase["commit"], r.rev("HEAD"));
    assert_eq!(each(&phase["tasks"], "status"), "done done dropped");
    let id = phase["id"].as_str().unwrap();
    assert_eq!(
        r.sh("git log -1 --format=%B"),
        format!("phase 1.1\n\n- task 1.1\n- #2 second\n\nStack-Phase: {id}")
    );
    assert_eq!(r.sh("git log -1 --format='%(trailers:key=Stack-Phase,valueonly)'"), id);
    assert_eq!((committed_files(&r), r.changes()), ("new shared".into(), String::new()));
    r.sh("git fsck --strict");
    assert_eq!(r.sh("ls .git | grep -c -e stack-index -e lock || true"), "0");
}

#[test]
fn it_takes_what_is_staged_or_what_it_is_told() {
    for (flags, taken, left) in [
        ("", "a", "?? sub/b"),
        ("--staged", "a", "?? sub/b"),
        ("--all", "a sub/b", ""),
        ("-- b", "sub/b", "A  a"),
    ] {
        let r = started();
        r.sh("mkdir sub; echo a >a; echo b >sub/b; git add a");
        r.at("sub").stack(&format!("commit-phase {flags}"));
        assert_eq!((committed_files(&r), r.changes()), (taken.into(), left.into()), "{flags}");
    }
}

#[test]
fn the_imported_plan_file_stays_out_unless_it_is_tracked() {
    let r = Repo::new();
    r.write("docs/[my] plan.md", "# p\n## t\n### a\n- x\n### b\n- y\n### c\n- z\n");
    r.at("docs").stack("plan import '[my] plan.md'");
    r.stack("start");
    r.refuses("commit-phase", "nothing_to_commit");
    r.commit("docs/m plan.md", "a");
    assert_eq!(committed_files(&r), "docs/m plan.md");
    r.commit(".gitignore", "*my*\n");
    r.sh(
        "git add -f docs; git commit -qm plan; echo more >>'docs/[my] plan.md'; stack commit-phase",
    );
    assert_eq!(committed_files(&r), "docs/[my] plan.md");
}

#[test]
fn a_hand_made_commit_is_adopted_unchanged() {
    let r = started();
    has(&r.refuses("commit-phase", "nothing_to_commit"), "phase drop 1/1");
    r.sh("for f in a b; do echo $f >$f; git add $f; git commit -qm $f; done");
    let tip = r.rev("HEAD");
    assert_eq!(r.json("commit-phase")["adopted"], true);
    r.sh("echo dirty >c");
    r.refuses("commit-phase --adopt HEAD~", "not_found");
    r.stack("commit-phase --adopt HEAD");
    assert_eq!(
        each(&r.show()["tickets"][0]["phases"], "commit"),
        format!("{} {tip}", r.rev("HEAD~"))
    );
    assert_eq!((r.rev("HEAD"), r.changes()), (tip, "?? c".into()));
}

#[test]
fn refusals() {
    let r = started();
    r.write("a", "a");
    r.refuses("commit-phase 2/1", "not_started");
    r.refuses("commit-phase --staged", "nothing_to_commit");
    r.refuses("commit-phase -m ' '", "empty_message");
    r.refuses("commit-phase -- nope", "git");
    r.sh("git switch -q main");
    r.refuses("commit-phase", "wrong_branch");
    has(&r.refuses("commit-phase 1/1", "wrong_branch"), "stack switch 1");
    r.sh("git switch -q --detach");
    r.refuses("commit-phase", "detached_head");
    r.sh("stack switch 1; stack commit-phase");
    r.refuses("commit-phase 1/1", "already_committed");
}

#[test]
fn it_refuses_during_a_merge_or_rebase() {
    let r = started();
    r.commit("shared", "ours\n");
    r.on_trunk("echo theirs >shared");
    for command in ["merge", "rebase"] {
        assert_eq!(r.try_sh(&format!("git {command} main")).code, 1);
        has(&r.refuses("commit-phase --all", "operation_in_progress"), command);
        r.sh(&format!("git {command} --abort"));
    }
}

#[test]
fn no_identity_is_a_clear_error() {
    let r = started();
    r.sh("echo a >a; git config --global --unset user.email");
    has(&r.refuses("commit-phase", "no_identity"), "user.email");
}

#[test]
fn identity_is_gits_own() {
    let r = started();
    r.sh("echo a >a; GIT_AUTHOR_DATE='2020-01-02T03:04:05+0530' GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.email GIT_CONFIG_VALUE_0=work@example.test stack commit-phase");
    assert_eq!(
        r.sh("git log -1 --format='%ae %aI %ce'"),
        "work@example.test 2020-01-02T03:04:05+05:30 work@example.test"
    );
}

#[test]
fn gits_hooks_run_in_order_and_can_change_the_commit() {
    let r = started();
    r.sh("git config core.hooksPath ../githooks");
    let note = "echo \"${0##*/} $2 $GIT_EDITOR $GIT_AUTHOR_NAME $(git diff --cached --name-only | xargs)\" >>../ran";
    r.script("../githooks/pre-commit", &format!("{note}; echo made >generated; git add generated"));
    r.script("../githooks/prepare-commit-msg", note);
    r.script("../githooks/commit-msg", &format!("{note}; echo 'Rewritten' >\"$1\""));
    r.script("../githooks/post-commit", &format!("{note}; stack task start 1/2/1"));
    r.commit("a", "a");
    assert_eq!(
        r.read("../ran"),
        "pre-commit  : Test a\nprepare-commit-msg message : Test a generated\ncommit-msg  : Test a generated\npost-commit  : Test \n"
    );
    assert_eq!((committed_files(&r), r.changes()), ("a generated".into(), String::new()));
    has(&r.sh("git log -1 --format=%B"), "Rewritten\n\nStack-Phase: ");
}

#[test]
fn a_failed_hook_or_an_empty_editor_leaves_everything_as_it_was() {
    for hook in ["pre-commit", "commit-msg"] {
        let r = started();
        r.script(&format!(".git/hooks/{hook}"), "echo complaint; exit 1");
        r.sh("echo a >a; echo b >>shared");
        r.refuses("commit-phase", "git_hook_failed");
        has(&r.run("commit-phase").err, "complaint");
        r.sh("git config core.editor 'echo \"# nothing\" >'");
        r.refuses("commit-phase --no-verify --edit", "empty_message");
        r.stack("commit-phase --no-verify");
    }
}

#[test]
fn a_commit_made_meanwhile_is_not_overwritten() {
    let r = started();
    r.script(
        ".git/hooks/pre-commit",
        "git update-ref HEAD $(git commit-tree -p HEAD -m meanwhile HEAD^{tree})",
    );
    r.write("a", "a");
    assert_eq!(r.json_exits(1, "commit-phase")["error"]["code"], "ref_moved");
    assert_eq!((r.log("main.."), r.changes()), ("meanwhile".into(), "?? a".into()));
}

#[test]
fn sparse_checkouts_and_filters_behave_as_under_git() {
    let r = Repo::new();
    r.sh("mkdir in out; echo i >in/i; echo o >out/o; echo '*.big filter=pointer' >.gitattributes; git add .; git commit -qm more
          git config filter.pointer.clean 'tr a-z A-Z'; git sparse-checkout set --sparse-index in");
    r.import(&[2]);
    r.stack("start");
    r.commit("in/x.big", "raw");
    r.sh("echo j >in/j; stack commit-phase -- in/j");
    assert_eq!(r.sh("git diff --name-status main"), "A\tin/j\nA\tin/x.big");
    assert_eq!((r.sh("git show HEAD:in/x.big"), r.changes()), ("RAW".into(), String::new()));
    assert!(!r.exists("out"));
}

#[test]
fn the_trailer_can_be_turned_off_and_a_message_is_only_text() {
    let r = started();
    r.sh("git config stack.trailer false; echo a >a");
    r.stack("commit-phase -m '--amend $(touch x)' -m '# body'");
    assert_eq!(r.sh("git log -1 --format=%B"), "--amend $(touch x)\n\n# body");
}

#[test]
fn a_dry_run_changes_nothing() {
    let r = started();
    r.write("a", "a");
    let before = r.snapshot();
    let result = r.json("commit-phase --dry-run");
    assert_eq!((&result["new_files"], &result["dry_run"]), (&json!(["a"]), &json!(true)));
    assert_eq!(r.snapshot(), before);
}

#[test]
fn it_works_from_inside_a_git_hook() {
    let r = started();
    r.sh("mkdir sub; echo a >a; cd sub; GIT_DIR=../.git GIT_INDEX_FILE=.git/nowhere stack commit-phase");
    assert_eq!((committed_files(&r), r.changes()), ("a".into(), String::new()));
}
