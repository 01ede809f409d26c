//! Random use of `stack` and plain git, by a person, a teammate and workers that misbehave, with
//! what must hold checked after every command.
//!
//! | variable | effect |
//! |---|---|
//! | `STACK_MODEL_SEEDS=100..400` | runs these seeds, at least four; add `--include-ignored` |
//! | `STACK_TEAM_SEEDS=0..50` | the same for the tests in `team.rs` |
//! | `STACK_MODEL_BIN=PATH` | tests another binary |
//! | `STACK_MODEL_KEEP=1` | keeps the folder of a seed that fails |
//!
//! A seed that fails prints the rule that was broken and its steps, and the other seeds still run.
//! To add a command, add a line to the table in `steps.rs`. To add a rule, see `rules.rs`.

mod action;
mod dice;
mod hints;
mod objects;
mod overlap;
mod rules;
mod state;
mod steps;
mod team;
mod trial;
mod words;
mod world;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use trial::Trial;

use crate::harness::sample::quick_or_full;

const STEPS: usize = 60;

/// Runs every fourth seed, from the one at `offset`. By default there are four, one for each test.
fn run_seeds(offset: usize) {
    let range = std::env::var("STACK_MODEL_SEEDS").ok();
    let (seeds, steps) = match &range {
        Some(range) => {
            let (first, end) = range.split_once("..").expect("STACK_MODEL_SEEDS is like 100..400");
            (first.parse().unwrap()..end.parse().unwrap(), STEPS)
        }
        None => (0..4, quick_or_full(12, STEPS)),
    };
    assert!(seeds.end >= seeds.start + 4, "STACK_MODEL_SEEDS must hold a seed for each test");
    let (mut steps_run, mut failures) = (0, Vec::new());
    for seed in seeds.skip(offset).step_by(4) {
        let mut trial = Trial::new(seed);
        let run = || {
            for _ in 0..steps {
                steps_run += 1;
                steps::take_one(&mut trial);
            }
            trial.world.fsck();
        };
        let Err(panic) = catch_unwind(AssertUnwindSafe(run)) else { continue };
        let why = panic.downcast_ref::<String>().map_or("a panic", String::as_str);
        let failure = format!("seed {seed} failed: {}", why.lines().next().unwrap_or_default());
        report(&format!("# seed {seed}\n{}\n{failure}", trial.log.join("\n")));
        failures.push(failure);
        if std::env::var_os("STACK_MODEL_KEEP").is_some() {
            report(&format!("kept in {}", trial.world.repo.root.display()));
            std::mem::forget(trial);
        }
    }
    if range.is_some() {
        report(&format!("{steps_run} steps run, {} seeds failed", failures.len()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Prints at once. `eprintln!` would be held back until the test ends, and dropped if it passes.
fn report(text: &str) {
    std::io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap();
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
