//! Moving, joining, splitting and deleting started work.

mod by_plan;
mod others;
mod plan_file;
mod random;

use serde_json::Value;

use crate::harness::*;
use crate::terminal::{answer, on_terminal};

/// Each live ticket as `slug:subject,subject`, from git. Its phases must say the same.
fn layout(r: &Repo) -> String {
    r.assert_stacked();
    let show = r.show();
    let tickets = show["tickets"].as_array().unwrap().iter().filter(|it| it["branch"].is_string());
    let one = |ticket: &Value| {
        let text = |field: &str| ticket[field].as_str().unwrap();
        let subjects = r.log(&format!("{}..{}", text("base_sha"), text("branch")));
        format!("{}:{}", text("slug"), subjects.replace("phase ", "").replace(", ", ","))
    };
    tickets.map(one).collect::<Vec<_>>().join(" ")
}

fn top_tree(r: &Repo) -> String {
    let show = r.show();
    let top = show["tickets"].as_array().unwrap().iter().rfind(|it| it["branch"].is_string());
    r.rev(&format!("{}^{{tree}}", top.unwrap()["branch"].as_str().unwrap()))
}

#[test]
fn each_reshaping_is_one_operation_with_a_dry_run() {
    for (line, after, head) in [
        ("ticket move 3 1", "t3:3.1 t1:1.1,1.2 t2:2.1,2.2", "stack/p-t3"),
        ("ticket move 1 2", "t2:2.1,2.2 t1:1.1,1.2 t3:3.1", "stack/p-t3"),
        ("phase move 1/2 1", "t1:1.2,1.1 t2:2.1,2.2 t3:3.1", "stack/p-t3"),
        ("phase move 2/2 1/2", "t1:1.1,2.2,1.2 t2:2.1 t3:3.1", "stack/p-t3"),
        ("phase move 1/1 t3", "t1:1.2 t2:2.1,2.2 t3:3.1,1.1", "stack/p-t3"),
        ("phase move 1/1 stack/p-t3/1", "t1:1.2 t2:2.1,2.2 t3:1.1,3.1", "stack/p-t3"),
        ("fold", "t1:1.1,1.2 t2:2.1,2.2,3.1", "stack/p-t2"),
        ("fold 2", "t1:1.1,1.2,2.1,2.2 t3:3.1", "stack/p-t3"),
        ("phase squash 2/2 -m both", "t1:1.1,1.2 t2:both t3:3.1", "stack/p-t3"),
        ("split --at 1/2 --name new", "t1:1.1 new:1.2 t2:2.1,2.2 t3:3.1", "stack/p-t3"),
        ("ticket edit 3 --branch mine", "t1:1.1,1.2 t2:2.1,2.2 t3:3.1", "mine"),
        ("ticket delete 2", "t1:1.1,1.2 t3:3.1", "stack/p-t3"),
        ("ticket delete", "t1:1.1,1.2 t2:2.1,2.2", "stack/p-t2"),
        ("phase delete 1/1", "t1:1.2 t2:2.1,2.2 t3:3.1", "stack/p-t3"),
    ] {
        let r = Repo::stacked(&[2, 2, 1]);
        r.sh("echo edit >>shared");
        let (before, tree) = (r.snapshot(), top_tree(&r));
        r.stack(&format!("{line} --dry-run"));
        assert_eq!(r.snapshot(), before, "{line}");
        assert_eq!(r.json(line)["changed"], true);
        assert_eq!(
            (layout(&r), r.branch(), r.changes()),
            (after.into(), head.into(), " M shared".into()),
            "{line}"
        );
        assert_eq!(top_tree(&r) == tree, !line.contains("delete"), "{line}");
        r.stack("undo");
        assert_eq!(r.snapshot(), before, "{line}");
    }
}

#[test]
fn a_fold_or_a_split_at_a_phase_rewrites_nothing_and_trunk_is_not_followed() {
    let r = Repo::stacked(&[2, 1]);
    let (top, base) = (r.rev("HEAD"), r.rev("main"));
    r.on_trunk("echo t >t");
    r.sh("stack fold; stack split --at 1/2");
    assert_eq!((r.rev("HEAD"), r.branch()), (top, "stack/p-phase-1-2".into()));
    r.stack("ticket move 2 1");
    assert_eq!(r.show()["tickets"][0]["base_sha"], base);
}

/// Two tickets that change one line.
fn clashing() -> Repo {
    let r = Repo::planned(&[1, 1, 1]);
    r.sh("for n in 1 2 3; do stack start; echo $n >same; stack commit-phase; done");
    r
}

#[test]
fn a_swap_that_conflicts_is_resolved_once_and_keeps_the_top() {
    let r = clashing();
    let before = r.snapshot();
    r.exits(3, "ticket move 2 1");
    r.stack("abort");
    assert_eq!(r.snapshot(), before);
    r.exits(3, "ticket move 2 1");
    r.sh("echo resolved >same; echo stray >stray; git add .; stack continue");
    assert_eq!(
        (layout(&r), r.read("same"), r.changes()),
        ("t2:2.1 t1:1.1 t3:3.1".into(), "3\n".into(), "".into())
    );
    assert_eq!(r.sh("git show stack/p-t2:same stack/p-t1:same"), "resolved\n2");
    r.stack("undo");
    assert_eq!(layout(&r), "t1:1.1 t2:2.1 t3:3.1");
}

#[test]
fn a_delete_that_conflicts_continues() {
    let r = clashing();
    r.exits(3, "ticket delete 2");
    r.sh("echo 3 >same; git add same; stack continue");
    assert_eq!(
        (layout(&r), r.branches()),
        ("t1:1.1 t3:3.1".into(), "main stack/p-t1 stack/p-t3".into())
    );
}

#[test]
fn a_commit_is_split_by_files_or_hunks() {
    let r = Repo::planned(&[1, 1]);
    r.sh("stack start; mkdir db; echo s | tee db/a db/b >c; sed -i '1s/1/one/;10s/10/ten/' shared; stack commit-phase");
    r.build(&[1]);
    let (tree, id) = (top_tree(&r), r.show()["tickets"][0]["phases"][0]["id"].take());
    r.refuses("split 1/1 -- nothing", "no_change");
    r.refuses("split 1/1 -- .", "no_change");
    r.refuses("split", "needs_input");
    r.at("db").stack("split 1/1 -m Schema -- .");
    r.sh("printf 'n\\ns\\nn\\ny\\n' | stack split 1/2 -p -m Ten");
    assert_eq!((layout(&r), top_tree(&r)), ("t1:Schema,Ten,1.1 t2:2.1".into(), tree));
    assert_eq!(r.sh("git diff --name-only main stack/p-t1~2"), "db/a\ndb/b");
    assert_eq!(r.sh("git show -U0 stack/p-t1~ | grep '^+[a-z]'"), "+ten");
    assert_eq!(r.show()["tickets"][0]["phases"][2]["id"], id);
}

#[test]
fn on_a_terminal_split_asks_for_the_commits() {
    let r = Repo::stacked(&[3]);
    let mut session = on_terminal(&r, "stack split");
    answer(&mut session, "What to split", "\n");
    answer(&mut session, "begin a new ticket", " j \n");
    session.exp_string("exit=0").unwrap();
    assert_eq!(layout(&r), "t1:1.1 phase-1-2:1.2 phase-1-3:1.3");
}

#[test]
fn tasks_checks_scopes_and_dependencies_go_with_their_commits() {
    let r = Repo::stacked(&[1, 2, 1]);
    r.sh("stack ticket edit 1 --scope f1.1 --accept 'test 1'; stack ticket edit 2 --scope 'f2.*' --accept 'test 2' --milestone
          stack ticket add later --after 2");
    let field = |ticket: usize, name: &str| {
        r.show()["tickets"][ticket - 1][name].to_string().replace('"', "")
    };
    r.stack("phase move 2/1 1/2");
    assert_eq!(
        (field(1, "write_scope"), field(1, "acceptance")),
        ("[f1.1,f2.*]".into(), "[test 1]".into())
    );
    r.stack("fold 2");
    assert_eq!(
        (field(1, "acceptance"), field(1, "milestone"), field(3, "depends_on")),
        ("[test 1,test 2]".into(), "true".into(), "[t1]".into())
    );
    r.stack("split --at 1/3 --name upper");
    assert_eq!(
        (field(2, "acceptance"), r.tickets("milestone")),
        ("[test 1,test 2]".into(), "false true false false true".into())
    );
    assert_eq!(field(4, "depends_on"), "[t1,upper]");
    r.stack("phase squash 1/2");
    assert_eq!(each(&r.show()["tickets"][0]["phases"][0]["tasks"], "text"), "task 1.1 task 2.1");
}

#[test]
fn numbers_follow_the_stack_so_the_next_ticket_starts_on_top() {
    let r = Repo::planned(&[1, 1, 1]);
    r.build(&[1, 1]);
    r.sh("stack ticket edit t2 --on trunk; stack ticket edit t1 --on t2; stack start");
    assert_eq!(layout(&r), "t2:2.1 t1:1.1 t3:");
    assert_eq!(r.log("main.."), "phase 2.1, phase 1.1");
}

#[test]
fn what_cannot_be_reshaped_is_refused_and_nothing_changes() {
    let r = Repo::stacked(&[1, 1]);
    for (line, code) in [
        ("fold 1", "invalid_position"),
        ("phase squash 2/1", "invalid_position"),
        ("split --at 2/1", "invalid_position"),
        ("phase move 1/1 2/9", "invalid_position"),
        ("ticket move 1 9", "invalid_position"),
        ("phase delete main", "not_found"),
        ("ticket edit 1 --branch main", "branch_blocked"),
    ] {
        r.refuses(line, code);
    }
    r.sh("git worktree add -q ../tree stack/p-t1; echo edit >>../tree/shared");
    r.refuses("ticket move 2 1", "worktree_busy");
}

#[test]
fn a_split_after_the_push_is_not_taken_for_an_amendment_when_the_old_version_is_merged() {
    let r = Repo::stacked(&[2]);
    r.sh("stack submit; stack split --at 1/2");
    r.other().sh("git merge -q --squash origin/stack/p-t1; git commit -qm squashed; git push -q");
    r.stack("sync");
    assert_eq!((r.tickets("merged"), r.branches()), ("true true".into(), "main".into()));
}

#[test]
fn an_edit_to_another_file_at_a_conflict_stays_in_the_stack() {
    let r = Repo::new();
    r.sh("echo a >same; stack create -am a; echo b >same; stack create -am b");
    has(&r.exits(3, "ticket move b 1"), "for this commit only");
    r.sh("echo resolved >same; echo kept >other; git add -A; stack continue");
    assert_eq!(r.sh("git show stack/a:same stack/a:other stack/b:same | xargs"), "b kept resolved");
}

#[test]
fn a_branch_that_others_need_is_not_taken_away() {
    let r = Repo::stacked(&[1, 1]);
    r.stack("submit");
    r.other().sh("git fetch -q; git switch -q stack/p-t2; echo >theirs; git add theirs; git commit -qm theirs; git push -q");
    r.sh("git fetch -q");
    r.refuses("fold 2", "remote_changed");
    r.sh("stack sync; git switch -q main; echo >x; stack create -am x; stack plan edit --base stack/p-t2; stack switch t1");
    for line in ["fold 2", "ticket delete 2", "ticket edit 2 --branch new"] {
        has(&r.refuses(line, "branch_blocked"), "stack plan edit --base BRANCH --plan x");
    }
    r.sh("stack plan edit --base main --plan x; stack fold 2");
    assert_eq!(layout(&r), "t1:1.1,2.1,theirs");
}

#[test]
fn a_forked_stack_is_reordered_by_its_branch_names() {
    let r = Repo::new();
    r.sh("for it in a b; do echo >$it; stack create -am $it; done; stack down; git mv a d; echo >e; stack create -am d
          stack split stack/d/1 -m moved -- d");
    assert_eq!(r.sh("git diff --name-status main stack/d~ | xargs"), "A d");
    r.sh("stack undo; echo >f; git reset -q --hard stack/a; stack commit -am d; stack ticket move stack/d 1");
    assert_eq!(r.log("main..stack/b"), "d, a, b");
    r.stack("ticket edit stack/b --on main");
    assert_eq!(r.log("main..stack/b"), "b");
}

#[test]
fn a_fold_gives_an_open_phase_its_commit_back() {
    let r = Repo::stacked(&[2, 1]);
    r.sh("git branch kept stack/p-t1; git branch -f stack/p-t1 stack/p-t1~; stack restack; git cherry-pick kept; stack fold");
    assert_eq!(each(&r.show()["tickets"][0]["phases"], "name"), "phase 1.1 phase 2.1 phase 1.2");
    assert_eq!(r.show()["tickets"][0]["phases"][2]["commit"], r.rev("HEAD"));
}

#[test]
fn head_does_not_go_to_a_branch_that_was_deleted() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.sh("git branch -qD stack/p-t2; stack ticket delete 3");
    assert_eq!((&*r.branch(), &*r.changes()), ("stack/p-t1", ""));
}
