//! Which item of an edited file is which item of the plan, so that a rename is a rename.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use crate::model::{Approval, Phase, Task, TaskStatus, Ticket};

/// Above this many comparisons, the file is another plan and not an edit.
const MAX_COMPARISONS: usize = 250_000;
const ALIKE: f64 = 0.5;
/// What two items in the same place must share of their content.
const RELATED: f64 = 0.3;

/// What an item is known by.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    slug: Option<&'a str>,
    name: &'a str,
    content: Vec<&'a str>,
    dropped: bool,
}

/// One place in the updated list: the plan's item, the file's, or both.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Kept(usize, usize),
    Added(usize),
    Removed(usize),
}

impl<'a> Key<'a> {
    /// A slug is an identity only `by_slug`: where the file gives it and it is not derived.
    pub fn ticket(ticket: &'a Ticket, by_slug: bool) -> Self {
        let phases = || ticket.active_phases().map(|(_, phase)| phase);
        let mut content: Vec<&str> =
            phases().flat_map(|phase| Self::phase(phase).content).collect();
        if content.is_empty() {
            content.extend(phases().map(|phase| &*phase.name).filter(|&name| name != ticket.name));
        }
        let slug = by_slug.then_some(&*ticket.slug);
        Self { slug, name: &ticket.name, content, dropped: !ticket.counts() }
    }

    pub fn phase(phase: &'a Phase) -> Self {
        let content = phase.active_tasks().map(|(_, task)| &*task.text).collect();
        Self { slug: None, name: &phase.name, content, dropped: !phase.is_active() }
    }

    pub fn task(task: &'a Task) -> Self {
        let dropped = task.status == TaskStatus::Dropped;
        Self { slug: None, name: &task.text, content: Vec::new(), dropped }
    }
}

/// Whether other words in the task's place may inherit its identity. A tick or an approval was
/// given to these words.
pub(super) fn is_replaceable(task: &Task) -> bool {
    task.status != TaskStatus::Done && !matches!(task.approval, Approval::Granted { .. })
}

struct Pairing<'a> {
    old: &'a [Key<'a>],
    new: &'a [Key<'a>],
    /// For each new item, the old one that it is.
    partner: Vec<Option<usize>>,
    taken: Vec<bool>,
}

/// The updated list: the file's order, with each removed item after the one it used to follow.
pub(super) fn pair<'a, T>(
    old: &'a [T],
    new: &'a [T],
    key: impl Fn(&'a T) -> Key<'a>,
    replaceable: fn(&T) -> bool,
) -> Vec<Slot> {
    let replaceable = |at: usize| replaceable(&old[at]);
    let [old, new] = &[old, new].map(|items| Vec::from_iter(items.iter().map(&key)));
    let mut pairing =
        Pairing { old, new, partner: vec![None; new.len()], taken: vec![false; old.len()] };
    if old.len() == new.len() {
        (0..old.len()).filter(|&at| old[at] == new[at]).for_each(|at| pairing.join(at, at));
    }
    pairing.by(|key| key.slug);
    pairing.by(|key| Some((key.name, &key.content, key.dropped)));
    pairing.by(|key| Some((key.name, key.dropped)));
    pairing.by(|key| Some(key.name));
    pairing.by_likeness();
    pairing.by_place(replaceable);

    let removed_from =
        |start: usize| (start..old.len()).take_while(|&at| !pairing.taken[at]).map(Slot::Removed);
    let mut slots: Vec<Slot> = removed_from(0).collect();
    for (at, partner) in pairing.partner.iter().enumerate() {
        slots.push(partner.map_or(Slot::Added(at), |old| Slot::Kept(old, at)));
        slots.extend(partner.iter().flat_map(|old| removed_from(old + 1)));
    }
    slots
}

impl<'a> Pairing<'a> {
    fn join(&mut self, old: usize, new: usize) {
        (self.partner[new], self.taken[old]) = (Some(old), true);
    }

    fn free_old(&self) -> impl Iterator<Item = usize> {
        (0..self.old.len()).filter(|&at| !self.taken[at])
    }

    fn free_new(&self) -> Vec<usize> {
        (0..self.new.len()).filter(|&at| self.partner[at].is_none()).collect()
    }

    /// Pairs items whose `sign` is equal, in order where several share one.
    fn by<S: Hash + Eq>(&mut self, sign: impl Fn(&'a Key<'a>) -> Option<S>) {
        let mut waiting: HashMap<S, VecDeque<usize>> = HashMap::new();
        for (at, sign) in self.free_old().filter_map(|at| Some((at, sign(&self.old[at])?))) {
            waiting.entry(sign).or_default().push_back(at);
        }
        for new in self.free_new() {
            if let Some(old) =
                sign(&self.new[new]).and_then(|sign| waiting.get_mut(&sign)?.pop_front())
            {
                self.join(old, new);
            }
        }
    }

    fn by_likeness(&mut self) {
        let olds: Vec<usize> = self.free_old().filter(|&at| !self.old[at].dropped).collect();
        let news = self.free_new();
        if olds.len() * news.len() > MAX_COMPARISONS {
            return;
        }
        let split = |key: &Key| (words(&[key.name]), words(&key.content));
        let olds: Vec<_> = olds.into_iter().map(|at| (at, split(&self.old[at]))).collect();
        let mut scores = Vec::new();
        for new in news {
            let (name, content) = split(&self.new[new]);
            for (old, (old_name, old_content)) in &olds {
                let by_name = likeness(&name, old_name).unwrap_or(0.0);
                let score =
                    likeness(&content, old_content).map_or(by_name, |it| (it + by_name) / 2.0);
                scores.extend((score >= ALIKE).then_some((score, *old, new)));
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.abs_diff(a.2).cmp(&b.1.abs_diff(b.2))));
        for (_, old, new) in scores {
            if !self.taken[old] && self.partner[new].is_none() {
                self.join(old, new);
            }
        }
    }

    /// Pairs runs of the same length that follow the same item.
    fn by_place(&mut self, replaceable: impl Fn(usize) -> bool) {
        for run in self.free_new().chunk_by(|a, b| a + 1 == *b) {
            let before = run[0].checked_sub(1).and_then(|at| self.partner[at]);
            let gap =
                (before.map_or(0, |old| old + 1)..self.old.len()).take_while(|&at| !self.taken[at]);
            let gap: Vec<usize> = gap.filter(|&at| !self.old[at].dropped).collect();
            if gap.len() != run.len() {
                continue;
            }
            for (old, &new) in gap.into_iter().zip(run) {
                let shared =
                    likeness(&words(&self.old[old].content), &words(&self.new[new].content));
                if replaceable(old) && shared.is_none_or(|shared| shared >= RELATED) {
                    self.join(old, new);
                }
            }
        }
    }
}

/// The words of `texts`. In scripts that are written without spaces, each character is one.
fn words(texts: &[&str]) -> HashSet<String> {
    let stands_alone = |c: char| c >= '\u{2e80}';
    let runs = texts.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    let words = runs.flat_map(|run| run.split_inclusive(stands_alone));
    words.map(str::to_lowercase).collect()
}

/// The share of their words that two sets have in common, unless one is empty.
fn likeness(a: &HashSet<String>, b: &HashSet<String>) -> Option<f64> {
    let shared = || 2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()) as f64;
    (!a.is_empty() && !b.is_empty()).then(shared)
}
