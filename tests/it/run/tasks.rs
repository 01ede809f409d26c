//! Parts of a phase: a held task, parallel tasks, and a task that comes after the commit.

use super::*;

#[test]
fn the_tasks_before_a_held_one_go_on_and_all_make_one_commit() {
    let r = graph(&[(1, "")]);
    r.sh("stack task add 1/1 risky --approval; stack task add 1/1 last");
    worker(&r, r#"work "-$STACK_TASKS""#);
    has(&run_with_status(&r, "", 3)["tickets"][0]["hint"].to_string(), "task approve 1/1/2");
    has(&r.read("../prompt-t1"), "1.1 (do this now)\n- [ ] risky (not approved: leave it alone)");
    assert_eq!(
        each(&r.show()["tickets"][0]["phases"][0]["tasks"], "status"),
        "done pending pending"
    );
    run_with_status(&r, "", 3);
    assert_eq!(calls(&r), "t1");
    r.sh("stack task approve 1/1/2; stack run");
    assert_eq!(r.sh("git diff --name-only main stack/p-t1"), "t1/1.1-\nt1/1.1-1");
    assert_one_clean_stack(&r, "phase 1.1");
}

#[test]
fn parallel_tasks_run_side_by_side_and_one_that_conflicts_is_done_afterwards() {
    for (second, files, count) in
        [("work -3", "first 1.1-2 1.1-3", 3), ("echo other >t1/1.1-2", "first 1.1-2 rest", 4)]
    {
        let r = graph(&[(1, "")]);
        r.sh("stack task edit 1/1/1 --sequential; stack task add 1/1 a --parallel; stack task add 1/1 b --parallel");
        worker(
            &r,
            &format!(
                r#"case $STACK_TASKS in
            1) mkdir t1; touch t1/first ;;
            2) touch ~/2; await 3; test -f t1/first; work -2 ;;
            3) touch ~/3; await 2; {second} ;;
            *) test -f t1/1.1-2; touch t1/rest ;;
            esac"#
            ),
        );
        r.stack("run --split-tasks");
        assert_eq!(calls(&r).split(' ').count(), count);
        files.split(' ').for_each(|file| _ = r.sh(&format!("git show stack/p-t1:t1/{file}")));
        assert_one_clean_stack(&r, "phase 1.1");
    }
}

#[test]
fn a_task_added_to_a_committed_phase_is_amended_into_it() {
    let r = graph(&[(2, ""), (1, "t1")]);
    r.sh("stack run --submit; stack task add 1/1 late");
    worker(&r, "work -late");
    r.stack("run");
    assert_eq!(r.sh("git show --format= --name-only stack/p-t1~"), "t1/1.1\nt1/1.1-late");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2, phase 2.1");
}
