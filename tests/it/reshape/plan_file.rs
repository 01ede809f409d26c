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

#[test]
fn a_heading_means_the_commit_that_it_names() {
    let r = Repo::new();
    r.sh("for it in 'create a a' 'create b b' 'commit wip y' 'commit wip z'; do set -- $it; echo >$3; stack $1 -am $2; done
          echo >h; git add h; git commit -qm by-hand");
    let (export, tree) = (r.stack("plan export"), top_tree(&r));
    let heading = |name, at: &str| format!("### {name} [{}]", &r.rev(at)[..7]);
    let (y, by_hand) = (heading("wip", "HEAD~2"), heading("by-hand", "HEAD"));
    let moved =
        |old: &str, new: &str| export.replace(old, "").replace("## 2", &format!("{new}\n\n## 2"));
    r.write("../plan.md", &export);
    has(&r.stack("plan import ../plan.md --update"), "already matches");
    r.write("../plan.md", &moved(&y, "### wip").replace(&heading("wip", "HEAD~"), "### wip"));
    has(&r.refuses("plan import ../plan.md --update --yes", "invalid_plan_file"), "several phases");
    for (old, new, files) in [
        (&y, y.clone(), "a y"),
        (&y, y.replace("wip", "Why"), "a y"),
        (&by_hand, by_hand.clone(), "a h"),
    ] {
        r.write("../plan.md", &moved(old, &new));
        has(
            &r.refuses("plan import ../plan.md --update", "needs_input"),
            &old[old.len() - 8..][..7],
        );
        r.stack("plan import ../plan.md --update --yes");
        assert_eq!(r.sh("git diff --name-only main stack/a | xargs"), files);
        assert_eq!(top_tree(&r), tree);
        r.stack("undo");
    }
}
