//! The hard cases: one file that everything touches, other set-ups, and files past a limit.

use std::path::Path;

use crate::fixture::{Fixture, STACK};
use crate::measure::{Timings, median, time, time_and_memory};
use crate::{QUICK_ROUNDS, SLOW_ROUNDS};

/// A lock file. Tickets edit the even entries, and trunk the odd ones.
fn lock_file(entries: usize, version_of: impl Fn(usize) -> usize) -> String {
    let entry =
        |n| format!("[[package]]\nname = \"p{n}\"\nchecksum = \"{n}-{}\"\n\n", version_of(n));
    (0..entries).map(entry).collect()
}

const ENTRIES: usize = 100;

impl Fixture {
    /// A small repository with a remote, whose 20 tickets each edit a line of one file.
    pub fn with_shared_file(root: &Path, init: &str, history: usize) -> Self {
        let fixture = Self::empty(root.into(), 20);
        fixture.sh(init);
        let old = (0..history).map(|n| vec![(format!("old/{}", n % 50), n.to_string())]);
        fixture.import(false, old.chain([vec![("lock".into(), lock_file(ENTRIES, |_| 0))]]));
        fixture.sh("git reset -q --hard");
        fixture.build_stack(1, |n| {
            ("lock".into(), lock_file(ENTRIES, |it| usize::from(it % 2 == 0 && it <= 2 * n)))
        });
        fixture
    }

    /// Trunk's commits number `from` and on, which each edit a line of `path`.
    pub fn edit_on_trunk(&self, path: &str, from: usize, count: usize) {
        let version = |last: usize, entry: usize| {
            let is_its = |n: &usize| n * 2 % ENTRIES + 1 == entry;
            (last.saturating_sub(ENTRIES)..=last).rfind(is_its).map_or(0, |n| n + 1)
        };
        let commits = (from..from + count)
            .map(|n| vec![(path.into(), lock_file(ENTRIES, |it| version(n, it)))]);
        self.import(true, commits);
    }
}

/// Restacks over 50 commits to the shared file, and times what only reads.
fn compare(folder: &Path, name: &str, init: &str, history: usize) {
    let original = Fixture::with_shared_file(&folder.join(name), init, history);
    let [ours, git] = ["stack", "git"].map(|tool| original.copy(&format!("{tool}-{name}")));
    // jj cannot read reftables.
    let jj = init.is_empty().then(|| original.copy_for_jj(&format!("jj-{name}"))).flatten();
    let [mut restack, mut merge, mut status, mut short, mut changed, mut version] =
        [(); 6].map(|()| Timings::default());
    for round in 0..SLOW_ROUNDS {
        [&ours, &git]
            .into_iter()
            .chain(&jj)
            .for_each(|it| it.edit_on_trunk("lock", round * 50, 50));
        jj.iter().for_each(|jj| drop(jj.run("jj", &["status"])));
        restack.stack.push(time([ours.command(STACK, &["restack"])]));
        restack.git.push(time([git.command("git", &["rebase", "--update-refs", "main"])]));
        restack.jj.extend(
            jj.iter().map(|jj| time([jj.command("jj", &["rebase", "-b", "@", "-d", "main"])])),
        );
        let trees = |it: &Fixture| it.sh("git for-each-ref --format='%(tree)' refs/heads");
        assert_eq!(trees(&ours), trees(&git));
    }
    for _ in 0..QUICK_ROUNDS {
        status.stack.push(time([ours.command(STACK, &["status"])]));
        status
            .git
            .push(time([git.command("git", &["log", "--oneline", "--decorate", "main..HEAD"])]));
        // The time of the database's file is part of what the kept answer depends on.
        ours.sh("touch .git/stack/state.db; sleep 0.02; git branch --show-current");
        for (timings, args) in [
            (&mut changed, &["status", "--short"][..]),
            (&mut short, &["status", "--short"]),
            (&mut version, &["--version"]),
        ] {
            timings.stack.push(time([ours.command(STACK, args)]));
            timings.git.push(time([git.command("git", &["branch", "--show-current"])]));
        }
    }
    ours.run(STACK, &["submit", "--all"]);
    let branches = git.branches().join(" ");
    let upward = format!(
        "below=main; for it in {branches}; do git switch -q $it; git merge -q --no-edit $below; below=$it; done"
    );
    for round in SLOW_ROUNDS..SLOW_ROUNDS + 3 {
        [&ours, &git].into_iter().for_each(|it| it.edit_on_trunk("lock", round * 50, 50));
        merge.stack.push(time([ours.command(STACK, &["restack", "--merge"])]));
        merge.git.push(time([git.command("sh", &["-ec", &upward])]));
    }
    restack.print(&format!("{name}: `restack`"), Some(0.5));
    merge.print(&format!("{name}: `restack --merge`"), None);
    status.print(&format!("{name}: `status`"), None);
    short.print(&format!("{name}: `status --short`"), Some(2.0));
    changed.print(&format!("{name}: `status --short`, the first after a change"), Some(2.0));
    version.print(&format!("{name}: `--version`, which only starts the program"), None);
}

pub fn shared(folder: &Path) {
    println!("{}", Timings::HEADING);
    compare(folder, "small", "", 0);
    let original = Fixture::with_shared_file(&folder.join("long"), "", 0);
    let [shared, unrelated] = ["lock", "other"].map(|path| {
        let times = (0..SLOW_ROUNDS).map(|round| {
            let copy = original.copy(&format!("stack-{path}-{round}"));
            copy.edit_on_trunk(path, 0, 2000);
            copy.sh("git push -q origin main");
            time([copy.command(STACK, &["sync"])])
        });
        median(&times.collect::<Vec<_>>())
    });
    println!(
        "\n`sync` over 2,000 commits: {shared:.0} ms to the shared file, {unrelated:.0} ms to another, {:.2}× (target: under 2×)",
        shared / unrelated
    );
    if let Some(jj) = original.copy_for_jj("jj-long") {
        jj.edit_on_trunk("lock", 0, 2000);
        jj.sh("git push -q origin main");
        let steps = [&["git", "fetch"][..], &["rebase", "-b", "@", "-d", "main"]];
        println!(
            "jj's fetch and rebase, to the shared file (one run): {:.0} ms",
            time(steps.map(|it| jj.command("jj", it)))
        );
    }
}

pub fn setups(folder: &Path) {
    println!("{}", Timings::HEADING);
    compare(folder, "reftable", "git refs migrate --ref-format=reftable", 0);
    compare(folder, "100000-commits", "", 100_000);
}

pub fn limits(folder: &Path) {
    let fixture = Fixture::empty(folder.join("limits"), 0);
    let filled = |unit: &str| unit.repeat(9_900_000 / unit.len());
    for (name, text) in [
        ("size", "text\n".repeat(4_000_000)),
        ("items", filled("- a\n")),
        ("headings", filled("# a\n")),
        ("underlined headings", filled("a\n=\n")),
        ("items, many to a line", filled(&("- ".repeat(60) + "a\n"))),
        ("nested quotes", filled(">")),
        ("nested lists", filled("- ") + "a"),
        ("JSON tasks", format!(r#"{{"tasks":[{}{{}}]}}"#, filled("{},"))),
        ("JSON lines", filled("{\"id\":1,\"title\":1}\n")),
    ] {
        std::fs::write(fixture.root.join("plan"), text).unwrap();
        let (taken, memory) =
            time_and_memory(|| fixture.command(STACK, &["plan", "import", "plan"]), false);
        println!(
            "refusing a file past the limit of {name}: {taken:.0} ms, {memory:.0} MB (target: 200 ms, 64 MB)"
        );
    }
}
