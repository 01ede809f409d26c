//! Stacks that begin with no plan: `create`, `commit`, `adopt`, `log`, and commands on every plan.

use crate::harness::*;
use crate::terminal::{answer, on_terminal};

/// A ticket for each name, whose commit adds the file of that name.
pub fn created(names: &[&str]) -> Repo {
    Repo::cached(names, || {
        let r = Repo::new();
        for name in names {
            r.sh(&format!("echo {name} >{name}; stack create -qam 'Add {name}'"));
        }
        r
    })
}

fn phases(r: &Repo, ticket: usize) -> String {
    let all = r.show()["tickets"][ticket - 1]["phases"].take();
    each(
        &all.as_array().unwrap().iter().filter(|it| it["status"] == "active").cloned().collect(),
        "name",
    )
}

#[test]
fn three_commands_ship_a_stack_and_never_say_phase() {
    let r = Repo::new();
    let said = r
        .sh("exec 2>&1; echo a >a; stack create -am 'Fix a'; echo b >b; stack create -am 'Fix b'
                     stack submit; stack status; stack log");
    lacks(&said, "phase");
    assert_eq!(r.origin().branches(), "main stack/fix-a stack/fix-b");
    assert_eq!(
        (r.branch(), r.log("main.."), r.changes()),
        ("stack/fix-b".into(), "Fix a, Fix b".into(), "".into())
    );
    r.assert_stacked();
}

#[test]
fn create_takes_changes_as_commit_phase_does_and_undo_returns_them() {
    for (how, taken, left) in
        [("", "a", "?? b"), ("-a", "a\nb", ""), ("-- b", "b", "A  a"), ("--staged", "a", "?? b")]
    {
        let r = Repo::new();
        r.sh(&format!("echo a >a; echo b >b; git add a; stack create one --branch mine {how}"));
        assert_eq!(
            (r.sh("git diff --name-only main mine"), r.changes()),
            (taken.into(), left.into()),
            "{how}"
        );
        r.stack("undo");
        assert_eq!(
            (r.branches(), r.read("a"), r.read("b")),
            ("main".into(), "a\n".into(), "b\n".into())
        );
        r.stack("redo");
        assert_eq!((r.branch(), r.log("main..")), ("mine".into(), "one".into()));
    }
}

#[test]
fn create_takes_chosen_hunks_or_nothing_or_a_message_from_the_editor() {
    let r = Repo::new();
    r.sh("sed -i '1s/1/one/;10s/10/ten/' shared; printf 's\\ny\\nn\\n' | stack create -pm First");
    assert_eq!(r.sh("git diff -U0 main HEAD | grep '^+[a-z]'"), "+one");
    r.sh("GIT_EDITOR='echo From the editor >' stack create");
    assert_eq!(r.branch(), "stack/from-the-editor");
    r.refuses("create", "needs_input");
    r.refuses("create x --branch main", "branch_blocked");
    r.refuses("create x --branch 'a b'", "invalid_input");
    let before = r.snapshot();
    has(&r.stack("create empty --dry-run"), "stack/empty");
    assert_eq!(r.snapshot(), before);
    has(&r.stack("create empty"), "stack commit --message");
    assert_eq!(r.rev("stack/empty"), r.rev("stack/from-the-editor"));
}

#[test]
fn a_hook_that_refuses_leaves_no_branch_and_no_plan() {
    let r = Repo::new();
    r.script(".git/hooks/pre-commit", "exit 1");
    r.write("a", "a");
    r.exits(1, "create -m a");
    assert_eq!((r.branches(), r.changes()), ("main".into(), "?? a".into()));
    assert_eq!(r.json("plan list")["plans"], serde_json::json!([]));
}

#[test]
fn create_forks_or_inserts() {
    let r = created(&["a", "b"]);
    r.sh("stack down; echo c >c; stack create -m 'Add c'");
    assert_eq!(r.tickets("parent"), "null add-a add-a");
    has(&r.stack("status"), "├─╯");
    r.sh("stack down; echo d >d; stack create --insert -m 'Add d'");
    assert_eq!(
        (r.tickets("slug"), r.tickets("parent")),
        ("add-a add-d add-b add-c".into(), "null add-a add-d add-d".into())
    );
    r.sh("stack switch trunk; echo e >e; stack create --insert -m 'Add e'");
    assert_eq!(r.log("main..stack/add-c"), "Add e, Add a, Add d, Add c");
    r.assert_stacked();
}

#[test]
fn an_insert_that_conflicts_can_be_aborted_or_continued() {
    let r = created(&["a", "b"]);
    r.sh("stack down; echo mine >b");
    r.exits(3, "create --insert -m Clash");
    r.stack("abort");
    assert_eq!(
        (r.branch(), r.changes(), r.tickets("slug")),
        ("stack/add-a".into(), "A  b".into(), "add-a add-b".into())
    );
    r.exits(3, "create --insert -m Clash");
    r.sh("echo both >b; git add b; stack continue");
    assert_eq!(
        (r.branch(), r.changes(), r.read("b")),
        ("stack/clash".into(), "".into(), "mine\n".into())
    );
    assert_eq!(r.log("main..stack/add-b"), "Add a, Clash, Add b");
}

#[test]
fn create_adopts_the_users_own_branches_first_in_one_operation() {
    let r = Repo::new();
    r.sh("for b in one two; do git switch -qc $b; echo $b >$b; git add .; git commit -qm $b; done
          echo c >c; stack create -m three");
    assert_eq!(r.tickets("branch"), "one two stack/three");
    assert_eq!(r.log("main.."), "one, two, three");
    r.stack("undo");
    r.refuses("status", "no_plan");

    r.sh("git switch -qc fresh main; stack create -m alone");
    assert_eq!(r.tickets("base_branch"), "main");
}

#[test]
fn commit_adds_a_phase_and_restacks() {
    let r = Repo::planned(&[2, 1]);
    r.sh("stack start; echo 1 >f1; stack commit-phase; stack start --force; echo 2 >f2; stack commit-phase
          stack down; echo x >x; stack commit -m Extra");
    assert_eq!(phases(&r, 1), "phase 1.1 Extra phase 1.2");
    r.refuses("commit -m Nothing", "nothing_to_commit");
    r.sh("stack up; echo y >y; stack commit-phase -m More");
    assert_eq!(r.log("main.."), "phase 1.1, Extra, phase 2.1, More");
    r.assert_stacked();
}

#[test]
fn commits_made_with_plain_git_need_no_adoption() {
    let r = created(&["a", "b"]);
    r.sh(
        "stack down; echo x >x; git add x; git commit -qm X; echo y >y; git add y; git commit -qm Y
          echo more >>y; stack amend; echo more >>x; stack absorb; stack reword HEAD~ -m Ex",
    );
    assert_eq!(
        r.sh("git show --stat --format=%s HEAD~ HEAD | grep -v changed | tr -s ' \\n' ' '"),
        "Ex x | 2 ++ Y y | 2 ++"
    );
    r.stack("phase move HEAD~ 2/1");
    assert_eq!((r.log("main.."), r.log("..stack/add-b")), ("Add a, Y".into(), "Ex, Add b".into()));
    r.assert_stacked();
}

#[test]
fn commits_that_are_fixed_up_by_hand_become_one_phase() {
    let r = Repo::new();
    r.sh("git switch -qc work; for n in 1 2 3 4; do echo $n >>log; git add log; git commit -qm c$n; done; stack adopt
          GIT_SEQUENCE_EDITOR='sed -i 2,4s/pick/fixup/' git rebase -qi main; stack doctor");
    assert_eq!(phases(&r, 1), "c1");
    assert_eq!(r.json("next")["ready"][0]["action"], "submit");
}

#[test]
fn adopt_finds_the_chain_and_joins_the_plan_below() {
    for line in ["adopt c --plan b", "adopt c", "adopt"] {
        let r = Repo::new();
        r.sh(
            "for b in a b c; do git switch -qc $b; echo $b >$b; git add .; git commit -qm $b; done
              git switch -q b; stack adopt; git switch -q c",
        );
        r.stack(line);
        assert_eq!((r.tickets("branch"), phases(&r, 3)), ("a b c".into(), "c".into()), "{line}");
        r.refuses("adopt", "already_started");
    }
}

#[test]
fn start_says_that_it_leaves_an_unrelated_branch() {
    let r = Repo::planned(&[1]);
    r.sh("git switch -qc feature; git commit -q --allow-empty -m mine");
    has(&r.stack("start"), "leaving feature");
}

#[test]
fn log_switch_and_all_cover_every_stack() {
    let r = Repo::new();
    assert_eq!(r.stack("log"), "● main\n");
    r.sh("for n in a b; do git switch -q main; echo $n >$n; stack create -m $n; done
          git switch -qc own; git commit -q --allow-empty -m mine");
    let log = r.json("ls")["branches"].take();
    assert_eq!(
        (each(&log, "branch"), each(&log, "parent")),
        ("main stack/a stack/b own".into(), "null main main stack/b".into())
    );
    for (name, branch) in
        [("stack/a", "stack/a"), ("b", "stack/b"), ("own", "own"), ("trunk", "main")]
    {
        r.stack(&format!("checkout {name}"));
        assert_eq!(r.branch(), branch);
    }
    r.refuses("switch nothing", "ambiguous_plan");
    r.sh("git commit -q --allow-empty -m local; stack restack --all; git push -q");
    assert_eq!(r.log("main~..stack/a") + "; " + &r.log("main~..stack/b"), "local, a; local, b");
    r.other().sh("git pull -q; git commit -q --allow-empty -m theirs; git push -q");
    assert_eq!(each(&r.json("sync")["plans"], "plan"), "a b");
    assert_eq!(r.log("main~..stack/a") + "; " + &r.log("main~..stack/b"), "theirs, a; theirs, b");

    let mut session = on_terminal(&r, "stack switch");
    answer(&mut session, "Switch to", "k/a\n");
    session.exp_string("exit=0").unwrap();
    assert_eq!(r.branch(), "stack/a");
}

#[test]
fn a_stack_with_no_plan_does_not_hide_a_written_one() {
    let r = Repo::planned(&[1]);
    r.sh("echo a >a; stack create -m Aside; stack switch trunk; stack start");
    assert_eq!(r.branch(), "stack/p-t1");
}

#[test]
fn plan_use_is_obeyed_on_another_plans_branch_until_head_moves() {
    let r = Repo::stacked(&[1]);
    r.sh("stack plan new q; stack plan use q; stack ticket add new; echo more >>f1.1; stack amend");
    assert_eq!(each(&r.json("plan show --plan q")["tickets"], "slug"), "new");
    assert_eq!(r.tickets("slug"), "t1");
}

#[test]
fn status_and_log_fit_80_columns_and_show_the_new_subject() {
    let r = Repo::stacked(&[1, 1]);
    let long = "word ".repeat(30);
    r.sh(&format!("stack submit; stack plan edit --intent '{long}'; stack ticket edit 2 --name '{long}' --approval
                   stack reword -m 'New {long}'; git branch -f stack/p-t1 main"));
    for line in ["status", "log"] {
        let said = r.stack(line);
        has(&said, "New word");
        has(&said, "needs approval");
        assert!(said.lines().all(|line| line.chars().count() <= 80), "{said}");
    }
}

#[test]
fn the_stacks_that_were_finished_before_a_conflict_are_reported() {
    let r = Repo::new();
    r.sh("for it in a b; do git switch -q main; echo ours >$it; stack create -am $it; done; git switch -q main");
    let last = each(&r.json("restack --all")["plans"], "plan").split_off(2);
    r.sh(&format!("echo theirs >{last}; git add {last}; git commit -qm theirs"));
    let stopped = r.json_exits(3, "restack --all");
    assert_eq!(stopped["plans"].as_array().unwrap().len(), 1);
    assert_eq!(stopped["plans"][0]["restacked"].as_array().unwrap().len(), 1);
    r.stack("abort");
    has(&r.exits(3, "restack --all"), "Those are done");
}
