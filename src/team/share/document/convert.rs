//! Between a plan and its document. Branches and commits are left to `branches`.

use std::collections::HashMap;

use super::{LandedDoc, PhaseDoc, PlanDoc, SharedStatus, TaskDoc, TicketDoc};
use crate::model::{
    Phase, PhaseCommit, PhaseId, PhaseStatus, Plan, PlanStatus, Task, Ticket, TicketId,
};
use crate::team::share::json_file::JsonFile;

impl PlanDoc {
    pub fn of(plan: &Plan) -> Self {
        Self {
            format: Self::FORMAT,
            id: plan.id,
            title: plan.title.clone(),
            intent: plan.intent.clone(),
            status: match plan.status {
                PlanStatus::InProgress | PlanStatus::Accepted => SharedStatus::Open,
                PlanStatus::Completed => SharedStatus::Completed,
                PlanStatus::Abandoned => SharedStatus::Abandoned,
            },
            branch: plan.branch.clone(),
            base_ref: plan.base_ref.clone(),
            base_branch: plan.base_branch.clone(),
            base_sha: plan.base_sha,
            source: plan.source.clone(),
            plan_type: plan.plan_type,
            closed_decisions: plan.closed_decisions.clone(),
            notes: plan.notes.clone(),
            created_at: plan.created_at,
            tickets: plan.tickets.iter().map(TicketDoc::of).collect(),
        }
    }

    /// `local` as this document has it, keeping what is the clone's own.
    pub fn over(&self, local: &Plan) -> Plan {
        let tickets: HashMap<TicketId, &Ticket> =
            local.tickets.iter().map(|ticket| (ticket.id, ticket)).collect();
        let phases = local.tickets.iter().flat_map(|ticket| &ticket.phases);
        let commits: Commits =
            phases.filter_map(|phase| Some((phase.id, phase.commit.as_ref()?))).collect();
        let over = |doc: &TicketDoc| doc.over(tickets.get(&doc.id).copied(), &commits);
        Plan {
            id: self.id,
            slug: local.slug.clone(),
            title: self.title.clone(),
            intent: self.intent.clone(),
            status: match self.status {
                SharedStatus::Open if local.status.is_open() => local.status,
                SharedStatus::Open => PlanStatus::InProgress,
                SharedStatus::Completed => PlanStatus::Completed,
                SharedStatus::Abandoned => PlanStatus::Abandoned,
            },
            branch: self.branch.clone(),
            base_ref: self.base_ref.clone(),
            base_branch: self.base_branch.clone(),
            base_sha: self.base_sha,
            source: self.source.clone(),
            plan_type: self.plan_type,
            closed_decisions: self.closed_decisions.clone(),
            notes: self.notes.clone(),
            imported_from: local.imported_from.clone(),
            chosen: local.chosen && self.status == SharedStatus::Open,
            needs_accept: local.needs_accept,
            shared: local.shared.clone(),
            implicit: local.implicit,
            created_at: self.created_at,
            updated_at: local.updated_at,
            tickets: self.tickets.iter().map(over).collect(),
        }
    }
}

type Commits<'a> = HashMap<PhaseId, &'a PhaseCommit>;

impl TicketDoc {
    fn of(ticket: &Ticket) -> Self {
        Self {
            id: ticket.id,
            slug: ticket.slug.clone(),
            name: ticket.name.clone(),
            detail: ticket.detail.clone(),
            status: ticket.status,
            status_changed_at: ticket.status_changed_at,
            skills: ticket.skills.clone(),
            on: ticket.on,
            depends_on: ticket.depends_on.clone(),
            write_scope: ticket.write_scope.clone(),
            acceptance: ticket.acceptance.clone(),
            milestone: ticket.milestone,
            kind: ticket.kind,
            approval: ticket.approval.clone(),
            branch: ticket.remote_branch().cloned(),
            started_at: ticket.started_at,
            pushed: None,
            merged: ticket.merged,
            landed: ticket.landed.map(|landed| LandedDoc { commit: landed.at, tip: landed.tip }),
            phases: ticket.phases.iter().map(PhaseDoc::of).collect(),
        }
    }

    fn over(&self, local: Option<&Ticket>, commits: &Commits) -> Ticket {
        Ticket {
            id: self.id,
            slug: self.slug.clone(),
            name: self.name.clone(),
            detail: self.detail.clone(),
            status: self.status,
            merged: self.merged,
            skills: self.skills.clone(),
            on: self.on,
            depends_on: self.depends_on.clone(),
            write_scope: self.write_scope.clone(),
            acceptance: self.acceptance.clone(),
            milestone: self.milestone,
            kind: self.kind,
            approval: self.approval.clone(),
            tracked: local.and_then(|local| local.tracked.clone()),
            pushed: local.and_then(|local| local.pushed),
            pushed_as: local
                .and_then(|it| it.pushed_as.clone())
                .filter(|it| self.branch.as_ref() == Some(it)),
            frozen: local.is_some_and(|local| local.frozen),
            landed: local.and_then(|local| local.landed),
            started_at: self.started_at,
            pushed_at: local.and_then(|local| local.pushed_at),
            status_changed_at: self.status_changed_at,
            phases: self.phases.iter().map(|phase| phase.over(commits)).collect(),
        }
    }
}

impl PhaseDoc {
    fn of(phase: &Phase) -> Self {
        let task = |task: &Task| {
            let Task { id, text, detail, status, parallel, optional, depth, approval } =
                task.clone();
            TaskDoc { id, text, detail, status, parallel, optional, depth, approval }
        };
        Self {
            id: phase.id,
            name: phase.name.clone(),
            detail: phase.detail.clone(),
            status: phase.status,
            tasks: phase.tasks.iter().map(task).collect(),
        }
    }

    fn over(&self, commits: &Commits) -> Phase {
        let task = |task: &TaskDoc| {
            let TaskDoc { id, text, detail, status, parallel, optional, depth, approval } =
                task.clone();
            Task { id, text, detail, status, parallel, optional, depth, approval }
        };
        Phase {
            id: self.id,
            name: self.name.clone(),
            detail: self.detail.clone(),
            status: self.status,
            commit: commits
                .get(&self.id)
                .filter(|_| self.status == PhaseStatus::Active)
                .map(|&it| it.clone()),
            tasks: self.tasks.iter().map(task).collect(),
        }
    }
}
