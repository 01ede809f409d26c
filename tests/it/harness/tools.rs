//! Programs that a machine may lack.
//!
//! A test that needs one is marked `#[ignore = "needs …"]`. If it is run anyway, a missing program
//! fails it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Finds a program on the PATH.
#[track_caller]
pub fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    let Some(file) = found else { panic!("this test needs {name} on the PATH") };
    std::path::absolute(file).unwrap()
}

/// Finds the program that `variable` names, or else `name` on the PATH.
#[track_caller]
pub fn program_in(variable: &str, name: &str) -> PathBuf {
    match env::var_os(variable) {
        Some(path) => std::path::absolute(path).unwrap(),
        None => program(name),
    }
}

fn version(git: &Path) -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new(git).arg("version").output().ok()?.stdout).ok()?;
    let mut numbers = said.strip_prefix("git version ")?.split('.').map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// Fails the test unless the git on the PATH is 2.`minor` or newer.
#[track_caller]
pub fn require_git(minor: u32) {
    let is_new_enough = version("git".as_ref()) >= Some((2, minor));
    assert!(is_new_enough, "this test needs git 2.{minor} or newer on the PATH");
}

/// Finds the oldest git that is supported.
#[track_caller]
pub fn old_git() -> PathBuf {
    let git = program_in("STACK_TEST_OLD_GIT", "git");
    assert_eq!(version(&git), Some((2, 39)), "this test needs git 2.39 in $STACK_TEST_OLD_GIT");
    git
}
