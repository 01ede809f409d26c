//! Kills each kind of command at every fault point, inside git, and at random moments.

mod disks;
mod locks;
mod trial;

use trial::{Scene, Trap};

use crate::harness::sample::quick_or_full;
use crate::harness::tools::require_git;
use crate::harness::*;

/// Two tickets with commits and one not started, beside an edit and an untracked file.
///
/// The second ticket turns a file into a folder, adds a link, and edits the top of `shared`.
fn stack() -> Repo {
    Repo::cached((), || {
        let r = Repo::new();
        // With fixed dates, a command that is run again makes the same commits.
        r.write(
            "../env",
            "GIT_AUTHOR_DATE=1700000000 +0000\nGIT_COMMITTER_DATE=1700000000 +0000\n",
        );
        r.sh("for f in notes gone kind; do echo $f >$f; done; git add .; git commit -qm more; git push -q");
        r.import(&[1, 2, 1]);
        r.sh("stack start; echo 1.1 >f1.1; stack commit-phase; stack start --force
          rm kind; mkdir kind; echo 2.1 >kind/f2.1; ln -s shared link; sed -i 1s/1/ours/ shared
          stack commit-phase; echo edit >>notes; echo untracked >mine");
        r
    })
}

/// Trunk edits this line of `shared`, and adds and deletes files.
fn move_trunk(r: &Repo, line: u32) {
    r.sh(&format!(
        "git switch -q main; mkdir -p a/b; seq 3000 >a/b/new; git rm -q gone; sed -i {line}s/$/-theirs/ shared
         git add a shared; git commit -qm trunk; git switch -q -"
    ));
}

fn behind() -> Repo {
    Repo::cached((), || {
        let r = stack();
        move_trunk(&r, 10);
        r
    })
}

/// A restack will conflict, while edits both staged and not are set aside.
fn clashing() -> Repo {
    let r = stack();
    move_trunk(&r, 1);
    r.sh("git add notes; echo unstaged >>notes");
    r
}

fn paused() -> Repo {
    let r = clashing();
    r.exits(3, "restack");
    r
}

/// The first ticket has been squashed into the remote's trunk, and its branch deleted there.
fn merged() -> Repo {
    let r = after(stack(), "stack submit 1; git pack-refs --all");
    r.other().sh("git merge -q --squash origin/stack/p-t1; sed -i 10s/10/theirs/ shared
         git commit -qam squashed; git push -q origin main :stack/p-t1");
    r
}

fn after(r: Repo, script: &str) -> Repo {
    r.sh(script);
    r
}

const RESOLVE: &str = "seq 10 | sed 1s/1/both/ >shared; git add shared";

macro_rules! scenes {
    ($($(#[$attribute:meta])* $name:ident: $scene:expr,)*) => {
        const RANDOM_KILLS: usize = 500_usize.div_ceil([$(stringify!($name)),*].len());
        $(#[test]
        $(#[$attribute])*
        fn $name() {
            let scene: Scene = $scene;
            let seed = stringify!($name).bytes().map(u64::from).sum();
            scene.kill_at_fault_points(seed);
            scene.kill_inside_git();
            scene.kill_at_random(seed, quick_or_full(1, RANDOM_KILLS));
        })*
    };
}

scenes! {
    first_plan: {
        let r = Repo::new();
        r.write("../plan.md", "# p\n## t1\n### one\n- [ ] task\n");
        Scene::new(r, "plan import ../plan.md")
    },
    plan_edit: Scene::new(stack(), "ticket drop 3"),
    start: Scene::new(after(stack(), "stack hooks install log; git switch -q main"), "start 3 --force").with(Trap::Checkout),
    start_in_a_worktree: Scene::new(stack(), "start 3 --force --worktree ../tree").with(Trap::Checkout),
    commit_phase: Scene::new(stack(), "commit-phase"),
    amend: Scene::new(after(stack(), "echo more >>f1.1"), "amend 1/1 -- f1.1"),
    #[ignore = "slow"]
    fold: Scene::new(stack(), "fold"),
    #[ignore = "slow"]
    reorder: Scene::new(after(stack(), "stack switch 1"), "ticket move 2 1").with(Trap::Checkout),
    absorb: Scene::new(after(stack(), "echo 1.1+ >f1.1; echo 2.1+ >kind/f2.1"), "absorb"),
    restack: Scene::new(after(behind(), "git worktree add -q ../tree stack/p-t1"), "restack").with(Trap::Checkout),
    #[ignore = "slow"]
    restack_by_merges: Scene::new(after(behind(), "stack submit --all --draft"), "restack --merge").with(Trap::Checkout),
    pause: Scene::new(clashing(), "restack").with(Trap::Checkout),
    continue_to_the_end: Scene::new(after(paused(), RESOLVE), "continue"),
    continue_to_a_conflict: {
        let r = after(stack(), "sed -i 1s/ours/again/ shared; stack commit-phase -- shared");
        move_trunk(&r, 1);
        r.exits(3, "restack");
        Scene::new(after(r, RESOLVE), "continue").with(Trap::Checkout)
    },
    abort: Scene::new(paused(), "abort").with(Trap::Checkout),
    sync: Scene::new(merged(), "sync").with(Trap::Checkout).with(Trap::Refs),
    #[ignore = "needs git 2.46"]
    sync_with_a_reftable: {
        require_git(46);
        let r = after(merged(), "rm -r .git/logs; git refs migrate --ref-format=reftable");
        assert!(r.exists(".git/reftable/tables.list"));
        Scene::new(r, "sync").with(Trap::Refs)
    },
    submit: Scene::new(stack(), "submit --all --draft").with(Trap::Refs),
    switch: Scene::new(behind(), "switch trunk").with(Trap::Checkout),
    undo_a_restack: Scene::new(after(behind(), "stack restack"), "undo").with(Trap::Checkout),
    undo_a_commit: Scene::new(after(stack(), "stack commit-phase"), "undo"),
    undo_a_worktree: Scene::new(after(stack(), "stack start 3 --force --worktree ../tree"), "undo"),
    redo: Scene::new(after(stack(), "echo more >>f1.1; stack amend 1/1 -- f1.1; stack undo"), "redo"),
    recovery: Scene::new(behind(), "restack").recovering_from("index_written:1"),
}
