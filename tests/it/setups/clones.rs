//! Clones and checkouts that hold only a part of the repository.

use super::layouts::linked;
use super::whole_loop::{Loop, clone, forge};
use crate::harness::*;

const IS_SHALLOW: &str = "test $(git rev-parse --is-shallow-repository) = true";

#[test]
#[ignore = "slow"]
fn in_a_shallow_clone() {
    let forge = forge("", "");
    let r = clone(&forge, "--depth 1");
    Loop { always: IS_SHALLOW, ..Loop::default() }.run(&r, &forge);
    assert_eq!(r.log("main"), "3, moved, Squash t1, later");
}

#[test]
#[ignore = "slow"]
fn in_a_linked_worktree_of_a_shallow_clone() {
    let forge = forge("", "");
    let r = linked(&clone(&forge, "--depth 1"));
    Loop { always: IS_SHALLOW, ..Loop::default() }.run(&r, &forge);
}

#[test]
fn a_later_shallow_fetch_may_cut_trunk_but_not_a_ticket() {
    let forge = forge("", "");
    let r = clone(&forge, "--depth 1");
    r.import(&[2]);
    r.build(&[2]);
    forge.sh(
        "git rm -q shared; git commit -qm gone; git commit -q --allow-empty -m later; git push -q",
    );
    r.sh("git fetch -q --depth 1; stack sync; stack submit");
    assert_eq!(r.log("HEAD"), "later, phase 1.1, phase 1.2");

    forge.sh("git rm -q old/file; git commit -qm gone; git push -q");
    r.sh("git fetch -q --depth 1 origin stack/p-t1");
    has(&r.refuses("sync", "unsupported_repository"), "git fetch --unshallow");
    r.sh("git fetch -q --unshallow; stack sync");
    assert_eq!(r.sh("git ls-files"), "f1.1\nf1.2");
}

/// Lists the objects that the clone lacks, without fetching them.
const MISSING: &str = "git rev-list --objects --missing=print --all | grep '^?'";

fn partial(filter: &str) -> (Repo, Repo) {
    let forge = forge("", "git -C ../origin.git config uploadpack.allowFilter true");
    (clone(&forge, &format!("--filter={filter}")), forge)
}

#[test]
#[ignore = "slow"]
fn in_a_clone_without_blobs() {
    let (r, forge) = partial("blob:none");
    Loop { always: MISSING, ..Loop::default() }.run(&r, &forge);
}

#[test]
#[ignore = "slow"]
fn in_a_clone_without_trees() {
    let (r, forge) = partial("tree:0");
    Loop { always: MISSING, ..Loop::default() }.run(&r, &forge);
    assert_eq!(r.sh("git config remote.origin.partialCloneFilter"), "tree:0");

    forge.sh("for n in 4 5 6; do echo $n >old/file; git commit -qam $n; done; git push -q");
    r.sh("GIT_TRACE=~/trace stack sync");
    lacks(&r.read("../trace"), "cat-file");
}

#[test]
fn a_partial_clone_fetches_what_shows_that_trunk_picked_a_commit() {
    let (r, forge) = partial("blob:none");
    r.import(&[2]);
    r.stack("start");
    r.commit("shared", &SHARED.replace("10", "ten"));
    r.commit("more", "more\n");
    r.stack("submit");
    forge.sh("git fetch -q; sed 1s/1/one/ shared >new; mv new shared; git commit -qam one
              git cherry-pick -n origin/stack/p-t1~; git commit -qm picked
              sed s/ten/TEN/ shared >new; mv new shared; git commit -qam later; git push -q");
    r.stack("sync");
    assert_eq!(r.log("main.."), "phase 1.2");
}

#[test]
fn a_partial_clone_that_is_offline_says_what_it_needs() {
    let (r, forge) = partial("tree:0");
    r.import(&[1]);
    r.build(&[1]);
    forge.sh("echo new >new; git add new; git commit -qm new; git push -q");
    r.sh("git fetch -q origin main:main; mv ../origin.git ../away.git");
    has(&r.stack("status"), "needs restack");
    has(&r.refuses("restack", "git"), "a partial clone needs its remote");
    r.sh("mv ../away.git ../origin.git; stack restack");
    assert_eq!(r.read("new"), "new\n");
}

fn sparse(options: &str, always: &str) {
    let forge = forge("", "mkdir in out; echo in >in/file; echo out >out/file");
    let r = clone(&forge, "");
    r.sh(&format!("git sparse-checkout set {options} in"));
    Loop {
        each_phase: "echo $phase >>in/file",
        on_trunk: "echo trunk >out/new",
        always: &format!("test ! -e out; git cat-file -e HEAD:out/file; {always}"),
    }
    .run(&r, &forge);
    assert_eq!(forge.sh("git ls-tree --name-only origin/stack/p-t3:out"), "file\nnew");
}

#[test]
#[ignore = "slow"]
fn in_a_sparse_checkout() {
    sparse("--no-sparse-index", "git ls-files -t | grep -x 'S out/file'");
}

#[test]
#[ignore = "slow"]
fn with_a_sparse_index() {
    // The extension that marks an index as sparse, in the file itself.
    sparse("--sparse-index", "grep -q sdir .git/index; git ls-files --sparse | grep -x out/");
}

#[test]
#[ignore = "slow"]
fn with_a_split_index() {
    let forge = forge("", "");
    // Each write makes a new shared index, and deletes the others at once.
    let eager = "-c splitIndex.maxPercentChange=0 -c splitIndex.sharedIndexExpire=now";
    let r = clone(&forge, &format!("-c core.splitIndex=true {eager}"));
    Loop { always: "test -f \"$(git rev-parse --shared-index-path)\"", ..Loop::default() }
        .run(&r, &forge);

    r.script(".git/hooks/pre-commit", "git add -A; exit 1");
    r.write("new", "new\n");
    r.refuses("amend 3/1", "git_hook_failed");
    assert_eq!(r.changes(), "?? new");
}

#[test]
fn undo_and_redo_stage_nothing_in_the_folders_of_a_sparse_index() {
    let r = Repo::planned(&[1]);
    r.sh("mkdir -p in out/deep; echo a | tee in/a out/deep/a; git add in out; git commit -qm more; stack start");
    r.commit("in/a", "ours\n");
    r.on_trunk("echo theirs >out/deep/a; mkdir out/new; echo new >out/new/a");
    r.sh("git sparse-checkout set --sparse-index in");
    for command in ["restack", "undo", "redo"] {
        r.stack(command);
        assert_eq!(r.changes(), "", "{command}");
    }
}
