//! The scripts in `hooks/`. Stand-ins for `gh` and `glab` record their arguments and reach nothing.

use crate::harness::*;

/// `list` prints `$HOME/open`; anything else is logged an argument to a line.
const STAND_IN: &str = "if [ \"$2\" = list ]; then cat \"$HOME/open\"; else printf '%s\\n' \"$@\" >>\"$HOME/calls\"; fi";

fn with_forge_hook(name: &str, nothing_open: &str) -> Repo {
    let r = Repo::stacked(&[1, 1]);
    r.script(&format!("../bin/{name}"), STAND_IN);
    r.write("../open", nothing_open);
    r.sh(&format!(
        "stack hooks install {name}; stack ticket edit 2 --name='--web $(x)'; stack submit"
    ));
    r
}

fn calls_on_completing(r: &Repo) -> String {
    r.write("../calls", "");
    r.sh("stack ticket reopen 2; stack complete 2");
    r.read("../calls")
}

#[test]
fn the_gh_script_opens_one_pull_request_against_the_parent() {
    let r = with_forge_hook("gh", "");
    has(
        &calls_on_completing(&r),
        "pr\ncreate\n--base=stack/p-t1\n--head=stack/p-t2\n--title=--web $(x)\n--body-file=",
    );
    r.write("../open", "stack/p-t1 http://127.0.0.1/pull/2\n");
    assert_eq!(calls_on_completing(&r), "");
    r.write("../open", "main http://127.0.0.1/pull/2\n");
    assert_eq!(calls_on_completing(&r), "pr\nedit\nhttp://127.0.0.1/pull/2\n--base=stack/p-t1\n");
}

#[test]
fn the_glab_script_opens_one_merge_request_against_the_parent() {
    let r = with_forge_hook("glab", "[]");
    let calls = calls_on_completing(&r);
    has(
        &calls,
        "mr\ncreate\n--yes\n--source-branch=stack/p-t2\n--target-branch=stack/p-t1\n--title=--web $(x)\n--description=The intent.",
    );
    r.write("../open", r#"[{"iid":2}]"#);
    assert_eq!(calls_on_completing(&r), "mr\nupdate\nstack/p-t2\n--target-branch=stack/p-t1\n");
}

#[test]
fn neither_opens_a_review_for_a_merged_ticket() {
    for name in ["gh", "glab"] {
        let r = with_forge_hook(name, "");
        assert_eq!(each(&r.json("ticket edit 1 --merged")["hooks"], "result"), "ok");
        assert!(!r.exists("../calls"));
    }
}

#[test]
fn the_git_hooks_offer_the_phase_and_tell_of_a_commit_to_adopt() {
    let r = Repo::planned(&[2]);
    r.sh("git config core.hooksPath ../githooks; stack hooks install git; stack start; echo a >a; git add a");
    let ran = r.try_sh("GIT_EDITOR=true git commit -q");
    assert_eq!(r.log("main.."), "phase 1.1");
    has(&ran.err, "adopts it as 1/1 \"phase 1.1\"");
    r.sh("stack commit-phase; echo b >b");
    lacks(&r.stack("commit-phase -m mine"), "adopts");
    assert_eq!(r.try_sh("git switch -q main; git commit -q --allow-empty -m elsewhere").err, "");
    assert!(!r.exists(".git/hooks"));
}

#[test]
fn installing_overwrites_nothing() {
    let r = Repo::new();
    r.write(".git/hooks/post-commit", "mine");
    assert_eq!(each(&r.json("hooks install git")["scripts"], "result"), "installed occupied");
    assert_eq!(each(&r.json("hooks install git")["scripts"], "result"), "unchanged occupied");
    assert_eq!(r.read(".git/hooks/post-commit"), "mine");
    has(&r.refuses("hooks install", "usage"), "glab");
}

#[test]
fn no_review_is_opened_for_a_branch_that_was_never_pushed() {
    for name in ["gh", "glab"] {
        let r = with_forge_hook(name, "");
        r.origin().sh("git branch -qD stack/p-t2");
        has(&r.exits(4, "complete"), "is not on the remote");
        assert!(!r.exists("../calls"));
        r.sh("stack submit; stack hooks retry");
        has(&r.read("../calls"), "create");
    }
}
