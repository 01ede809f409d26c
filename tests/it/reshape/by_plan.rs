//! `split --by-plan`.

use super::{layout, top_tree};
use crate::harness::*;
use crate::terminal::{answer, on_terminal};

/// Three tickets with scopes, and a change for the first and the last that is not committed.
fn big_change() -> Repo {
    let r = Repo::planned(&[2, 1, 1]);
    r.sh("stack ticket edit 1 --scope db --scope shared --accept 'test ! -e ui'; stack ticket edit 2 --scope api
          stack ticket edit 3 --scope ui --scope '*.md' --accept 'test -e db/schema'
          mkdir db ui; echo s >db/schema; echo u >ui/page; git rm -q shared");
    r
}

#[test]
fn a_branch_becomes_the_plans_tickets_and_is_left_alone() {
    let r = big_change();
    r.sh("git switch -qc big; git add .; git commit -qm big; git switch -q main; git commit -q --allow-empty -m later");
    let source = r.rev("big");
    let before = r.snapshot();
    r.stack("split --by-plan --from big --dry-run");
    assert_eq!(r.snapshot(), before);
    has(&r.stack("split --by-plan --from big"), "stack verify --all");
    assert_eq!((top_tree(&r), r.rev("big")), (r.rev("big^{tree}"), source));
    r.sh("stack verify --all; stack restack");
    assert_eq!(layout(&r), "t1:t1 t3:3.1");
    assert_eq!(r.sh("git diff --name-status main stack/p-t1"), "A\tdb/schema\nD\tshared");
    r.sh("stack undo; stack undo");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn uncommitted_changes_are_split_and_unclear_files_are_listed_or_asked_about() {
    let r = big_change();
    r.sh("echo n >notes; echo d >db/README.md; stack ticket edit 3 --scope ui --scope '**/*.md'");
    let said = r.refuses("split --by-plan", "needs_input");
    has(&said, "notes is in no ticket's scope");
    has(&said, "db/README.md is in the scopes of t1, t3");
    let changes = r.changes();
    let mut session = on_terminal(&r, "stack split --by-plan --assign '**/*.md=t3'");
    answer(&mut session, "notes is in no scope", "j\n");
    session.exp_string("exit=0").unwrap();
    assert_eq!((r.changes(), r.branch()), (changes, "main".into()));
    assert_eq!(r.sh("git diff --name-only stack/p-t1 stack/p-t2"), "notes");
    assert_eq!(top_tree(&r), r.sh("git add -A; git write-tree"));
    r.stack("submit --all");
}
