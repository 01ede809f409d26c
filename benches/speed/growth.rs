//! Each command at one size and at ten times that: its time may grow by 12× at most.

use std::path::Path;

use crate::fixture::{Fixture, STACK};
use crate::measure::time_and_memory;

#[derive(Clone, Copy)]
struct Job {
    line: &'static str,
    note: &'static str,
    /// Prepares the repository.
    script: &'static str,
    /// jj's command for the same job.
    jj: Option<&'static str>,
}

const fn job(line: &'static str) -> Job {
    Job { line, note: "", script: "", jj: None }
}

impl Job {
    const fn after(self, script: &'static str) -> Self {
        Self { script, ..self }
    }

    const fn noted(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    const fn jj(self, line: &'static str) -> Self {
        Self { jj: Some(line), ..self }
    }
}

const FUNCTIONS: &str = r#"
move_trunk() { git switch -q main; echo new >new; git add new; git commit -qm new; git push -q origin main; git switch -q -; }
forget_plans() { rm -r .git/stack; git for-each-ref --format='delete %(refname)' refs/stack | git update-ref --stdin; }
they_rebase() {
    top=$(git branch --show-current); rm -rf ../theirs; git clone -q ../prepared.git ../theirs -b "$top"
    (cd ../theirs; git config user.name Other; git config user.email other@example.test
     git fetch -qu origin 'refs/heads/*:refs/heads/*'; git rebase -q --update-refs main; git push -qf origin --all)
}
"#;

const JJ_REBASE: &str = "rebase -b @ -d main";

const BY_TICKETS: &[Job] = &[
    job("status"),
    job("status --short"),
    job("log").jj("log -r main..@"),
    job("next"),
    job("history"),
    job("doctor"),
    job("plan export"),
    job("bottom"),
    job("top").after("stack bottom"),
    job("submit --all").jj("git push --all"),
    job("restack").after("move_trunk").jj(JJ_REBASE),
    job("sync --merge").after("stack submit --all; move_trunk"),
    job("status").noted("after a sync by merge").after("stack submit --all; move_trunk; stack sync --merge"),
    job("status").noted("after a rebase by hand").after("move_trunk; git rebase -q --update-refs main").jj("log -r main..@"),
    job("adopt $BRANCHES").noted("of every branch").after("forget_plans"),
    job("get $TOP").after("stack submit --all; git switch -q main; git branch -qD $BRANCHES; forget_plans"),
    job("sync").noted("after they rebased the stack").after("stack submit --all; move_trunk; they_rebase"),
    job("sync").noted("after they squashed the first").after("stack submit --all; git switch -q main; git merge -q --squash stack/bench-t0; git commit -qm one; git push -q origin main; git switch -q -"),
    job("amend 1/1").after("echo more >>f/0/0").jj("squash --into stack/bench-t0"),
    job("absorb").after("echo more >f/0/0").jj("absorb"),
    job("undo").after("echo more >>f/0/0; stack amend 1/1"),
    job("redo").after("stack reword 1/1 -m other; stack undo"),
    job("ticket move 2 1").jj("rebase -r stack/bench-t1 --insert-before stack/bench-t0"),
    job("ticket delete 1").jj("abandon stack/bench-t0"),
    job("phase move 1/1 2/1"),
    job("fold 2"),
    job("create -am new").after("echo new >new").jj("commit -m new"),
    job("commit -am new").noted("at the bottom").after("stack bottom; echo new >new"),
];

const BY_PHASES: &[Job] = &[
    job("restack").after("move_trunk").jj(JJ_REBASE),
    job("status")
        .noted("after a rebase by hand")
        .after("move_trunk; git rebase -q main")
        .jj("log -r main..@"),
    job("sync")
        .noted("after they rebased the stack")
        .after("stack submit --all; move_trunk; they_rebase"),
    job("reword 1/1 -m other"),
    job("phase squash 1/2"),
    job("split --at 1/2"),
];

const BY_FILES: &[Job] = &[
    job("absorb").after("sed -i s/1/2/ many/*").jj("absorb"),
    job("amend").after("sed -i s/1/2/ many/*").jj("squash"),
    job("commit -am more").after("sed -i s/1/2/ many/*").jj("commit -m more"),
    job("restack").after("move_trunk").jj(JJ_REBASE),
    job("ticket move 2 1"),
];

const BY_TRUNK_COMMITS: &[Job] = &[job("sync"), job("restack").jj(JJ_REBASE), job("status")];

pub fn growth(folder: &Path) {
    println!(
        "| ten times the | command | small | large | growth | memory | jj, large |\n|---|---|---|---|---|---|---|"
    );
    let stack = |name: &str, tickets, phases| {
        let fixture = Fixture::empty(folder.join(format!("{name}-{tickets}-{phases}")), tickets);
        fixture.sh("echo root >root; git add .; git commit -qm root");
        fixture.build_stack(phases, |n| (format!("f/{}/{n}", n % 20), format!("{n}\n")));
        fixture
    };
    compare("tickets (20)", [20, 200].map(|tickets| stack("tickets", tickets, 1)), BY_TICKETS);
    compare("phases (20)", [20, 200].map(|phases| stack("phases", 1, phases)), BY_PHASES);
    let with_files = |files: usize| {
        let fixture = stack(&format!("files-{files}"), 3, 1);
        fixture.sh(&format!("mkdir many; for n in $(seq {files}); do printf '1\\n%s\\n' x$n >many/$n; done; git add many; {STACK} amend 1/1"));
        fixture
    };
    compare("files changed (200)", [200, 2000].map(with_files), BY_FILES);
    let with_trunk = |commits: usize| {
        let fixture = Fixture::with_shared_file(&folder.join(format!("trunk-{commits}")), "", 0);
        fixture.edit_on_trunk("lock", 0, commits);
        fixture
    };
    compare("trunk commits (200)", [200, 2000].map(with_trunk), BY_TRUNK_COMMITS);
    let with_plan = |tickets: usize| {
        let fixture = Fixture::empty(folder.join(format!("names-{tickets}")), 0);
        std::fs::write(fixture.root.join("plan.md"), "## Same\n- a\n".repeat(tickets)).unwrap();
        fixture.sh("git commit -q --allow-empty -m root");
        fixture
    };
    compare(
        "tickets with one name (5,000)",
        [5000, 50_000].map(with_plan),
        &[job("plan import plan.md")],
    );
}

fn compare(size: &str, originals: [Fixture; 2], jobs: &[Job]) {
    for job in jobs {
        let [(small, _), (large, memory)] = originals
            .each_ref()
            .map(|it| measure(it, it.copy("stack"), job.script, STACK, job.line));
        let jj = job.jj.and_then(|line| {
            let (time, _) =
                measure(&originals[1], originals[1].copy_for_jj("jj")?, job.script, "jj", line);
            Some(format!("{time:.0} ms"))
        });
        let name = format!("`{}` {}", job.line.split(" $").next().unwrap(), job.note);
        let missed = |is_missed| if is_missed { ", missed" } else { "" };
        println!(
            "| {size} | {} | {small:.0} ms | {large:.0} ms | {:.1}×{} | {memory:.0} MB{} | {} |",
            name.trim_end(),
            large / small,
            missed(large > small * 12.0),
            missed(memory > 64.0),
            jj.unwrap_or_default()
        );
    }
}

/// Runs `script` in `copy`, and times each run of the command from that same state.
fn measure(
    original: &Fixture,
    copy: Fixture,
    script: &str,
    program: &str,
    line: &str,
) -> (f64, f64) {
    let (name, branches) = (copy.root.file_name().unwrap().display(), original.branches());
    let fill = |text: &str| {
        text.replace("$BRANCHES", &branches.join(" "))
            .replace("$TOP", branches.last().map_or("", |it| it))
    };
    let functions = FUNCTIONS.replace("prepared.git", &format!("{name}.git"));
    copy.sh(&format!("stack() {{ {STACK} \"$@\"; }}; {functions}{}\ncp -a . ../kept; cp -a ../{name}.git ../kept.git", fill(script)));
    let (line, reset) = (
        fill(line),
        format!(
            "cd ..; rm -rf {name} {name}.git; cp -a kept {name}; cp -a kept.git {name}.git
        git -C {name} update-index -q --refresh || true; sync"
        ),
    );
    let command = || {
        original.sh(&reset);
        copy.command(program, &Vec::from_iter(line.split(' ')))
    };
    let result = time_and_memory(command, true);
    original.sh(&format!("cd ..; rm -rf {name} {name}.git kept kept.git"));
    result
}
