//! What can be worked on now, and what is blocked by dependencies or approvals.

use std::collections::BTreeSet;

use super::Phase;
use crate::error::{Code, Error, Result};
use crate::hint::{Action, Arguments, Command, Flag, hint};
use crate::model::graph::reachable;
use crate::model::{Approval, PhaseAt, Plan, TaskAt, Ticket, TicketStatus};

impl Ticket {
    /// Whether work that depends on this ticket can begin.
    pub(crate) fn is_finished(&self) -> bool {
        self.status == TicketStatus::Completed
            || (self.tracked.is_some() && self.open_phases().next().is_none())
    }

    /// The first phase with work left: it has no commit, or has got a task since its commit.
    pub(crate) fn next_phase(&self) -> Option<usize> {
        let has_work = |phase: &Phase| {
            phase.commit().is_none() || phase.tasks.iter().any(|it| it.is_open() && !it.optional)
        };
        let is_over = self.status == TicketStatus::Completed || self.frozen;
        let mut phases = self.active_phases();
        phases
            .find(|(_, it)| if is_over { it.commit().is_none() } else { has_work(it) })
            .map(|(at, _)| at)
    }
}

impl Plan {
    /// The tickets that must be finished before this one starts.
    ///
    /// A dropped or abandoned dependency is replaced by its own dependencies.
    pub(crate) fn dependencies(&self, index: usize) -> Vec<usize> {
        let direct = |at: usize| match &self.tickets[at].depends_on {
            Some(ids) => ids.iter().filter_map(|&id| self.index_of(id)).collect(),
            None => Vec::from_iter((0..at).rfind(|&earlier| self.tickets[earlier].is_in_plan())),
        };
        let counts = |at: &usize| self.tickets[*at].is_in_plan();
        let inherited = |at| if counts(&at) { Vec::new() } else { direct(at) };
        reachable(direct(index), inherited).into_iter().filter(counts).collect()
    }

    /// Its direct and indirect dependencies. The search leaves out, and ends at, any `stop` ticket.
    pub(crate) fn all_dependencies(
        &self,
        index: usize,
        stop: impl Fn(&Ticket) -> bool,
    ) -> BTreeSet<usize> {
        let wanted = |at: &usize| !stop(&self.tickets[*at]);
        let next = |at| self.dependencies(at).into_iter().filter(wanted).collect();
        reachable(next(index), next)
    }

    /// The dependencies that are not finished yet.
    pub(crate) fn blockers(&self, index: usize) -> Vec<usize> {
        let mut blockers = self.dependencies(index);
        blockers.retain(|&at| !self.tickets[at].is_finished());
        blockers
    }

    /// The ticket that a bare `stack start` means: the first that is ready, else the first pending.
    pub(crate) fn next_to_start(&self) -> Option<usize> {
        let pending =
            (0..self.tickets.len()).filter(|&at| self.tickets[at].status == TicketStatus::Pending);
        pending.min_by_key(|&at| {
            (!self.blockers(at).is_empty(), self.tickets[at].approval == Approval::Required)
        })
    }

    /// The phase's first open task and, if that is parallel, the open parallel tasks that follow it.
    pub(crate) fn tasks_up_next(&self, phase: PhaseAt) -> Vec<TaskAt> {
        let mut tasks = self.phase(phase).active_tasks().skip_while(|(_, task)| !task.is_open());
        let first = tasks.next();
        let parallel = tasks.take_while(|(_, task)| {
            first.is_some_and(|(_, first)| {
                first.parallel && (task.parallel || task.depth > first.depth)
            })
        });
        let parallel = parallel.filter(|(_, task)| task.is_open() && task.parallel);
        first.into_iter().chain(parallel).map(|(task, _)| TaskAt { phase, task }).collect()
    }

    /// The open tasks that no approval holds up: those before the first held task, and those
    /// parallel to it.
    pub(crate) fn free_tasks(&self, phase: PhaseAt) -> Vec<TaskAt> {
        let (mut free, mut is_past_hold) = (Vec::new(), false);
        for (at, task) in self.phase(phase).active_tasks().filter(|(_, task)| task.is_open()) {
            let is_held = task.approval == Approval::Required;
            is_past_hold |= is_held;
            if is_past_hold && !task.parallel {
                break;
            }
            free.extend((!is_held).then_some(TaskAt { phase, task: at }));
        }
        free
    }

    /// The tasks of the phase that need approval.
    pub(crate) fn held_tasks(&self, phase: PhaseAt) -> impl Iterator<Item = TaskAt> {
        let tasks = self.phase(phase).active_tasks();
        let held = tasks.filter(|(_, task)| task.is_open() && task.approval == Approval::Required);
        held.map(move |(task, _)| TaskAt { phase, task })
    }

    /// Refuses to run commands that came from a pull or a draft until the user has accepted them.
    pub(crate) fn require_commands_accepted(&self) -> Result<()> {
        if !self.needs_accept {
            return Ok(());
        }
        Err(Error::new(
            Code::NotAccepted,
            format!(
                "plan {} has commands from a pull, a draft or an agent that nobody here has accepted",
                self.slug
            ),
            hint!("{} shows them, and lets them run", Command::PlanAccept),
        ))
    }

    pub(crate) fn require_approved(&self, index: usize) -> Result<()> {
        let command = Command::TicketApprove.arg(index + 1);
        require_approval(&self.tickets[index].approval, &self.label(index), command)
    }

    pub(crate) fn require_task_approved(&self, at: TaskAt) -> Result<()> {
        self.require_approved(at.phase.ticket)?;
        require_approval(
            &self.task(at).approval,
            &self.task_label(at),
            Command::TaskApprove.arg(at),
        )
    }

    /// Refuses while the ticket, or any task in it, needs approval.
    pub(crate) fn require_all_approved(&self, ticket: usize) -> Result<()> {
        self.require_approved(ticket)?;
        let mut phases = self.tickets[ticket].active_phases();
        let task = phases.find_map(|(phase, _)| self.held_tasks(PhaseAt { ticket, phase }).next());
        task.map_or(Ok(()), |task| self.require_task_approved(task))
    }

    /// Refuses a plan whose dependencies or parents form a cycle.
    pub(crate) fn check_order(&self) -> Result<()> {
        match self.find_cycle(|at| self.dependencies(at)) {
            Some(cycle) => Err(Error::new(
                Code::Cycle,
                format!("these tickets would depend on each other in a cycle: {cycle}"),
                hint!(
                    "by default a ticket depends on the one before it; {} removes its dependencies",
                    Command::TicketEdit.arg("TICKET").option(Flag::After, "")
                ),
            )),
            None => self.check_parents(),
        }
    }
}

fn require_approval(approval: &Approval, label: &str, command: Action) -> Result<()> {
    if *approval != Approval::Required {
        return Ok(());
    }
    Err(Error::new(
        Code::ApprovalRequired,
        format!("{label} waits for a person's approval"),
        hint!("{} approves it", command),
    ))
}
