//! How the fields of a plan, a ticket, a phase and a task merge.

use std::collections::HashSet;

use super::{Item, Merge, Side, ThreeWay, Work};
use crate::model::{Approval, PhaseId, PhaseStatus, TaskId, TaskStatus, TicketId, TicketStatus};
use crate::team::share::document::{PhaseDoc, PlanDoc, SharedStatus, TaskDoc, TicketDoc};

/// Merges fields that have no rule of their own into `$out`.
macro_rules! plain {
    ($merge:expr, $item:expr, $three:expr, $out:ident: $($field:ident),+) => {$(
        let name = stringify!($field).trim_start_matches("plan_");
        $out.$field = $merge.field(($item, name), $three.map(|doc| &doc.$field), None).to_owned();
    )+};
}

impl Merge<'_> {
    pub fn plan(&mut self, three: ThreeWay<&PlanDoc>) -> PlanDoc {
        let mut plan = three.ours.clone();
        plain!(self, "plan", three, plan: title, intent, status, branch, base_ref, base_branch);
        plain!(self, "plan", three, plan: source, plan_type, closed_decisions, notes);
        let bases = three.map(|doc| doc.base_sha);
        plan.base_sha = bases.take(bases.newer().unwrap_or(Side::Theirs));
        plan.tickets = self.list("plan", three.map(|doc| &doc.tickets[..]), Self::ticket);
        if plan.base_branch.is_none() && plan.tickets.iter().any(|ticket| !ticket.is_unstarted()) {
            // One side undid the first start, while the other went on.
            let begun = if three.ours.base_branch.is_some() { three.ours } else { three.theirs };
            (plan.base_branch, plan.base_sha) = (begun.base_branch.clone(), begun.base_sha);
        }
        self.make_slugs_unique(&mut plan, three.theirs);
        update_status(&mut plan, three);
        plan
    }

    /// Where each side gave one slug to a different ticket, the published one keeps it.
    fn make_slugs_unique(&mut self, plan: &mut PlanDoc, theirs: &PlanDoc) {
        let published: HashSet<_> = theirs.tickets.iter().map(|it| (it.id, &it.slug)).collect();
        let (kept, others): (Vec<_>, Vec<_>) =
            plan.tickets.iter_mut().partition(|it| published.contains(&(it.id, &it.slug)));
        let mut taken: HashSet<String> = kept.iter().map(|it| it.slug.to_string()).collect();
        for ticket in others {
            let free = ticket.slug.unique(|slug| taken.contains(slug));
            if free != ticket.slug {
                let slug = &ticket.slug;
                self.notes
                    .push(format!("a pulled ticket has the slug {slug}, so yours is now {free}"));
            }
            taken.insert(free.to_string());
            ticket.slug = free;
        }
    }

    fn ticket(&mut self, _: usize, three: ThreeWay<&TicketDoc>) -> TicketDoc {
        use TicketStatus::*;
        let (mut ticket, at) = (three.ours.clone(), &three.ours.slug);
        let item = &*format!("ticket {at}");
        plain!(self, item, three, ticket: slug, name, detail, skills, on, depends_on, write_scope);
        plain!(self, item, three, ticket: acceptance, milestone, kind, branch, merged);
        ticket.approval = self.approval(item, three.map(|doc| &doc.approval));
        let statuses = three.map(|doc| doc.status);
        let order = [Pending, InProgress, ReadyForReview, Reviewed, Completed];
        ticket.status = match ticket.merged {
            true => Completed,
            false => self.field((item, "status"), statuses, further(&order, statuses)),
        };
        let agreeing =
            [three.ours, three.theirs].into_iter().filter(|it| it.status == ticket.status);
        let changed_at = agreeing.map(|side| side.status_changed_at).max();
        ticket.status_changed_at = changed_at.unwrap_or(ticket.status_changed_at);
        self.reconcile_start(&mut ticket, three);
        ticket.pushed =
            three.theirs.pushed.clone().filter(|_| three.theirs.branch == ticket.branch);
        ticket.landed = three.theirs.landed.or(three.ours.landed).filter(|_| ticket.merged);
        let phases = three.map(|doc| &doc.phases[..]);
        ticket.phases =
            self.list(item, phases, |merge, n, phase| merge.phase(&format!("{at}/{n}"), phase));
        ticket
    }

    /// Makes status and branch agree, where one side dropped a ticket or undid its start.
    fn reconcile_start(&self, ticket: &mut TicketDoc, three: ThreeWay<&TicketDoc>) {
        let is_started = ticket.branch.is_some()
            || !ticket.is_unstarted()
            || self.work.tickets.contains(&ticket.id);
        let started = [three.theirs, three.ours].into_iter().find(|side| side.branch.is_some());
        let Some(started) = started.filter(|_| is_started) else {
            ticket.started_at = None;
            return;
        };
        ticket.branch = ticket.branch.take().or_else(|| started.branch.clone());
        ticket.started_at = started.started_at;
        ticket.status = match ticket.status {
            TicketStatus::Dropped => TicketStatus::Abandoned,
            TicketStatus::Pending => started.status,
            status => status,
        };
    }

    fn phase(&mut self, at: &str, three: ThreeWay<&PhaseDoc>) -> PhaseDoc {
        let (mut phase, item) = (three.ours.clone(), &*format!("phase {at}"));
        plain!(self, item, three, phase: name, detail, status);
        if phase.status == PhaseStatus::Dropped && phase.is_started(self.work) {
            phase.status = PhaseStatus::Active;
            self.notes
                .push(format!("{item} was dropped in one clone, but has a commit, so it stays"));
        }
        let tasks = three.map(|doc| &doc.tasks[..]);
        phase.tasks =
            self.list(item, tasks, |merge, n, task| merge.task(&format!("task {at}/{n}"), task));
        phase
    }

    fn task(&mut self, item: &str, three: ThreeWay<&TaskDoc>) -> TaskDoc {
        let mut task = three.ours.clone();
        plain!(self, item, three, task: text, detail, parallel, optional, depth);
        let statuses = three.map(|doc| doc.status);
        let order = [TaskStatus::Pending, TaskStatus::InProgress, TaskStatus::Done];
        task.status = self.field((item, "status"), statuses, further(&order, statuses));
        task.approval = self.approval(item, three.map(|doc| &doc.approval));
        // An approval was given to the words that the approver saw.
        let was_seen = |side: &&TaskDoc| is_granted(&side.approval) && side.text == task.text;
        if is_granted(&task.approval) && ![three.ours, three.theirs].iter().any(was_seen) {
            task.approval = Approval::Required;
        }
        task
    }

    fn approval(&mut self, item: &str, three: ThreeWay<&Approval>) -> Approval {
        let agreed = (is_granted(three.ours) && is_granted(three.theirs)).then_some(Side::Theirs);
        self.field((item, "approval"), three, agreed).clone()
    }
}

/// If both sides moved forward in `order`, the one that moved further.
fn further<T: PartialEq>(order: &[T], values: ThreeWay<T>) -> Option<Side> {
    let ranks = values.map(|value| order.iter().position(|step| *step == value));
    let (base, ours, theirs) = (ranks.base.unwrap_or(Some(0))?, ranks.ours?, ranks.theirs?);
    (ours.min(theirs) >= base).then_some(if ours > theirs { Side::Ours } else { Side::Theirs })
}

fn is_granted(approval: &Approval) -> bool {
    matches!(approval, Approval::Granted { .. })
}

/// A plan is completed with its last ticket, and neither side may have seen which that is.
fn update_status(plan: &mut PlanDoc, three: ThreeWay<&PlanDoc>) {
    let is_done = |plan: &PlanDoc| {
        use TicketStatus::*;
        let statuses = || plan.tickets.iter().map(|ticket| ticket.status);
        statuses().any(|status| status == Completed)
            && statuses().all(|status| matches!(status, Completed | Dropped | Abandoned))
    };
    let sides = [three.ours, three.theirs];
    let by_hand = |side: &&PlanDoc| side.status == SharedStatus::Completed && !is_done(side);
    plan.status = match plan.status {
        SharedStatus::Open if is_done(plan) && !sides.into_iter().any(is_done) => {
            SharedStatus::Completed
        }
        SharedStatus::Completed if !is_done(plan) && !sides.iter().any(by_hand) => {
            SharedStatus::Open
        }
        status => status,
    };
}

impl Item for TicketDoc {
    type Id = TicketId;

    fn id(&self) -> TicketId {
        self.id
    }

    fn label(&self) -> &str {
        &self.slug
    }

    fn is_started(&self, _: &Work) -> bool {
        !self.is_unstarted()
    }

    fn dropped(&self) -> Self {
        Self { status: TicketStatus::Dropped, ..self.clone() }
    }
}

impl Item for PhaseDoc {
    type Id = PhaseId;

    fn id(&self) -> PhaseId {
        self.id
    }

    fn label(&self) -> &str {
        &self.name
    }

    fn is_started(&self, work: &Work) -> bool {
        work.phases.contains(&self.id)
    }

    fn dropped(&self) -> Self {
        Self { status: PhaseStatus::Dropped, ..self.clone() }
    }
}

impl Item for TaskDoc {
    type Id = TaskId;

    fn id(&self) -> TaskId {
        self.id
    }

    fn label(&self) -> &str {
        &self.text
    }

    fn is_started(&self, _: &Work) -> bool {
        matches!(self.status, TaskStatus::InProgress | TaskStatus::Done)
    }

    fn dropped(&self) -> Self {
        Self { status: TaskStatus::Dropped, ..self.clone() }
    }
}
