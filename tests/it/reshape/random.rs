//! Random changes of shape keep the top's tree and each phase's own change, and can all be undone.

use std::collections::BTreeMap;

use serde_json::Value;

use super::top_tree;
use crate::harness::sample::quick_or_full;
use crate::harness::*;

/// Each phase adds two files and edits a line of its own in one that all share, which is next to
/// another's line: so some moves conflict.
fn stack() -> Repo {
    Repo::cached((), || {
        let r = Repo::planned(&[2, 3, 1]);
        r.sh("n=0; for phases in '1 2' '1 2 3' 1; do stack start -q; for p in $phases; do n=$((n + 1))
                echo $n >a$n; echo $n >b$n; [ $((n % 3)) = 0 ] || sed -i ${n}s/^/x/ shared; stack commit-phase -q
              done; done");
        r
    })
}

/// The selector of each committed phase, and the files that its commit adds, by the phase's id.
fn phases(r: &Repo) -> BTreeMap<String, (String, Vec<String>)> {
    let (show, mut found) = (r.show(), BTreeMap::new());
    let log = r.sh(
        "git log --branches --not main --diff-filter=A --name-only --format=@%H | tr '\\n' ' '",
    );
    for ticket in show["tickets"].as_array().unwrap() {
        for phase in ticket["phases"].as_array().unwrap() {
            let Value::String(commit) = &phase["commit"] else { continue };
            let entry = log.split('@').find(|entry| entry.starts_with(commit)).unwrap_or_default();
            let files = entry.split_whitespace().skip(1).map(String::from).collect();
            let selector = format!("{}/{}", ticket["position"], phase["position"]);
            found.insert(phase["id"].to_string(), (selector, files));
        }
    }
    found
}

fn reshape_at_random(seed: u64) {
    let (r, mut rng) = (stack(), fastrand::Rng::with_seed(seed));
    let (tree, mut snapshots, mut log) = (top_tree(&r), Vec::new(), vec![format!("seed {seed}")]);
    for step in 0..quick_or_full(6, 25) {
        let (before, snapshot) = (phases(&r), r.snapshot());
        let mut all: Vec<_> = before.values().collect();
        all.sort();
        let [(phase, files), (other, _)] = [(); 2].map(|()| all[rng.usize(..all.len())]);
        let [ticket, position] = [phase, other].map(|it| it.split('/').next().unwrap());
        let line = match rng.usize(..8) {
            0 | 1 => format!("ticket move {ticket} {position}"),
            2 | 3 => format!("phase move {phase} {other}"),
            4 => format!("fold {ticket}"),
            5 => format!("phase squash {phase}"),
            6 => format!("split --at {phase} --name n{step}"),
            _ => format!("split {phase} -m s{step} -- {}", files.first().map_or("shared", |it| it)),
        };
        log.push(line.clone());
        let mut ran = r.run(&line);
        while ran.code == 3 {
            r.sh(&format!("echo resolved-{} >shared; git add shared", rng.u32(..)));
            ran = r.run("continue");
        }
        if ran.code != 0 {
            assert!(r.snapshot() == snapshot, "{log:?}: {}", ran.err);
            assert!(
                ["is on trunk", "first", "nothing"].iter().any(|it| ran.err.contains(it)),
                "{log:?}: {}",
                ran.err
            );
            continue;
        }
        snapshots.push(snapshot);
        r.assert_stacked();
        assert_eq!((top_tree(&r), r.changes()), (tree.clone(), String::new()), "{log:?}");
        let after = phases(&r);
        let is_same = |id: &String| after.get(id).is_some_and(|now| now.1 == before[id].1);
        let changed = before.keys().filter(|id| !is_same(id)).count();
        let (gained, most) = match line.split(' ').collect::<Vec<_>>()[..] {
            ["phase", "squash", _] => (-1, 2),
            ["split", _, "-m", ..] => (1, 1),
            _ => (0, 0),
        };
        assert!(
            after.len() as i32 - before.len() as i32 == gained && changed <= most,
            "{log:?}\n{before:?}\n{after:?}"
        );
    }
    assert!(!snapshots.is_empty(), "{log:?}");
    for snapshot in snapshots.iter().rev() {
        r.stack("undo");
        assert_eq!(&r.snapshot(), snapshot, "{log:?}");
    }
}

#[test]
fn random_reshapings_keep_the_tree_and_the_phases_and_are_undone() {
    (0..quick_or_full(1, 8)).for_each(reshape_at_random);
}
