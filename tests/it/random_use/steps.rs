//! What a person, their teammate and the forge might do next.

use serde_json::Value;

use super::state::{State, is_live, phases, text};

/// Something done with files or plain git, then a `stack` command.
pub struct Step {
    pub script: Option<String>,
    pub command: Option<String>,
}

pub struct Dice {
    rng: fastrand::Rng,
    /// Makes each name and each change unique.
    count: usize,
}

/// Brings the teammate's clone up to date.
const ELSEWHERE: &str = "cd ../other; git reset -q --hard; git fetch -qp";

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), count: 0 }
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A new file, or a line at the end of a file that others append to as well.
    fn edit(&mut self, who: &str) -> String {
        let file = if self.one_in(4) { "shared".into() } else { format!("f{}", self.count) };
        format!("echo {who}{} >>{file}", self.count)
    }

    /// For an amend, which stages what it takes even if it is then given up.
    fn staged_edit(&mut self) -> String {
        format!("{}; git add -A", self.edit("mine"))
    }

    /// Changes a line that is there already.
    fn touch_up(&mut self) -> String {
        format!(
            "f=$(git grep -l mine | sort | awk '{{ f[NR] = $0 }} END {{ print f[{} % NR + 1] }}'); \
             awk '/mine/ && !n++ {{ $0 = $0 \" mine{}\" }} 1' \"$f\" >../edited; mv ../edited \"$f\"; git add -A",
            self.rng.usize(..100),
            self.count
        )
    }

    pub fn step(&mut self, state: &State) -> Step {
        self.count += 1;
        let (n, all) = (self.count, &state.tickets);
        let live: Vec<&Value> = all.iter().filter(|ticket| is_live(ticket)).collect();
        let here = live.iter().find(|ticket| ticket["branch"] == *state.head);
        if all.is_empty() {
            return Step { script: None, command: Some("redo".into()) };
        }
        if live.is_empty() {
            let line =
                self.pick(&["start --force", "start", "ticket add more", "undo", "plan reopen"]);
            return Step { script: None, command: Some(line.into()) };
        }
        let started = self.pick(&live);
        let (slug, branch) = (text(started, "slug"), text(started, "branch"));
        let is_open = |phase: &Value| phase["commit"].is_null() && phase["status"] == "active";
        let (script, command) = match self.rng.usize(..100) {
            0..26 => match here {
                Some(ticket) if phases(ticket).iter().any(is_open) => {
                    (Some(self.edit("mine")), Some("commit-phase --all".into()))
                }
                None if self.one_in(2) => (None, Some(format!("switch {slug}"))),
                _ => (None, Some(self.pick(&["start", "start --force"]).into())),
            },
            26..30 => (Some(self.staged_edit()), Some("amend".into())),
            30..34 => {
                let phase = self.rng.usize(1..=2);
                let how = if self.one_in(3) { format!("-m reworded-{n}") } else { "--all".into() };
                (Some(self.staged_edit()), Some(format!("amend {slug}/{phase} {how}")))
            }
            34..37 => (Some(self.touch_up()), Some("absorb".into())),
            37..45 => (Some(self.plain_git(here.is_some(), branch)), None),
            45..52 => (None, Some(self.pick(&["submit", "submit --all --draft"]).into())),
            52..62 => {
                let bottom = live.first().map_or(branch, |ticket| text(ticket, "branch"));
                let sync = self.pick(&[None, Some("sync"), Some("sync"), Some("sync --push")]);
                (Some(self.elsewhere(bottom, branch)), sync.map(Into::into))
            }
            62..65 => {
                let back = self.pick(&["plan pull", "plan pull --theirs", "plan push", "sync"]);
                (Some(self.teammate_with_stack(slug)), Some(back.into()))
            }
            65..69 => (None, Some(self.pick(&["restack", "restack", "sync"]).into())),
            69..76 => (None, Some(self.pick(&["undo", "undo", "redo"]).into())),
            76..82 => {
                let named = format!("switch {slug}");
                let to = self.pick(&[&*named, &named, "up", "down", "top", "bottom"]);
                (None, Some(to.into()))
            }
            82..94 => (None, Some(self.plan_edit(all))),
            94 => {
                let worker = format!("echo mine{n}$$ >>w$TICKET_SLUG");
                (Some("stack plan accept".into()), Some(format!("run --worker '{worker}'")))
            }
            _ => (None, Some(self.anything_else(slug))),
        };
        let can_rehearse = |line: &str| {
            let moves = ["start", "commit-phase", "amend", "absorb", "restack", "submit", "ticket"];
            moves.iter().any(|name| line.starts_with(name))
        };
        let is_dry = self.one_in(15);
        let command = command.map(|line| match is_dry && can_rehearse(&line) {
            true => format!("{line} --dry-run"),
            false => line,
        });
        Step { script, command }
    }

    fn plain_git(&mut self, is_on_a_ticket: bool, branch: &str) -> String {
        let (n, edit) = (self.count, self.edit("mine"));
        // Only a commit that the ticket owns is amended.
        let owns = "test -n \"$(stack diff)\"";
        match self.rng.usize(..8) {
            0..3 if is_on_a_ticket => format!("{edit}; git add -A; git commit -qm by-hand-{n}"),
            3..6 if is_on_a_ticket => {
                let message =
                    if self.one_in(3) { format!("-m amended-{n}") } else { "--no-edit".into() };
                format!("{owns}; {edit}; git add -A; git commit -q --amend {message}")
            }
            6 if is_on_a_ticket => "git rebase -q main || git rebase --abort".into(),
            _ => format!("git switch -q {branch}"),
        }
    }

    fn elsewhere(&mut self, bottom: &str, branch: &str) -> String {
        let (n, edit) = (self.count, self.edit("theirs"));
        let commit_on = |branch: &str| {
            format!(
                "{ELSEWHERE}; git switch -qd origin/{branch}; {edit}; git add -A; \
                 git commit -qm teammate-{n}; git push -q origin HEAD:{branch}"
            )
        };
        let delete = if self.one_in(2) { format!(":{bottom}") } else { String::new() };
        match self.rng.usize(..4) {
            0 => commit_on("main"),
            1 => commit_on(branch),
            _ => format!(
                "git rev-parse -q --verify origin/{bottom} || stack submit {bottom_slug} --draft --plan p; \
                 {ELSEWHERE}; git switch -qd origin/main; git merge -q --squash origin/{bottom}; \
                 git commit -q {}; git push -q origin HEAD:main {delete}",
                self.pick(&["--no-edit", "-m squashed"]),
                bottom_slug = bottom.trim_start_matches("stack/p-"),
            ),
        }
    }

    fn teammate_with_stack(&mut self, slug: &str) -> String {
        let edit = self.edit("theirs");
        let work = self.pick(&["amend --all", "commit-phase --all"]);
        format!(
            "stack submit --all --draft; stack plan push; {ELSEWHERE}; trap 'stack abort' EXIT; \
             stack plan pull p --theirs; stack sync; stack switch {slug}; {edit}; git add -A; \
             stack {work}; stack submit --all --draft; stack plan push; trap - EXIT"
        )
    }

    fn plan_edit(&mut self, tickets: &[Value]) -> String {
        let n = self.count;
        let [t, other] = [(); 2].map(|()| self.rng.usize(1..=tickets.len()));
        let p = self.rng.usize(1..=phases(&tickets[t - 1]).len().max(1));
        let mut choices = vec![
            format!("ticket add t{}", n + 10),
            format!("ticket edit {t} --name name-{n}"),
            format!("ticket edit {t} --on {other}"),
            format!("ticket edit {t} --on trunk"),
            format!("ticket edit {t} --after ''"),
            format!("ticket edit {t} --approval"),
            format!("ticket move {t} {other}"),
            format!("phase add {t} phase-{n}"),
            format!("phase edit {t}/{p} --name phase-{n}"),
            format!("phase move {t}/{p} 1"),
            format!("task add {t}/{p} task-{n}"),
            format!("task edit {t}/{p}/1 --text task-{n}"),
            format!("plan edit --intent intent-{n}"),
        ];
        for (verbs, item) in [
            ("ticket drop,ticket restore,ticket abandon,ticket reopen", format!("{t}")),
            ("ticket approve,reviewed,complete", format!("{t}")),
            ("phase drop,phase restore", format!("{t}/{p}")),
            ("task start,task done,task drop,task reopen,task approve", format!("{t}/{p}/1")),
        ] {
            choices.extend(verbs.split(',').map(|verb| format!("{verb} {item}")));
        }
        choices.swap_remove(self.rng.usize(..choices.len()))
    }

    fn anything_else(&mut self, slug: &str) -> String {
        let lines = format!(
            "status,next,history,diff {slug},verify --all,doctor --fix,land,continue,abort,hooks retry,\
             plan list,plan check,plan graph,plan render,plan export,plan accept,plan complete,\
             plan reopen,plan push,plan pull,plan import ../plan.md --update,commit-phase,\
             adopt main,submit {slug} --complete"
        );
        self.pick(&lines.split(',').collect::<Vec<_>>()).into()
    }
}
