//! Many commands at once lose no update, and none is told that anything is locked.

use std::process::Stdio;

use crate::harness::sample::quick_or_full;
use crate::harness::*;

fn writers() -> usize {
    quick_or_full(8, 32)
}

/// Runs the script once for each `$n`, all at the same time. Each must succeed with no warning.
fn all_at_once(r: &Repo, script: &str) -> String {
    let (gate, opener) = std::io::pipe().unwrap();
    let start = |n: usize| {
        let mut command = r.command("sh");
        command.args(["-ec", &format!("read -r _ || true; n={n}; {script}")]);
        command.stdin(gate.try_clone().unwrap()).stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().unwrap()
    };
    let children: Vec<_> = (1..=writers()).map(start).collect();
    drop(opener);
    let ends: Vec<_> =
        children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    let said: String = ends.iter().map(|end| String::from_utf8_lossy(&end.stderr)).collect();
    assert!(ends.iter().all(|end| end.status.success()), "{said}");
    said
}

#[test]
fn writers_in_worktrees_of_their_own_lose_no_update() {
    let r = Repo::planned(&vec![1; writers()]);
    r.sh(&format!("for n in $(seq {}); do stack ticket edit $n --on trunk; done", writers()));
    r.log_events();
    let said = all_at_once(
        &r,
        "stack -q start $n --force --worktree ../w$n; cd ../w$n; stack -q phase add 1 from-$n
         echo $n >f$n; stack -q commit-phase $n/1; stack status",
    );
    assert_eq!(said, "");
    r.assert_stacked();
    let tickets = r.show()["tickets"].take();
    assert_eq!(tickets[0]["phases"].as_array().unwrap().len(), 1 + writers());
    for (ticket, n) in tickets.as_array().unwrap().iter().zip(1..) {
        let commit = ticket["phases"][0]["commit"].as_str().unwrap();
        assert_eq!(
            r.sh(&format!("git show {commit}:f{n}; git -C ../w{n} status -s")),
            n.to_string()
        );
    }
    assert_eq!(r.events().split(' ').count(), 2 * writers());
    assert_eq!(r.json("doctor")["findings"], serde_json::json!([]));
}

#[test]
fn writers_may_race_to_create_the_database() {
    let r = Repo::new();
    let said = all_at_once(&r, "stack plan list; stack -q plan new same");
    lacks(&said, "locked");
    let mut slugs: Vec<_> =
        each(&r.json("plan list")["plans"], "slug").split(' ').map(String::from).collect();
    slugs.sort();
    slugs.dedup();
    assert_eq!(slugs.len(), writers());
}
