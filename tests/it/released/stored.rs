//! Repositories that the released binary wrote, as archives that work in any folder.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::record;
use super::scenario::Scenario;

/// Stands in an archive for the folder that it was made in.
const HOME: &str = "/released-home";

/// Fields that hold a sentence, or the time of the test.
const UNSTABLE_FIELDS: [&str; 9] =
    ["message", "hint", "summary", "reason", "warnings", "operation", "remedy", "output", "at"];

/// The fields of `plan show` that tie a plan to git.
const GIT_FIELDS: &str = "slug status merged branch parent base_branch base_sha head_sha \
                          needs_restack needs_push branch_missing";

const GIT_STATE: &str = r#"
part() { printf '\036%s\037' "$1"; }
part branches; git for-each-ref --format='%(refname:short) %(objectname)' refs/heads
part remote; git ls-remote --heads origin
part HEAD; git rev-parse HEAD --symbolic-full-name HEAD
part changes; git status --porcelain -uall
part index; git ls-files --stage --abbrev=12
part files; git ls-files -co --deduplicate | git hash-object --stdin-paths | cut -c1-12
part hooks; : >>~/hooks.log; cat ~/hooks.log; : >~/hooks.log
"#;

impl Scenario {
    /// When recording, runs `script` and stores the repositories that it leaves.
    pub fn record_repository(name: &str, script: &str) {
        if record::released_binary().is_some() {
            let scenario = Self::new();
            scenario.replies(script);
            scenario.pack(name);
        }
    }

    pub fn pack(self, name: &str) {
        let home = self.home().to_str().unwrap();
        self.replace_in_databases(home, HOME);
        let archive = record::path(&format!("{name}.tar.gz"));
        fs::create_dir_all(archive.parent().unwrap()).unwrap();
        self.sh(&format!(
            "cd; folders=$(ls -d */); if grep -rlF '{home}' $folders; then exit 1; fi
             tar --owner=0 --group=0 --numeric-owner --sort=name -czf '{}' $folders",
            archive.display()
        ));
    }

    pub fn unpack(&self, name: &str) {
        let archive = record::path(&format!("{name}.tar.gz"));
        self.sh(&format!("cd; tar --no-same-owner -xzf '{}'", archive.display()));
        self.replace_in_databases(HOME, self.home().to_str().unwrap());
    }

    pub fn restored(name: &str) -> Self {
        let scenario = Self::new();
        scenario.unpack(name);
        scenario
    }

    /// Replaces text in every column of every table, in each clone.
    pub fn replace_in_databases(&self, old: &str, new: &str) {
        let clones = fs::read_dir(self.home()).unwrap().map(|entry| entry.unwrap().path());
        for path in clones.map(|clone| clone.join(".git/stack/state.db")).filter(|it| it.exists()) {
            let db = Connection::open(path).unwrap();
            let columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c \
                           WHERE t.type = 'table' AND c.type = 'TEXT'";
            let mut columns = db.prepare(columns).unwrap();
            let columns = columns.query_map([], |row| <(String, String)>::try_from(row)).unwrap();
            for (table, column) in columns.map(Result::unwrap).collect::<Vec<_>>() {
                let sql = format!(
                    "UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
                );
                db.execute(&sql, [old, new]).unwrap();
            }
            if new == HOME {
                // Free pages still hold the old text.
                db.execute_batch("VACUUM").unwrap();
            }
        }
    }

    /// Runs a script. Its replies, and the state of git and the plan after it, become facts.
    #[track_caller]
    pub fn step(&mut self, step: &str, script: &str) {
        let mut replies = self.replies(&format!("({script}\n)\nok plan show"));
        let shown = replies.pop().unwrap().json;
        for (reply, n) in replies.iter().zip(1..) {
            let subject = format!("{step}: reply {n} ({})", reply.line);
            self.facts.add(&subject, format!("exit={}", reply.exit));
            self.add_values(&subject, &reply.json);
        }
        for part in self.sh(GIT_STATE).split('\x1e').skip(1) {
            let (name, value) = part.split_once('\x1f').unwrap();
            let value = value.replace('\t', " ").replace('\n', ";");
            self.facts.add(&format!("{step}: git {name}"), format!("[{value}]"));
        }
        let tickets = shown["tickets"].as_array().unwrap();
        let plan = format!("{step}: plan");
        self.facts.add(&plan, format!("tickets={}", tickets.len()));
        for field in ["status", "base_branch", "base_sha"] {
            self.facts.add(&plan, format!("{field}={}", shown["plan"][field]));
        }
        for ticket in tickets {
            let subject = format!("{step}: ticket {}", ticket["position"]);
            for field in GIT_FIELDS.split_whitespace() {
                self.facts.add(&subject, format!("{field}={}", ticket[field]));
            }
            let unowned = ticket["unowned_commits"].as_array().unwrap().iter();
            let unowned =
                unowned.map(|it| json!({ "commit": it["commit"], "subject": it["subject"] }));
            self.facts.add(&subject, format!("unowned_commits={}", Value::from_iter(unowned)));
            for phase in ticket["phases"].as_array().unwrap() {
                for field in ["commit", "folded", "missing_commit"] {
                    let fact = format!("{}.{field}={}", phase["position"], phase[field]);
                    self.facts.add(&subject, fact);
                }
            }
        }
    }

    /// Adds every value of an object, and the length of each of its lists.
    pub fn add_values(&mut self, subject: &str, object: &Value) {
        let is_stable = |name: &str| !UNSTABLE_FIELDS.contains(&name) && !name.ends_with("_at");
        for (name, value) in object.as_object().unwrap().iter().filter(|(name, _)| is_stable(name))
        {
            match value {
                Value::Object(_) => self.add_values(&format!("{subject} .{name}"), value),
                Value::Array(list) if list.first().is_some_and(Value::is_object) => {
                    self.facts.add(subject, format!("{name}.length={}", list.len()));
                    for (index, item) in list.iter().enumerate() {
                        self.add_values(&format!("{subject} .{name}[{index}]"), item);
                    }
                }
                _ => {
                    let text = value.to_string().replace(self.home().to_str().unwrap(), HOME);
                    self.facts.add(subject, format!("{name}={text}"));
                }
            }
        }
    }
}
