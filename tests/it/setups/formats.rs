//! Other ways of storing refs and naming objects, and the oldest git.

use super::layouts::linked;
use super::whole_loop::{Loop, clone, forge};
use crate::harness::tools::{old_git, require_git};
use crate::harness::*;

const REFTABLE: &str = "--ref-format=reftable";
const SHA256: &str = "--object-format=sha256";

/// Three tickets in a clone that was made with these options.
fn three_tickets(options: &str) -> Repo {
    let r = clone(&forge("", ""), options);
    r.import(&[1, 1, 1]);
    r.build(&[1, 1, 1]);
    r
}

/// Makes two tests of each scenario: with refs in files, and in reftables.
macro_rules! in_each_storage {
    ($($scenario:ident,)+) => {$(
        mod $scenario {
            #[test]
            fn files() {
                super::$scenario(super::three_tickets(""));
            }

            #[test]
            #[ignore = "needs git 2.45"]
            fn reftable() {
                super::require_git(45);
                super::$scenario(super::three_tickets(super::REFTABLE));
            }
        }
    )+};
}

in_each_storage!(
    other_worktrees_are_seen_and_moved,
    a_stopped_cherry_pick_or_revert_is_seen,
    reflogs_are_read_and_written,
    pins_outlast_garbage_collection_and_then_go,
    a_branch_that_moves_meanwhile_is_not_overwritten,
    trunk_is_the_remotes_head_and_a_first_commit_may_be_missing,
);

#[test]
#[ignore = "needs git 2.45"]
fn with_reftable() {
    require_git(45);
    let forge = forge("", "");
    let r = clone(&forge, REFTABLE);
    let no_files = "test -z \"$(find .git/refs -type f ! -name heads)\"; test ! -e .git/logs; grep -q invalid .git/HEAD";
    Loop { always: no_files, ..Loop::default() }.run(&r, &forge);
    has(&r.sh("git reflog -1 stack/p-t3"), "stack: redo sync");

    r.write(".git/reftable/tables.list.lock", "");
    has(&r.refuses("amend 3/1 -m reworded", "git"), ".git/reftable/tables.list.lock");
}

#[test]
#[ignore = "slow"]
fn with_sha256() {
    let forge = forge(SHA256, "");
    let r = clone(&forge, "");
    Loop::default().run(&r, &forge);
    assert_eq!(r.rev("HEAD").len(), 64);
    assert_eq!(r.show()["tickets"][2]["phases"][0]["commit"], r.rev("HEAD"));
    r.sh("echo changed >f3; stack absorb");
    assert_eq!(r.sh("git show HEAD:f3"), "changed");
}

#[test]
#[ignore = "needs git 2.45"]
fn with_reftable_and_sha256_in_a_worktree_of_a_shallow_bare_clone() {
    require_git(45);
    let forge = forge(SHA256, "");
    let bare = clone(&forge, &format!("{REFTABLE} --bare --depth 1"));
    bare.sh("git worktree add -q ../trunk main");
    let r = linked(&bare);
    Loop::default().run(&r, &forge);
    assert_eq!(r.read("../trunk/later"), "later\n");
}

#[test]
#[ignore = "needs git 2.39"]
fn on_git_2_39() {
    let git = old_git();
    let forge = forge("", &format!("mkdir ~/bin; ln -s '{}' ~/bin/git", git.display()));
    let r = clone(&forge, "");
    r.script(".git/hooks/post-rewrite", "cat >>~/rewritten");
    Loop::default().run(&r, &forge);
    has(&r.sh("git version"), "2.39.");
    has(&r.read("../rewritten"), &r.rev("HEAD"));
}

fn other_worktrees_are_seen_and_moved(r: Repo) {
    r.sh("git worktree add -q ../second stack/p-t2");
    let second = r.at("../second");
    r.refuses("switch 2", "worktree_busy");
    r.on_trunk("echo trunk >f3.1");
    r.exits(3, "restack");
    second.stack("abort");
    assert_eq!((r.branch(), r.changes()), ("stack/p-t3".into(), String::new()));
    r.sh("echo amended >f1.1; stack amend 1/1");
    assert_eq!((second.read("f1.1"), second.changes()), ("amended\n".into(), String::new()));
}

fn a_stopped_cherry_pick_or_revert_is_seen(r: Repo) {
    for command in ["cherry-pick", "revert"] {
        assert_eq!(r.try_sh(&format!("git {command} main~")).code, 1);
        has(&r.refuses("amend 1/1 -m new", "operation_in_progress"), command);
        r.sh(&format!("git {command} --abort"));
    }
}

fn reflogs_are_read_and_written(r: Repo) {
    r.sh("git branch -m stack/p-t1 renamed");
    assert_eq!(r.tickets("branch"), "renamed stack/p-t2 stack/p-t3");

    r.sh("git commit -q --allow-empty -m 'by hand'");
    let tip = r.rev("HEAD");
    r.sh("git switch -q main; git branch -qD stack/p-t3; stack doctor --fix");
    assert_eq!(r.rev("stack/p-t3"), tip);

    r.sh("stack ticket add t4; stack phase add 4 p; stack start 4; git switch -q -");
    assert_eq!(r.branch(), "main");

    r.sh(
        "git push -q origin stack/p-t2; stack switch 2; stack amend 2/1 -m reworded; stack submit",
    );
    assert_eq!(r.origin().rev("stack/p-t2"), r.rev("HEAD"));
}

fn pins_outlast_garbage_collection_and_then_go(r: Repo) {
    let before = r.rev("HEAD");
    r.sh("stack amend 1/1 -m reworded; git reflog expire --expire=now --all; git gc -q --prune=now; stack undo");
    assert_eq!(r.rev("HEAD"), before);
    r.sh("git config stack.historyLimit 1; stack amend 1/1 -m again");
    assert_eq!(r.sh("git for-each-ref refs/stack/keep").lines().count(), 1);
}

fn a_branch_that_moves_meanwhile_is_not_overwritten(r: Repo) {
    r.sh("stack phase add 3 more; echo more >more");
    r.script(".git/hooks/commit-msg", "git update-ref HEAD HEAD~");
    assert_eq!(r.json_exits(1, "commit-phase")["error"]["code"], "ref_moved");
    assert_eq!(r.rev("HEAD"), r.rev("stack/p-t2"));
}

fn trunk_is_the_remotes_head_and_a_first_commit_may_be_missing(r: Repo) {
    r.sh("git push -q origin main:develop; git remote set-head origin develop
          git switch -q --orphan unborn; stack plan new other; stack plan use other; stack ticket add one");
    has(&r.stack("status"), "develop");
}

#[test]
fn an_unknown_extension_or_storage_is_refused() {
    for setting in ["refStorage other", "unheardOf true"] {
        let r = Repo::planned(&[1]);
        r.sh(&format!(
            "git config core.repositoryFormatVersion 1; git config extensions.{setting}"
        ));
        r.refuses("start", "unsupported_repository");
    }
}

#[test]
fn refs_in_files_cost_no_process() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("git worktree add -q ../second main; GIT_TRACE=~/trace stack status; GIT_TRACE=~/trace stack amend 1/1 -m new");
    let trace = r.read("../trace");
    has(&trace, "git var");
    for command in [
        "for-each-ref",
        "symbolic-ref",
        "update-ref",
        "show-ref",
        "rev-parse",
        "cat-file",
        "git log",
    ] {
        lacks(&trace, command);
    }
}
