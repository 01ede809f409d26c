//! Matches the items of an edited file to those of the plan, so that a renamed item keeps its id.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use crate::model::{Approval, Phase, PhaseId, Task, TaskStatus, Ticket};

/// Above this many comparisons, the file is another plan and not an edit.
const MAX_COMPARISONS: usize = 250_000;
const MIN_SIMILARITY: f64 = 0.5;
/// How similar the content of two items at the same position must be.
const MIN_SHARED_CONTENT: f64 = 0.3;

/// What an item is matched by.
pub(super) struct Key<'a> {
    /// The file's phase has the plan's id if its heading names that phase's commit.
    id: Option<PhaseId>,
    slug: Option<&'a str>,
    /// Its id in the planner that it came from.
    source: Option<&'a str>,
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
    /// Set `by_slug` if the file gives slugs. A slug derived from the name adds nothing.
    pub fn ticket(ticket: &'a Ticket, by_slug: bool) -> Self {
        let phases = || ticket.active_phases().map(|(_, phase)| phase);
        let mut content: Vec<&str> =
            phases().flat_map(|phase| Self::phase(phase).content).collect();
        if content.is_empty() {
            content.extend(phases().map(|phase| &*phase.name).filter(|&name| name != ticket.name));
        }
        let slug = by_slug.then_some(&*ticket.slug);
        Self {
            id: None,
            source: None,
            slug,
            name: &ticket.name,
            content,
            dropped: !ticket.is_in_plan(),
        }
    }

    pub fn with_source(self, id: Option<&'a String>) -> Self {
        Self { source: id.map(String::as_str), ..self }
    }

    pub fn phase(phase: &'a Phase) -> Self {
        let content = phase.active_tasks().map(|(_, task)| &*task.text).collect();
        Self {
            id: Some(phase.id),
            slug: None,
            source: None,
            name: &phase.name,
            content,
            dropped: !phase.is_active(),
        }
    }

    pub fn task(task: &'a Task) -> Self {
        let dropped = task.status == TaskStatus::Dropped;
        Self { id: None, slug: None, source: None, name: &task.text, content: Vec::new(), dropped }
    }
}

/// Whether an unrelated text at the task's position may take its id. A tick or an approval must
/// stay with the text that it was given for.
pub(super) fn is_replaceable(task: &Task) -> bool {
    task.status != TaskStatus::Done && !matches!(task.approval, Approval::Granted { .. })
}

struct Pairing<'a> {
    old: &'a [Key<'a>],
    new: &'a [Key<'a>],
    /// For each new item, the old one that it matches.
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
    pairing.by(|key| key.id);
    for at in pairing.free_new().into_iter().filter(|_| old.len() == new.len()) {
        let [was, is] = [&old[at], &new[at]].map(|it| (it.slug, it.name, &it.content, it.dropped));
        if was == is && !pairing.taken[at] {
            pairing.join(at, at);
        }
    }
    pairing.by(|key| key.slug);
    pairing.by(|key| Some((key.source?, key.name)));
    pairing.by(|key| Some((key.name, &key.content, key.dropped)));
    pairing.by(|key| Some((key.name, key.dropped)));
    pairing.by(|key| Some(key.name));
    pairing.by(|key| key.source);
    pairing.by_similarity();
    pairing.by_position(replaceable);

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

    /// Whether the planner has given them different ids, so that a likeness means nothing.
    fn are_distinct(&self, old: usize, new: usize) -> bool {
        self.old[old].source.zip(self.new[new].source).is_some_and(|(a, b)| a != b)
    }

    fn free_old(&self) -> impl Iterator<Item = usize> {
        (0..self.old.len()).filter(|&at| !self.taken[at])
    }

    fn free_new(&self) -> Vec<usize> {
        (0..self.new.len()).filter(|&at| self.partner[at].is_none()).collect()
    }

    /// Pairs items whose `field` is equal, in order where several share one.
    fn by<S: Hash + Eq>(&mut self, field: impl Fn(&'a Key<'a>) -> Option<S>) {
        let mut waiting: HashMap<S, VecDeque<usize>> = HashMap::new();
        for (at, field) in self.free_old().filter_map(|at| Some((at, field(&self.old[at])?))) {
            waiting.entry(field).or_default().push_back(at);
        }
        for new in self.free_new() {
            if let Some(old) =
                field(&self.new[new]).and_then(|field| waiting.get_mut(&field)?.pop_front())
            {
                self.join(old, new);
            }
        }
    }

    fn by_similarity(&mut self) {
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
                let by_name = similarity(&name, old_name).unwrap_or(0.0);
                let score =
                    similarity(&content, old_content).map_or(by_name, |it| (it + by_name) / 2.0);
                scores.extend((score >= MIN_SIMILARITY).then_some((score, *old, new)));
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.abs_diff(a.2).cmp(&b.1.abs_diff(b.2))));
        for (_, old, new) in scores {
            if !self.taken[old] && self.partner[new].is_none() && !self.are_distinct(old, new) {
                self.join(old, new);
            }
        }
    }

    /// Pairs runs of the same length that follow the same item.
    fn by_position(&mut self, replaceable: impl Fn(usize) -> bool) {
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
                    similarity(&words(&self.old[old].content), &words(&self.new[new].content));
                if replaceable(old)
                    && !self.are_distinct(old, new)
                    && shared.is_none_or(|shared| shared >= MIN_SHARED_CONTENT)
                {
                    self.join(old, new);
                }
            }
        }
    }
}

/// The words of `texts`. In scripts that are written without spaces, each character is one.
fn words(texts: &[&str]) -> HashSet<String> {
    let is_whole_word = |c: char| c >= '\u{2e80}';
    let runs = texts.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    let words = runs.flat_map(|run| run.split_inclusive(is_whole_word));
    words.map(str::to_lowercase).collect()
}

/// The share of their words that two sets have in common, unless one is empty.
fn similarity(a: &HashSet<String>, b: &HashSet<String>) -> Option<f64> {
    let shared = || 2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()) as f64;
    (!a.is_empty() && !b.is_empty()).then(shared)
}
