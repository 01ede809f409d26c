//! Each command at one size and at ten times that: its time may grow by 12× at most.

use std::path::Path;

use crate::fixture::{Fixture, STACK};
use crate::measure::time_and_memory;

/// A name, a script that prepares the repository, and the command.
type Job = (&'static str, &'static str, &'static str);

const MOVE_TRUNK: &str = "git switch -q main; echo new >new; git add new; git commit -qm new; git push -q origin main; git switch -q -";

const BY_TICKETS: [Job; 17] = [
    ("", "", "status"),
    ("", "", "log"),
    ("", "", "next"),
    ("", "", "submit --all"),
    ("", "$MOVE_TRUNK", "restack"),
    ("", "stack submit --all; $MOVE_TRUNK", "sync --merge"),
    ("after a rebase by hand", "$MOVE_TRUNK; git rebase -q --update-refs main", "status"),
    ("of every branch", "rm -r .git/stack; git for-each-ref --format='delete %(refname)' refs/stack | git update-ref --stdin", "adopt $BRANCHES"),
    ("after they rebased the stack", "stack submit --all; $MOVE_TRUNK; git rebase -q --update-refs main; git push -qf origin $BRANCHES; git switch -q --detach
        for it in $BRANCHES; do git branch -qf $it $it@{1}; done; git switch -q -", "sync"),
    ("after they squashed the first", "stack submit --all; git switch -q main; git merge -q --squash stack/bench-t0; git commit -qm one; git push -q origin main; git switch -q -", "sync"),
    ("", "echo more >>f/0/0", "amend 1/1"),
    ("", "echo more >f/0/0", "absorb"),
    ("", "echo more >>f/0/0; stack amend 1/1", "undo"),
    ("", "", "ticket move 2 1"),
    ("", "", "fold 2"),
    ("", "echo new >new", "create -am new"),
    ("", "", "doctor"),
];

const BY_PHASES: [Job; 4] = [
    ("", "$MOVE_TRUNK", "restack"),
    ("after a rebase by hand", "$MOVE_TRUNK; git rebase -q main", "status"),
    ("", "", "reword 1/1 -m other"),
    ("", "", "split --at 1/2"),
];

const BY_FILES: [Job; 3] = [
    ("", "sed -i s/1/2/ many/*", "absorb"),
    ("", "sed -i s/1/2/ many/*", "amend"),
    ("", "$MOVE_TRUNK", "restack"),
];

pub fn growth(folder: &Path) {
    println!(
        "| ten times the | command | small | large | growth | memory |\n|---|---|---|---|---|---|"
    );
    let stack = |name: &str, tickets, phases| {
        let fixture = Fixture::empty(folder.join(format!("{name}-{tickets}-{phases}")), tickets);
        fixture.sh("echo root >root; git add .; git commit -qm root");
        fixture.build_stack(phases, |n| (format!("f/{}/{n}", n % 20), format!("{n}\n")));
        fixture
    };
    compare("tickets (20)", [20, 200].map(|tickets| stack("tickets", tickets, 1)), &BY_TICKETS);
    compare("phases (20)", [20, 200].map(|phases| stack("phases", 1, phases)), &BY_PHASES);
    let with_files = |files: usize| {
        let fixture = stack(&format!("files-{files}"), 3, 1);
        fixture.sh(&format!("mkdir many; for n in $(seq {files}); do printf '1\\n%s\\n' x$n >many/$n; done; git add many; {STACK} amend 1/1"));
        fixture
    };
    compare("files changed (200)", [200, 2000].map(with_files), &BY_FILES);
    let with_trunk = |commits: usize| {
        let fixture = Fixture::with_shared_file(&folder.join(format!("trunk-{commits}")), "", 0);
        fixture.edit_on_trunk("lock", 0, commits);
        fixture
    };
    compare(
        "trunk commits (200)",
        [200, 2000].map(with_trunk),
        &[("", "", "sync"), ("", "", "status")],
    );
    let with_plan = |tickets: usize| {
        let fixture = Fixture::empty(folder.join(format!("names-{tickets}")), 0);
        std::fs::write(fixture.root.join("plan.md"), "## Same\n- a\n".repeat(tickets)).unwrap();
        fixture.sh("git commit -q --allow-empty -m root");
        fixture
    };
    compare(
        "tickets with one name (5,000)",
        [5000, 50_000].map(with_plan),
        &[("", "", "plan import plan.md")],
    );
}

fn compare(size: &str, originals: [Fixture; 2], jobs: &[Job]) {
    for (note, script, line) in jobs {
        let [(small, _), (large, memory)] = originals.each_ref().map(|original| {
            let fill = |text: &str| text.replace("$MOVE_TRUNK", MOVE_TRUNK).replace("$BRANCHES", &original.branches().join(" "));
            let prepared = original.copy("stack-prepared");
            prepared.sh(&format!("stack() {{ {STACK} \"$@\"; }}; {}\ncp -a . ../kept; cp -a ../stack-prepared.git ../kept.git", fill(script)));
            let (line, reset) = (fill(line), "rm -rf stack-prepared stack-prepared.git; cp -a kept stack-prepared; cp -a kept.git stack-prepared.git
                git -C stack-prepared update-index -q --refresh || true; sync");
            let result = time_and_memory(|| {
                original.sh(&format!("cd ..; {reset}"));
                prepared.command(STACK, &Vec::from_iter(line.split(' ')))
            }, true);
            original.sh("cd ..; rm -rf stack-prepared stack-prepared.git kept kept.git");
            result
        });
        let job = format!("`{}` {note}", line.replace(" $BRANCHES", ""));
        let missed = if large > small * 12.0 || memory > 64.0 { ", missed" } else { "" };
        println!(
            "| {size} | {} | {small:.0} ms | {large:.0} ms | {:.1}× | {memory:.0} MB{missed} |",
            job.trim_end(),
            large / small
        );
    }
}
