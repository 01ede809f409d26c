//! The replay's merge against `git merge-tree`, on random histories.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use super::*;
use crate::git::input_file;
use crate::model::CommitId;

/// Path to mode and content.
type Files = BTreeMap<String, (&'static str, String)>;

const FILE: &str = "100644";

pub(in crate::git) fn git(folder: &Path, args: &[&str], input: &str) -> (bool, String) {
    let mut command = Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command
        .current_dir(folder)
        .args(args)
        .stdin(input_file(input.as_bytes()).unwrap())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// Few names, and `a.b` beside `a` for git's odd order, so that the two sides often meet.
fn random_path(rng: &mut Rng, depth: usize) -> String {
    (0..depth).map(|_| ["a", "a.b", "b", "c", "d"][rng.usize(..5)]).collect::<Vec<_>>().join("/")
}

fn insert(files: &mut Files, path: String, file: (&'static str, String)) {
    files.retain(|other, _| {
        !Path::new(other).starts_with(&path) && !Path::new(&path).starts_with(other)
    });
    files.insert(path, file);
}

fn add(rng: &mut Rng, files: &mut Files) {
    let depth = [1, 2, 2, 3, 3, 3][rng.usize(..6)];
    let content = (0..12).map(|_| format!("line {}\n", rng.u32(..))).collect();
    insert(files, random_path(rng, depth), (FILE, content));
}

fn mutate(rng: &mut Rng, files: &mut Files) {
    let Some(path) = rng.choice(files.keys()).cloned() else {
        return add(rng, files);
    };
    let folder = path.rsplit_once('/').map(|(folder, _)| format!("{folder}/"));
    let (mode, content) = files[&path].clone();
    let depth = rng.usize(1..4);
    match (rng.usize(..9), folder) {
        (0, _) => drop(files.remove(&path)),
        (1, _) => insert(files, path, (if mode == FILE { "100755" } else { FILE }, content)),
        (2, _) => insert(files, path, ("120000", random_path(rng, depth))),
        (3, _) => {
            files.remove(&path);
            insert(files, random_path(rng, depth), (mode, content));
        }
        (4, Some(folder)) => {
            let target = random_path(rng, depth.min(2));
            let inside: Vec<String> =
                files.keys().filter(|path| path.starts_with(&folder)).cloned().collect();
            let moved: Vec<_> = inside.iter().filter_map(|path| files.remove_entry(path)).collect();
            for (path, file) in moved {
                insert(files, format!("{target}/{}", &path[folder.len()..]), file);
            }
        }
        (5 | 6, _) if mode != "120000" => {
            let mut lines: Vec<String> = content.lines().map(|line| format!("{line}\n")).collect();
            let at = rng.usize(..lines.len());
            lines[at] = format!("edit {}\n", rng.u8(..2));
            insert(files, path, (mode, lines.concat()));
        }
        _ => add(rng, files),
    }
}

fn write_commit(stream: &mut String, branch: &str, parent: Option<&str>, files: &Files) {
    writeln!(
        stream,
        "commit refs/heads/{branch}\ncommitter T <t@example.test> 1 +0000\ndata {}\n{branch}",
        branch.len()
    )
    .unwrap();
    parent.inspect(|parent| writeln!(stream, "from refs/heads/{parent}").unwrap());
    stream.push_str("deleteall\n");
    for (path, (mode, content)) in files {
        writeln!(stream, "M {mode} inline {path}\ndata {}\n{content}", content.len()).unwrap();
    }
}

#[test]
fn the_same_tree_as_git_or_both_conflict() {
    let base = |rng: &mut Rng| {
        let mut files = Files::new();
        (0..14).for_each(|_| add(rng, &mut files));
        files
    };
    compare_with_git(1, base, mutate);
}

/// Lines of code: many repeat, alone or in blocks, and so can be matched in several ways.
fn code(rng: &mut Rng, lines: usize) -> Vec<String> {
    let common = rng.usize(..10);
    let line = |_| match rng.usize(..10) < common {
        true => ["}\n", "\n", "end\r\n"][rng.usize(..3)].to_owned(),
        false => format!("line {}\n", rng.u16(..400)),
    };
    (0..lines).map(line).collect()
}

fn edit_code(rng: &mut Rng, files: &mut Files) {
    let Some((_, text)) = files.get_mut("d/f") else { return };
    let mut lines = Vec::from_iter(text.split_inclusive('\n').map(str::to_owned));
    let (from, to, len) = (rng.usize(..=lines.len()), rng.usize(..=lines.len()), rng.usize(1..8));
    let block = from..(from + len).min(lines.len());
    match rng.usize(..12) {
        0 => drop(lines.splice(to..to, lines[block].to_vec())),
        1 => {
            let moved = Vec::from_iter(lines.drain(block));
            let to = to.min(lines.len());
            lines.splice(to..to, moved);
        }
        2 | 3 => drop(lines.drain(block)),
        4 | 5 => drop(lines.splice(to..to, code(rng, len))),
        6 => lines.push("no line end".into()),
        _ => drop(lines.splice(from..block.end.min(from + 1), code(rng, 1))),
    }
    *text = lines.concat();
}

#[test]
fn the_same_lines_as_git_whatever_repeats_and_whatever_the_attributes() {
    let base = |rng: &mut Rng| {
        let lines = rng.usize(10..120);
        let mut files = Files::from([("d/f".into(), (FILE, code(rng, lines).concat()))]);
        let rules = [
            "f merge=union",
            "f -merge",
            "* binary",
            "f merge=ours",
            "g merge=ours",
            "* text=auto",
        ];
        if let Some(rule) = rules.get(rng.usize(..30)) {
            files.insert(
                ["d/.gitattributes", ".gitattributes"][rng.usize(..2)].into(),
                (FILE, format!("{rule}\n")),
            );
        }
        files
    };
    compare_with_git(2, base, edit_code);
}

fn compare_with_git(times: u64, new_base: fn(&mut Rng) -> Files, mutate: fn(&mut Rng, &mut Files)) {
    let cases =
        times * std::env::var("STACK_MERGE_CASES").map_or(100, |cases| cases.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    assert!(git(folder.path(), &["init", "-q"], "").0);
    assert!(git(folder.path(), &["config", "merge.ours.driver", "true"], "").0);
    let mut stream = String::new();
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let base = new_base(&mut rng);
        write_commit(&mut stream, &format!("base-{seed}"), None, &base);
        for side in ["ours", "theirs"] {
            let mut files = base.clone();
            (0..rng.usize(1..5)).for_each(|_| mutate(&mut rng, &mut files));
            write_commit(
                &mut stream,
                &format!("{side}-{seed}"),
                Some(&format!("base-{seed}")),
                &files,
            );
        }
    }
    assert!(git(folder.path(), &["fast-import", "--quiet"], &stream).0);

    let repo = Repo::discover(folder.path()).unwrap();
    let (mut in_memory, mut by_git, mut conflicts) = (0, 0, 0);
    for seed in 0..cases {
        let names = ["base", "ours", "theirs"].map(|side| format!("{side}-{seed}"));
        let tip =
            |name: &String| -> CommitId { repo.tip(&name.parse().unwrap()).unwrap().unwrap() };
        let [base, ours, theirs] = names.each_ref().map(|name| repo.tree_of(tip(name)).unwrap());
        let attributes = format!("attr.tree={ours}");
        let (is_clean, said) = git(
            folder.path(),
            &["-c", &attributes, "merge-tree", "--write-tree", &names[1], &names[2]],
            "",
        );
        let expected = is_clean.then(|| said.trim().parse::<TreeId>().unwrap());
        let merged = repo.merge(base, ours, theirs);
        // git 2.47 fails an assertion of its own on a few of these, and prints no tree.
        assert_eq!(merged.is_err(), said.is_empty(), "seed {seed}: {merged:?}");
        assert_eq!(merged.ok().and_then(|it| it.clean()), expected, "seed {seed}: {said}");
        match repo.merge_entries(ours, Path::new(""), [base.0, ours.0, theirs.0]).unwrap() {
            Some(_) => in_memory += 1,
            None if is_clean => by_git += 1,
            None => conflicts += 1,
        }
    }
    // Each way out must be taken often, or the comparison shows nothing.
    assert!(
        [in_memory, by_git, conflicts].iter().all(|&count| count > cases / 20),
        "{in_memory} {by_git} {conflicts}"
    );
}
