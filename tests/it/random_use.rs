//! Random sequences of commands and plain git, with what must hold checked after every step.
//!
//! `STACK_MODEL_SEEDS=100..400` runs other seeds, at least four.
//! A failure prints its seed and the steps that led to it.

mod state;
mod steps;

use std::collections::BTreeSet;

use serde_json::Value;
use state::State;
use steps::{Dice, Step};

use crate::harness::Repo;
use crate::harness::sample::quick_or_full;

const STEPS: usize = 40;

struct Trial {
    repo: Repo,
    dice: Dice,
    state: State,
    /// Every change that has been made so far.
    changes: BTreeSet<String>,
    /// Whether a conflict was just resolved to nothing, which opens its phase again.
    has_discarded: bool,
    log: Vec<String>,
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}

impl Trial {
    fn new(seed: u64) -> Self {
        let repo = Repo::planned(&[2, 2, 2, 1]);
        repo.other().sh("git config user.email mate@example.test");
        repo.sh("stack plan use p; stack start");
        let log = vec![format!("# seed {seed}")];
        Self {
            state: State::of(&repo),
            repo,
            dice: Dice::new(seed),
            changes: BTreeSet::new(),
            has_discarded: false,
            log,
        }
    }

    /// A command may refuse, but never break.
    fn stack(&mut self, line: &str) -> Value {
        self.log.push(format!("stack {line}"));
        let ran = self.repo.run(&format!("--json --yes {line}"));
        let reply: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err));
        if let Some(code) = reply["error"]["code"].as_str() {
            self.log.push(format!("  # {code}: {}", reply["error"]["message"]));
            assert!(!["usage", "git", "database", "io", "needs_doctor"].contains(&code), "{reply}");
        }
        reply
    }

    fn sh(&mut self, script: &str) {
        let ran = self.repo.try_sh(script);
        self.log.push(format!("{script}{}", if ran.code == 0 { "" } else { "  # failed" }));
    }

    fn step(&mut self) {
        let Step { script, command } = self.dice.step(&self.state);
        let start = self.state.snapshot.clone();
        if let Some(script) = script {
            self.sh(&script);
            self.look(false);
        }
        if let Some(line) = command {
            let before = self.state.snapshot.clone();
            let reply = self.stack(&line);
            let is_done = match reply["error"]["code"].as_str() {
                Some("conflict") if !line.contains("--dry-run") => self.resolve(),
                code => code.is_none() && !line.contains("--dry-run"),
            };
            self.look(line == "undo" || line == "redo");
            // These may fail after their first half.
            if !is_done && !line.starts_with("sync --push") && !line.starts_with("run") {
                assert_same(&before, &self.state.snapshot, "a command that did not go through");
            }
        }
        if self.state.snapshot != start {
            self.there_and_back();
        }
    }

    /// Keeps both sides of every conflict, or gives up. Says whether it got through.
    fn resolve(&mut self) -> bool {
        while !self.dice.one_in(5) {
            self.sh("git diff --name-only --diff-filter=U | while read -r f; do touch $f; \
                     grep -v '^[<=>]\\{7\\}' $f >../kept || true; mv ../kept $f; git add $f; done");
            let reply = self.stack("continue");
            self.has_discarded |=
                reply["warnings"].to_string().contains("is empty after your resolution");
            match reply["error"]["code"].as_str() {
                None => return true,
                Some("conflict") => {}
                Some(_) => break,
            }
        }
        assert!(self.stack("abort")["error"].is_null());
        false
    }

    fn look(&mut self, has_travelled: bool) {
        let now = State::of(&self.repo);
        now.assert_phases_have_their_commits();
        self.changes.extend(now.kept_changes());
        let lost: Vec<_> = self.changes.difference(&now.kept_changes()).cloned().collect();
        assert!(lost.is_empty(), "{lost:?} vanished");
        if !has_travelled {
            now.assert_keeps_the_work_of(&self.state, self.has_discarded);
        }
        (self.state, self.has_discarded) = (now, false);
    }

    fn there_and_back(&mut self) {
        let known = self.log.len();
        if self.stack("undo")["operation"].is_object() {
            let redone = self.stack("redo");
            assert!(redone["operation"].is_object(), "{redone}");
        }
        assert_same(&self.state.snapshot, &State::of(&self.repo).snapshot, "undo and redo");
        self.log.truncate(known);
    }
}

fn assert_same(before: &str, after: &str, culprit: &str) {
    let changed = before.lines().zip(after.lines()).filter(|(was, is)| was != is);
    assert!(before == after, "{culprit} changed {:#?}", changed.take(8).collect::<Vec<_>>());
}

/// Runs every fourth seed, from the one at `offset`. By default there are four, one for each test.
fn run_seeds(offset: usize) {
    let (seeds, steps) = match std::env::var("STACK_MODEL_SEEDS") {
        Ok(range) => {
            let (first, end) = range.split_once("..").expect("STACK_MODEL_SEEDS is like 100..400");
            (first.parse().unwrap()..end.parse().unwrap(), STEPS)
        }
        Err(_) => (0..4, quick_or_full(8, STEPS)),
    };
    assert!(seeds.end >= seeds.start + 4, "STACK_MODEL_SEEDS must hold a seed for each test");
    for seed in seeds.skip(offset).step_by(4) {
        let mut trial = Trial::new(seed);
        (0..steps).for_each(|_| trial.step());
    }
}

#[test]
fn nothing_is_lost_with_seed_0() {
    run_seeds(0);
}

#[test]
#[ignore = "slow"]
fn nothing_is_lost_with_seed_1() {
    run_seeds(1);
}

#[test]
#[ignore = "slow"]
fn nothing_is_lost_with_seed_2() {
    run_seeds(2);
}

#[test]
#[ignore = "slow"]
fn nothing_is_lost_with_seed_3() {
    run_seeds(3);
}
