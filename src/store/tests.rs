use std::fs;
use std::path::Path;

use rusqlite::Connection;
use rusqlite_migration::M;

use super::{MIGRATIONS, Store, diff};
use crate::error::Code;
use crate::model::{Plan, PlanStatus, Time};

fn add_plan(store: &Store, slug: &str, status: PlanStatus) {
    let plan = Plan { status, ..Plan::new(slug.parse().unwrap(), "An intent".into(), Time::now()) };
    store.atomically(|| store.apply(&diff(None, &plan))).unwrap();
}

/// The store of a newer `stack`, which has one more migration.
fn newer_store(git_dir: &Path, sql: &'static str) -> Store {
    let migrations = MIGRATIONS.iter().cloned().chain([M::up(sql)]).collect::<Vec<_>>();
    Store { migrations: migrations.leak(), ..Store::new(git_dir) }
}

fn intents(store: &Store) -> Vec<String> {
    store.plans().unwrap().into_iter().map(|plan| plan.intent).collect()
}

#[test]
fn a_migration_is_backed_up_first_and_the_backup_can_be_restored() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, ours) = (dir.path(), || Store::new(dir.path()));
    add_plan(&ours(), "p", PlanStatus::InProgress);
    let newer =
        newer_store(dir, "ALTER TABLE plans ADD owner TEXT; UPDATE plans SET intent = 'Migrated'");
    assert_eq!(intents(&newer), ["Migrated"]);
    drop(newer);

    let refusal = ours().plans().unwrap_err();
    let backup = dir.join(format!("stack/backup/format-{}.db", MIGRATIONS.len()));
    assert_eq!(refusal.code, Code::NewerDatabase);
    assert!(refusal.hint.contains(backup.to_str().unwrap()));
    fs::copy(backup, ours().path()).unwrap();
    assert_eq!(intents(&ours()), ["An intent"]);
    add_plan(&ours(), "q", PlanStatus::InProgress);
}

#[test]
fn a_migration_that_fails_or_cannot_be_backed_up_changes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    add_plan(&Store::new(dir), "p", PlanStatus::InProgress);
    let partial = dir.join("stack/backup/partial.db");
    fs::create_dir(&partial).unwrap();
    newer_store(dir, "UPDATE plans SET intent = 'Migrated'").plans().unwrap_err();
    fs::remove_dir(&partial).unwrap();
    newer_store(dir, "UPDATE plans SET intent = 'Migrated'; DROP TABLE none").plans().unwrap_err();
    assert_eq!(intents(&Store::new(dir)), ["An intent"]);
}

#[test]
fn threads_may_race_to_create_the_database() {
    let dir = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for n in 0..16 {
            let dir = dir.path();
            scope.spawn(move || {
                add_plan(&Store::new(dir), &format!("p{n}"), PlanStatus::InProgress)
            });
        }
    });
    fs::remove_file(Store::new(dir.path()).path()).unwrap();
    assert_eq!(Store::new(dir.path()).rebuild().unwrap().plans, 16);
}

#[test]
fn the_copy_omits_a_change_that_was_rolled_back() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path());
    add_plan(&store, "first", PlanStatus::InProgress);
    let lost = Plan::new("lost".parse().unwrap(), "Never made".repeat(50), Time::now());
    let failing = || store.apply(&diff(None, &lost)).and_then(|()| store.execute("nonsense", []));
    store.atomically(failing).unwrap_err();
    add_plan(&store, "second", PlanStatus::InProgress);
    drop(store);
    let store = Store::new(dir.path());
    fs::remove_file(store.path()).unwrap();
    store.rebuild().unwrap();
    assert_eq!(intents(&store), ["An intent", "An intent"]);
}

/// Also fails if a migration that has a fixture is edited.
#[test]
fn each_format_has_a_fixture_that_migrates_to_the_present_schema() {
    let schema = |store: &Store| {
        let sql = "SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name";
        store.query(sql, [], |c| c.plain::<String>()).unwrap()
    };
    for format in 1..=MIGRATIONS.len() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path());
        let fixture = format!("{}/tests/databases/format-{format}.db", env!("CARGO_MANIFEST_DIR"));
        fs::create_dir(store.dir()).unwrap();
        fs::copy(fixture, store.path()).expect("tests/databases/README.md says how to make it");
        assert_eq!(store.format_of(&Connection::open(store.path()).unwrap()), Ok(format));
        assert_eq!(store.damage(), Ok(None));
        assert_eq!(schema(&store), schema(&Store::new(&dir.path().join("none"))));
    }
}

#[test]
fn finding_and_reading_a_plan_does_not_visit_the_others() {
    use super::plans::{CHOSEN, NAMED, OPEN, OWNING, PHASES, PLAN, TASKS, TICKETS};
    let store = Store::new(Path::new("none"));
    // The fourth column of `EXPLAIN QUERY PLAN`.
    let detail = |c: &mut super::Columns| {
        (0..3).try_for_each(|_| c.plain::<i64>().map(drop))?;
        c.plain::<String>()
    };
    for sql in [NAMED, OWNING, CHOSEN, OPEN, PLAN, TICKETS, PHASES, TASKS, super::reviews::REVIEWS]
    {
        let explain = format!("EXPLAIN QUERY PLAN {}", sql.replace('?', "'x'"));
        for step in store.query(&explain, [], detail).unwrap() {
            // These two indexes hold only the rows that are wanted.
            let is_partial = step.ends_with("plans_chosen") || step.ends_with("plans_open");
            assert!(!step.starts_with("SCAN") || is_partial, "{sql}: {step}");
        }
    }
}
