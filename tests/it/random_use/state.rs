//! What git and the plan hold at one moment. Every change is a word of its own: `mine7`, `theirs8`.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::harness::Repo;

type Words = BTreeSet<String>;

pub struct State {
    /// All that a refusal, or an undo and a redo, must leave as it was.
    pub snapshot: String,
    pub tickets: Vec<Value>,
    pub head: String,
    /// By ref, by commit, or as `files` for the work tree.
    words: HashMap<String, Words>,
    /// Each commit's first parent and `Stack-Phase` trailers.
    commits: HashMap<String, (String, String)>,
    tips: HashMap<String, String>,
}

pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

pub fn is_live(ticket: &Value) -> bool {
    ticket["branch"].is_string() && ticket["merged"] == false && ticket["status"] != "abandoned"
}

pub fn phases(ticket: &Value) -> &[Value] {
    ticket["phases"].as_array().unwrap()
}

impl State {
    pub fn of(repo: &Repo) -> Self {
        let shown = repo.run("plan show --json --plan p").out;
        let plan: Value = serde_json::from_str(&shown).unwrap();
        assert!(plan["error"].is_null() || plan["error"]["code"] == "not_found", "{plan}");
        let tickets = plan["tickets"].as_array().cloned().unwrap_or_default();
        let live = tickets.iter().filter(|ticket| is_live(ticket));
        let bases: Vec<&str> = live.map(|ticket| text(ticket, "base_sha")).collect();
        let said = repo.sh(&format!(
            "set +e; words='-oE -e (mine|theirs)[0-9]+'
             heads=$(git for-each-ref --format='%(objectname) %(refname)' refs/heads); echo \"$heads\"
             echo ==; git status --porcelain -uall -b --no-ahead-behind | sed 's/[.][.][.].*//'; git diff; git diff --cached
             echo ==; git log --format='%H,%P,%(trailers:key=Stack-Phase,valueonly,separator=%x20)' --branches
             echo ==; git grep $words $(echo \"$heads\" | cut -d' ' -f2) {} --
             git grep $words --untracked | sed 's/^/files:/'
             cd ../origin.git; git grep $words $(git for-each-ref --format='%(refname)' refs/heads) -- | sed 's/^/origin /'",
            bases.join(" ")
        ));
        let [heads, status, log, found] = said.split("\n==").collect::<Vec<_>>()[..] else {
            panic!("{said}")
        };
        let mut words = HashMap::<String, Words>::new();
        for parts in found.lines().skip(1).map(|line| line.split(':').collect::<Vec<_>>()) {
            words.entry(parts[0].into()).or_default().insert(parts[2].into());
        }
        let commits = log.lines().skip(1).map(|line| {
            let parts: Vec<&str> = line.split(',').collect();
            let parent = parts[1].split(' ').next().unwrap_or_default();
            (parts[0].into(), (parent.into(), parts[2].into()))
        });
        let tips = heads.lines().filter_map(|line| line.split_once(" refs/heads/"));
        Self {
            snapshot: format!("{heads}{status}\n{shown}"),
            head: status.lines().nth(1).unwrap().trim_start_matches("## ").into(),
            tickets,
            words,
            commits: commits.collect(),
            tips: tips.map(|(id, branch)| (branch.into(), id.into())).collect(),
        }
    }

    fn words_in(&self, place: &str) -> Words {
        self.words.get(place).cloned().unwrap_or_default()
    }

    fn on_branch(&self, ticket: &Value) -> Words {
        self.words_in(&format!("refs/heads/{}", text(ticket, "branch")))
    }

    /// A pushed copy does not excuse the loss of a change of ours, unless it is in trunk.
    pub fn kept_changes(&self) -> Words {
        let places = self.words.iter().flat_map(|(place, words)| {
            let is_safe = place.starts_with("refs/")
                || ["files", "origin refs/heads/main"].contains(&&**place);
            let is_remote = place.starts_with("origin ");
            words.iter().filter(move |word| is_safe || (is_remote && word.starts_with("theirs")))
        });
        places.cloned().collect()
    }

    /// The commits from a branch's tip back, along first parents.
    fn line_of(&self, branch: &str) -> Vec<&str> {
        let parent = |id: &&String| self.commits.get(*id).map(|(parent, _)| parent);
        std::iter::successors(self.tips.get(branch), parent).map(String::as_str).collect()
    }

    pub fn assert_phases_have_their_commits(&self) {
        for ticket in self.tickets.iter().filter(|ticket| is_live(ticket)) {
            let line = self.line_of(text(ticket, "branch"));
            assert_eq!(line.first(), Some(&text(ticket, "head_sha")), "{ticket}");
            let base = line.iter().position(|id| *id == text(ticket, "base_sha"));
            let own = &line[..base.unwrap_or_else(|| panic!("its base is not beneath {ticket}"))];
            let mut taken = BTreeSet::new();
            for phase in phases(ticket).iter().filter(|phase| phase["commit"].is_string()) {
                let commit = text(phase, "commit");
                if phase["folded"] == true {
                    assert!(line.contains(&commit), "not on its branch: {phase}");
                    continue;
                }
                assert!(own.contains(&commit), "not among its ticket's commits: {phase}");
                assert!(taken.insert(commit), "another phase has the commit of {phase}");
                let names_it = |id: &&&str| self.commits[**id].1.contains(text(phase, "id"));
                assert!(own.iter().filter(names_it).all(|id| *id == commit), "doubled: {phase}");
            }
        }
    }

    /// Each ticket still has its own changes and its committed phases, or trunk has.
    pub fn assert_keeps_the_work_of(&self, before: &Self, may_reopen: bool) {
        let trunk = self.words_in("origin refs/heads/main");
        for was in before.tickets.iter().filter(|ticket| is_live(ticket)) {
            let is = self.tickets.iter().find(|ticket| ticket["id"] == was["id"]).unwrap();
            let own = &before.on_branch(was) - &before.words_in(text(was, "base_sha"));
            let lost = &(&own - &self.on_branch(is)) - &trunk;
            assert!(lost.is_empty(), "{} lost {lost:?}", was["slug"]);
            for phase in phases(was).iter().filter(|phase| phase["commit"].is_string()) {
                let now = phases(is).iter().find(|other| other["id"] == phase["id"]).unwrap();
                assert!(may_reopen || now["commit"].is_string(), "it lost its commit: {now}");
            }
        }
    }
}
