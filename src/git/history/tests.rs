//! Ancestry against git's own answers, on random histories with merges and wrong clocks.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use fastrand::Rng;

use super::*;
use crate::git::merge::tests::git;

const COMMITS: usize = 90;

/// Each commit's parents. Long lines have merges at their ends, and a few commits have no parent.
fn random_parents(rng: &mut Rng) -> Vec<Vec<usize>> {
    let merges = [0, 3, 25][rng.usize(..3)];
    let parents = |at: usize| {
        if at == 0 || rng.usize(..60) == 0 {
            return Vec::new();
        }
        let first = if rng.usize(..100) < merges + 2 { rng.usize(..at) } else { at - 1 };
        let second = Some(rng.usize(..at)).filter(|&it| it != first && rng.usize(..100) < merges);
        [first].into_iter().chain(second).collect()
    };
    (0..COMMITS).map(parents).collect()
}

#[test]
fn ancestry_is_as_git_has_it_whatever_the_commit_times() {
    let (mut with_base, mut without) = (0, 0);
    for seed in 0..12 {
        let (mut rng, mut stream) = (Rng::with_seed(seed), String::new());
        let parents = random_parents(&mut rng);
        let mut reach: Vec<BTreeSet<usize>> = Vec::new();
        for (at, own) in parents.iter().enumerate() {
            // In order, all in one second, or at random.
            let time = 1_000_000 + [at, 0, rng.usize(..1000)][seed as usize % 3];
            let header = format!("mark :{}\ncommitter A <a@example.test> {time} +0000", at + 1);
            writeln!(stream, "commit refs/heads/c{at}\n{header}\ndata <<E\n{at}\nE").unwrap();
            for (word, parent) in ["from", "merge"].iter().zip(own) {
                writeln!(stream, "{word} :{}", parent + 1).unwrap();
            }
            reach.push(own.iter().flat_map(|&it| reach[it].clone()).chain([at]).collect());
        }
        let folder = tempfile::tempdir().unwrap();
        assert!(git(folder.path(), &["init", "-q"], "").0);
        assert!(git(folder.path(), &["fast-import", "--quiet"], &stream).0);
        let repo = Repo::discover(folder.path()).unwrap();
        let id = |at: usize| repo.tip(&format!("c{at}").parse().unwrap()).unwrap().unwrap();
        let ids = |commits: Vec<Commit>| Vec::from_iter(commits.iter().map(|it| it.id));
        for _ in 0..30 {
            let (a, b) = (rng.usize(..COMMITS), rng.usize(..COMMITS));
            let case = format!("seed {seed}: {a} and {b}");
            assert_eq!(repo.is_ancestor(id(a), id(b)), Ok(reach[b].contains(&a)), "{case}");

            let names = [a, b].map(|at| format!("c{at}"));
            let said = git(folder.path(), &["merge-base", "--all", &names[0], &names[1]], "").1;
            let expected: BTreeSet<CommitId> = said.lines().map(|it| it.parse().unwrap()).collect();
            if let Some(base) = repo.only_base(id(a), id(b)) {
                assert_eq!(BTreeSet::from([base]), expected, "{case}");
                with_base += 1;
            } else {
                without += 1;
            }

            let line = std::iter::successors(Some(b), |&at| parents[at].first().copied());
            let mut line = Vec::from_iter(line.take_while(|at| !reach[a].contains(at)));
            line.reverse();
            let is_linear = line.iter().all(|&at| parents[at].len() == 1);
            let line = Vec::from_iter(line.into_iter().map(id));
            assert_eq!(ids(repo.first_parent_line(id(a), id(b)).unwrap()), line, "{case}");
            if is_linear && expected.len() == 1 {
                assert_eq!(ids(repo.commits(&[id(a)], id(b)).unwrap()), line, "{case}");
            }
        }
    }
    assert!(with_base > 100 && without > 20, "{with_base} {without}");
}
