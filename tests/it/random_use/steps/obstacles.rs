//! A hook or a check refuses. The user then puts that right, and follows the hint.

use std::fs;

use super::one_of;
use crate::random_use::action::Point;
use crate::random_use::hints;
use crate::random_use::objects::Tips;
use crate::random_use::state::words_on;
use crate::random_use::trial::Trial;

pub fn meet_one(trial: &mut Trial) {
    match trial.dice.below(7) {
        0 => refuse_a_commit(trial),
        1 => {
            let point = trial.dice.pick(&[Point::PreSubmit, Point::PrePush]);
            let _installed = trial.world.install(point);
            refuse_a_push(trial, &point.to_string());
        }
        2 => change_a_trusted_hook(trial),
        // The rules notice if a commit is pushed that has not passed.
        n => {
            set_refusal(trial, if n < 5 { "check" } else { "edits" });
            let line = one_of(trial, "verify, submit, submit");
            let reply = trial.stack(&line);
            set_refusal(trial, "");
            hints::run(trial, &reply.line);
            let again = trial.stack("verify");
            assert!(again.code() != Some("verify_failed"), "good checks fail: {}", again.json);
        }
    }
}

fn set_refusal(trial: &mut Trial, point: &str) {
    trial.log.push(format!("echo {point} >../refusing"));
    trial.world.set("refusing", &format!("{point}\n"));
}

fn refuse_a_commit(trial: &mut Trial) {
    let _installed = trial.world.install(Point::PreCommit);
    trial.edit_something();
    set_refusal(trial, "pre-commit");
    let (line, before) =
        (one_of(trial, "commit-phase, amend, absorb"), words_on(&trial.state.branches));
    let reply = trial.stack(&line);
    let committed = &words_on(&trial.state.branches) - &before;
    assert!(committed.is_empty(), "a hook that refuses was passed over: {committed:?}");
    set_refusal(trial, "");
    hints::follow(trial, &reply);
}

fn refuse_a_push(trial: &mut Trial, point: &str) {
    let ids = |tips: &Tips| tips.values().map(|tip| tip.id).collect::<Vec<_>>();
    set_refusal(trial, point);
    let (line, before) = (one_of(trial, "submit, submit --all --draft"), ids(&trial.state.origin));
    let reply = trial.stack(&line);
    assert!(ids(&trial.state.origin) == before, "a hook that refuses was passed over: {point}");
    set_refusal(trial, "");
    hints::follow(trial, &reply);
}

fn change_a_trusted_hook(trial: &mut Trial) {
    trial.log.push("# .stack/hooks/pre-submit is added".into());
    trial.repo().script(".stack/hooks/pre-submit", "exec model pre-submit");
    trial.stack("hooks trust");
    let beside = format!(".stack/hooks/file{}", trial.dice.unique());
    trial.log.push(format!("touch {beside}"));
    trial.repo().write(&beside, "");
    refuse_a_push(trial, "pre-submit");
    trial.log.push("rm -r .stack".into());
    fs::remove_dir_all(trial.repo().root.join(".stack")).unwrap();
    trial.stack("hooks trust");
}
