//! What `plan intake` needs of the repository: its settings, and a home for an approved plan.

use std::collections::HashMap;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Epic, Label, Labels, criteria};
use crate::error::{Code, Result};
use crate::forge::issues::{Issue, Tracker};
use crate::formats::{self, Format};
use crate::model::{On, Plan, TicketId};
use crate::ops::Workspace;

const DAY: u32 = 24 * 3600;

pub(crate) struct IntakeSettings {
    pub labels: Labels,
    /// A project board's address, and the status that an issue must have on it.
    pub board: Option<(String, String)>,
    /// How long an issue waits for a person.
    pub patience: Duration,
    /// How long a pass that has died keeps other clones off its issue.
    pub lease: Duration,
    pub dry_run: bool,
}

impl Workspace {
    pub(crate) fn intake_settings(&self) -> Result<IntakeSettings> {
        let config = self.repo.config()?;
        let ready = config.get("stack.boardStatus").unwrap_or("Ready");
        Ok(IntakeSettings {
            labels: self.labels()?,
            board: config.get("stack.board").map(|board| (board.to_owned(), ready.to_owned())),
            patience: config.seconds("stack.intakeTimeout", 14 * DAY)?,
            lease: config.seconds("stack.intakeLease", DAY / 6)?,
            dry_run: self.dry_run,
        })
    }

    /// Publishes the plan that was proposed as `text`, with `request` as its epic.
    /// Then shares it, since this clone may not outlive the pass.
    pub(crate) fn publish_approved(
        &self,
        tracker: &dyn Tracker,
        request: &Issue,
        text: &str,
    ) -> Result<Epic> {
        let mut plan = formats::read(text, None, Some(Format::Stack))?.plan;
        derive_ids(&mut plan, request)?;
        (plan.created_at, plan.needs_accept) = (request.created_at, true);
        plan.check_order()?;
        // A pass in another clone may have got as far as sharing it.
        match self.pull_plan(Some(&plan.slug), None) {
            Err(error) if error.code != Code::NotFound => return Err(error),
            _ => {}
        }
        self.subject.set(Some(plan.id));
        let is_stored = self.store.plan(plan.id)?.is_some();
        if is_stored && self.labels()?.is_on(request, Label::Epic) {
            // People may have changed it since, and the proposal's text would undo that.
            self.share_plan()?;
            plan = self.stack()?.plan;
        }
        let (name, criteria) = (super::common_name(&plan), criteria::section(&plan.notes));
        let epic =
            self.publish_plan(tracker, &plan, Some(name), &[], Some(request.number), criteria)?;
        if !is_stored {
            let edit = self.create(plan)?;
            let request = edit.request(format!("import the plan of issue {}", request.number));
            edit.commit(request)?;
        }
        self.share_plan().map(|_| epic)
    }
}

/// Gives the plan and its tickets the same ids in every clone, so that each finds the same issues.
fn derive_ids(plan: &mut Plan, request: &Issue) -> Result<()> {
    let id = |of: &str| {
        let seed = format!("{} {} {of}", request.number, request.created_at);
        format!("{:.16}", format!("{:x}", Sha256::digest(seed)))
    };
    plan.id = id("").parse()?;
    let pairs = plan.tickets.iter().map(|ticket| Ok((ticket.id, id(&ticket.slug).parse()?)));
    let ids: HashMap<TicketId, TicketId> = pairs.collect::<Result<_>>()?;
    for ticket in &mut plan.tickets {
        let parent = if let On::Ticket(parent) = &mut ticket.on { Some(parent) } else { None };
        for id in ticket.depends_on.iter_mut().flatten().chain(parent).chain([&mut ticket.id]) {
            *id = ids.get(id).copied().unwrap_or(*id);
        }
    }
    Ok(())
}
