//! What the released binary stored, apart from conflicts. Today's must go on from it in the same way.

use serde_json::Value;

use super::record;
use super::scenario::Scenario;

/// `setup` runs only when recording. Each of `steps` is a name and a script.
fn check(name: &str, setup: &str, steps: &[(&str, &str)]) {
    let name = format!("repositories/{name}");
    Scenario::record_repository(&name, &format!("init\n{setup}"));
    let mut scenario = Scenario::restored(&name);
    for (step, script) in steps {
        scenario.step(step, script);
    }
    scenario.facts.assert_keeps(&format!("{name}.tsv"));
}

/// A plan with every field set, and a history with each kind of change, of which two are undone.
const HISTORY: &str = r#"
plan 2 1 1
stack -q plan edit --title Title --source prd.md --type feature --decision Decided --notes 'Naïve "notes"'
stack -q ticket edit 1 --skill execute --scope '**' --accept true --manual-check Look --detail Detail \
    --kind hybrid --milestone --approval
stack -q ticket approve 1; stack -q task add 3/1 extra --parallel --optional --approval
stack -q ticket edit 3 --after 1 --on 1
stack -q start; commit a; commit b; stack -q submit; stack -q start; commit c
echo more >>a; stack -q amend 1/1
git switch -q main; echo t >t; git add t; git commit -qm trunk; stack -q switch 2; stack -q restack
stack -q start 3; stack -q ticket add t4; stack -q undo; stack -q undo
"#;

#[test]
fn history_can_be_redone_and_undone() {
    check(
        "history",
        HISTORY,
        &[
            ("read", "ok plan show; ok history"),
            ("redo", "ok redo; ok redo; ok redo"),
            ("undo the restack", "stack -q undo; stack -q undo; ok undo"),
            ("undo the amend", "ok undo"),
            ("undo to the start", "for n in $(seq 6); do git stash -q; ok undo; done"),
        ],
    );
}

#[test]
fn the_backup_rebuilds_the_database() {
    check(
        "backup",
        &format!("{HISTORY} rm .git/stack/state.db*"),
        &[("rebuild", "! stack status; stack -q doctor --fix; ok plan show")],
    );
}

#[test]
fn a_failed_event_is_delivered_to_the_hooks_that_missed_it() {
    check(
        "event",
        r#"plan 1; stack -q start; commit a
        hooks=.git/stack/hooks/ticket.ready_for_review.d
        script $hooks/1 'echo first >>~/hooks.log'
        script $hooks/2 'test -e ~/fixed || exit 1
            echo "$STACK_EVENT $STACK_EVENT_ID $HEAD_REF $HEAD_SHA $REVIEW_LABELS" >>~/hooks.log
            git hash-object "$STACK_REVIEW_FILE" >>~/hooks.log; grep -c "\"slug\": *\"t1\"" >>~/hooks.log'
        script .stack/hooks/ticket.ready_for_review 'echo trusted >>~/hooks.log'; stack -q hooks trust
        reply hook_failed submit --label backend"#,
        &[("retry", "ok hooks list; touch ~/fixed; ok hooks retry; ok hooks list")],
    );
}

#[test]
fn a_shared_plan_merges_and_keeps_its_claims() {
    check(
        "shared",
        "git config stack.claimSeconds 3000000000
         plan 1 1 1; stack -q ticket edit 1 --accept true --approval; stack -q ticket approve 1
         stack -q ticket edit 2 --after ''; stack -q ticket edit 3 --after ''
         stack -q start; commit a; stack -q submit; stack -q plan push
         (teammate; git config stack.claimSeconds 3000000000; stack -q plan pull
          stack -q ticket edit 3 --name Theirs; stack -q plan push; stack -q start 2)
         rm -rf ../other; stack -q ticket edit 3 --detail Ours",
        &[
            ("new clone", "teammate; ok plan pull; ok plan show; reply not_accepted verify 1"),
            ("merge", "ok plan push; reply claimed start 2; ok start"),
        ],
    );
}

#[test]
fn an_interrupted_change_is_finished_or_dropped() {
    // The first is killed with every branch moved, and the second before any has.
    for (name, point) in [("journal-moved", "moved"), ("journal-unmoved", "journalled")] {
        check(
            name,
            &format!(
                r#"plan 1 2; stack -q start; commit a; stack -q start; commit b
                script .git/stack/hooks/phase.committed 'echo "$STACK_EVENT $HEAD_SHA" >>~/hooks.log'
                echo more >>a; echo c >c; exit=0
                STACK_KILL_AT={point}:1 stack commit-phase || exit=$?; test $exit = 137"#
            ),
            &[("recover", "stack -q plan edit --title Title; ok history")],
        );
    }
}

#[test]
fn exported_files_import_as_the_same_plan() {
    const FILES: [(&str, &str); 3] =
        [("json", "plan.json"), ("stack", "stack.md"), ("tasks", "tasks.md")];
    if record::released_binary().is_some() {
        let scenario = Scenario::new();
        scenario.sh(&format!("init{HISTORY}"));
        for (format, file) in FILES {
            let text = scenario.sh(&format!("stack plan export --format {format}"));
            record::write(&format!("exports/{file}"), &text);
        }
    }
    let mut scenario = Scenario::new();
    scenario.sh("init");
    for (format, file) in FILES {
        let path = record::path(&format!("exports/{file}"));
        let import = format!("ok plan import - --slug {format} <'{}'", path.display());
        let mut imported = scenario.replies(&import).remove(0).json;
        remove_ids(&mut imported);
        scenario.add_values(file, &imported);
    }
    scenario.facts.assert_keeps("exports/imported.tsv");
}

/// An import makes new ones.
fn remove_ids(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(remove_ids),
        Value::Object(fields) => {
            fields.remove("id");
            fields.values_mut().for_each(remove_ids);
        }
        _ => {}
    }
}
