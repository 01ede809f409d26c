//! Finds what a plan has done that its file does not show yet.

use std::collections::{HashMap, HashSet, VecDeque};

use super::pairing::{Key, Slot, pair};
use crate::formats::Document;
use crate::formats::ticks::Mark;
use crate::model::{Phase, Plan, Task, TaskId, TaskStatus, Ticket};

pub(crate) struct Progress<'a> {
    /// In the order of the file's tickets, so dependencies come first.
    pub marks: Vec<&'a Mark>,
    /// The file's open tasks that are done, and that one of `marks` shows as done.
    pub ticked: Vec<&'a str>,
    /// Those for which the file has no checkbox or status.
    pub unmarked: Vec<&'a str>,
    /// The plan's done tasks that are not in the file.
    pub missing: Vec<&'a str>,
}

type Placed<'a> = (&'a Phase, &'a Task);

fn tasks(ticket: &Ticket) -> impl Iterator<Item = Placed<'_>> {
    ticket.phases.iter().flat_map(|phase| phase.tasks.iter().map(move |task| (phase, task)))
}

pub(crate) fn progress<'a>(plan: &'a Plan, file: &'a Document) -> Progress<'a> {
    let matches = matching_tasks(plan, &file.plan);
    let is_done = |task: &Task| task.status == TaskStatus::Done;
    let in_file = || file.plan.tickets.iter().flat_map(tasks).map(|(_, task)| task);
    let places: HashMap<TaskId, (usize, &Task)> =
        in_file().enumerate().map(|(at, task)| (task.id, (at, task))).collect();
    let is_ticked = |id: &TaskId| places.get(id).is_some_and(|(_, task)| is_done(task));
    let done_here = |id: &TaskId| matches.get(id).filter(|(_, task)| is_done(task));
    let is_dropped = |id: &TaskId| {
        matches
            .get(id)
            .is_some_and(|(phase, task)| !phase.is_active() || task.status == TaskStatus::Dropped)
    };
    // A tick that only came from the file is no news to it.
    let is_news = |id: &TaskId| {
        done_here(id).is_some_and(|(phase, _)| !is_ticked(id) || phase.commit().is_some())
    };
    let mut marks = Vec::from_iter(file.marks.iter().filter(|mark| {
        mark.tasks.iter().any(is_news)
            && mark
                .tasks
                .iter()
                .all(|id| is_ticked(id) || done_here(id).is_some() || is_dropped(id))
    }));
    marks.sort_by_key(|mark| places.get(&mark.tasks[0]).map(|&(at, _)| at));
    let ids = |marks: &mut dyn Iterator<Item = &Mark>| -> HashSet<TaskId> {
        marks.flat_map(|mark| mark.tasks.iter().copied()).collect()
    };
    let (due, markable) = (ids(&mut marks.iter().copied()), ids(&mut file.marks.iter()));
    let news = |keep: &dyn Fn(&TaskId) -> bool| {
        let open = in_file().filter(|task| !is_done(task) && done_here(&task.id).is_some());
        open.filter(|task| keep(&task.id)).map(|task| &*task.text).collect()
    };
    let found: HashSet<TaskId> = matches.values().map(|(_, task)| task.id).collect();
    let own = plan.tickets.iter().filter(|ticket| ticket.is_in_plan()).flat_map(tasks);
    let missing = own.filter(|(_, task)| is_done(task) && !found.contains(&task.id));
    Progress {
        ticked: news(&|id| due.contains(id)),
        unmarked: news(&|id| !markable.contains(id)),
        missing: missing.map(|(_, task)| &*task.text).collect(),
        marks,
    }
}

/// For each task of the file, the plan's. Their texts must be equal: a guess could tick other work.
fn matching_tasks<'a>(plan: &'a Plan, file: &'a Plan) -> HashMap<TaskId, Placed<'a>> {
    let mut matching = Matching::default();
    let slots = pair(&plan.tickets, &file.tickets, |ticket| Key::ticket(ticket, false), |_| false);
    for slot in slots {
        if let Slot::Kept(own, theirs) = slot {
            let [own, theirs] =
                [&plan.tickets[own], &file.tickets[theirs]].map(|it| Vec::from_iter(tasks(it)));
            matching.in_order(&own, &theirs, |(phase, task)| (&phase.name, &task.text));
            matching.in_order(&own, &theirs, |(_, task)| ("", &task.text));
        }
    }
    // A phase may have moved to another ticket, so a text that each side has only once also counts.
    let [own, theirs] = [plan, file].map(|plan| {
        let mut by_text: HashMap<&str, Vec<Placed>> = HashMap::new();
        plan.tickets
            .iter()
            .flat_map(tasks)
            .for_each(|it| by_text.entry(&it.1.text).or_default().push(it));
        Vec::from_iter(by_text.into_values().filter(|same| same.len() == 1).flatten())
    });
    matching.in_order(&own, &theirs, |(_, task)| ("", &task.text));
    matching.pairs
}

#[derive(Default)]
struct Matching<'a> {
    pairs: HashMap<TaskId, Placed<'a>>,
    taken: HashSet<TaskId>,
}

impl<'a> Matching<'a> {
    fn in_order(
        &mut self,
        own: &[Placed<'a>],
        theirs: &[Placed<'a>],
        key: fn(Placed<'a>) -> (&'a str, &'a str),
    ) {
        let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
        for &placed in own.iter().filter(|(_, task)| !self.taken.contains(&task.id)) {
            waiting.entry(key(placed)).or_default().push_back(placed);
        }
        for &placed in theirs {
            if !self.pairs.contains_key(&placed.1.id)
                && let Some(found) = waiting.get_mut(&key(placed)).and_then(VecDeque::pop_front)
            {
                self.taken.insert(found.1.id);
                self.pairs.insert(placed.1.id, found);
            }
        }
    }
}
