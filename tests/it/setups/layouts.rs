//! Where the work tree and the git folder are, and how `stack` is led to them.

use super::whole_loop::{Loop, clone, forge};
use crate::harness::*;

/// A worktree on no branch, beside the clone.
pub fn linked(r: &Repo) -> Repo {
    r.sh("git worktree add -q --detach ../linked main");
    r.at("../linked")
}

#[test]
#[ignore = "slow"]
fn in_a_linked_worktree() {
    let forge = forge("", "");
    let main = clone(&forge, "");
    let r = linked(&main);
    Loop::default().run(&r, &forge);
    assert_eq!((main.rev("HEAD"), main.changes()), (forge.rev("main"), String::new()));
    assert_eq!(main.read("later"), "later\n");
    assert_eq!(main.tickets("merged"), "true false false");
}

#[test]
#[ignore = "slow"]
fn in_a_worktree_of_a_bare_clone() {
    let forge = forge("", "");
    let bare = clone(&forge, "--bare");
    bare.sh("git worktree add -q ../trunk main");
    let r = linked(&bare);
    Loop::default().run(&r, &forge);
    assert_eq!(r.read("../trunk/later"), "later\n");

    bare.refuses("commit-phase", "no_worktree");
    forge.sh("echo last >last; git add last; git commit -qm last; git push -q");
    bare.stack("sync");
    assert_eq!((r.read("last"), r.changes()), ("last\n".into(), String::new()));
}

#[test]
fn a_worktree_that_is_still_being_made_is_passed_over() {
    let r = Repo::stacked(&[1]);
    linked(&r);
    r.write(".git/worktrees/linked/HEAD", &format!("{}\n", "0".repeat(40)));
    r.stack("amend 1/1 -m reworded");
    assert_eq!(r.log("main.."), "reworded");
}

#[test]
#[ignore = "slow"]
fn in_a_worktree_that_was_moved_by_hand() {
    let forge = forge("", "");
    linked(&clone(&forge, ""));
    forge.sh("mv ../linked ../moved");
    Loop::default().run(&forge.at("../moved"), &forge);
    assert!(!forge.exists("../linked"));
}

const MAKE_LIBRARY: &str = "git config --global protocol.file.allow always
    git init -q --template= ../library; git -C ../library commit -q --allow-empty -m first";

const ADVANCE_LIBRARY: &str =
    "git -C lib commit -q --allow-empty -m second; git -C lib push -q origin HEAD:refs/heads/next";

/// The submodule holds an ignored file, which exists nowhere else.
fn with_library() -> (Repo, Repo) {
    let forge = forge("", &format!("{MAKE_LIBRARY}; git submodule -q add \"$HOME/library\" lib"));
    let r = clone(&forge, "--recurse-submodules");
    r.sh("echo secret >~/ignored; git config --global core.excludesFile ~/ignored; echo kept >lib/secret");
    (r, forge)
}

#[test]
#[ignore = "slow"]
fn with_a_submodule_that_a_phase_moves() {
    let (r, forge) = with_library();
    let each_phase = &format!("if [ $phase = 3.1 ]; then {ADVANCE_LIBRARY}; fi");
    Loop { each_phase, always: "grep kept lib/secret", ..Loop::default() }.run(&r, &forge);
    let library = r.at("../library");
    assert_eq!(r.rev("HEAD:lib"), library.rev("next"));
    assert_eq!(r.rev("HEAD~:lib"), library.rev("main"));
}

#[test]
#[ignore = "slow"]
fn with_a_submodule_that_follows_trunk() {
    let (r, forge) = with_library();
    r.sh("git config submodule.recurse true");
    Loop { on_trunk: ADVANCE_LIBRARY, always: "grep kept lib/secret", ..Loop::default() }
        .run(&r, &forge);
    assert_eq!(r.at("lib").rev("HEAD"), r.at("../library").rev("next"));
}

#[test]
fn a_conflict_over_a_submodule_can_be_given_up_or_resolved() {
    let (r, forge) = with_library();
    r.import(&[1]);
    r.sh("stack start; git -C lib commit -q --allow-empty -m mine; stack commit-phase");
    forge.sh(&format!("{ADVANCE_LIBRARY}; git commit -qam trunk; git push -q"));
    let before = r.rev("HEAD");
    has(&r.exits(3, "sync"), "lib");
    r.stack("abort");
    assert_eq!((r.rev("HEAD"), r.changes()), (before, String::new()));
    r.exits(3, "sync");
    r.sh("git -C lib merge -q --no-edit origin/next; git add lib; stack continue");
    assert_eq!((r.rev("HEAD:lib"), r.changes()), (r.at("lib").rev("HEAD"), String::new()));
}

#[test]
#[ignore = "slow"]
fn inside_a_submodule() {
    let forge = forge("", MAKE_LIBRARY);
    let outer = forge.at("../library");
    outer.sh("git submodule -q add \"file://$HOME/origin.git\" inner; git commit -qm inner");
    let before = outer.sh("git for-each-ref; git ls-files --stage");
    Loop::default().run(&outer.at("inner"), &forge);
    assert_eq!(outer.sh("git for-each-ref; git ls-files --stage"), before);
    assert!(outer.exists(".git/modules/inner/stack/state.db"));
    outer.refuses("plan show", "no_plan");
}

#[test]
#[ignore = "slow"]
fn with_a_separate_git_folder_named_as_a_hook_names_it() {
    let forge = forge("", "mkdir ../elsewhere");
    let r = clone(&forge, "--separate-git-dir ../elsewhere/git");
    r.script("../bin/stack", &format!("GIT_DIR=\"$HOME/elsewhere/git\" exec '{BIN}' \"$@\""));
    Loop::default().run(&r, &forge);
    assert_eq!(r.sh("ls -A ../elsewhere"), "git");
}

/// Every command runs from the `pre-commit` hook of a commit that the hook then refuses.
#[test]
#[ignore = "slow"]
fn inside_a_git_hook() {
    let forge = forge("", "");
    let main = clone(&forge, "");
    // git gives a hook `GIT_DIR` only in a linked worktree.
    let r = linked(&main);
    r.script(
        "../bin/stack",
        "rm -f ~/status; WORDS=\"$*\" git commit --allow-empty -m unused; cat ~/out; exit \"$(cat ~/status)\"",
    );
    main.script(
        ".git/hooks/pre-commit",
        &format!(
            "words=$WORDS; unset WORDS; [ -n \"$words\" ] || exit 0
             echo \"$GIT_DIR $GIT_INDEX_FILE\" >~/variables
             '{BIN}' $words >~/out; echo $? >~/status; exit 1"
        ),
    );
    Loop::default().run(&r, &forge);
    let git_dir = main.root.join(".git/worktrees/linked");
    assert_eq!(r.read("../variables"), format!("{0} {0}/index\n", git_dir.display()));
    assert_eq!((main.read("later"), main.changes()), ("later\n".into(), String::new()));
}

#[test]
fn a_commit_that_holds_the_index_is_left_to_finish() {
    let r = Repo::stacked(&[1]);
    r.script(
        ".git/hooks/pre-commit",
        "[ -z \"$STACK_COMMITTING\" ] || exit 0
         stack status >../status; stack --json amend 1/1 >../amend; true",
    );
    r.sh("echo edited >shared; git commit -qam mine");
    has(&r.read("../status"), "t1");
    has(&r.read("../amend"), "worktree_busy");
    assert_eq!((r.log("main.."), r.changes()), ("phase 1.1, mine".into(), String::new()));
    assert_eq!(r.sh("git show --format= --name-only"), "shared");
}

#[test]
#[ignore = "slow"]
fn with_spaces_and_bytes_that_are_not_utf8_in_paths() {
    let forge = forge("", "");
    // The test reaches the folder by a link, and `stack` sees its real name.
    forge.sh("real=$(printf 'my caf\\351 work'); cd; git clone -q --template= origin.git \"$real\"; ln -s \"$real\" mine");
    let r = forge.at("../mine");
    assert!(r.root.to_str().is_none());
    let file = "file=$(printf 'a b/na\\357ve - x')";
    Loop {
        each_phase: &format!("{file}; mkdir -p 'a b'; echo $phase >>\"$file\""),
        ..Loop::default()
    }
    .run(&r, &forge);
    assert_eq!(r.sh(&format!("{file}; git show \"HEAD:$file\"")), "1.1\n1.2\n2.1\n3.1");

    r.sh(&format!(
        "{file}; sed s/3.1/three/ \"$file\" >new; mv new \"$file\"; stack --json absorb"
    ));
    assert_eq!(r.changes(), "");
    r.on_trunk(&format!("{file}; echo trunk >>\"$file\""));
    has(r.json_exits(3, "restack")["conflict"]["files"][0].as_str().unwrap(), "a b/na");
    r.sh("git add -A");
    has(&r.refuses("continue", "conflict"), "conflict markers");
}
