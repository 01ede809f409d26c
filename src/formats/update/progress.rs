//! Finds what a plan has done that its file does not show yet.

use std::collections::{HashMap, HashSet, VecDeque};

use super::pairing::{Key, Slot, pair};
use crate::formats::Document;
use crate::formats::ticks::Mark;
use crate::model::{Phase, PhaseId, Plan, Task, TaskId, TaskStatus, Ticket};

pub(crate) struct Progress<'a> {
    /// In the order of the file's tickets, so dependencies come first.
    pub marks: Vec<&'a Mark>,
    /// The file's open tasks that are done, and that one of `marks` shows as done.
    pub ticked: Vec<&'a str>,
    /// Those for which the file has no checkbox or status.
    pub unmarked: Vec<&'a str>,
    /// The file's done tasks that are open in the plan.
    pub only_there: Vec<&'a str>,
    /// The plan's done tasks that are not in the file.
    pub missing: Vec<&'a str>,
}

type Placed<'a> = (&'a Phase, &'a Task);

fn tasks(ticket: &Ticket) -> impl Iterator<Item = Placed<'_>> {
    ticket.phases.iter().flat_map(|phase| phase.tasks.iter().map(move |task| (phase, task)))
}

pub(crate) fn progress<'a>(plan: &'a Plan, file: &'a Document) -> Progress<'a> {
    let matches = matching_tasks(plan, file);
    let is_done = |task: &Task| task.status == TaskStatus::Done;
    let in_file = || file.plan.tickets.iter().flat_map(tasks).map(|(_, task)| task);
    let places: HashMap<TaskId, (usize, &Task)> =
        in_file().enumerate().map(|(at, task)| (task.id, (at, task))).collect();
    let is_ticked = |id: &TaskId| places.get(id).is_some_and(|(_, task)| is_done(task));
    let done_here =
        |id: &TaskId| matches.get(id).filter(|(phase, task)| is_done(task) && phase.is_active());
    let found: HashSet<TaskId> = matches.values().map(|(_, task)| task.id).collect();
    // A planner's status covers the whole of its item, with any task that was added here.
    let phases = plan.tickets.iter().flat_map(|it| &it.phases).filter(|_| file.has_records);
    let unfinished: HashSet<PhaseId> = phases
        .filter(|it| it.tasks.iter().any(|task| task.is_open() && !found.contains(&task.id)))
        .map(|it| it.id)
        .collect();
    let is_finished =
        |id: &TaskId| done_here(id).is_some_and(|(phase, _)| !unfinished.contains(&phase.id));
    // A tick that only came from the file is no news to it.
    let is_news = |id: &TaskId| {
        done_here(id).is_some_and(|(phase, _)| !is_ticked(id) || phase.commit().is_some())
    };
    let mut marks = Vec::from_iter(file.marks.iter().filter(|mark| {
        mark.tasks.iter().any(is_news)
            && mark.tasks.iter().all(|id| is_ticked(id) || is_finished(id))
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
    let is_open_here = |task: &&Task| matches.get(&task.id).is_some_and(|(_, own)| own.is_open());
    let own = plan.tickets.iter().filter(|ticket| ticket.is_in_plan()).flat_map(tasks);
    let missing = own.filter(|(_, task)| is_done(task) && !found.contains(&task.id));
    Progress {
        only_there: in_file()
            .filter(|task| is_done(task))
            .filter(is_open_here)
            .map(|task| &*task.text)
            .collect(),
        ticked: news(&|id| due.contains(id)),
        unmarked: news(&|id| !markable.contains(id)),
        missing: missing.map(|(_, task)| &*task.text).collect(),
        marks,
    }
}

/// For each task of the file, the plan's. Their texts must be equal: a guess could tick other work.
fn matching_tasks<'a>(plan: &'a Plan, file: &'a Document) -> HashMap<TaskId, Placed<'a>> {
    let mut matching = Matching::default();
    let by_phase: TaskKey = |(phase, task)| (&phase.name, &task.text);
    let by_text: TaskKey = |(_, task)| ("", &task.text);
    let key = |ticket| Key::ticket(ticket, false).with_source(file.ids.get(&ticket.id));
    for slot in pair(&plan.tickets, &file.plan.tickets, key, |_| false) {
        if let Slot::Kept(own, theirs) = slot
            && plan.tickets[own].is_in_plan()
        {
            let sides = [&plan.tickets[own], &file.plan.tickets[theirs]]
                .map(|it| Vec::from_iter(tasks(it)));
            matching.in_order(&sides, by_phase);
            matching.in_order(&sides.map(|side| unique(side, by_text)), by_text);
        }
    }
    // A phase may have moved to another ticket.
    let all =
        |plan: &'a Plan| plan.tickets.iter().filter(|it| it.is_in_plan()).flat_map(tasks).collect();
    matching.in_order(&[plan, &file.plan].map(|plan| unique(all(plan), by_phase)), by_phase);
    matching.pairs
}

type TaskKey = for<'a> fn(Placed<'a>) -> (&'a str, &'a str);

fn unique(mut tasks: Vec<Placed>, key: TaskKey) -> Vec<Placed> {
    let mut counts: HashMap<_, usize> = HashMap::new();
    tasks.iter().for_each(|&it| *counts.entry(key(it)).or_default() += 1);
    tasks.retain(|&it| counts[&key(it)] == 1);
    tasks
}

#[derive(Default)]
struct Matching<'a> {
    pairs: HashMap<TaskId, Placed<'a>>,
    taken: HashSet<TaskId>,
}

impl<'a> Matching<'a> {
    fn in_order(&mut self, [own, theirs]: &[Vec<Placed<'a>>; 2], key: TaskKey) {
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
