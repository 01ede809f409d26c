//! A pass means that the commit passes, and a guard that has changed stops the action.

use crate::harness::*;

fn checked(checks: &[&str]) -> Repo {
    let r = Repo::stacked(&[1]);
    let flags: String = checks.iter().map(|check| format!(" --accept '{check}'")).collect();
    r.stack(&format!("ticket edit 1{flags}"));
    r
}

fn results(r: &Repo, code: i32) -> String {
    each(&r.json_exits(code, "verify")["tickets"][0]["checks"], "result")
}

#[test]
fn checks_are_remembered_as_one_sequence_with_their_set_up() {
    let r = checked(&["touch built", "test -e built && test -e $HOME/ok"]);
    assert_eq!(results(&r, 1), "passed failed");
    r.sh("touch ~/ok");
    assert_eq!(results(&r, 0), "passed passed");
    assert_eq!(results(&r, 0), "remembered remembered");
    r.sh("git config stack.verifySetup 'rm ~/ok'");
    assert_eq!(results(&r, 1), "passed failed");
}

#[test]
fn a_check_or_set_up_that_changes_tracked_files_fails() {
    for change in
        ["echo good >f1.1", "echo good >f1.1; git commit -qam fix", "rm .git; echo good >f1.1"]
    {
        let r = checked(&[change, "grep -q good f1.1"]);
        has(&r.refuses("submit", "verify_failed"), "changed tracked files: f1.1");
        assert_eq!(r.sh("git worktree list | wc -l"), "1");
    }
    let r = checked(&["grep -q good f1.1"]);
    r.sh("git config stack.verifySetup 'echo good >f1.1'");
    has(&r.refuses("verify", "verify_failed"), "stack.verifySetup changed tracked files: f1.1");
}

#[test]
fn a_linked_virtualenv_gets_a_warning() {
    let r = checked(&["true"]);
    r.sh(
        "mkdir ~/venv; touch ~/venv/pyvenv.cfg; git config stack.verifySetup 'ln -s ~/venv .venv'",
    );
    has(&r.stack("verify"), "links the virtualenv .venv");
}

#[test]
fn hidden_variables_reach_neither_checks_nor_their_set_up() {
    let r = checked(&["env >~/check"]);
    r.sh("git config stack.verifySetup 'env >~/setup'; git config --add stack.hideEnv '*_TOKEN'
          git config --add stack.hideEnv SECRET; A_TOKEN=hidden SECRET=hidden SECRETS=shown stack verify");
    for file in ["../check", "../setup"] {
        lacks(&r.read(file), "hidden");
        has(&r.read(file), "SECRETS=shown");
    }
    r.sh("git config --add stack.hideEnv '[a'");
    has(&r.refuses("verify --again", "invalid_config"), "[a");
}

#[test]
fn a_trusted_pre_hook_that_has_changed_stops_the_action() {
    const HOOK: &str = ".stack/hooks/pre-submit";
    let r = Repo::stacked(&[1]);
    r.script(HOOK, "exit 1");
    r.sh("stack amend --all; stack hooks trust");
    for (change, why) in [
        ("touch .stack/hooks/.DS_Store".into(), "a file beside it has changed"),
        (format!("chmod -x {HOOK}"), "no longer executable"),
        (format!("rm {HOOK}"), "has been deleted"),
    ] {
        r.sh(&change);
        has(&r.refuses("submit", "hook_veto"), why);
        r.sh("git clean -qf; git checkout -q .");
    }
    assert_eq!(r.origin().branches(), "main");
    r.sh(&format!("rm {HOOK}; stack hooks trust; stack submit"));
}

#[test]
fn a_trusted_pre_hook_cannot_be_deleted_by_the_commits_that_it_guards() {
    let r = Repo::planned(&[1]);
    r.script(".stack/hooks/pre-submit", "exit 1");
    r.sh("git add .; git commit -qm hook; stack hooks trust; stack start; rm -r .stack; stack commit-phase");
    has(&r.refuses("submit", "hook_veto"), "has been deleted");
    has(&r.refuses("submit --dry-run", "hook_veto"), "has been deleted");
}

#[test]
fn a_check_that_deletes_its_checkout_or_floods_is_named() {
    let said = checked(&["rm -rf \"$PWD\"", "true"]).exits(1, "verify");
    has(&said, "deleted its checkout");
    let said = checked(&["seq 5000; false"]).exits(1, "verify");
    has(&said, "earlier output is left out");
    lacks(&said, "4800");
    has(&said, "4801");
}
