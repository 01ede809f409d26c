//! Reading plans.

use std::collections::HashMap;

use serde::Serialize;

use super::{Columns, Store};
use crate::error::Result;
use crate::model::{
    Branch, Landed, Phase, PhaseCommit, PhaseId, Plan, PlanId, PlanStatus, Slug, Span, Task,
    Ticket, TicketId, Time, TrackedBranch,
};

/// A plan, as `plan list` shows it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PlanSummary {
    #[serde(skip)]
    pub id: PlanId,
    pub slug: Slug,
    pub intent: String,
    pub status: PlanStatus,
    pub created_at: Time,
    pub updated_at: Time,
    /// How many are neither dropped nor abandoned.
    pub tickets: u32,
    pub completed_tickets: u32,
    #[serde(skip)]
    pub implicit: bool,
    /// Whether any of its branches is in a stack.
    #[serde(skip)]
    pub is_live: bool,
}

impl Store {
    /// Every plan, the one changed last first.
    pub fn plans(&self) -> Result<Vec<PlanSummary>> {
        let sql = "SELECT id, slug, intent, status, created_at, updated_at,
                (SELECT count(*) FROM tickets t WHERE plan_id = p.id AND t.status NOT IN ('dropped', 'abandoned')),
                (SELECT count(*) FROM tickets t WHERE plan_id = p.id AND t.status = 'completed'),
                implicit,
                EXISTS (SELECT 1 FROM tickets t WHERE plan_id = p.id AND t.branch IS NOT NULL AND NOT t.merged AND t.status != 'abandoned')
            FROM plans p ORDER BY updated_at DESC";
        self.query(sql, [], |c| {
            Ok(PlanSummary {
                id: c.parsed()?,
                slug: c.parsed()?,
                intent: c.plain()?,
                status: c.parsed()?,
                created_at: c.parsed()?,
                updated_at: c.parsed()?,
                tickets: c.plain()?,
                completed_tickets: c.plain()?,
                implicit: c.plain()?,
                is_live: c.plain()?,
            })
        })
    }

    fn plan_id(&self, sql: &str, params: impl rusqlite::Params) -> Result<Option<PlanId>> {
        Ok(self.query(sql, params, |c| c.parsed())?.pop())
    }

    pub fn plan_named(&self, slug: &str) -> Result<Option<PlanId>> {
        self.plan_id(NAMED, [slug])
    }

    /// The plan with a ticket on this branch. A merged ticket counts only if `merged_too`.
    pub fn plan_owning(&self, branch: &Branch, merged_too: bool) -> Result<Option<PlanId>> {
        self.plan_id(OWNING, (&**branch, merged_too))
    }

    pub fn has_ticket(&self, id: TicketId) -> Result<bool> {
        let sql = "SELECT 1 FROM tickets WHERE id = ?";
        Ok(!self.query(sql, [id.to_string()], |_| Ok(()))?.is_empty())
    }

    pub fn chosen_plan(&self) -> Result<Option<PlanId>> {
        self.plan_id(CHOSEN, [])
    }

    pub fn only_open_plan(&self) -> Result<Option<PlanId>> {
        let open = self.query(OPEN, [], |c| c.parsed())?;
        Ok(if let [only] = open[..] { Some(only) } else { None })
    }

    pub fn is_shared(&self, id: PlanId) -> Result<bool> {
        let sql = "SELECT id FROM plans WHERE id = ? AND shared IS NOT NULL";
        Ok(self.plan_id(sql, [id.to_string()])?.is_some())
    }

    /// The branches of every plan's tickets.
    pub fn ticket_branches(&self) -> Result<Vec<String>> {
        self.query(
            "SELECT branch FROM tickets WHERE branch NOT NULL
            UNION SELECT pushed_as FROM tickets WHERE branch NOT NULL AND pushed_as NOT NULL",
            [],
            |c| c.plain(),
        )
    }

    /// The plans that came from this file, the newest first.
    pub fn plans_imported_from(&self, path: &str) -> Result<Vec<PlanId>> {
        let sql = "SELECT id FROM plans WHERE imported_from = ? ORDER BY created_at DESC";
        self.query(sql, [path], |c| c.parsed())
    }

    /// The files that plans were imported from.
    pub fn imported_files(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT imported_from FROM plans WHERE imported_from IS NOT NULL";
        self.query(sql, [], |c| c.plain())
    }

    /// A whole plan, read in one transaction.
    pub fn plan(&self, id: PlanId) -> Result<Option<Plan>> {
        let db = self.db()?;
        let _snapshot = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        let id = [id.to_string()];
        let Some(mut plan) = self.query(PLAN, id.clone(), plan)?.pop() else { return Ok(None) };
        let mut tasks: HashMap<PhaseId, Vec<Task>> = HashMap::new();
        for (phase, task) in self.query(TASKS, id.clone(), task)? {
            tasks.entry(phase).or_insert_with(|| Vec::with_capacity(1)).push(task);
        }
        let mut phases: HashMap<TicketId, Vec<Phase>> = HashMap::new();
        for (ticket, mut phase) in self.query(PHASES, id.clone(), phase)? {
            phase.tasks = tasks.remove(&phase.id).unwrap_or_default();
            phases.entry(ticket).or_insert_with(|| Vec::with_capacity(1)).push(phase);
        }
        plan.tickets = self.query(TICKETS, id, ticket)?;
        for ticket in &mut plan.tickets {
            ticket.phases = phases.remove(&ticket.id).unwrap_or_default();
        }
        Ok(Some(plan))
    }
}

pub(super) const NAMED: &str = "SELECT id FROM plans WHERE slug = ?";
pub(super) const OWNING: &str = "SELECT plan_id FROM tickets WHERE branch = ? AND merged <= ? ORDER BY merged, started_at DESC LIMIT 1";
pub(super) const CHOSEN: &str = "SELECT id FROM plans WHERE chosen";
pub(super) const OPEN: &str =
    "SELECT id FROM plans WHERE status IN ('in_progress', 'accepted') LIMIT 2";

pub(super) const PLAN: &str =
    "SELECT id, slug, title, intent, status, branch, base_ref, base_branch, base_sha, source, type,
        closed_decisions, notes, imported_from, chosen, needs_accept, shared, created_at, updated_at,
        implicit
    FROM plans WHERE id = ?";

fn plan(c: &mut Columns) -> rusqlite::Result<Plan> {
    Ok(Plan {
        id: c.parsed()?,
        slug: c.parsed()?,
        title: c.plain()?,
        intent: c.plain()?,
        status: c.parsed()?,
        branch: c.optional()?,
        base_ref: c.plain()?,
        base_branch: c.optional()?,
        base_sha: c.optional()?,
        source: c.plain()?,
        plan_type: c.optional()?,
        closed_decisions: c.json()?,
        notes: c.plain()?,
        imported_from: c.plain()?,
        chosen: c.plain()?,
        needs_accept: c.plain()?,
        shared: c.optional_json()?,
        created_at: c.parsed()?,
        updated_at: c.parsed()?,
        implicit: c.plain()?,
        tickets: Vec::new(),
    })
}

pub(super) const TICKETS: &str = "SELECT id, slug, name, detail, status, merged, skills, stacks_on, depends_on, write_scope,
        acceptance, milestone, kind, approval, branch, base_sha, tip_sha, pushed_base_sha, pushed_tip_sha,
        landed_at_sha, landed_tip_sha, started_at, pushed_at, status_changed_at, pushed_as, frozen
    FROM tickets WHERE plan_id = ? ORDER BY position";

fn ticket(c: &mut Columns) -> rusqlite::Result<Ticket> {
    let span = |c: &mut Columns| -> rusqlite::Result<_> {
        Ok(c.optional()?.zip(c.optional()?).map(|(base, tip)| Span { base, tip }))
    };
    Ok(Ticket {
        id: c.parsed()?,
        slug: c.parsed()?,
        name: c.plain()?,
        detail: c.plain()?,
        status: c.parsed()?,
        merged: c.plain()?,
        skills: c.json()?,
        on: c.json()?,
        depends_on: c.optional_json()?,
        write_scope: c.json()?,
        acceptance: c.json()?,
        milestone: c.plain()?,
        kind: c.parsed()?,
        approval: c.json()?,
        tracked: c.optional()?.zip(span(c)?).map(|(branch, Span { base, tip })| TrackedBranch {
            branch,
            base,
            tip,
        }),
        pushed: span(c)?,
        landed: c.optional()?.zip(Some(c.optional()?)).map(|(at, tip)| Landed { at, tip }),
        started_at: c.optional()?,
        pushed_at: c.optional()?,
        status_changed_at: c.parsed()?,
        pushed_as: c.optional()?,
        frozen: c.plain()?,
        phases: Vec::new(),
    })
}

pub(super) const PHASES: &str = "SELECT p.ticket_id, p.id, p.name, p.detail, p.status,
        p.commit_sha, p.commit_link, p.commit_author_time, p.commit_subject
    FROM tickets t JOIN phases p ON p.ticket_id = t.id WHERE t.plan_id = ? ORDER BY p.position";

fn phase(c: &mut Columns) -> rusqlite::Result<(TicketId, Phase)> {
    let ticket = c.parsed()?;
    let phase = Phase {
        id: c.parsed()?,
        name: c.plain()?,
        detail: c.plain()?,
        status: c.parsed()?,
        commit: match c.optional()? {
            Some(id) => Some(PhaseCommit {
                id,
                link: c.parsed()?,
                author_time: c.plain()?,
                subject: c.plain()?,
            }),
            None => None,
        },
        tasks: Vec::new(),
    };
    Ok((ticket, phase))
}

pub(super) const TASKS: &str = "SELECT k.phase_id, k.id, k.text, k.detail, k.status, k.parallel, k.optional, k.depth, k.approval
    FROM tickets t JOIN phases p ON p.ticket_id = t.id JOIN tasks k ON k.phase_id = p.id
    WHERE t.plan_id = ? ORDER BY k.position";

fn task(c: &mut Columns) -> rusqlite::Result<(PhaseId, Task)> {
    let phase = c.parsed()?;
    let task = Task {
        id: c.parsed()?,
        text: c.plain()?,
        detail: c.plain()?,
        status: c.parsed()?,
        parallel: c.plain()?,
        optional: c.plain()?,
        depth: c.plain()?,
        approval: c.json()?,
    };
    Ok((phase, task))
}
