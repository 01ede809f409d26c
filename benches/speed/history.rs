//! `status` in a repository that has been used for years, beside the same one new.

use std::fs;
use std::path::Path;

use crate::QUICK_ROUNDS;
use crate::fixture::{Fixture, STACK};
use crate::measure::{median, time};

const PLANS: usize = 1_000;
const OPERATIONS: usize = 10_000;

pub fn history(folder: &Path) {
    let original = Fixture::create(folder.join("original"), 20);
    let [new, used] = ["stack-new", "stack-used"].map(|name| original.copy(name));
    used.sh(&format!("git config stack.historyLimit {}", OPERATIONS * 2));
    fs::write(
        used.root.join(".git/other.md"),
        "# Other\n## A\n### One\n- x\n- y\n## B\n### Two\n- z\n",
    )
    .unwrap();
    for n in 0..OPERATIONS {
        let text = format!("n{n}");
        // 10% import a plan, 10% move a branch and so leave a ref, and 80% edit a task.
        match n % (OPERATIONS / PLANS) {
            0 => used.run(STACK, &["-q", "plan", "import", ".git/other.md", "--slug", &text]),
            1 => used.run(STACK, &["-q", "amend", "--staged", "-m", &text]),
            _ => used.run(STACK, &["-q", "task", "edit", "1/1/1", "--text", &text]),
        };
    }
    used.run("sync", &[]);
    let status = |fixture: &Fixture| time([fixture.command(STACK, &["status"])]);
    let (before, after): (Vec<_>, Vec<_>) =
        (0..QUICK_ROUNDS).map(|_| (status(&new), status(&used))).unzip();
    let (before, after) = (median(&before), median(&after));
    println!(
        "`status` after {PLANS} plans and {OPERATIONS} operations: {after:.1} ms against {before:.1} ms, {:.2}× (target < 2×)",
        after / before
    );
}
