//! A teammate who merges in every way, with each sync method.
//!
//! Each edit adds a word, and belongs to trunk or to one ticket. After a sync, a ticket's review must
//! add its own words and no others, and take none away.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::dice::Dice;
use crate::harness::sample::quick_or_full;
use crate::harness::*;

type Words = BTreeSet<String>;

/// Keeps both sides of each conflict.
pub const RESOLVE: &str = "for it in $(git diff --name-only --diff-filter=U); do
    grep -v '^[<=>]' $it | awk '!seen[$0]++' >../resolved; cp ../resolved $it; git add $it; done";

struct Team {
    r: Repo,
    dice: Dice,
    /// The words of each live ticket, by its branch.
    own: BTreeMap<String, Words>,
    trunk: Words,
    /// The live tickets, bottom first, as of the last sync.
    tickets: Vec<Value>,
    made: usize,
    /// Whether the remote refuses force-pushes, so that `stack` must merge.
    merges: bool,
}

impl Team {
    fn word(&mut self) -> String {
        self.made += 1;
        format!("w{}", self.made)
    }

    /// A script that makes an edit, which may conflict with others, and its word.
    fn edit(&mut self) -> (String, String) {
        let word = self.word();
        let file = if self.dice.one_in(2) { "list".into() } else { format!("f-{word}") };
        (format!("echo {word} >>{file}; git add -A"), word)
    }

    fn stack(&self, line: &str) {
        println!("stack {line}");
        let mut ran = self.r.run(line);
        while ran.code == 3 {
            ran = self.r.try_sh(&format!("{RESOLVE}; stack continue"));
        }
        println!("{}{}", ran.out, ran.err);
        assert_eq!(ran.code, 0);
    }

    fn theirs(&self, branch: &str, script: &str) {
        println!("they, on {branch}: {script}");
        self.r.other().sh(&format!(
            "git config user.email them@example.test; git switch -qd origin/{branch}; {script}; git push -qf origin HEAD:{branch}"
        ));
    }

    fn some_ticket(&mut self) -> (String, String) {
        let ticket = self.dice.pick(&self.tickets.clone());
        ["branch", "base_branch"].map(|field| ticket[field].as_str().unwrap().to_owned()).into()
    }

    fn create(&mut self) {
        let (edit, word) = self.edit();
        let top = self.tickets.last().map_or("main", |it| it["branch"].as_str().unwrap());
        self.r.sh(&format!("git switch -q {top}; {edit}"));
        let plan = if self.made > 1 { "--plan w1" } else { "" };
        self.stack(&format!("create -m {word} {plan}"));
        self.own.insert(format!("stack/{word}"), [word].into());
    }

    fn our_step(&mut self) {
        let ((branch, _), (edit, word)) = (self.some_ticket(), self.edit());
        self.r.sh(&format!("git switch -q {branch}; {edit}"));
        let line = self.dice.pick(&["amend", "commit -m more", "amend"]);
        self.stack(line);
        self.own.get_mut(&branch).unwrap().insert(word);
    }

    fn add_to(&mut self, branch: &str) {
        let (edit, word) = self.edit();
        self.theirs(branch, &format!("{edit}; git commit -qm {word}"));
        self.own.get_mut(branch).unwrap_or(&mut self.trunk).insert(word);
    }

    fn their_step(&mut self) {
        let (branch, base) = self.some_ticket();
        let merge = |from: &str| {
            format!(
                "git merge -q --no-edit origin/{from} || {{ {RESOLVE}; git commit -q --no-edit; }}"
            )
        };
        match self.dice.below(6) {
            0 => self.add_to(&branch),
            1 => self.add_to("main"),
            2 => {
                let word = self.word();
                let side = format!(
                    "git switch -qd $(git merge-base HEAD origin/main); echo {word} >f-{word}; git add -A
                     git commit -qm {word}; side=$(git rev-parse HEAD); git switch -qd origin/{branch}
                     git merge -q --no-ff --no-edit $side"
                );
                self.theirs(&branch, &side);
                self.own.get_mut(&branch).unwrap().insert(word);
            }
            _ => {
                self.add_to(&base);
                self.theirs(&branch, &merge(&base));
            }
        }
    }

    /// Merges a ticket into trunk or its parent. Its review is up to date.
    fn merge_one(&mut self) {
        let (branch, base) = self.some_ticket();
        let script = self.dice.pick(&[
            "--squash @; git commit -qm squashed",
            "--no-ff --no-edit @",
            "--ff-only @",
        ]);
        self.theirs(
            &base,
            &format!("git merge -q {}", script.replace('@', &format!("origin/{branch}"))),
        );
        let words = self.own.remove(&branch).unwrap();
        self.own.get_mut(&base).unwrap_or(&mut self.trunk).extend(words);
    }

    /// They take over a ticket, and add to it or amend it. Our sync must follow, and push nothing to it.
    fn hand_over(&mut self) {
        let ((branch, _), (edit, word)) = (self.some_ticket(), self.edit());
        self.stack(&format!("ticket freeze {branch} --plan w1"));
        let how = if self.merges { "-m more" } else { "--amend --no-edit" };
        self.theirs(&branch, &format!("{edit}; git commit -q {how}"));
        self.own.get_mut(&branch).unwrap().insert(word);
        let tip = self.r.origin().rev(&branch);
        self.add_to("main");
        self.stack("sync --push --plan w1");
        assert_eq!([self.r.rev(&branch), self.r.origin().rev(&branch)], [&*tip; 2]);
        self.stack(&format!("ticket unfreeze {branch} --plan w1"));
    }

    /// A colleague with a new clone gets every ticket, at the pushed commit.
    fn check_get(&self) {
        let Some(top) = self.tickets.last().and_then(|it| it["branch"].as_str()) else { return };
        self.r.sh("git clone -q --template= ../origin.git ../colleague");
        let colleague = self.r.at("../colleague");
        colleague.stack(&format!("get {top}"));
        for branch in self.own.keys() {
            assert_eq!(colleague.rev(branch), self.r.rev(branch));
        }
    }

    fn words(&self, revision: &str) -> Words {
        let found = self.r.sh(&format!("git grep -h '^w[0-9]' {revision} || true"));
        found.lines().map(Into::into).collect()
    }

    fn sync_and_check(&mut self) {
        if self.dice.one_in(4) {
            let how = self.dice.pick(&["--skip-conflicts", "--no-restack"]);
            self.stack(&format!("sync {how} --plan w1"));
        }
        self.stack("sync --push --plan w1");
        let mut show = self.r.json("plan show --plan w1");
        self.tickets = serde_json::from_value(show["tickets"].take()).unwrap();
        self.tickets.retain(|it| it["merged"] == false);
        assert_eq!(
            (self.words("origin/main"), self.tickets.len()),
            (self.trunk.clone(), self.own.len())
        );
        for ticket in &self.tickets {
            let [branch, base] = ["branch", "base_branch"].map(|it| ticket[it].as_str().unwrap());
            let fork = self.words(&format!("$(git merge-base origin/{base} origin/{branch})"));
            assert_eq!(fork, self.words(&format!("origin/{base}")), "{branch} is behind");
            assert_eq!(
                self.words(&format!("origin/{branch}")),
                &fork | &self.own[branch],
                "{branch}"
            );
        }
    }
}

fn run(merges: bool) {
    let range = std::env::var("STACK_TEAM_SEEDS").unwrap_or(quick_or_full("0..1", "0..4").into());
    let (first, end) = range.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("# seed {seed}");
        let (own, trunk, tickets) = Default::default();
        let (r, dice) = (Repo::new(), Dice::new(seed));
        let mut team = Team { r, dice, own, trunk, tickets, made: 0, merges };
        team.r.sh("echo first >list; git add list; git commit -qm list; git push -q");
        if merges {
            team.r.sh("git config stack.syncMethod merge; git -C ../origin.git config receive.denyNonFastForwards true");
        }
        for _ in 0..quick_or_full(6, 12) {
            if team.tickets.len() < 2 || (team.tickets.len() < 4 && team.dice.one_in(3)) {
                team.create();
            } else if team.dice.one_in(4) {
                team.merge_one();
            } else if team.dice.one_in(5) {
                team.hand_over();
            } else {
                for _ in 0..=team.dice.below(3) {
                    if team.dice.one_in(3) { team.our_step() } else { team.their_step() }
                }
            }
            team.sync_and_check();
        }
        team.check_get();
    }
}

#[test]
fn each_review_shows_its_own_change_with_rebases() {
    run(false);
}

#[test]
fn each_review_shows_its_own_change_with_merges() {
    run(true);
}
