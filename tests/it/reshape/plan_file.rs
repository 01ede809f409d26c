//! The plan file as the rebase script.

use super::{layout, top_tree};
use crate::harness::*;
use crate::terminal::{answer, on_terminal};

/// A plan file in which `t1` is a heading, and `1.2` a phase with its task.
fn write_plan(r: &Repo, items: &str) {
    let lines = items.split(' ').map(|item| match item.contains('.') {
        true => format!("### phase {item}\n- [x] task {item}\n"),
        false => format!("## {item}\n"),
    });
    r.write("../plan.md", &format!("# p\n\nThe intent.\n{}", lines.collect::<String>()));
}

#[test]
fn the_branches_follow_the_file_once_the_user_agrees() {
    for (items, after) in [
        ("t2 2.1 2.2 t1 1.1 1.2", "t2:2.1,2.2 t1:1.1,1.2"),
        ("t1 1.2 1.1 t2 2.1 2.2", "t1:1.2,1.1 t2:2.1,2.2"),
        ("t1 1.1 2.2 1.2 t2 2.1", "t1:1.1,2.2,1.2 t2:2.1"),
        ("t1 1.1 new 1.2 t2 2.1 2.2", "t1:1.1 new:1.2 t2:2.1,2.2"),
        ("t1 1.1 1.2 2.1 2.2", "t1:1.1,1.2,2.1,2.2"),
        ("first 2.2 t2 2.1 1.1 t1 1.2", "first:2.2 t2:2.1,1.1 t1:1.2"),
    ] {
        let r = Repo::stacked(&[2, 2]);
        let (before, tree) = (r.snapshot(), top_tree(&r));
        write_plan(&r, items);
        has(&r.refuses("plan import ../plan.md --update", "needs_input"), " will be ");
        r.stack("plan import ../plan.md --update --yes");
        assert_eq!((layout(&r), top_tree(&r)), (after.into(), tree), "{items}");
        has(&r.stack("plan import ../plan.md --update"), "already matches");
        r.stack("undo");
        assert_eq!(r.snapshot(), before, "{items}");
    }
}

#[test]
fn a_file_cannot_lose_a_commit_and_one_with_no_phase_goes_with_the_one_before() {
    let r = Repo::stacked(&[2, 1]);
    for (items, code) in [("t1 1.1 t2 2.1", "already_committed"), ("t1 1.1 1.2", "already_started")]
    {
        write_plan(&r, items);
        r.refuses("plan import ../plan.md --update --yes", code);
    }
    r.sh("echo x >x; git add x; git commit -qm by-hand");
    write_plan(&r, "t1 2.1 1.1 t2 1.2");
    r.stack("plan import ../plan.md --update --yes");
    assert_eq!(layout(&r), "t1:2.1,by-hand,1.1 t2:1.2");
}

#[test]
fn the_editor_shows_what_will_happen_and_keeps_a_refused_edit() {
    let r = Repo::stacked(&[2]);
    r.script("../editor", "sed -i 's/^### phase 1.2/## Upper\\n\\n&/' \"$1\"");
    for (keys, end, after) in
        [("n", "Your edit is kept", "t1:1.1,1.2"), ("y", "exit=0", "t1:1.1 upper:1.2")]
    {
        let mut session = on_terminal(&r, "GIT_EDITOR=../editor stack plan edit --editor");
        session.exp_string("stack/p-upper will be created").unwrap();
        answer(&mut session, "Go ahead?", keys);
        session.exp_string(end).unwrap();
        assert_eq!(layout(&r), after);
    }
}
