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
    // The side that changed last, and the anchor after that change.
    let (mut last, mut start, mut shortest) = (None, [0; 3], usize::MAX);
    for at in 0..=anchors.len() {
        let end = anchors.get(at).copied().unwrap_or([base.len(), ours.len(), theirs.len()]);
        let [was, our, their] = [(&base, 0), (&ours, 1), (&theirs, 2)]
            .map(|(lines, side)| &lines[start[side]..end[side]]);
        match (our != was, their != was) {
            (true, true) => return None,
            (false, false) => {}
            (is_ours, _) => {
                if let Some((_, first)) =
                    last.replace((is_ours, at)).filter(|&(side, _)| side != is_ours)
                {
                    shortest = shortest.min(reach(&anchors[first..at]));
                }
            }
        }
        merged.extend(if our == was { their } else { our });
        merged.extend(base.get(end[0]));
        start = end.map(|line| line + 1);
    }
    let is_certain =
        [&ours, &theirs].into_iter().all(|side| runs_match_in_order(&base, side, shortest));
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

/// How many lines of an unchanged run are left around its best anchor, if one end is matched elsewhere.
fn reach(run: &[[usize; 3]]) -> usize {
    let (first, last) = (run[0][0], run[run.len() - 1][0]);
    run.iter().map(|[at, ..]| (at - first).min(last - at) + 1).max().unwrap_or(1)
}

/// Whether each run of `len` lines that both versions have is in each once, and all in the same order.
fn runs_match_in_order(old: &Lines, new: &Lines, len: usize) -> bool {
    // Longer runs would cost more to compare, and shorter ones only make this stricter.
    let len = len.min(16);
    let mut places: HashMap<&[u32], Option<usize>> = HashMap::with_capacity(new.len());
    for (at, run) in new.windows(len).enumerate() {
        places.entry(run).and_modify(|place| *place = None).or_insert(Some(at));
    }
    let mut next = 0;
    old.windows(len)
        .filter_map(|run| places.get(run))
        .all(|place| place.filter(|&at| at >= next).inspect(|at| next = at + 1).is_some())
}
