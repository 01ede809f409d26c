//! Programs that a machine may lack. A test that needs one is skipped, unless
//! `STACK_TEST_REQUIRE_TOOLS` is set.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn or_skip<T>(found: Option<T>, why: &str) -> Option<T> {
    if found.is_none() {
        assert!(env::var_os("STACK_TEST_REQUIRE_TOOLS").is_none(), "{why}");
        // Not by eprintln!, which the test runner captures.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let _ = writeln!(std::io::stderr(), "skipped: {test}: {why}");
    }
    found
}

pub fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    or_skip(found, &format!("no {name} on PATH")).map(|file| std::path::absolute(file).unwrap())
}

fn version(git: &Path) -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new(git).arg("version").output().ok()?.stdout).ok()?;
    let mut numbers = said.strip_prefix("git version ")?.split('.').map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// Whether the git on the PATH is 2.`minor` or newer.
pub fn has_git(minor: u32) -> bool {
    let found = version("git".as_ref()).filter(|&version| version >= (2, minor));
    or_skip(found, &format!("the git on PATH is older than 2.{minor}")).is_some()
}

/// The oldest git that is supported.
pub fn old_git() -> Option<PathBuf> {
    let named = env::var_os("STACK_TEST_OLD_GIT").and_then(|path| std::path::absolute(path).ok());
    or_skip(named.filter(|git| version(git) == Some((2, 39))), "no git 2.39 in $STACK_TEST_OLD_GIT")
}
