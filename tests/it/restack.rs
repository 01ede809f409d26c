//! `stack restack`, and the edits that restack.

use crate::harness::*;

#[test]
fn every_ticket_follows_trunk_and_keeps_its_commits_as_they_were() {
    let r = Repo::planned(&[2, 1]);
    r.sh("stack start; echo a >a; GIT_AUTHOR_NAME='Ann Other' GIT_AUTHOR_DATE='2020-01-02T03:04:05+0530' stack commit-phase");
    r.sh("echo b >b; git add b; printf 'caf\\351\\n\\n  odd  \\n' | git -c i18n.commitEncoding=ISO-8859-1 commit -q --cleanup=verbatim -F -; stack commit-phase");
    r.sh("stack start; echo c >c; stack commit-phase; git commit -q --allow-empty -m empty");
    let details = || r.sh("git log --format='%an %ae %aI %e %B' main..");
    let (before, old) = (details(), r.sh("git rev-list --reverse main.."));
    r.on_trunk("echo t >t");
    r.script(".git/hooks/post-rewrite", "echo $1 >../rewritten; cat >>../rewritten");
    assert_eq!(r.tickets("needs_restack"), "true false");

    assert_eq!(each(&r.json("restack")["restacked"], "slug"), "t1 t2");
    r.assert_stacked();
    assert_eq!((details(), r.read("t"), r.changes()), (before, "t\n".into(), String::new()));
    let new = r.sh("git rev-list --reverse main..");
    let pairs: String =
        old.lines().zip(new.lines()).map(|(old, new)| format!("{old} {new}\n")).collect();
    assert_eq!(r.read("../rewritten"), format!("rebase\n{pairs}"));
    r.sh("git fsck --strict");

    let settled = r.snapshot();
    has(&r.stack("restack"), "already");
    assert_eq!(r.snapshot(), settled);
}

#[test]
fn a_tree_is_restacked_too() {
    let r = Repo::planned(&[1, 1, 1, 1]);
    r.sh("stack ticket edit 3 --on 1; stack ticket edit 4 --on 2");
    r.build(&[1, 1, 1, 1]);
    r.on_trunk("echo t >t");
    r.stack("restack");
    r.assert_stacked();
    assert_eq!(r.log("main..stack/p-t3"), "phase 1.1, phase 3.1");
    assert_eq!(r.log("main..stack/p-t4"), "phase 1.1, phase 2.1, phase 4.1");
    has(&r.stack("status"), "│ ◐ 3 t3   in progress   1/1 phases\n├─╯\n◐ 1 t1");
}

#[test]
fn edits_and_stashes_survive_whatever_rebase_settings_say() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("git commit -q --allow-empty -m 'fixup! phase 2.1'; git branch bystander HEAD~
          git config rebase.updateRefs true; git config rebase.autosquash true; git config pull.rebase true");
    r.on_trunk("echo t >t");
    r.sh("echo stashed >f1.1; git stash -q; echo staged >f2.1; git add f2.1; echo edit >>shared; echo new >new");
    let (changes, stash, bystander) =
        (r.changes(), r.sh("git stash list --format=%H"), r.rev("bystander"));
    r.stack("restack");
    assert_eq!(
        (r.changes(), r.sh("git stash list --format=%H"), r.rev("bystander")),
        (changes, stash, bystander)
    );
    assert_eq!(r.log("main.."), "phase 1.1, phase 2.1, fixup! phase 2.1");
}

#[test]
fn an_edit_in_the_way_stops_it_before_anything_moves() {
    let r = Repo::stacked(&[1, 1]);
    r.on_trunk("echo t >>shared");
    r.write("shared", "mine");
    has(&r.refuses("restack", "dirty_worktree"), "shared");
    r.sh("git add shared; git restore --source=HEAD shared");
    has(&r.refuses("restack", "dirty_worktree"), "shared");
}

#[test]
fn content_merges_follow_renames_and_merge_drivers() {
    let r = Repo::planned(&[2]);
    r.sh("echo 'list merge=union' >.gitattributes; echo a >list; git add .; git commit -qm more; stack start");
    r.commit("shared", &SHARED.replace("10", "ten"));
    r.commit("list", "a\nours\n");
    r.on_trunk("git mv shared moved; sed -i 1s/1/one/ moved; echo theirs >>list");
    r.stack("restack");
    assert_eq!(r.read("moved"), SHARED.replace("10", "ten").replacen('1', "one", 1));
    assert_eq!(r.read("list"), "a\ntheirs\nours\n");
}

#[test]
fn signed_commits_stay_signed() {
    let r = Repo::planned(&[1, 1]);
    // Stands in for gpg, as git's `gpg.program` allows, so that the test needs no keys.
    r.script("../signer", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'");
    r.sh("git config gpg.program \"$PWD/../signer\"; git config commit.gpgSign true");
    r.build(&[1, 1]);
    let signatures = || r.sh("git rev-list main.. | git cat-file --batch | grep -c ^gpgsig");
    assert_eq!(signatures(), "2");
    r.sh("git config --unset commit.gpgSign");
    r.on_trunk("echo t >t");
    r.sh("git config gpg.program false");
    r.refuses("restack", "git");
    r.sh("git config gpg.program \"$PWD/../signer\"; stack restack");
    assert_eq!(signatures(), "2");
}

#[test]
fn a_plain_merge_of_trunk_is_dropped_aloud() {
    let r = Repo::planned(&[2]);
    r.build(&[1]);
    r.on_trunk("echo t >t");
    r.sh("git merge -q --no-edit main");
    r.commit("b", "b");
    r.sh("echo more >b; stack amend");
    assert_eq!(r.sh("git rev-list --merges --count HEAD"), "1");
    r.on_trunk("echo u >u");
    has(&r.stack("restack"), "only merged in");
    assert_eq!(r.log("main.."), "phase 1.1, phase 1.2");
    r.assert_stacked();
}

#[test]
fn a_commit_that_trunk_picked_is_not_doubled() {
    let r = Repo::stacked(&[2]);
    r.sh("git switch -q main; git commit -q --allow-empty -m first; git cherry-pick stack/p-t1~; echo edited >f1.1; git commit -qam edited; git switch -q -");
    has(&r.stack("restack"), "already makes the same change");
    assert_eq!((r.log("main.."), r.tickets("merged")), ("phase 1.2".into(), "false".into()));
    assert_eq!(r.show()["tickets"][0]["phases"][0]["commit"], r.rev("main~"));
}

#[test]
fn another_worktree_follows_if_it_is_clean_and_idle() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.sh("git worktree add -q ../tree stack/p-t2");
    let tree = r.at("../tree");
    r.on_trunk("echo t >t");
    r.stack("restack");
    assert_eq!((tree.read("t"), tree.changes()), ("t\n".into(), String::new()));

    for (make_busy, tidy) in [
        ("echo edit >f2.1", "git restore ."),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~", "git rebase --abort"),
    ] {
        tree.sh(make_busy);
        r.on_trunk("echo more >>t");
        let above = r.sh("git rev-parse stack/p-t2 stack/p-t3");
        let skipped = r.json("restack")["skipped"].take();
        assert_eq!(each(&skipped, "slug"), "t2 t3");
        has(skipped[0]["reason"].as_str().unwrap(), tree.root.to_str().unwrap());
        assert_eq!(
            (r.sh("git rev-parse stack/p-t2 stack/p-t3"), r.tickets("needs_restack")),
            (above, "false true false".into())
        );
        tree.sh(tidy);
        r.stack("restack");
        r.assert_stacked();
    }
}

#[test]
fn abandoning_and_reopening_restack_what_is_above() {
    let r = Repo::stacked(&[1, 1, 1]);
    let kept = r.rev("stack/p-t2");
    r.stack("ticket abandon 2");
    assert_eq!((r.log("main.."), r.rev("stack/p-t2")), ("phase 1.1, phase 3.1".into(), kept));
    assert!(!r.exists("f2.1"));
    r.refuses("submit 2", "invalid_transition");
    r.sh("echo more >f1.1; stack amend 1/1; stack ticket reopen 2");
    assert_eq!(r.log("main.."), "phase 1.1, phase 2.1, phase 3.1");
    r.assert_stacked();
}

#[test]
fn a_started_ticket_can_be_put_on_another() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.refuses("ticket edit 1 --on 3", "cycle");
    r.refuses("ticket edit 1 --on 1", "cycle");
    lacks(&r.stack("ticket edit 2 --on trunk"), "warning");
    assert_eq!(r.log("main.."), "phase 2.1, phase 3.1");
    r.stack("ticket edit 1 --on 3");
    assert_eq!(r.log("main..stack/p-t1"), "phase 2.1, phase 3.1, phase 1.1");
    assert_eq!(each(&r.json("submit --all")["tickets"], "slug"), "t2 t3 t1");
    r.assert_stacked();
}

#[test]
fn the_whole_stack_can_move_to_another_base() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("git switch -qc release main; git commit -q --allow-empty -m release; git switch -q -");
    r.refuses("plan edit --base stack/p-t1", "cycle");
    r.stack("plan edit --base release");
    assert_eq!(
        (r.log("main.."), r.tickets("base_branch")),
        ("release, phase 1.1, phase 2.1".into(), "release stack/p-t1".into())
    );
}

#[test]
fn a_dry_run_moves_nothing() {
    let r = Repo::stacked(&[1, 1]);
    r.on_trunk("echo t >t");
    let before = r.snapshot();
    has(&r.stack("restack --dry-run"), "Restacked 2 t2");
    assert_eq!(r.snapshot(), before);
    r.on_trunk("echo clash >f2.1");
    r.refuses("restack --dry-run", "conflict");
}

#[test]
fn moving_through_the_stack() {
    let r = Repo::stacked(&[1, 1, 1]);
    for (line, branch) in [
        ("up", "stack/p-t3"),
        ("down", "stack/p-t2"),
        ("bottom", "stack/p-t1"),
        ("down", "main"),
        ("up 2", "stack/p-t2"),
        ("switch trunk", "main"),
        ("top", "stack/p-t3"),
        ("switch t1", "stack/p-t1"),
    ] {
        r.stack(line);
        assert_eq!(r.branch(), branch, "{line}");
    }
    r.write("f2.1", "mine");
    has(&r.refuses("up", "dirty_worktree"), "f2.1");
    r.sh("rm f2.1; stack ticket edit 3 --on 1; git worktree add -q ../tree stack/p-t2");
    has(&r.refuses("top", "needs_input"), "forks");
    has(&r.refuses("switch 2", "worktree_busy"), "tree");
}

#[test]
fn a_phase_whose_change_was_beneath_it_is_not_lost_in_silence() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack down; git commit -q --allow-empty -m first; git cherry-pick stack/p-t2; stack restack; stack up");
    has(&r.stack("ticket abandon 1"), "git cherry-pick");
    has(&r.stack("status"), "is no longer on the branch");
}

#[test]
fn a_submodule_that_trunk_moved_is_pointed_out() {
    let r = Repo::new();
    r.sh("git clone -q . sub; git submodule -q add ./ sub; git commit -qm sub");
    r.import(&[1]);
    r.build(&[1]);
    r.on_trunk("git -C sub commit -q --allow-empty -m moved");
    r.sh("git -C sub reset -q --hard HEAD~");
    has(&r.stack("restack"), "git submodule update");
    assert!(r.exists("sub/shared"));
}
