//! `plan draft`, with shell scripts for agents.

mod briefs;
mod interrupted;

use serde_json::{Value, json};

use crate::harness::*;
use crate::terminal::{answer, on_terminal};

const PLAN: &str = "---\nslug: theirs\nsource_prd: none\nintent: Limit requests\ntype: feature\n---\n\
    # Limits\n## Risks\n- Clock skew\n\
    ## Task 1: Bucket\n```yaml\ndepends_on: []\nwrite_scope: [f]\n```\n- [ ] Refill\n\n\
    **Acceptance:**\n- `touch \"$HOME/checked\"` exits 0\n";

/// Sourced, so that `$PPID` is `stack`. It logs the call, then runs `<role>.<n>`, else `<role>`.
const AGENT: &str = r#"echo "$STACK_ROLE" >>~/calls; n=$(grep -c "$STACK_ROLE" ~/calls)
cat >~/"prompt.$STACK_ROLE.$n"
if [ -e ~/"$STACK_ROLE.$n" ]; then . ~/"$STACK_ROLE.$n"; else . ~/"$STACK_ROLE"; fi"#;

/// A drafter of [`PLAN`] and two reviewers who approve, until `scripts` say otherwise.
fn panel(scripts: &[(&str, &str)]) -> Repo {
    let r = Repo::new();
    r.write("../agent", AGENT);
    r.write("../calls", "");
    r.write("../plan", PLAN);
    r.write("../drafter", "cat ~/plan");
    for role in ["architect", "critic"] {
        r.write(&format!("../{role}"), &says("approve"));
    }
    scripts.iter().for_each(|(name, script)| r.write(&format!("../{name}"), script));
    r.sh("git config stack.agent '. ~/agent'");
    r
}

/// A review that holds `<role>-note-<n>`.
fn says(verdict: &str) -> String {
    format!("echo \"$STACK_ROLE-note-$n\"; echo 'VERDICT: {verdict}'")
}

/// The roles that were called, by their initials.
fn calls(r: &Repo) -> String {
    r.read("../calls").lines().map(|role| &role[..1]).collect()
}

fn prompt(r: &Repo, call: &str) -> String {
    r.read(&format!("../prompt.{call}"))
}

fn reviews(r: &Repo, slug: &str) -> Value {
    serde_json::from_str(&r.read(&format!(".git/stack/plans/{slug}/reviews.json"))).unwrap()
}

fn status(r: &Repo) -> Value {
    r.json("plan draft --status")["draft"].take()
}

fn plans(r: &Repo) -> String {
    r.sh("stack plan list --all --json | sed -n 's/.*\"slug\": \"\\(.*\\)\",/\\1/p' | sort | xargs")
}

#[track_caller]
fn assert_no_checkout_is_left(r: &Repo) {
    assert_eq!(r.sh("git worktree list | wc -l; ls ~ | grep -c scratch || true"), "1\n0");
}

#[test]
fn an_agreed_plan_is_imported_and_its_commands_wait_for_accept() {
    let r = panel(&[]);
    let said = r.stack("plan draft 'Rate limits'");
    has(&said, "Planning runs without a brief");
    has(&said, "next: stack plan accept --plan rate-limits");
    assert_eq!((calls(&r), r.tickets("name")), ("dac".into(), "Bucket".into()));
    assert_eq!(r.show()["plan"]["source"], Value::Null);
    assert_eq!(
        r.sh("ls -A .git/stack/plans/rate-limits | xargs"),
        "draft-1.md plan.md reviews.json"
    );
    assert_eq!(r.read(".git/stack/plans/rate-limits/draft-1.md"), PLAN);
    let expected = json!({
        "task": "Rate limits", "source_brief_spec": null, "source_brief_state": null,
        "inherited_ambiguity_preserved": true, "boundary_violations": [],
        "iterations": [{
            "iteration": 1, "draft_file": "draft-1.md", "draft_summary": "Limit requests (1 ticket: Bucket)",
            "architect_verdict": "approve", "architect_feedback": "architect-note-1\nVERDICT: approve",
            "critic_verdict": "approve", "critic_feedback": "critic-note-1\nVERDICT: approve",
        }],
    });
    assert_eq!(reviews(&r, "rate-limits"), expected);
    has(
        &r.stack("plan draft --status"),
        "state: complete\nbrief: none\nround 1/5   architect: approve   critic: approve",
    );
    for (call, asked) in [
        (
            "drafter.1",
            "approach, components, data flow and interfaces, testing, risks and acceptance criteria",
        ),
        (
            "architect.1",
            "feasibility, design, separation of concerns, scale and fit with the codebase",
        ),
        (
            "critic.1",
            "gaps, edge cases, tests, error handling, security, rollback and observability",
        ),
    ] {
        [asked, "Rate limits"].iter().for_each(|part| has(&prompt(&r, call), part));
    }
    assert_no_checkout_is_left(&r);

    r.stack("start");
    r.commit("f", "1\n");
    r.refuses("verify", "not_accepted");
    assert!(!r.exists("../checked"));
    r.stack("plan accept --yes");
    r.stack("verify");
    assert!(r.exists("../checked"));
}

#[test]
fn the_form_that_the_drafter_is_shown_passes_the_check() {
    let r = panel(&[("drafter", "sed -n '/^````markdown/,/^````$/p' ~/prompt.drafter.1")]);
    assert_eq!(r.json("plan draft x")["tickets"][0]["checks"].as_array().unwrap().len(), 2);
}

#[test]
fn a_redraft_has_both_reviews_and_a_reviewer_only_its_own() {
    // Each leaves its review in its checkout, and looks for the other's there and in the history.
    let pry = "cat * \"$(git rev-parse --git-common-dir)\"/stack/plans/x/* >>~/seen.$STACK_ROLE.$n
               stack plan draft --status --json >>~/seen.$STACK_ROLE.$n
               echo $STACK_ROLE-note-$n | tee left >>shared; git add left; git commit -qm left";
    let first = format!("{pry}; {}", says("iterate"));
    let r = panel(&[
        ("architect.1", &first),
        ("critic.1", &first),
        ("drafter.1", "echo drafter-edit >shared; cat ~/plan"),
        ("drafter.2", "sed s/Bucket/Window/ ~/plan; echo $STACK_ITERATION $PLAN_SLUG >~/variables"),
    ]);
    r.sh(
        "git switch -qc side; echo side-only >>shared; git commit -qam side; echo unsaved >>shared",
    );
    let git_state = "git for-each-ref; git status --porcelain -b; cat shared";
    let before = r.sh(git_state);
    r.stack("plan draft x");
    assert_eq!((calls(&r), r.tickets("name")), ("dacdac".into(), "Window".into()));
    assert_eq!((r.sh(git_state), r.read("../variables")), (before, "2 x\n".into()));
    for part in ["architect-note-1", "critic-note-1", PLAN] {
        has(&prompt(&r, "drafter.2"), part);
    }
    has(&prompt(&r, "critic.2"), "critic-note-1");
    for (call, other) in
        [("critic.1", "architect"), ("critic.2", "architect"), ("architect.2", "critic")]
    {
        lacks(&prompt(&r, call), other);
    }
    let seen = r.read("../seen.critic.1");
    [SHARED, "\"critic-review\"", "draft_summary"].iter().for_each(|part| has(&seen, part));
    for hidden in ["architect-note", "iterate", "drafter-edit", "side-only", "unsaved"] {
        lacks(&seen, hidden);
    }
    assert_eq!(each(&reviews(&r, "x")["iterations"], "critic_verdict"), "iterate approve");
    assert_no_checkout_is_left(&r);
}

#[test]
fn with_no_agreement_it_fails_and_can_be_given_more_rounds() {
    let r = panel(&[("critic", &says("iterate")), ("critic.7", &says("approve"))]);
    let said = r.exits(1, "plan draft x");
    ["did not agree in 5 rounds", "critic-note-5"].iter().for_each(|part| has(&said, part));
    assert_eq!((calls(&r), plans(&r)), ("dac".repeat(5), String::new()));
    assert_eq!(status(&r)["state"], "failed");
    assert_eq!(r.json_exits(1, "plan draft --max-iterations 6")["error"]["code"], "draft_failed");
    r.stack("plan draft x --max-iterations 7");
    assert_eq!(each(&reviews(&r, "x")["iterations"], "iteration"), "1 2 3 4 5 6 7");
}

#[test]
fn a_rejection_waits_for_a_person() {
    let r = panel(&[("architect.1", "printf 'Wrong \\033]0;x\\007goal\\nVERDICT: reject\\n'")]);
    let said = r.exits(3, "plan draft x --max-iterations 1");
    ["The architect:\n  Wrong ", "--feedback TEXT"].iter().for_each(|part| has(&said, part));
    lacks(&said, "\u{1b}");
    r.refuses("plan draft x", "draft_stopped");
    assert_eq!((calls(&r), plans(&r)), ("da".into(), String::new()));
    assert_eq!(reviews(&r, "x")["iterations"][0]["architect_verdict"], "reject");
    r.stack("plan draft --feedback '- aim lower'");
    ["drafter.2", "critic.1"].iter().for_each(|call| has(&prompt(&r, call), "- aim lower"));
}

#[test]
fn a_missing_verdict_is_never_approval() {
    for script in
        ["true", "echo I approve", "echo VERDICT: approve; echo is wrong", "cat ~/prompt.critic.$n"]
    {
        let r = panel(&[("critic", script)]);
        has(&r.exits(1, "plan draft x"), "the critic gave no verdict");
        assert_eq!((calls(&r), plans(&r)), ("dacc".into(), String::new()));
    }
    let r = panel(&[("architect.1", "echo Looks fine")]);
    r.stack("plan draft x");
    has(&prompt(&r, "architect.2"), "Looks fine");
    assert_eq!(calls(&r), "daac");
}

#[test]
fn an_agent_that_fails_or_hangs_is_asked_again_at_the_next_run() {
    let r = panel(&[
        ("drafter.1", "cat ~/plan; echo out of credit >&2; exit 7"),
        ("critic.1", "echo VERDICT: approve; exit 1"),
    ]);
    let said = r.exits(1, "plan draft x");
    ["the drafter exited with status 7", "out of credit"].iter().for_each(|part| has(&said, part));
    has(&r.exits(1, "plan draft"), "the critic exited with status 1");
    assert_eq!(status(&r)["state"], "failed");
    r.sh("git config stack.agentTimeout 1");
    has(
        &r.exits(1, "plan draft --critic 'echo VERDICT: approve; sleep 600'"),
        "the critic timed out",
    );
    r.sh("git config --unset stack.agentTimeout");
    assert_no_checkout_is_left(&r);
    r.stack("plan draft --critic '. ~/agent'");
    assert_eq!(calls(&r), "ddacc");
}

#[test]
fn findings_go_back_to_the_drafter_and_then_to_a_person() {
    let r = panel(&[
        ("drafter.1", "sed 's/depends_on: ../depends_on: [9]/' ~/plan"),
        ("drafter.2", "true"),
        ("drafter", "echo '# T'; for t in $(seq 13); do echo \"## t$t\"; echo '- [ ] do'; done"),
    ]);
    has(&r.exits(3, "plan draft x"), "13 tickets, and the limit is 12");
    has(&prompt(&r, "drafter.2"), "- line 12: ");
    has(&prompt(&r, "drafter.3"), "is empty");
    r.refuses("plan draft", "draft_stopped");
    assert_eq!(calls(&r), "ddd");
    r.sh("git config stack.planNodes 13");
    r.stack("plan draft");
    assert_eq!(calls(&r), "dddac");
    assert_eq!(reviews(&r, "x")["iterations"][0]["draft_file"], "draft-3.md");

    r.sh("git config stack.planRounds 0");
    has(&r.exits(3, "plan draft y --drafter 'echo I cannot'"), "the plan has no tickets");
    r.stack("plan draft --from ../plan");
    assert_eq!(r.sh("ls .git/stack/plans/y | xargs"), "draft-1.md draft-2.md plan.md reviews.json");
}

#[test]
fn the_drafter_may_ask_questions() {
    let r = panel(&[("drafter.1", "printf 'QUESTIONS:\\n- Per key?\\n'")]);
    let stopped = r.json_exits(3, "plan draft x");
    assert_eq!(stopped["draft"]["stop"], json!({"reason": "questions", "questions": ["Per key?"]}));
    has(&r.stack("plan draft --status"), "- Per key?");
    r.stack("plan draft x --feedback 'Per account'");
    ["Per key?", "Per account"].iter().for_each(|part| has(&prompt(&r, "drafter.2"), part));
}

#[test]
fn a_terminal_asks_the_questions_and_offers_to_accept_and_run() {
    let r = panel(&[("drafter.1", "echo QUESTION: Per key?"), ("worker", "echo done >f")]);
    r.write("../reviewer", &says("approve"));
    let mut session = on_terminal(&r, "stack plan draft x");
    answer(&mut session, "Per key?", "Per account\n");
    session.exp_string("touch \"$HOME/checked\"").unwrap();
    answer(&mut session, "Accept the plan and run it?", "n");
    session.exp_string("exit=0").unwrap();
    has(&prompt(&r, "drafter.2"), "Per key?\nPer account");
    lacks(&on_terminal(&r, "stack plan draft y --yes").exp_string("exit=0").unwrap(), "Accept");
    ["x", "y"].iter().for_each(|slug| _ = r.refuses(&format!("run --plan {slug}"), "not_accepted"));
    assert!(!r.exists("../checked"));

    let mut session = on_terminal(&r, "stack plan draft z");
    answer(&mut session, "Accept the plan and run it?", "y");
    session.exp_string("exit=").unwrap();
    assert_eq!(r.sh("git show stack/z-bucket:f; ls ~/checked | wc -l"), "done\n1");
}

#[test]
fn each_role_has_its_option_then_its_setting_then_the_common_one() {
    let r = panel(&[]);
    r.sh("git config --unset stack.agent; git config stack.drafter '. ~/agent'; git config stack.critic false");
    has(&r.refuses("plan draft x", "no_agent"), "--architect CMD");
    r.refuses("plan draft --status", "not_found");
    r.refuses("plan draft x --dry-run", "usage");
    r.refuses("plan draft ' ' --architect true", "invalid_input");
    assert!(!r.exists(".git/stack"));
    r.sh("git switch -qc release; git commit -q --allow-empty -m release; git switch -q main");
    r.write("../drafter", "git log -1 --format=%s >~/base; cat ~/plan");
    r.stack("plan draft x --base release --architect '. ~/agent' --critic '. ~/agent'");
    r.stack("start");
    assert_eq!(
        (r.read("../base"), r.tickets("base_branch")),
        ("release\n".into(), "release".into())
    );
}

#[test]
fn one_history_never_overwrites_another() {
    let r = panel(&[
        ("critic.1", &says("reject")),
        ("drafter.4", "cd; cd work; stack plan new other --slug y >&2; cat ~/plan"),
    ]);
    r.exits(3, "plan draft first --slug x");
    r.stack("plan draft --cancel");
    r.stack("plan draft second --slug x");
    r.stack("undo");
    r.stack("plan draft third --slug x");
    // Its slug is taken by a plan while it is being drafted.
    r.stack("plan draft fourth --slug y");
    assert!(!r.exists(".git/stack/plans/y/reviews.json"));
    let tasks = |slugs: [&str; 4]| each(&slugs.map(|slug| reviews(&r, slug)).into(), "task");
    assert_eq!(tasks(["x", "x-2", "x-3", "y-2"]), "first second third fourth");

    // A renamed plan takes its history along, unless another's is there.
    r.stack("plan edit --plan x-3 --slug x");
    has(&r.stack("plan render --plan x"), "holds another draft's history");
    r.stack("plan edit --plan y-2 --slug z");
    r.stack("plan render --plan z");
    assert_eq!(tasks(["x", "x-2", "x-3", "z"]), "first second third fourth");
    assert_eq!(r.read(".git/stack/plans/z/draft-1.md"), PLAN);
}

#[test]
fn cancelling_a_killed_draft_removes_its_checkout() {
    let r = panel(&[("drafter", "kill -9 $PPID")]);
    r.exits(-1, "plan draft x");
    r.stack("plan draft --cancel");
    assert_no_checkout_is_left(&r);
}

#[test]
fn an_agent_starts_a_draft_over_mcp_and_cannot_accept_it() {
    let r = panel(&[]);
    let reply =
        crate::mcp::client::Client::of(&r).call("draft_plan", json!({ "task": "Rate limits" }));
    assert_eq!((&reply["draft"]["state"], calls(&r)), (&json!("complete"), "dac".into()));
    assert_ne!(r.show()["plan"]["status"], "accepted");
}
