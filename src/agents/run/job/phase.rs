//! Takes one phase to its commit: whole, up to a held task, or with its parallel tasks side by side.

use std::panic::resume_unwind;

use super::Job;
use super::attempt::{RETRIES, Tries};
use crate::agents::checkout::WorkerCheckout;
use crate::agents::run::ending::Ending;
use crate::agents::run::prompt::Work;
use crate::agents::said::Said;
use crate::engine::staging::require_in_scope;
use crate::error::Result;
use crate::git::TreeId;
use crate::model::{CommitId, PhaseAt, PhaseId, Plan, TaskAt, TaskId};

impl Job<'_> {
    /// Does the next part of the phase. `tried` has the tasks that have been split off before.
    pub(super) fn advance_phase(
        &self,
        plan: &Plan,
        at: PhaseAt,
        tried: &mut Vec<TaskId>,
    ) -> Result<Option<Ending>> {
        let (phase, free) = (plan.phase(at).id, plan.free_tasks(at));
        let ids = |tasks: &[TaskAt]| tasks.iter().map(|&it| plan.task(it).id).collect::<Vec<_>>();
        let can_split = |it: &TaskAt| {
            self.run.split_tasks && plan.task(*it).parallel && !tried.contains(&plan.task(*it).id)
        };
        let first = free.windows(2).position(|pair| pair.iter().all(can_split));
        let tries = &mut Tries::of(RETRIES + 1);
        match first {
            Some(0) => {
                let group = ids(&free[..free.iter().take_while(|it| can_split(it)).count()]);
                tried.extend(&group);
                self.side_by_side(phase, &group)
            }
            Some(first) => self.call_worker(Work::Tasks(phase, &ids(&free[..first])), tries),
            None if plan.held_tasks(at).next().is_some() => {
                self.call_worker(Work::Tasks(phase, &ids(&free)), tries)
            }
            None => self.call_worker(Work::Phase(phase), tries),
        }
    }

    /// Gives each task to a worker in a checkout of its own, and merges their changes into the
    /// worktree. A task that fails or conflicts stays open, for the phase's own worker.
    fn side_by_side(&self, phase: PhaseId, tasks: &[TaskId]) -> Result<Option<Ending>> {
        self.run.limits.require_budget()?;
        let (repo, worktree) = (&self.ws.repo, self.worktree()?);
        let start = worktree.snapshot()?;
        let (run, id, ticket, finished) = (self.run, self.id, &self.ticket, self.finished);
        let do_task = |task| {
            let job = Job::open(run, id, ticket.clone(), finished)?;
            Ok((job.do_task(phase, task, start)?, job.logs.into_inner()))
        };
        let (base, mut stop) = (repo.tree_of(start)?, None);
        for tasks in tasks.chunks(run.jobs) {
            let results: Vec<Result<_>> = std::thread::scope(|scope| {
                let threads: Vec<_> =
                    tasks.iter().map(|&task| scope.spawn(move || do_task(task))).collect();
                threads
                    .into_iter()
                    .map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
                    .collect()
            });
            let mut error = None;
            for (&task, result) in tasks.iter().zip(results) {
                let Ok(((said, tree), logs)) = result.map_err(|it| error = Some(it)) else {
                    continue;
                };
                self.logs.borrow_mut().extend(logs);
                let is_merged =
                    tree.map(|tree| worktree.merge_in(base, tree)).transpose()? == Some(true);
                if said.needs_person() {
                    self.keep(&said)?;
                    stop.get_or_insert(said);
                } else if is_merged {
                    self.keep(&said)?;
                    worktree.tick(phase, &[task])?;
                }
            }
            error.map_or(Ok(()), Err)?;
        }
        self.has_leftovers.set(worktree.has_changes()?);
        if let Some(said) = stop {
            return self.stop_for(&said).map(Some);
        }
        let (plan, _) = self.read_plan()?;
        if !plan.phase(plan.locate(phase)?).tasks.iter().any(|it| it.is_open()) {
            // The phase's own worker gets what a hook refuses.
            worktree
                .accept(Work::Phase(phase), None)
                .or_else(|error| self.failure_of(error, String::new()).map(drop))?;
        }
        Ok(None)
    }

    /// What the worker said and, if it kept to the rules, `start` with its changes.
    fn do_task(
        &self,
        phase: PhaseId,
        task: TaskId,
        start: CommitId,
    ) -> Result<(Said, Option<TreeId>)> {
        let (repo, (plan, index)) = (&self.ws.repo, self.read_plan()?);
        let checkout = WorkerCheckout::new(&self.ws, start, &self.run.limits)?;
        let (answer, mut log) = self.call(checkout.root(), Work::Tasks(phase, &[task]), 1, None)?;
        let (said, tree, base) = (
            Said::read(&answer.text),
            checkout.result(&plan.tickets[index])?,
            repo.tree_of(start)?,
        );
        let refusal = answer
            .failure
            .or(require_in_scope(repo, &plan, index, base, tree).err().map(|it| it.message));
        let refusal =
            refusal.or((tree == base && said.result.is_none()).then(|| "changed nothing".into()));
        log.note(refusal.as_deref().unwrap_or("accepted"));
        Ok((said, refusal.is_none().then_some(tree)))
    }
}
