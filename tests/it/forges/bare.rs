//! The bare repositories behind the fakes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Output};

pub struct Bare {
    pub path: PathBuf,
}

impl Bare {
    /// Runs a script with the repository as `$1`, and `args` after it.
    fn try_sh(&self, script: &str, args: &[&str]) -> Output {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script, "-"]).arg(&self.path).args(args);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Forge");
            command.env(format!("GIT_{role}_EMAIL"), "forge@example.test");
        }
        command.output().unwrap()
    }

    fn sh(&self, script: &str, args: &[&str]) -> String {
        let output = self.try_sh(script, args);
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn init(&self) {
        self.sh(r#"git init -q --template= --bare -b main "$1""#, &[]);
    }

    pub fn copy(&self, from: &Self) {
        self.sh(r#"git clone -q --template= --bare "$2" "$1""#, &[from.path.to_str().unwrap()]);
    }

    /// Each branch's commit. None, if the repository is not there.
    #[expect(clippy::disallowed_methods, reason = "these repositories keep their refs in files")]
    pub fn heads(&self) -> HashMap<String, String> {
        if !self.path.exists() {
            return HashMap::new();
        }
        // Every request asks this, and a git process for each would be most of a test's time.
        let repo = git2::Repository::open_bare(&self.path).unwrap();
        let branches = repo.branches(Some(git2::BranchType::Local)).unwrap().map(Result::unwrap);
        let head = |(branch, _): (git2::Branch, _)| {
            (branch.name().unwrap().unwrap().into(), branch.get().target().unwrap().to_string())
        };
        branches.map(head).collect()
    }

    /// Keeps a commit of `from` under a ref of the forge's own.
    pub fn keep(&self, from: &Self, sha: &str, name: &str) {
        let script = r#"git -C "$1" fetch -q --no-auto-gc "$2" "+$3:$4""#;
        self.sh(script, &[from.path.to_str().unwrap(), sha, name]);
    }

    pub fn contains(&self, outer: &str, inner: &str) -> bool {
        let script = r#"git -C "$1" merge-base --is-ancestor "$2" "$3""#;
        self.try_sh(script, &[inner, outer]).status.success()
    }

    pub fn conflicts(&self, base: &str, head: &str) -> bool {
        let script = r#"git -C "$1" merge-tree --write-tree "$2" "$3""#;
        self.try_sh(script, &[base, head]).status.code() == Some(1)
    }

    /// Moves a line of `branches`, bottom first, from the commit `old` onto `main`.
    pub fn rebase_onto_main(&self, old: &str, branches: &[String]) {
        let script = r#"bare=$1 old=$2 new=origin/main; shift 2
            work=$(mktemp -d "$bare.XXXXXX"); trap 'rm -rf "$work"' EXIT
            git clone -q --template= --shared "$bare" "$work"; cd "$work"
            for it; do
                tip=$(git rev-parse "origin/$it"); git rebase -q --onto "$new" "$old" "$tip"
                git push -qf origin "HEAD:refs/heads/$it"; old=$tip new=$(git rev-parse HEAD)
            done"#;
        self.sh(script, &Vec::from_iter([old].into_iter().chain(branches.iter().map(|it| &**it))));
    }

    /// Merges `head` into the branch `base`, and returns the new tip and its last parent.
    /// Nothing, on a conflict.
    pub fn merge(&self, base: &str, head: &str, how: &str, title: &str) -> Option<[String; 2]> {
        let steps = match how {
            "merge" => r#"git merge --no-ff -m "Merge $4" "$3""#,
            "squash" => r#"git merge --squash "$3"; git commit --allow-empty -m "$4""#,
            "squash, merge" => {
                r#"git merge --squash "$3"; git commit --allow-empty -m "$4"; one=$(git rev-parse HEAD)
                   git reset --hard HEAD~; git merge --no-ff -m "Merge $4" "$one""#
            }
            "rebase" => r#"git rebase --force-rebase "$2" "$3""#,
            "rebase if behind" => r#"git rebase "$2" "$3""#,
            _ => panic!("no such way to merge: {how}"),
        };
        let script = format!(
            r#"work=$(mktemp -d "$1.XXXXXX"); trap 'rm -rf "$work"' EXIT
               git clone -q --template= --shared -b "$2" "$1" "$work"; cd "$work"
               {{ {steps}; }} >&2
               git push -q origin "HEAD:refs/heads/$2"; git rev-list --parents -1 HEAD"#
        );
        let output = self.try_sh(&script, &[base, head, title]);
        let text = String::from_utf8(output.stdout).unwrap();
        let mut ids = text.split_whitespace().map(str::to_owned);
        Some([ids.next()?, ids.next_back()?])
    }
}
