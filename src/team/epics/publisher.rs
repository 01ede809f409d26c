//! The steps of publishing a plan. Each reads what is there, and writes only what differs.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Effect;
use super::find::Issues;
use super::labels::{Label, Labels};
use super::marker::{self, IssueKind, Key, Marker};
use super::pages::{self, Page};
use crate::engine::Workspace;
use crate::engine::records::set_epic_record;
use crate::error::Result;
use crate::forge::issues::{Change, Issue, IssueNumber, Tracker};
use crate::hint::{Command, hint};
use crate::model::text::list;
use crate::model::{Plan, PlanId, Slug, TicketKind};
use crate::team::section;

pub(super) struct Publisher<'a> {
    pub ws: &'a Workspace,
    pub tracker: &'a dyn Tracker,
    pub plan: &'a Plan,
    pub shared_as: Option<&'a Slug>,
    pub labels: Labels,
    pub criteria: Option<&'a str>,
    pub merged: &'a [usize],
    /// In a dry run it lacks the issues that would be opened, and the steps skip those.
    pub found: Issues,
    pub results: HashMap<Key, Effect>,
}

/// Marks the comment that says which issue each ticket became.
#[derive(Serialize, Deserialize)]
struct Index {
    issues_of: PlanId,
}

impl Publisher<'_> {
    /// Every ticket's key in the plan's order, and then the verify issue's.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.plan.tickets.iter().map(|ticket| Key::Ticket(ticket.id)).chain([Key::Verify])
    }

    pub fn ticket(&self, key: Key) -> Option<usize> {
        let Key::Ticket(id) = key else { return None };
        self.plan.index_of(id)
    }

    fn blockers(&self, key: Key) -> Vec<Key> {
        let tickets = &self.plan.tickets;
        let all = || (0..tickets.len()).filter(|&index| tickets[index].is_in_plan()).collect();
        let indices = self.ticket(key).map_or_else(all, |index| self.plan.dependencies(index));
        indices.into_iter().map(|index| Key::Ticket(tickets[index].id)).collect()
    }

    /// `listed` is for the epic's task list.
    pub fn page(&self, key: Key, listed: &[&Issue]) -> Page {
        let epic = self.found.number(Key::Epic).unwrap_or(IssueNumber(0));
        let blockers = self.blockers(key).into_iter().filter_map(|key| self.found.number(key));
        let blockers: Vec<_> = blockers.collect();
        match self.ticket(key) {
            Some(index) => pages::ticket(self.plan, &self.plan.tickets[index], epic, &blockers),
            None if key == Key::Epic => pages::epic(self.plan, listed),
            None => pages::verify(self.plan, self.criteria, epic, &blockers),
        }
    }

    fn marker(&self, key: Key, labelled: Option<IssueKind>) -> Marker {
        let epic = self.found.number(Key::Epic).filter(|_| key != Key::Epic);
        let adopted = self.found.issues.get(&key).is_some_and(|(_, marker)| marker.adopted);
        Marker { labelled, adopted, ..Marker::new(self.plan, key, epic) }
    }

    /// `body` with the page as its generated section, if that changes it. A new section goes
    /// below what a person wrote.
    fn body(&self, body: &str, marker: &Marker, page: &Page) -> Option<String> {
        let (text, limit) =
            (format!("{}\n\n{}", marker::write(marker), page.text), self.tracker.body_limit());
        if section::is_marked(body) || body.trim().is_empty() {
            return section::rewrite(body, &text, limit);
        }
        let room = limit.checked_sub(body.chars().count() + 2)?;
        Some(format!("{body}\n\n{}", section::rewrite("", &text, room)?))
    }

    /// Records that the issue needs a write. Returns false in a dry run, which must not make it.
    fn record(&mut self, key: Key, effect: Effect) -> bool {
        let reported = self.results.entry(key).or_insert(effect);
        *reported = effect.max(*reported);
        !self.ws.dry_run
    }

    fn record_update(&mut self, key: Key) -> bool {
        self.record(key, Effect::Updated)
    }

    pub fn warn_of_unknown_tickets(&self) {
        let issues = self.found.issues.iter().filter(|(key, (issue, _))| {
            issue.is_open && matches!(key, Key::Ticket(_)) && self.ticket(**key).is_none()
        });
        let mut unknown: Vec<_> = issues.map(|(_, (issue, _))| issue.number).collect();
        unknown.sort();
        if !unknown.is_empty() {
            let hint = hint!("{} may bring one, or else close the issue", Command::PlanPull);
            let unknown = list(unknown);
            self.ws.warn(hint!("this copy of the plan has no ticket for {unknown}; {}", hint));
        }
    }

    pub fn open(&mut self, key: Key) -> Result<()> {
        if self.found.issue(key).is_some() || !self.record(key, Effect::Opened) {
            return Ok(());
        }
        let (marker, page) = (self.marker(key, None), self.page(key, &[]));
        self.ws.progress.begin(&format!("Opening an issue: {}", page.title));
        let issue =
            self.tracker.open(&page.title, &self.body("", &marker, &page).unwrap_or_default());
        self.ws.progress.end();
        self.found.insert(issue?, marker);
        // At once, since a forge's lists can lag behind it.
        set_epic_record(self.ws, self.plan, &self.found.record)
    }

    fn write(&mut self, key: Key, labelled: Option<IssueKind>, page: Page) -> Result<()> {
        let Some(mut issue) = self.found.issue(key).cloned() else { return Ok(()) };
        let marker = self.marker(key, labelled);
        let body = self.body(&issue.body, &marker, &page);
        let title = if marker.adopted { issue.title.clone() } else { page.title };
        if body.is_some() || issue.title != title {
            (issue.title, issue.body) = (title, body.unwrap_or(issue.body));
            if self.record_update(key) {
                self.tracker
                    .change(&issue, Change::Text { title: &issue.title, body: &issue.body })?;
            }
        }
        self.found.insert(issue, marker);
        Ok(())
    }

    pub fn describe(&mut self, key: Key) -> Result<()> {
        let labelled = self.found.issues.get(&key).and_then(|(_, marker)| marker.labelled);
        self.write(key, labelled, self.page(key, &[]))
    }

    fn issues(&self, keys: &[Key]) -> Vec<&Issue> {
        let in_order = self.keys().filter(|key| keys.contains(key));
        in_order.filter_map(|key| self.found.issue(key)).collect()
    }

    /// Makes the issues sub-issues of the epic. False if the forge cannot, so they must be listed.
    pub fn link_to_epic(&self, keys: &[Key]) -> Result<bool> {
        let children = if self.ws.dry_run { Vec::new() } else { self.issues(keys) };
        self.found
            .issue(Key::Epic)
            .map_or(Ok(false), |epic| self.tracker.add_sub_issues(epic, &children))
    }

    fn kind(&self, key: Key) -> IssueKind {
        match self.ticket(key).map(|index| &self.plan.tickets[index]) {
            Some(ticket) if !ticket.is_in_plan() => IssueKind::Dropped,
            ticket => IssueKind::Active(ticket.map_or(TicketKind::Human, |ticket| ticket.kind)),
        }
    }

    /// Makes the links among the plan's issues match the plan. Links to other issues are kept.
    pub fn link_blockers(&mut self, keys: &[Key]) -> Result<()> {
        let (mut stale, mut missing) = (Vec::new(), Vec::new());
        let dropped = self.keys().filter(|key| !keys.contains(key));
        for key in keys.iter().copied().chain(dropped) {
            let Some((issue, marker)) = self.found.issues.get(&key) else { continue };
            let needs_links = keys.contains(&key)
                && (issue.is_open || marker.labelled == Some(IssueKind::Dropped));
            let has = self.tracker.blockers(issue)?;
            let wanted = if keys.contains(&key) { self.blockers(key) } else { Vec::new() };
            for (by, number) in self.keys().filter_map(|by| Some((by, self.found.number(by)?))) {
                match (has.contains(&number), wanted.contains(&by)) {
                    (true, false) => stale.push((key, by)),
                    (false, true) if needs_links => missing.push((key, by)),
                    _ => {}
                }
            }
        }
        // Stale links go first. Otherwise a reversed order would briefly form a cycle.
        for (key, by) in stale {
            if self.record_update(key) {
                self.tracker.unblock(&self.found.issues[&key].0, &self.found.issues[&by].0)?;
            }
        }
        for (key, by) in missing.into_iter().filter(|_| !self.ws.dry_run) {
            if !self.tracker.block(&self.found.issues[&key].0, &self.found.issues[&by].0)? {
                let why = "this repository cannot link an issue to its blockers, or not to so many";
                self.ws.warn(format!("{why}, so only its text names them"));
                break;
            }
            self.record_update(key);
        }
        Ok(())
    }

    /// Sets the issue's labels and state, and last of all says so in its marker.
    pub fn set_state(&mut self, key: Key) -> Result<()> {
        let Some((mut issue, marker)) = self.found.issues.get(&key).cloned() else { return Ok(()) };
        let kind = self.kind(key);
        let merged = self.ticket(key).filter(|index| self.merged.contains(index));
        let merged = merged.map(|index| self.plan.tickets[index].id);
        let (effect, change) = match kind {
            IssueKind::Dropped if issue.is_open => {
                (Effect::Closed, Some(Change::Close { is_done: false }))
            }
            IssueKind::Active(_)
                if !issue.is_open && marker.labelled == Some(IssueKind::Dropped) =>
            {
                (Effect::Reopened, Some(Change::Reopen))
            }
            _ => (Effect::Updated, None),
        };
        if marker.labelled != Some(kind) && self.record(key, effect) {
            if let Some(change) = change {
                self.tracker.change(&issue, change)?;
                issue.is_open = !issue.is_open;
            }
            let label = match kind {
                IssueKind::Active(TicketKind::Auto) => Some(Label::Eligible),
                IssueKind::Active(TicketKind::Human) => Some(Label::NeedsHuman),
                _ => None,
            };
            let label = label.filter(|_| merged.is_none());
            let others = [Label::Eligible, Label::NeedsHuman];
            self.labels.swap(self.tracker, &mut issue, label, &others)?;
        }
        if let Some(id) = merged.filter(|id| !self.found.record.closed.contains(id)) {
            if issue.is_open && self.record(key, Effect::Closed) {
                self.tracker.change(&issue, Change::Close { is_done: true })?;
            }
            issue.is_open = false;
            self.found.record.closed.push(id);
            set_epic_record(self.ws, self.plan, &self.found.record)?;
        }
        self.found.insert(issue, marker);
        self.write(key, Some(kind), self.page(key, &[]))
    }

    /// The epic's text, its comment, and its label, which says that all is in place.
    pub fn finish_epic(&mut self, keys: &[Key], is_nested: bool) -> Result<()> {
        let listed = if is_nested { Vec::new() } else { self.issues(keys) };
        self.write(Key::Epic, None, self.page(Key::Epic, &listed))?;
        let Some(mut epic) = self.found.issue(Key::Epic).cloned() else { return Ok(()) };

        let rows = self.keys().filter_map(|key| {
            Some((self.ticket(key).map(|index| &self.plan.tickets[index]), self.found.number(key)?))
        });
        let first_line = marker::write(&Index { issues_of: self.plan.id });
        let text = format!("{first_line}\n{}", pages::index(self.plan, self.shared_as, rows));
        let mut posted = None;
        for comment in self.tracker.comments(&epic)? {
            let index = marker::of_comment::<Index>(self.tracker, &comment)?;
            posted =
                posted.or(index.filter(|index| index.issues_of == self.plan.id).and(Some(comment)));
        }
        if posted.as_ref().is_none_or(|comment| comment.body.trim() != text.trim())
            && self.record_update(Key::Epic)
        {
            match posted {
                Some(comment) => self.tracker.edit_comment(&epic, &comment, &text)?,
                None => self.tracker.comment(&epic, &text)?,
            }
        }
        if !self.labels.is_on(&epic, Label::Epic) && self.record_update(Key::Epic) {
            self.labels.swap(self.tracker, &mut epic, Some(Label::Epic), &[])?;
        }
        Ok(())
    }
}
