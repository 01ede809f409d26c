//! `stack run` beside the longest chain of its plan, with workers that only sleep.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use crate::fixture::{Fixture, STACK};
use crate::measure::{median, time};

const TICKETS: usize = 20;
/// The tickets form rows of this many, and each depends on two of the row before.
const WIDTH: usize = 4;
const ROUNDS: usize = 3;

/// 1, 2 or 3 seconds, so that a run that waited for whole rows would fall behind.
fn seconds(ticket: usize) -> usize {
    1 + ticket % 3
}

fn dependencies(ticket: usize) -> Vec<usize> {
    let row = (ticket / WIDTH).checked_sub(1);
    row.map_or(Vec::new(), |row| [0, 1].map(|step| row * WIDTH + (ticket + step) % WIDTH).into())
}

fn longest_chain(ticket: usize) -> usize {
    seconds(ticket) + dependencies(ticket).into_iter().map(longest_chain).max().unwrap_or(0)
}

pub fn run(folder: &Path) {
    let mut plan = "# bench\n".to_owned();
    for ticket in 0..TICKETS {
        writeln!(plan, "## t{ticket}\n### Sleep {}\n- [ ] do it", seconds(ticket)).unwrap();
    }
    let worker = r#"sleep "${PHASE_NAME#Sleep }"; echo done >"$TICKET_SLUG.txt""#;
    let times = (0..ROUNDS).map(|round| {
        let fixture = Fixture::empty(folder.join(round.to_string()), TICKETS);
        fs::write(fixture.root.join(".git/plan.md"), &plan).unwrap();
        fixture.sh("git commit -q --allow-empty -m root");
        fixture.run(STACK, &["plan", "import", ".git/plan.md"]);
        for ticket in 0..TICKETS {
            let after: String =
                dependencies(ticket).iter().map(|other| format!(" --after t{other}")).collect();
            fixture.sh(&format!(
                "'{STACK}' ticket edit t{ticket} --scope t{ticket}.txt --after ''{after}"
            ));
        }
        fixture.run(STACK, &["plan", "accept"]);
        let took = time([fixture.command(STACK, &["run", "--jobs", "8", "--worker", worker])]);
        let commits =
            fixture.sh(&format!("git rev-list --count main..stack/bench-t{}", TICKETS - 1));
        assert_eq!(commits.trim(), TICKETS.to_string());
        took / 1000.0
    });
    let took = median(&times.collect::<Vec<_>>());
    let path = (0..TICKETS).map(longest_chain).max().unwrap();
    println!(
        "`run`, {TICKETS} tickets, {} s of work: {took:.2} s for a critical path of {path} s, {:.3}× (target ≤ 1.1×)",
        (0..TICKETS).map(seconds).sum::<usize>(),
        took / path as f64
    );
}
