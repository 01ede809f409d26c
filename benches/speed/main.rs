//! `cargo bench`: whole processes beside plain git, and jj if it is installed, in the same run.
//!
//! `cargo bench -- NAME` runs one part of those in `main`.

#![expect(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod fixture;
mod growth;
mod hard;
mod history;
mod import;
mod measure;
mod run;

use std::path::Path;

use fixture::{FILES, Fixture, PHASES, STACK};
use measure::{Timings, median, peak_memory, time};

const SLOW_ROUNDS: usize = 7;
const QUICK_ROUNDS: usize = 41;

fn main() {
    let _ = std::fs::remove_file(STACK);
    std::fs::copy(env!("CARGO_BIN_EXE_stack"), STACK).unwrap();
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts = [
        ("commands", commands as fn(&Path)),
        ("scale", scale),
        ("shared", hard::shared),
        ("setups", hard::setups),
        ("growth", growth::growth),
        ("limits", hard::limits),
        ("history", history::history),
        ("import", import::import),
        ("run", run::run),
    ];
    for (name, part) in parts
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|arg| arg == name))
    {
        println!("\n## {name}\n");
        part(tempfile::tempdir().unwrap().path());
    }
}

/// The same repository, once for each tool.
struct Repos {
    stack: Fixture,
    git: Fixture,
    jj: Option<Fixture>,
    round: usize,
}

impl Repos {
    fn new(folder: &Path, tickets: usize, with_jj: bool) -> Self {
        let original = Fixture::create(folder.join(format!("original-{tickets}")), tickets);
        let copy = |tool: &str| original.copy(&format!("{tool}-{tickets}"));
        let jj = with_jj.then(|| original.copy_for_jj(&format!("jj-{tickets}"))).flatten();
        Self { stack: copy("stack"), git: copy("git"), jj, round: 0 }
    }

    fn move_trunk(&mut self, overlap: bool) {
        self.round += 1;
        [&self.stack, &self.git]
            .into_iter()
            .chain(&self.jj)
            .for_each(|fixture| fixture.move_trunk(self.round, overlap));
        // Each tool starts with an index that is up to date, and nothing waiting to be written.
        self.jj.iter().for_each(|jj| drop(jj.run("jj", &["status"])));
        [&self.stack, &self.git]
            .iter()
            .for_each(|fixture| drop(fixture.sh("git update-index -q --refresh; sync")));
    }

    fn restack(&mut self, timings: &mut Timings, overlap: bool) {
        self.move_trunk(overlap);
        timings.stack.push(time([self.stack.command(STACK, &["restack"])]));
        timings.git.push(time([self.git.command("git", &["rebase", "--update-refs", "main"])]));
        timings.jj.extend(
            self.jj.iter().map(|jj| time([jj.command("jj", &["rebase", "-b", "@", "-d", "main"])])),
        );
        let trees = |fixture: &Fixture| {
            fixture.sh("git for-each-ref --format='%(tree)' refs/heads; git diff --name-only HEAD")
        };
        assert_eq!(trees(&self.stack), trees(&self.git));
    }

    /// `restack --merge` of a stack that has been pushed.
    fn merge_upward(&mut self) -> f64 {
        let times = (0..SLOW_ROUNDS).map(|_| {
            self.move_trunk(false);
            time([self.stack.command(STACK, &["restack", "--merge"])])
        });
        let taken = median(&times.collect::<Vec<_>>());
        // The later rows are for a stack with no merges.
        (0..SLOW_ROUNDS).for_each(|_| drop(self.stack.run(STACK, &["undo"])));
        taken
    }

    fn submit(&self, timings: &mut Timings) {
        let branches = self.git.branches();
        let mut push = vec!["push", "--atomic", "--force-with-lease", "origin"];
        push.extend(branches.iter().map(String::as_str));
        timings.stack.push(time([self.stack.command(STACK, &["submit", "--all"])]));
        timings.git.push(time([self.git.command("git", &push)]));
        timings
            .jj
            .extend(self.jj.iter().map(|jj| time([jj.command("jj", &["git", "push", "--all"])])));
    }

    /// The first push, again and again from the same state.
    fn first_submit(&self) -> Timings {
        let (mut timings, all) = (Timings::default(), [&self.stack, &self.git]);
        let each = |script| all.into_iter().chain(&self.jj).for_each(|it| drop(it.sh(script)));
        each(r#"mkdir "$PWD.kept"; cp -a .git "$PWD.git" $(ls -d .jj) "$PWD.kept""#);
        for _ in 0..SLOW_ROUNDS {
            each(
                r#"rm -rf .git .jj "$PWD.git"; cp -a "$PWD.kept"/.[gj]* .; cp -a "$PWD.kept"/*.git ..; sync"#,
            );
            self.submit(&mut timings);
        }
        timings
    }

    fn compare_with_log(&self, name: &str) -> Timings {
        let mut timings = Timings::default();
        for _ in 0..QUICK_ROUNDS {
            timings.stack.push(time([self.stack.command(STACK, &[name])]));
            timings.git.push(time([self
                .git
                .command("git", &["log", "--oneline", "--decorate", "main..HEAD"])]));
        }
        timings.jj.extend(self.jj.iter().flat_map(|jj| {
            (0..SLOW_ROUNDS).map(|_| time([jj.command("jj", &["log", "-r", "main..@"])]))
        }));
        timings
    }

    fn start(&self) -> Timings {
        let mut timings = Timings::default();
        self.stack.run(STACK, &["ticket", "add", "extra"]);
        self.stack.run("sync", &[]);
        for _ in 0..QUICK_ROUNDS {
            timings.stack.push(time([self.stack.command(STACK, &["start"])]));
            timings.git.push(time([self.git.command("git", &["switch", "-c", "extra"])]));
            self.stack.run(STACK, &["undo"]);
            self.git.sh("git switch -q -; git branch -qD extra");
        }
        timings.jj.extend(self.jj.iter().flat_map(|jj| {
            (0..SLOW_ROUNDS).map(|n| {
                time([jj.command("jj", &["bookmark", "create", &format!("extra-{n}"), "-r", "@-"])])
            })
        }));
        timings
    }

    fn commit(&self) -> Timings {
        let mut timings = Timings::default();
        for round in 0..SLOW_ROUNDS * 2 + 1 {
            self.stack.run(STACK, &["phase", "add", &self.stack.tickets.to_string(), "More"]);
            for fixture in [&self.stack, &self.git].into_iter().chain(&self.jj) {
                [4, FILES / 2 + 4, FILES - 4]
                    .into_iter()
                    .for_each(|file| fixture.edit(file, round + 1));
            }
            timings.stack.push(time([self.stack.command(STACK, &["commit-phase", "--all"])]));
            timings.git.push(time([
                self.git.command("git", &["add", "-A"]),
                self.git.command("git", &["commit", "-m", "More"]),
            ]));
            timings.jj.extend(
                self.jj.iter().map(|jj| time([jj.command("jj", &["commit", "-m", "More"])])),
            );
        }
        timings
    }

    fn create(&self) -> Timings {
        let mut timings = Timings::default();
        for round in 0..SLOW_ROUNDS * 2 + 1 {
            for fixture in [&self.stack, &self.git] {
                [6, FILES / 2 + 6, FILES - 6]
                    .into_iter()
                    .for_each(|file| fixture.edit(file, round + 1));
            }
            let name = format!("new-{round}");
            timings.stack.push(time([self.stack.command(STACK, &["create", "-am", &name])]));
            let steps = [&["switch", "-c", &name][..], &["add", "-A"], &["commit", "-m", &name]];
            timings.git.push(time(steps.map(|step| self.git.command("git", step))));
        }
        timings
    }

    /// Changes of shape at the bottom of the stack, where they rewrite the most.
    fn print_reshapings(&self, restack: &Timings) {
        let top = self.stack.tickets.to_string();
        for args in [
            &["ticket", "move", &top, "1"][..],
            &["phase", "move", "1/1", &format!("{top}/1")],
            &["phase", "squash", "1/2"],
            &["ticket", "delete", "1"],
            &["fold", "2"],
            &["split", "--at", "1/2"],
        ] {
            let once = || {
                self.stack.sh("git update-index -q --refresh; sync");
                let taken = time([self.stack.command(STACK, args)]);
                self.stack.run(STACK, &["undo"]);
                taken
            };
            let times: Vec<_> = (0..SLOW_ROUNDS).map(|_| once()).collect();
            let (ours, baseline) = (median(&times), median(&restack.stack));
            println!(
                "`{}`: {ours:.0} ms, {:.2}× a restack (target: 1×)",
                args.join(" "),
                ours / baseline
            );
        }
    }

    fn print_memory(&mut self) {
        self.move_trunk(false);
        for args in [&["restack"][..], &["status"], &["submit", "--all"]] {
            let peak = peak_memory(self.stack.command(STACK, args), true)
                .map_or("not measured".into(), |peak| format!("{peak:.1} MB"));
            println!(
                "peak memory of `stack {}`, {} tickets: {peak}",
                args.join(" "),
                self.stack.tickets
            );
        }
    }
}

fn commands(folder: &Path) {
    let mut repos = Repos::new(folder, 20, true);
    println!(
        "{FILES} files, 20 tickets of {PHASES} phases; {}",
        repos.git.run("git", &["version"]).trim()
    );
    repos.jj.iter().for_each(|jj| print!("{}", jj.run("jj", &["--version"])));
    println!("\n{}", Timings::HEADING);
    let [mut restack, mut merging, mut submit] = [(); 3].map(|()| Timings::default());
    let first_submit = repos.first_submit();
    for _ in 0..SLOW_ROUNDS {
        repos.restack(&mut restack, false);
        repos.submit(&mut submit);
    }
    (0..SLOW_ROUNDS).for_each(|_| repos.restack(&mut merging, true));
    restack.print("`restack`", Some(0.07));
    merging.print("`restack`, a third need a content merge", Some(0.09));
    submit.print("`submit --all`", Some(1.25));
    first_submit.print("`submit --all`, the first time", Some(1.2));
    repos.compare_with_log("status").print("`status`", Some(1.2));
    repos.compare_with_log("log").print("`log`", Some(1.2));
    repos.print_reshapings(&restack);
    repos.stack.run(STACK, &["submit", "--all"]);
    let upward = repos.merge_upward();
    println!(
        "`restack --merge`: {upward:.0} ms, {:.2}× a restack (target: 1×)",
        upward / median(&restack.stack)
    );
    repos.start().print("`start`", Some(2.5));
    repos.commit().print("`commit-phase --all`", Some(0.8));
    repos.create().print("`create --all`", Some(1.2));
    println!();
    repos.print_memory();
}

fn scale(folder: &Path) {
    let mut results = Vec::new();
    println!("{}", Timings::HEADING);
    for tickets in [20, 200] {
        let mut repos = Repos::new(folder, tickets, false);
        let mut restack = Timings::default();
        (0..3).for_each(|_| repos.restack(&mut restack, false));
        let status = repos.compare_with_log("status");
        restack.print(&format!("`restack`, {tickets} tickets"), None);
        status.print(&format!("`status`, {tickets} tickets"), None);
        results.push((median(&restack.stack), median(&status.stack), repos));
    }
    println!(
        "\nten times the stack: `restack` takes {:.1}×, `status` {:.1}×",
        results[1].0 / results[0].0,
        results[1].1 / results[0].1
    );
    results[1].2.print_memory();
}
