//! Merges a file's lines in process, but only where any diff would give the same result.
//!
//! git merges with its histogram diff, which libgit2 does not offer. That diff first matches the
//! longest run of equal lines that has a line occurring once. So if a run like that lies between
//! each change of ours and each of theirs, and nothing as long can be matched out of order, git
//! keeps the changes apart and takes each from its side.

use std::collections::HashMap;

/// Each line as a number, equal for equal lines.
type Lines = Vec<u32>;

/// `None` if git must decide.
pub(super) fn merge(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    let (mut numbers, mut distinct) = (HashMap::new(), Vec::new());
    let [base, ours, theirs] = texts.map(|text| {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        Lines::from_iter(lines.map(|line| {
            *numbers.entry(line).or_insert_with(|| {
                distinct.push(line);
                distinct.len() as u32 - 1
            })
        }))
    });
    let anchors = anchors([&base, &ours, &theirs], distinct.len())?;
    let mut merged = Lines::with_capacity(ours.len());
    // Of the last change: whether it was ours, the anchor after it, and the equal lines at its end.
    let (mut last, mut start) = (None, [0; 3]);
    let (mut shortest, mut shortest_part) = (usize::MAX, usize::MAX);
    for at in 0..=anchors.len() {
        let end = anchors.get(at).copied().unwrap_or([base.len(), ours.len(), theirs.len()]);
        let [was, our, their] = [(&base, 0), (&ours, 1), (&theirs, 2)]
            .map(|(lines, side)| &lines[start[side]..end[side]]);
        match (our != was, their != was) {
            (true, true) => return None,
            (false, false) => {}
            (is_ours, _) => {
                let new = if is_ours { our } else { their };
                let head = was.iter().zip(new).take_while(|(a, b)| a == b).count();
                let tail =
                    was.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
                if let Some((_, first, before)) =
                    last.replace((is_ours, at, tail)).filter(|it| it.0 != is_ours)
                {
                    let (from, to) = (anchors[first][0] - before, start[0] + head);
                    shortest = shortest.min(to - from);
                    // What is left around the best anchor, if another match takes one end of the run.
                    let parts = anchors[first..at]
                        .iter()
                        .map(|[line, ..]| (line + 1 - from).min(to - line));
                    shortest_part = shortest_part.min(parts.max().unwrap_or(1));
                }
            }
        }
        merged.extend(if our == was { their } else { our });
        merged.extend(base.get(end[0]));
        start = end.map(|line| line + 1);
    }
    let is_certain = [&ours, &theirs].into_iter().all(|side| {
        runs_match_in_order(&base, side, shortest, Overlap::Refused)
            || runs_match_in_order(&base, side, shortest_part, Overlap::Allowed)
    });
    is_certain
        .then(|| merged.into_iter().flat_map(|line| distinct[line as usize]).copied().collect())
}

/// The places of the lines that each version has exactly once, unless their order differs.
fn anchors(versions: [&Lines; 3], distinct: usize) -> Option<Vec<[usize; 3]>> {
    let mut seen = vec![[(0, 0); 3]; distinct];
    for (side, lines) in versions.into_iter().enumerate() {
        for (at, &line) in lines.iter().enumerate() {
            let (count, _) = seen[line as usize][side];
            seen[line as usize][side] = (count + 1, at);
        }
    }
    let once = versions[0]
        .iter()
        .map(|&line| seen[line as usize])
        .filter(|it| it.iter().all(|&(count, _)| count == 1));
    let anchors = Vec::from_iter(once.map(|places| places.map(|(_, at)| at)));
    anchors.is_sorted_by(|a, b| a[1] < b[1] && a[2] < b[2]).then_some(anchors)
}

/// Whether two matches may share lines, as they do where an inserted block ends like its neighbour.
#[derive(Clone, Copy, PartialEq)]
enum Overlap {
    Allowed,
    Refused,
}

/// Whether each run of `len` lines that both versions have is in each once, and all in the same order.
fn runs_match_in_order(old: &Lines, new: &Lines, len: usize, overlap: Overlap) -> bool {
    // Longer runs would cost more to compare, and shorter ones only make this stricter.
    let len = len.min(16);
    let mut places: HashMap<&[u32], Option<usize>> = HashMap::with_capacity(new.len());
    for (at, run) in new.windows(len).enumerate() {
        places.entry(run).and_modify(|place| *place = None).or_insert(Some(at));
    }
    let mut last = None;
    old.windows(len).enumerate().filter_map(|(at, run)| Some((at, *places.get(run)?))).all(
        |(from, to)| {
            let Some(to) = to else { return false };
            last.replace((from, to)).is_none_or(|(last_from, last_to)| {
                let is_one_match = to + last_from == from + last_to;
                let is_apart = from >= last_from + len && to >= last_to + len;
                to > last_to && (is_one_match || is_apart || overlap == Overlap::Allowed)
            })
        },
    )
}

#[test]
fn neighbouring_entries_of_a_lock_file_need_no_process() {
    let file = |sums: [u8; 3]| -> String {
        sums.iter()
            .enumerate()
            .map(|(n, sum)| format!("[package]\nname {n}\nsum {n} {sum}\n\n"))
            .collect()
    };
    let texts = [[0, 0, 0], [1, 0, 1], [0, 2, 0]].map(file);
    assert_eq!(merge(texts.each_ref().map(String::as_bytes)), Some(file([1, 2, 1]).into()));
}
