//! `stack land`: merges the stack from the bottom, one review at a time.
//!
//! It begins by reading the forge's state, so it can be interrupted anywhere and run again. A branch
//! is pushed only when it is the next to be merged, or at the end, so each is pushed once at most.

mod backoff;
mod branches;
mod dry_run;
mod gates;
mod merge;
mod rounds;
mod unreviewed;

use std::cell::Cell;

use gates::{require_mergeable, require_submitted};
use serde::Serialize;
pub(super) use unreviewed::accept_restack;
use unreviewed::{require_all_pushed, unmerged};

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::Outcome;
use crate::engine::survey::Stack;
use crate::engine::trunk::base_branch;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Method};
use crate::git::Head;
use crate::hint::{Action, Arguments, Command, Flag, Hint, hint};
use crate::model::{Branch, Checks, CommitId, Plan, ReviewSnapshot, ReviewState, Slug, TicketId};
use crate::team::forge::connect_forge;
use crate::team::reviews::{landing_lock_name, refresh_reviews};

#[derive(Debug, Default)]
pub(crate) struct LandOptions {
    pub ticket: Option<String>,
    pub method: Option<Method>,
    /// Whether to bypass the forge's rules, if the token's user may.
    pub admin: bool,
    /// Whether to have the forge merge the bottom review when it is ready, and not wait.
    pub auto: bool,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Landed {
    /// Bottom first.
    pub merged: Vec<TicketSummary>,
    /// In a dry run, the tickets from the first whose checks are pending.
    pub waiting: Vec<TicketSummary>,
    /// The ticket that the forge will merge by itself.
    pub scheduled: Vec<TicketSummary>,
    /// Restacked branches that were pushed.
    pub pushed: Vec<Branch>,
    pub deleted: Vec<Branch>,
    pub deleted_on_remote: Vec<Branch>,
    /// What is checked out now, if that changed.
    pub switched_to: Option<Head>,
    /// The plan, if this completed it.
    pub completed_plan: Option<Slug>,
}

/// What the steps of one `stack land` share.
struct Landing<'a> {
    ws: &'a Workspace,
    forge: &'a dyn Forge,
    /// The tickets to merge, bottom first.
    tickets: Vec<TicketId>,
    options: &'a LandOptions,
    method: Method,
    /// The pushed tips of the tickets that had been restacked before it began.
    superseded: Vec<CommitId>,
    /// Whether a review had checks when it began, so that a push should start some.
    had_checks: bool,
    /// Whether it has pushed or merged anything yet.
    has_changed_reviews: Cell<bool>,
    /// The command that continues this landing.
    again: Action,
}

impl Landing<'_> {
    /// An error whose hint is to do `first`, then land again.
    fn error(&self, code: Code, message: String, first: impl Into<Hint>) -> Error {
        Error::new(code, message, hint!("{}, then run {} again", first, self.again.clone()))
    }

    /// Whether the user has a restack to push, which may end a conflict or a failed check.
    fn has_newer_version(&self, stack: &Stack, index: usize) -> bool {
        stack.plan.tickets[index].pushed.is_some_and(|it| self.superseded.contains(&it.tip))
    }

    fn unmerged_tickets(&self, plan: &Plan) -> Vec<usize> {
        let indices = self.tickets.iter().filter_map(|&id| plan.index_of(id));
        indices.filter(|&index| !plan.tickets[index].merged).collect()
    }
}

pub(crate) fn land(ws: &Workspace, options: &LandOptions) -> Result<Outcome<Landed>> {
    require_no_worker(ws, "merge pull requests")?;
    let mut stack = ws.stack()?;
    ws.require_can_rewrite()?;
    let (plan, selector) = (&stack.plan, options.ticket.as_deref());
    let is_all_merged = selector.is_none() && plan.live_tickets().next().is_none();
    let last_merged = plan.tickets.iter().rposition(|ticket| is_all_merged && ticket.merged);
    let target = stack.ticket(selector).or_else(|error| last_merged.ok_or(error))?;
    // The checked-out ticket changes on the way, so a bare `stack land` may not mean the same.
    let mut again = Command::Land.arg(target + 1);
    if let Some(method) = options.method {
        again = again.option(Flag::Method, method);
    }
    again = again.flag_if(options.admin, Flag::Admin).flag_if(options.auto, Flag::Auto);
    if ws.implied_plan().ok() != Some(plan.id) {
        again = again.option(Flag::Plan, &plan.slug);
    }
    let mut indices = if plan.tickets[target].merged { Vec::new() } else { plan.downstack(target) };
    let method = options.method.map_or_else(|| configured_method(ws), Ok)?;
    indices
        .iter()
        .take(if options.auto { 1 } else { usize::MAX })
        .try_for_each(|&it| require_submitted(&stack, it))?;
    let forge = &*connect_forge(ws)?;
    let _lock = (!ws.dry_run).then(|| lock(ws, plan)).transpose()?;
    ws.repo.fetch(ws.repo.config()?.remote()?, &[&base_branch(&ws.repo, plan)?], &*ws.progress)?;
    stack.refresh(&ws.repo, &[])?;
    refresh_reviews(ws, forge, &mut stack)?;

    let plan = &stack.plan;
    if options.auto {
        let next = indices.iter().position(|&it| !review_is(&stack, it, ReviewState::Merged));
        indices.truncate(next.map_or(indices.len(), |at| at + 1));
    }
    let moved =
        Vec::from_iter(plan.live_tickets().filter(|&index| branches::has_moved(&stack, index)));
    let has_checks = |seen: &ReviewSnapshot| seen.readiness.checks != Checks::None;
    let landing = Landing {
        ws,
        forge,
        tickets: indices.iter().map(|&index| plan.tickets[index].id).collect(),
        options,
        method,
        superseded: moved
            .into_iter()
            .filter_map(|index| Some(plan.tickets[index].pushed?.tip))
            .collect(),
        had_checks: plan
            .live_tickets()
            .filter_map(|index| stack.review_snapshot(index))
            .any(has_checks),
        has_changed_reviews: Cell::new(false),
        again,
    };
    // Publishing would replace a closed review with a new one, which would be merged unreviewed.
    for &index in indices.iter().filter(|&&it| review_is(&stack, it, ReviewState::Closed)) {
        require_mergeable(&landing, &stack, index)?;
    }
    require_all_pushed(&landing, &stack, unmerged(&stack))?;
    match ws.dry_run {
        true => dry_run::dry_run(&landing, &stack).map(Outcome::Done),
        false => rounds::merge_all(&landing, stack),
    }
}

fn lock(ws: &Workspace, plan: &Plan) -> Result<std::fs::File> {
    ws.store.lock_if_free(&landing_lock_name(plan))?.ok_or_else(|| {
        let message = format!("another command is landing plan {}", plan.slug);
        Error::new(Code::OperationInProgress, message, "wait for it to end")
    })
}

fn configured_method(ws: &Workspace) -> Result<Method> {
    let Some(name) = ws.repo.config()?.get("stack.landMethod") else { return Ok(Method::Merge) };
    name.parse().map_err(|_| {
        let message = format!("stack.landMethod is `{name}`");
        Error::new(Code::InvalidConfig, message, "set it to merge, squash or rebase")
    })
}

fn review_is(stack: &Stack, index: usize, state: ReviewState) -> bool {
    stack.review_snapshot(index).is_some_and(|seen| seen.state == state)
}

/// The reviews of the tickets that are recorded as merged.
fn merged_reviews(stack: &Stack) -> impl Iterator<Item = &ReviewSnapshot> {
    let merged = (0..stack.plan.tickets.len()).filter(|&index| stack.plan.tickets[index].merged);
    merged.filter_map(|index| stack.review_snapshot(index))
}
