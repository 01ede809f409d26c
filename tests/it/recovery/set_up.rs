//! `doctor` looks at git, trunk, the remote, hooks and the forge.

use crate::forges::{Host, Which};
use crate::harness::*;

/// The checks that failed.
fn failing(r: &Repo, exit: i32) -> String {
    let mut checks = r.json_exits(exit, "doctor")["checks"].take();
    assert_eq!(each(&checks, "name"), "git trunk remote hooks forge");
    checks.as_array_mut().unwrap().retain(|check| check["ok"] == false);
    each(&checks, "name")
}

#[test]
fn each_part_of_the_set_up_is_checked() {
    assert_eq!(failing(&Repo::new(), 0), "");
    for (mistake, parts, said) in [
        ("git config stack.trunk nope", "trunk", "no such branch"),
        ("git branch dev; git config stack.trunk dev", "remote", "origin has no branch dev"),
        ("mv ../origin.git ../moved", "remote", "cannot read from origin"),
        ("git remote remove origin", "remote", "has no remote"),
        ("mkdir -p .git/stack/hooks; touch .git/stack/hooks/ticket.started", "hooks", "is skipped"),
        ("git config stack.forge gitea", "forge", "not a forge"),
    ] {
        let r = Repo::new();
        r.sh(mistake);
        assert_eq!(failing(&r, 0), parts, "{mistake}");
        has(&r.stack("doctor"), said);
    }
}

#[test]
fn an_old_git_is_a_problem() {
    let r = Repo::new();
    let git = r.sh("command -v git");
    r.script(
        "../bin/git",
        &format!("[ $1 = version ] && exec echo git version 2.38.5; exec '{git}' \"$@\""),
    );
    assert_eq!(failing(&r, 1), "git");
}

#[test]
fn the_forge_is_asked_with_the_token() {
    for which in [Which::Github, Which::Gitlab] {
        let (host, r) = Host::start(which);
        assert_eq!(failing(&r, 0), "");
        r.write("../env", &r.read("../env").replace(&host.token(), "wrong"));
        assert_eq!(failing(&r, 0), "forge");
        assert_eq!(host.writes(), [""; 0]);
    }
}
