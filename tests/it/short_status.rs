//! `stack status --short`.

use crate::harness::*;

const KEPT: &str = ".git/stack/short-status.json";

/// The answer, once it is also kept.
fn kept_answer(r: &Repo) -> String {
    r.until(&format!("stack status --short >/dev/null && test -s {KEPT}"));
    r.sh("stack status --short")
}

#[test]
fn the_short_status_is_one_line_or_nothing() {
    let r = Repo::planned(&[2, 1]);
    assert_eq!(r.sh("stack status --short; cd ..; stack status --short 2>&1"), "");
    r.sh("stack start; echo ours >shared; stack commit-phase");
    assert_eq!(r.sh("stack status --short 2>&1"), "t1 1/2 [1/2]");
    r.sh("stack submit --draft; git commit -q --amend -m other
          git switch -q main; echo theirs >shared; git commit -qam moved; git push -q; git switch -q -");
    assert_eq!(r.sh("stack status -s"), "t1 1/2 [1/2] restack push");
    r.exits(3, "restack");
    assert_eq!(r.json("status --short")["current"]["conflict"], true);
    assert_eq!(r.sh("git reset -q --hard; git switch -q main; stack status -s"), "");
}

#[test]
fn it_asks_for_a_push_when_the_full_status_does() {
    let r = Repo::stacked(&[1]);
    r.sh("stack submit; git branch -m other; git branch --unset-upstream");
    has(&r.stack("status"), "needs push");
    assert_eq!(r.sh("stack status -s"), "t1 1/1 [1/1] push");
}

#[test]
fn a_kept_answer_needs_no_database_and_a_damaged_one_is_replaced() {
    let r = Repo::stacked(&[1, 1]);
    assert_eq!(kept_answer(&r), "t2 2/2 [1/1]");
    r.write(KEPT, &r.read(KEPT).replace(r#""ticket":"t2""#, r#""ticket":"kept""#));
    assert_eq!(r.sh("stack status --short"), "kept 2/2 [1/1]");
    r.write(KEPT, "{");
    assert_eq!(r.sh("stack status --short"), "t2 2/2 [1/1]");
}

#[test]
fn a_kept_answer_gives_way_to_every_kind_of_change() {
    check_every_kind_of_change(&Repo::stacked(&[1, 1, 1]));
}

#[test]
#[ignore = "needs git 2.46"]
fn with_reftables_too() {
    tools::require_git(46);
    let r = Repo::stacked(&[1, 1, 1]);
    r.sh("rm -r .git/logs; git refs migrate --ref-format=reftable");
    kept_answer(&r);
    assert_eq!(r.sh("s=$(command -v stack); PATH= $s status --short"), "t3 3/3 [1/1]");
    check_every_kind_of_change(&r);
}

fn check_every_kind_of_change(r: &Repo) {
    let commit_on = |branch: &str| {
        format!("git branch -f {branch} $(git commit-tree -p {branch} -m more {branch}^{{tree}})")
    };
    for (script, expected) in [
        ("stack phase add 3 More", "t3 3/3 [1/2]"),
        ("stack submit --draft", "t3 3/3 [1/2]"),
        ("git commit -q --allow-empty -m more", "t3 3/3 [1/2] push"),
        (&commit_on("stack/p-t2"), "t3 3/3 [1/2] restack push"),
        ("git reset -q --hard HEAD~2", "t3 3/3 [0/2] restack push"),
        ("git switch -q stack/p-t1", "t1 1/3 [1/1]"),
        (&commit_on("main"), "t1 1/3 [1/1] restack"),
        ("git switch -q --detach", ""),
        ("git switch -qc other", ""),
        (
            "git switch -q --detach; git branch -M stack/p-t1 other; git switch -q other",
            "t1 1/3 [1/1] restack",
        ),
    ] {
        kept_answer(r);
        r.sh(script);
        let answer = r.sh("stack status --short");
        r.sh(&format!("rm {KEPT}"));
        assert_eq!(answer, r.sh("stack status --short"), "{script}");
        assert_eq!(answer, expected, "{script}");
    }
}
