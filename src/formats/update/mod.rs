//! Applies an edited file to an existing plan. The text changes; ids and git state are kept.

mod changes;
mod entry;
mod guard;
mod moved;
mod pairing;
pub(super) mod progress;
mod unapplied;

use std::collections::{HashMap, HashSet};

use pairing::{Key, Slot, is_replaceable, pair};

use super::limits::invalid;
use super::order::clamp_depths;
use super::{Document, Format};
use crate::error::Result;
use crate::hint::{Arguments, Command, hint};
use crate::model::{
    Approval, Check, On, Phase, PhaseStatus, Plan, Task, TaskStatus, Ticket, TicketId,
    TicketStatus, Time,
};

/// A plan with an edit applied.
#[derive(Debug)]
pub(crate) struct Updated {
    pub plan: Plan,
    /// A short line for each difference. Empty if the plan is as it was.
    ///
    /// Last come the edits that could not be applied, each as `! line N: …`.
    pub changes: Vec<String>,
}

/// Applies `edited` to `current`, keeping its ids, slug, git state, statuses and approvals.
///
/// What the file no longer has is marked as dropped. Refuses an edit that would lose a commit
/// or bypass an approval. Started tickets and committed phases may move.
pub(crate) fn update(current: &Plan, edited: &Document) -> Result<Updated> {
    if let Some(finding) = edited.findings.iter().find(|finding| finding.blocks_import) {
        return Err(invalid(
            finding.to_string(),
            hint!("fix the file; {} lists every problem", Command::PlanCheck.arg("FILE")),
        ));
    }
    let merge = Merge {
        is_export: edited.is_export,
        has_settings: edited.is_export || edited.format == Format::Tasks,
        has_records: edited.has_records,
        ids: &edited.ids,
        can_untick: edited.is_current,
        unapproved: guard::unapproved_texts(current),
        now: Time::now(),
    };
    let plan = merge.plan(current, &moved::with_known_ids(current, edited))?;
    guard::check(current, &plan)?;
    plan.check_order()?;
    let mut changes = changes::list(current, &plan);
    let unapplied =
        if edited.is_current { unapplied::findings(edited, &plan)? } else { Vec::new() };
    if changes.is_empty() && !unapplied.is_empty() {
        let lines: Vec<String> = unapplied.iter().map(ToString::to_string).collect();
        return Err(invalid(
            format!("nothing was changed:\n{}", lines.join("\n")),
            "leave those lines as they were",
        ));
    }
    changes.extend(unapplied.iter().map(|finding| format!("! {finding}")));
    Ok(Updated { plan, changes })
}

struct Merge<'a> {
    /// Whether the file's format has every field.
    is_export: bool,
    /// Whether it has dependencies, scopes, checks, milestones and closed decisions.
    has_settings: bool,
    /// Whether it is a planner's, which has checks but not the other settings.
    has_records: bool,
    ids: &'a HashMap<TicketId, String>,
    can_untick: bool,
    unapproved: HashSet<&'a str>,
    now: Time,
}

/// The file's value, unless it is empty only because the format has no such field.
fn pick<T: Clone + Default + PartialEq>(has_field: bool, old: &T, new: &T) -> T {
    if has_field || *new != T::default() { new.clone() } else { old.clone() }
}

impl Merge<'_> {
    fn plan(&self, old: &Plan, new: &Plan) -> Result<Plan> {
        // A file with no intent gets its title as the intent.
        let has_intent = self.is_export || new.title.as_deref().unwrap_or("Plan") != new.intent;
        Ok(Plan {
            title: pick(self.is_export, &old.title, &new.title),
            intent: if has_intent { &new.intent } else { &old.intent }.clone(),
            branch: pick(self.is_export, &old.branch, &new.branch),
            base_ref: pick(self.is_export, &old.base_ref, &new.base_ref),
            source: pick(self.has_settings, &old.source, &new.source),
            plan_type: pick(self.has_settings, &old.plan_type, &new.plan_type),
            closed_decisions: pick(self.has_settings, &old.closed_decisions, &new.closed_decisions),
            notes: new.notes.clone(),
            tickets: self.tickets(&old.tickets, &new.tickets)?,
            ..old.clone()
        })
    }

    fn tickets(&self, old: &[Ticket], new: &[Ticket]) -> Result<Vec<Ticket>> {
        let slots = pair(
            old,
            new,
            |ticket| Key::ticket(ticket, self.is_export).with_source(self.ids.get(&ticket.id)),
            |_| true,
        );
        let mut ids: HashMap<TicketId, TicketId> = HashMap::new();
        for slot in &slots {
            if let Slot::Kept(was, is) = *slot {
                ids.insert(new[is].id, old[was].id);
            }
        }
        let relinked = |ticket: &Ticket| {
            let id = |id: &TicketId| *ids.get(id).unwrap_or(id);
            let on =
                if let On::Ticket(base) = &ticket.on { On::Ticket(id(base)) } else { ticket.on };
            let depends_on = ticket.depends_on.as_ref().map(|all| all.iter().map(id).collect());
            Ticket { on, depends_on, ..ticket.clone() }
        };
        let merged = slots.iter().zip(moved::old_phases(old, new, &slots)?).map(
            |(slot, phases)| match *slot {
                Slot::Kept(was, is) => self.ticket(&old[was], &phases, &relinked(&new[is])),
                Slot::Added(is) => {
                    Ticket { phases: self.phases(&phases, &new[is].phases), ..relinked(&new[is]) }
                }
                // A planner archives what is finished.
                Slot::Removed(was) if self.has_records && old[was].tracked.is_some() => {
                    Ticket { phases, ..old[was].clone() }
                }
                Slot::Removed(was) => {
                    self.drop_or_restore(Ticket { phases, ..old[was].clone() }, false)
                }
            },
        );
        let mut tickets: Vec<Ticket> = merged.collect();
        let is_added = |slot: &Slot| matches!(slot, Slot::Added(_));
        let (added, others): (Vec<_>, Vec<_>) =
            tickets.iter_mut().zip(&slots).partition(|(_, slot)| is_added(slot));
        let mut taken: HashSet<String> =
            others.iter().map(|(ticket, _)| ticket.slug.to_string()).collect();
        for (ticket, _) in added {
            ticket.slug = ticket.slug.unique(|slug| taken.contains(slug));
            taken.insert(ticket.slug.to_string());
        }
        Ok(tickets)
    }

    fn ticket(&self, old: &Ticket, phases: &[Phase], new: &Ticket) -> Ticket {
        let mut acceptance = new.acceptance.clone();
        if self.has_records {
            // A planner's criteria replace the old ones, and its commands do if it has any.
            let is_command = |check: &&Check| matches!(check, Check::Command { .. });
            if !new.acceptance.iter().any(|check| is_command(&check)) {
                acceptance.extend(old.acceptance.iter().filter(is_command).cloned());
            }
        } else if !self.has_settings {
            // An `accept:` in an outline adds to the checks that were set in other ways.
            acceptance.retain(|check| !old.acceptance.contains(check));
            acceptance.splice(..0, old.acceptance.iter().cloned());
        }
        let ticket = Ticket {
            slug: if self.is_export { &new.slug } else { &old.slug }.clone(),
            name: new.name.clone(),
            detail: new.detail.clone(),
            skills: pick(self.is_export, &old.skills, &new.skills),
            on: pick(self.is_export, &old.on, &new.on),
            kind: pick(self.is_export, &old.kind, &new.kind),
            depends_on: pick(self.has_settings, &old.depends_on, &new.depends_on),
            write_scope: pick(self.has_settings, &old.write_scope, &new.write_scope),
            milestone: pick(self.has_settings, &old.milestone, &new.milestone),
            acceptance,
            approval: self.approval(&old.approval, &new.approval),
            phases: self.phases(phases, &new.phases),
            ..old.clone()
        };
        self.drop_or_restore(ticket, new.is_in_plan())
    }

    /// Drops or restores the ticket. The guard refuses the result if it still has commits.
    fn drop_or_restore(&self, ticket: Ticket, wanted: bool) -> Ticket {
        let status = match ticket.status {
            TicketStatus::Dropped if wanted => TicketStatus::Pending,
            _ if !wanted && ticket.is_in_plan() => TicketStatus::Dropped,
            _ => return ticket,
        };
        Ticket { status, status_changed_at: self.now, ..ticket }
    }

    fn phases(&self, old: &[Phase], new: &[Phase]) -> Vec<Phase> {
        let phase = |slot| match slot {
            Slot::Kept(was, is) => Phase {
                id: old[was].id,
                commit: old[was].commit.clone(),
                tasks: self.tasks(&old[was].tasks, &new[is].tasks),
                ..new[is].clone()
            },
            Slot::Added(is) => Phase { tasks: self.tasks(&[], &new[is].tasks), ..new[is].clone() },
            Slot::Removed(was) => Phase { status: PhaseStatus::Dropped, ..old[was].clone() },
        };
        pair(old, new, Key::phase, |_| true).into_iter().map(phase).collect()
    }

    fn tasks(&self, old: &[Task], new: &[Task]) -> Vec<Task> {
        let task = |slot| match slot {
            Slot::Kept(was, is) => Task {
                id: old[was].id,
                status: if self.can_untick {
                    new[is].status
                } else {
                    furthest_status(old[was].status, new[is].status)
                },
                approval: match old[was].approval {
                    // The approval was for the old text.
                    Approval::Granted { .. } if old[was].text != new[is].text => Approval::Required,
                    _ => self.approval(&old[was].approval, &new[is].approval),
                },
                ..new[is].clone()
            },
            // Moving a task to another phase does not remove its need for approval.
            Slot::Added(is) if self.unapproved.contains(&*new[is].text) => {
                Task { approval: Approval::Required, ..new[is].clone() }
            }
            Slot::Added(is) => new[is].clone(),
            Slot::Removed(was) => Task { status: TaskStatus::Dropped, ..old[was].clone() },
        };
        let slots = pair(old, new, Key::task, is_replaceable);
        let mut tasks: Vec<Task> = slots.into_iter().map(task).collect();
        clamp_depths(&mut tasks);
        tasks
    }

    /// If an export no longer requires approval, someone removed that. The guard refuses it.
    fn approval(&self, old: &Approval, new: &Approval) -> Approval {
        match old {
            Approval::Granted { .. } => old.clone(),
            _ => pick(self.is_export, old, new),
        }
    }
}

/// A file ticks and never unticks, because it is often older than the work.
fn furthest_status(old: TaskStatus, new: TaskStatus) -> TaskStatus {
    use TaskStatus::{Done, InProgress, Pending};
    match (old, new) {
        (Done, Pending | InProgress) | (InProgress, Pending) => old,
        _ => new,
    }
}

/// The planner's id of each of `plan`'s tickets, once `file` has been applied to it.
pub(crate) fn planner_ids(plan: &Plan, file: &Document) -> HashMap<TicketId, String> {
    let mut ids = file.ids.clone();
    let key = |ticket| Key::ticket(ticket, false).with_source(file.ids.get(&ticket.id));
    for slot in pair(&plan.tickets, &file.plan.tickets, key, |_| true) {
        if let Slot::Kept(own, theirs) = slot {
            ids.extend(
                file.ids
                    .get(&file.plan.tickets[theirs].id)
                    .map(|id| (plan.tickets[own].id, id.clone())),
            );
        }
    }
    plan.tickets.iter().filter_map(|ticket| ids.remove_entry(&ticket.id)).collect()
}
