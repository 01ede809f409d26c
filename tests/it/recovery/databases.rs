//! A database that is newer, damaged or deleted, and the way back from each.

use std::fs;

use crate::harness::*;

const DATABASE: &str = ".git/stack/state.db";

#[test]
fn a_newer_or_damaged_database_is_left_untouched() {
    let r = Repo::planned(&[1]);
    let path = r.root.join(DATABASE);
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    r.refuses("doctor --fix", "newer_database");
    for (code, hint) in [("newer_database", "upgrade stack"), ("database", "doctor --fix")] {
        let bytes = fs::read(&path).unwrap();
        r.refuses("plan new q", code);
        has(&r.refuses("status", code), hint);
        r.exits(1, "doctor");
        assert_eq!(fs::read(&path).unwrap(), bytes);
        r.write(DATABASE, &"not a database".repeat(100));
    }
}

#[test]
fn doctor_rebuilds_the_plans_whatever_became_of_the_file() {
    let r = Repo::stacked(&[2, 1]);
    r.sh("stack submit; stack ticket add t3; stack ticket add t4; stack undo; stack plan new q");
    let before = (r.show(), r.json("plan list"));
    for ruin in ["yes | head -c 9000 >$db", "truncate -s 20000 $db", ": >$db", "rm $db"] {
        r.sh(&format!("db={DATABASE}; {ruin}"));
        has(&r.exits(1, "status"), "doctor --fix");
        has(&r.stack("doctor --fix"), "rebuilt 2 plans");
        assert_eq!((r.show(), r.json("plan list")), before, "{ruin}");
    }
    assert_eq!(r.sh("ls .git/stack/backup/damaged-*.db | wc -l").trim(), "2");
    r.sh("stack start; stack undo; stack doctor");
}

#[test]
fn damage_to_one_table_costs_nothing_of_the_others() {
    let r = Repo::stacked(&[1, 1]);
    let (before, path) = (r.snapshot(), r.root.join(DATABASE));
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'tickets'";
    let at: u32 =
        rusqlite::Connection::open(&path).unwrap().query_row(sql, [], |row| row.get(0)).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[at as usize..][..100].fill(0xff);
    fs::write(&path, bytes).unwrap();
    lacks(&r.stack("doctor --fix"), "not restored");
    assert_eq!(r.snapshot(), before);
    r.stack("undo");
    assert_eq!(r.changes(), "A  f2.1");
}

#[test]
fn a_copy_that_is_lost_is_begun_again_and_one_that_is_orphaned_is_kept() {
    let r = Repo::planned(&[1]);
    r.sh("rm -r .git/stack/backup; stack ticket add t2");
    let before = r.show();
    r.sh(&format!("rm {DATABASE}; stack doctor --fix"));
    assert_eq!(r.show(), before);
    r.sh(&format!("rm {DATABASE} .git/stack/backup/plans-*; stack plan new afresh"));
    has(&r.sh("cat .git/stack/backup/plans-*.jsonl"), "task 1.1");
}

#[test]
fn edits_that_were_set_aside_outlive_the_database() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; echo ours >shared; echo kept >notes; stack commit-phase");
    r.on_trunk("echo theirs >shared");
    r.sh("echo edit >>notes");
    r.exits(3, "restack");
    r.sh(&format!("rm {DATABASE}"));
    has(&r.stack("doctor --fix"), "refs/stack/rescued/");
    r.sh("git update-ref -d refs/stack/keep/paused; git switch -qf stack/p-t1; git gc -q --prune=now
          git stash apply $(git log --glob=refs/stack --grep='^stack: edits set aside' --format=%h)");
    assert_eq!(r.read("notes"), "kept\nedit\n");
}
