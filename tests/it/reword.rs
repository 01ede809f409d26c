//! Nothing goes into a commit, or stays out of one, by surprise.

use crate::harness::*;
use crate::terminal::{answer, on_terminal};

#[test]
fn reword_takes_no_files() {
    let r = Repo::stacked(&[2, 1]);
    r.sh("echo notes >notes.txt; echo staged >>shared; git add shared; echo edit >>f1.1");
    let (changes, tree) = (r.changes(), r.rev("HEAD^{tree}"));
    lacks(&r.stack("reword 1/1 -m 'Better words'"), "warning");
    r.sh("GIT_EDITOR=\"sed -i.old s/phase/Edited/\" stack reword");
    assert_eq!(r.log("main..HEAD"), "Better words, phase 1.2, Edited 2.1");
    assert_eq!((r.changes(), r.rev("HEAD^{tree}")), (changes.clone(), tree));
    r.assert_stacked();
    has(&r.stack("reword 1/1 -m 'Better words'"), "unchanged");
    r.refuses("reword -m ' '", "empty_message");
    has(&r.stack("undo"), "Undid: reword");
    assert_eq!(r.changes(), changes);
}

#[test]
fn a_terminal_asks_before_amend_takes_untracked_files() {
    for (keys, left) in [("n", "?? notes.txt"), ("y", "")] {
        let r = Repo::stacked(&[1]);
        r.sh("echo notes >notes.txt; echo edit >>f1.1");
        let mut session = on_terminal(&r, "stack amend -m Better");
        session.exp_string("notes.txt").unwrap();
        answer(&mut session, "Add 1 untracked file", keys);
        session.exp_string("exit=0").unwrap();
        assert_eq!((r.changes(), r.log("main..HEAD")), (left.into(), "Better".into()));
    }
}

#[test]
fn a_commit_says_what_it_left_out() {
    for command in ["commit-phase", "commit-phase -- f1.1", "amend", "absorb", "commit-phase -n"] {
        let r = Repo::planned(&[2]);
        r.build(&[1]);
        r.sh("echo stale >f1.1; git add f1.1; echo edit >>shared; echo new >new");
        let warnings = r.json(command)["warnings"].take();
        assert_eq!(warnings[0], "these changes were left uncommitted: shared, new", "{command}");
    }
}
