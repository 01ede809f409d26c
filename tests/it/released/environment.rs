//! What hooks, checks and agents are given: their variables, and a hook's JSON on standard input.

use std::fs;

use super::json::{DRAFT, add_types};
use super::scenario::Scenario;

/// `~/spy NAME` keeps its variables and input. `~/outside` has the variables that `stack` inherits.
const SPY: &str = r#"
init; git config stack.trailer false; mkdir ~/seen; env >~/outside
script ~/spy 'env >>~/seen/"$1".env; cat >~/seen/"$1".input'
"#;

/// Their values differ from run to run, so only whether they are empty is recorded.
const UNSTABLE: [&str; 5] =
    ["STACK_BIN", "STACK_EVENT_ID", "STACK_REVIEW_FILE", "STACK_RUN_TICKET", "STACK_WORK_TREE"];

fn check(name: &str, script: &str) {
    let mut scenario = Scenario::new();
    scenario.sh(&format!("{SPY}{script}"));
    let outside = fs::read_to_string(scenario.home().join("outside")).unwrap();
    let is_ours = |name: &str| {
        !["OLDPWD", "PWD", "SHLVL", "_"].contains(&name)
            && !outside.lines().any(|line| line.starts_with(&format!("{name}=")))
    };
    for entry in fs::read_dir(scenario.home().join("seen")).unwrap() {
        let path = entry.unwrap().path();
        let (who, text) = (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path));
        if path.extension().unwrap() == "env" {
            let text = text.unwrap();
            let variables = text.lines().filter_map(|line| line.split_once('='));
            for (name, value) in variables.filter(|(name, _)| is_ours(name)) {
                let value = if UNSTABLE.contains(&name) && !value.is_empty() { "*" } else { value };
                scenario.facts.add(&format!("{who} variables"), format!("{name}={value}"));
            }
        } else if let Ok(json) = serde_json::from_str(&text.unwrap()) {
            add_types(&mut scenario.facts, &format!("{who} input"), &json);
        }
    }
    scenario.facts.assert_keeps(&format!("environment/{name}.tsv"));
}

#[test]
fn hooks_and_checks() {
    check(
        "hooks",
        r#"for event in ticket.started phase.committed ticket.pushed ticket.ready_for_review ticket.reviewed \
            ticket.completed ticket.merged plan.accepted plan.completed pre-start pre-commit-phase pre-submit; do
            script .git/stack/hooks/$event "test -e \"\$STACK_REVIEW_FILE\" && ~/spy $event"
        done
        script .git/hooks/pre-commit 'env | grep ^STACK_ >~/seen/git-pre-commit.env'
        git config stack.verifySetup '~/spy verify-setup'
        plan 1 1; stack -q ticket edit 2 --accept '~/spy check'; stack -q plan accept
        stack -q start; commit a; stack -q start; commit b
        stack -q submit --reviewer ada --reviewer grace --label backend
        stack -q reviewed 1; stack -q complete 1
        git push -q origin HEAD:main; stack -q sync"#,
    );
}

#[test]
fn agents() {
    check(
        "agents",
        &format!(
            r#"plan 1; stack -q ticket edit 1 --milestone --accept 'test -e run.mend'; stack -q plan accept
            stack -q run --worker '~/spy $STACK_EVENT; touch $STACK_EVENT' \
                --reviewer '~/spy $STACK_EVENT; echo VERDICT: approve'
            {DRAFT}
            git config stack.agent '~/spy $STACK_ROLE; echo VERDICT: approve'
            stack -q plan draft Sell --drafter '~/spy $STACK_ROLE; cat ~/draft'"#
        ),
    );
}
