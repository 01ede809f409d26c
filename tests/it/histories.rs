//! Histories that a team makes: merges, no force-pushes, other remotes and other people's stacks.

mod conflicts;
mod frozen;
mod merge_method;
mod merges;
mod remotes;
mod reported;

use serde_json::Value;

use crate::harness::*;

/// Runs a script in a teammate's clone, on the remote's `branch`, and pushes the result there.
fn theirs(r: &Repo, branch: &str, script: &str) {
    let branch = if branch.starts_with('t') { format!("stack/p-{branch}") } else { branch.into() };
    r.other().sh(&format!(
        "git config user.email them@example.test; git switch -qd origin/{branch}; {script}; git push -qf origin HEAD:refs/heads/{branch}"
    ));
}

fn commit(path: &str, text: &str) -> String {
    format!("echo {text} >{path}; git add {path}; git commit -qm {path}")
}

fn squash(ticket: &str) -> String {
    format!("git merge -q --squash origin/stack/p-{ticket}; git commit -qm squashed")
}

/// What each live ticket's review would show, as `slug:file,file`.
fn reviews(r: &Repo) -> String {
    r.assert_stacked();
    let show = r.show();
    let is_live = |it: &&Value| it["branch"].is_string() && it["merged"] == false;
    let one = |ticket: &Value| {
        let text = |field: &str| ticket[field].as_str().unwrap();
        let origin = if ticket["parent"].is_null() { "origin/" } else { "" };
        let range = format!("{origin}{}...{}", text("base_branch"), text("branch"));
        format!(
            "{}:{}",
            text("slug"),
            r.sh(&format!("git diff --name-only {range}")).replace('\n', ",")
        )
    };
    show["tickets"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_live)
        .map(one)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Runs a scenario on a pushed stack, once for each sync method.
fn with_each_method(phases: &[usize], scenario: impl Fn(&Repo)) {
    for method in ["rebase", "merge"] {
        println!("with {method}");
        let r = Repo::stacked(phases);
        r.sh(&format!("git config stack.syncMethod {method}; stack submit"));
        scenario(&r);
    }
}
