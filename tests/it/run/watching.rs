//! A run as it is seen from another terminal, and by hooks.

use super::*;

#[test]
fn status_and_logs_follow_a_run_until_it_ends() {
    let r = graph(&[(1, "")]);
    has(&r.stack("logs"), "No agent has printed");
    worker(&r, "echo thinking; await go; echo later; work");
    r.sh(r#"seen() { n=0; until "$@"; do n=$((n + 1)); test $n -lt 1200; sleep 0.05; done; }
            is_running() { stack status | grep -q thinking; }
            stack -q run & seen is_running
            stack logs 1 -f >../followed & stack status --watch >../watched &
            seen grep -qs thinking ../followed; seen grep -qs 'phase 1: .*thinking' ../watched
            touch ../go; wait"#);
    assert_eq!(
        r.read("../followed"),
        "==> t1: 001-phase-1.log <==\nthinking\nlater\n\n[stack] accepted\n"
    );
    has(&r.read("../watched"), "next: stack submit");
    assert_eq!(r.stack("logs").trim_end(), r.read("../followed").trim_end());
}

#[test]
fn hooks_fire_when_a_ticket_needs_a_person_and_when_the_run_ends() {
    let r = graph(&[(1, ""), (1, ""), (1, "")]);
    r.stack("ticket edit 3 --kind human");
    for event in ["run.waiting", "run.finished"] {
        r.hook(event, r#"echo "$STACK_EVENT $TICKET_SLUG $RUN_RESULT ${RUN_REASON%%;*}" >>~/events; touch ~/told"#);
    }
    worker(
        &r,
        "if test $TICKET_SLUG = t1; then echo 'RESULT: question - Why?'; else await told; work; fi",
    );
    has(&r.sh("! stack run"), "1 done, 2 waiting for you");
    assert_eq!(
        r.read("../events"),
        "run.waiting t1 waiting the worker asks: Why?\nrun.waiting t3 waiting it is a human ticket\n\
         run.finished  waiting the run needs a person for t1, t3\n"
    );
}
