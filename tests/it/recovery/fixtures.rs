//! A database of each format that there has been, with its commits, must open and work for good.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::harness::*;

/// Stands in a fixture for the folder that it was made in.
const HOME: &str = "/fixture";

fn fixture(format: u32, ending: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/databases/format-{format}.{ending}"))
}

fn database(r: &Repo) -> Connection {
    Connection::open(r.root.join(".git/stack/state.db")).unwrap()
}

fn present_format() -> u32 {
    database(&Repo::planned(&[1]))
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap()
}

fn home(r: &Repo) -> &str {
    r.root.parent().unwrap().to_str().unwrap()
}

/// Replaces text in every column of every table.
fn replace(db: &Connection, old: &str, new: &str) {
    let columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'";
    let mut columns = db.prepare(columns).unwrap();
    for found in columns.query_map([], |row| <(String, String)>::try_from(row)).unwrap() {
        let (table, column) = found.unwrap();
        let sql = format!(
            "UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
        );
        db.execute(&sql, [old, new]).unwrap();
    }
}

#[test]
fn every_format_opens_with_its_history_events_records_and_conflict() {
    for format in 1..=present_format() {
        let r = Repo::folder();
        r.sh(&format!(
            "git init -q --template= .; git fetch -qu '{}' 'refs/*:refs/*'; git switch -qf stack/p-t2; mkdir .git/stack",
            fixture(format, "bundle").display()
        ));
        fs::write(r.root.join(".git/stack/state.db"), fs::read(fixture(format, "db")).unwrap())
            .unwrap();
        replace(&database(&r), HOME, home(&r));

        assert_eq!(r.tickets("status"), "ready_for_review in_progress pending");
        assert_eq!(r.show()["tickets"][0]["review"]["url"], "https://forge.test/pulls/1");
        assert_eq!(r.json("status")["conflict"]["operation"], "restack");
        has(&r.stack("plan draft --status"), "Limit requests");
        r.stack("abort");
        r.log_events();
        r.stack("hooks retry");
        assert_eq!(r.events(), "ready_for_review:t1");

        // The record of a push goes with the plan that it is in.
        let unpushed =
            || r.snapshot().lines().filter(|line| !line.contains("pushed_at")).collect::<String>();
        let before = unpushed();
        let done = r.json("history")["operations"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|op| op["state"] == "done")
            .count();
        assert!(done > 10);
        r.sh(&format!("for n in $(seq {done}); do stack undo; git stash -q; done"));
        assert_eq!(r.branches(), "main");
        r.sh(&format!("for n in $(seq {done}); do stack redo; done; git switch -q stack/p-t2"));
        assert_eq!(unpushed(), before);
    }
}

/// Writes into `tests/databases` only if `STACK_TEST_WRITE_FIXTURE` is set.
#[test]
fn make_the_fixture_of_the_present_format() {
    let r = Repo::planned(&[1, 2, 1]);
    r.script(".git/stack/hooks/ticket.ready_for_review", "exit 1");
    r.script(".stack/hooks/plan.accepted", "true");
    r.sh("stack --yes hooks trust; rm -r .stack
          stack ticket edit 1 --accept true --scope '**'; stack plan accept
          stack start; sed -i 1s/1/ours/ shared; stack commit-phase; ! stack submit
          stack ticket edit 1 --review-url https://forge.test/pulls/1
          stack start; echo 2.1 >f2.1; stack commit-phase; echo more >f1.1; stack amend 1/1
          stack plan push; stack start 3 --force --worktree ../tree; stack undo
          stack task add 2/2 'A naïve \"task\"'; stack task done 2/2/1; stack phase add 3 last
          git config stack.agent false; ! stack plan draft 'Limit requests'");
    r.on_trunk("sed -i 1s/1/theirs/ shared");
    r.exits(3, "restack");

    let [db_file, bundle] =
        ["db", "bundle"].map(|ending| match std::env::var_os("STACK_TEST_WRITE_FIXTURE") {
            Some(_) => fixture(present_format(), ending),
            None => r.root.with_extension(ending),
        });
    let db = database(&r);
    replace(&db, home(&r), HOME);
    db.execute("VACUUM INTO ?", [db_file.to_str()]).expect("a released fixture stays as it is");
    r.sh(&format!("git bundle create -q '{}' --glob='refs/*'", bundle.display()));
}
