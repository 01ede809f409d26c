//! `stack plan pull`: merges the remote's version of a plan into this clone's, as one change.

use std::collections::HashSet;

use serde::Serialize;

use super::branches::BranchUpdate;
use super::document::PlanDoc;
use super::document::TicketDoc;
use super::json_file::unusable;
use super::merge::{Clash, Side, ThreeWay, Work, merge};
use super::remote_refs;
use super::tickets::{claimed_elsewhere, record_claims};
use super::versions::{Version, common_version, keep_version, place_of};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::Stack;
use crate::engine::view::PlanView;
use crate::error::{Code, Error, Result};
use crate::git::RefMove;
use crate::hint::{Arguments, Command, hint};
use crate::model::{Branch, Check, Plan, PlanStatus, Shared, Slug, Ticket};
use crate::model::{PhaseStatus, TicketStatus};

/// How a push or a pull ended.
pub(crate) enum SyncOutcome<T> {
    Done(Box<T>),
    /// Nothing was changed.
    Clashed(Slug, Vec<Clash>),
}

impl<T> SyncOutcome<T> {
    pub fn or_clash(self) -> Result<T> {
        match self {
            Self::Done(done) => Ok(*done),
            Self::Clashed(slug, _) => Err(Error::new(
                Code::PlanClash,
                format!("edits to plan {slug} here clash with the remote's"),
                hint!("{} shows them, and how to resolve them", Command::PlanPull.arg(&slug)),
            )),
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Pulled {
    pub plan: PlanView,
    pub remote: String,
    /// Whether the plan is new to this clone.
    pub created: bool,
    pub changed: bool,
    pub added_tickets: Vec<Slug>,
    pub changed_tickets: Vec<Slug>,
    pub refs: Vec<RefMove>,
    /// The clashes that `--ours` or `--theirs` resolved.
    pub settled: Vec<Clash>,
    /// The commands that this pull brought.
    pub new_commands: Vec<String>,
    pub claimed: Vec<Claimed>,
    pub needs_accept: bool,
    pub needs_sync: bool,
}

/// A ticket that another clone has.
#[derive(Debug, Serialize)]
pub(crate) struct Claimed {
    pub ticket: Slug,
    pub by: String,
}

pub(crate) fn pull_version(
    ws: &Workspace,
    theirs: &Version,
    prefer: Option<Side>,
) -> Result<SyncOutcome<(Pulled, Stack)>> {
    fetch_branches(ws, &theirs.doc)?;
    let mut edit = edit_pulled(ws, theirs)?;
    let (before, created) = (edit.before.clone(), edit.stack.stored.is_none());
    let known = common_version(ws, &before, theirs)?;
    let (merged, settled) = if created {
        (theirs.doc.clone(), Vec::new())
    } else {
        let ours = PlanDoc::of(&before);
        let plans = ThreeWay { base: known.as_ref(), ours: &ours, theirs: &theirs.doc };
        let side = prefer.unwrap_or(Side::Ours);
        let mut merged = merge(plans, &before.slug, side, &work_in(&before, plans));
        merged.cycle.into_iter().for_each(|cycle| ws.warn(cycle));
        if prefer.is_none() && !merged.clashes.is_empty() {
            return Ok(SyncOutcome::Clashed(before.slug, merged.clashes));
        }
        merged.notes.into_iter().for_each(|note| ws.warn(note));
        merged.plan.validate(&before.slug).map_err(|cause| {
            cause
                .prefixed(format!("the two versions of plan {} do not fit: ", before.slug))
                .with_hint("nothing was changed; edit the plan here to avoid that, then pull again")
        })?;
        (merged.plan, merged.clashes)
    };
    require_new_ids(ws, &before, &merged, theirs)?;

    let BranchUpdate { mut stack, refs, needs_sync, .. } =
        BranchUpdate::of(ws, &before, known.as_ref(), &merged)?;
    stack.stored = edit.stack.stored.take();
    stack.reviews = std::mem::take(&mut edit.stack.reviews);
    edit.stack = stack;
    let new_commands = new_commands(&before, &edit.stack.plan);
    let plan = edit.plan();
    if !new_commands.is_empty() {
        plan.needs_accept = true;
        if plan.status == PlanStatus::Accepted {
            plan.status = PlanStatus::InProgress;
        }
    }
    let changed = created || edit.is_changed() || !refs.is_empty();
    edit.plan().shared = Some(Shared { name: theirs.name.clone(), version: theirs.id });
    let mut stack = if changed || edit.is_changed() {
        keep_version(ws, &theirs.name, theirs.id)?;
        let mut request = edit.request(format!("pull plan {}", before.slug));
        request.change.refs = refs.clone();
        edit.commit(request)?
    } else {
        edit.into_stack()
    };

    forget_stale_reviews(ws, &before, &mut stack)?;
    if let Err(error) = record_claims(ws, &stack.plan) {
        ws.warn(format!("cannot tell which tickets others have: {error}"));
    }

    let was = |ticket: &Ticket| before.index_of(ticket.id).map(|at| &before.tickets[at]);
    let slugs = |keep: &dyn Fn(&Ticket) -> bool| {
        stack.plan.tickets.iter().filter(|it| keep(it)).map(|it| it.slug.clone()).collect()
    };
    let pulled = Pulled {
        plan: PlanView::of(&stack.plan),
        remote: remote_refs(ws)?.remote.to_owned(),
        created,
        changed,
        added_tickets: slugs(&|ticket| was(ticket).is_none()),
        changed_tickets: slugs(&|ticket| was(ticket).is_some_and(|was| was != ticket)),
        refs,
        settled,
        new_commands,
        claimed: (claimed_elsewhere(ws, &stack.plan)?.into_iter())
            .map(|(index, by)| Claimed { ticket: stack.plan.tickets[index].slug.clone(), by })
            .collect(),
        needs_accept: stack.plan.needs_accept,
        needs_sync,
    };
    Ok(SyncOutcome::Done(Box::new((pulled, stack))))
}

/// Fetches the branches that `doc` names, and their base branch.
pub(super) fn fetch_branches(ws: &Workspace, doc: &PlanDoc) -> Result<()> {
    let config = ws.repo.config()?;
    let (upstream, fork) = (config.remote()?, config.push_remote()?);
    let mut wanted: Vec<&Branch> = doc.tickets.iter().filter_map(|it| it.live()).collect();
    if fork != upstream && !wanted.is_empty() {
        ws.repo.fetch(fork, &std::mem::take(&mut wanted), &*ws.progress)?;
    }
    wanted.extend(&doc.base_branch);
    if wanted.is_empty() { Ok(()) } else { ws.repo.fetch(upstream, &wanted, &*ws.progress) }
}

/// Begins the change to the plan that has this version's id, or to a new one.
fn edit_pulled<'a>(ws: &'a Workspace, theirs: &Version) -> Result<Edit<'a>> {
    let (id, doc) = (theirs.doc.id, &theirs.doc);
    if ws.store.plan(id)?.is_none() {
        let blank = Plan::new(theirs.name.clone(), doc.intent.clone(), doc.created_at);
        let edit = Edit::create(ws, Plan { id, ..blank })?;
        // Another pull may have made it while this one waited for the lock.
        if ws.store.plan(id)?.is_none() {
            return Ok(edit);
        }
    }
    ws.current_plan.set(Some(id));
    Edit::begin(ws)
}

/// Ids are unique across plans, and a copied document would break that.
fn require_new_ids(
    ws: &Workspace,
    before: &Plan,
    merged: &PlanDoc,
    theirs: &Version,
) -> Result<()> {
    let known: HashSet<String> = PlanDoc::of(before).item_ids().collect();
    let new: HashSet<String> = merged.item_ids().filter(|id| !known.contains(id)).collect();
    for other in ws.store.plans()?.iter().filter(|_| !new.is_empty()) {
        if let Some(plan) = ws.store.plan(other.id)?
            && PlanDoc::of(&plan).item_ids().any(|id| new.contains(&id))
        {
            let why = format!("it has an item with the id of one in plan {}", plan.slug);
            return Err(unusable(&place_of(ws, &theirs.name)?, why));
        }
    }
    Ok(())
}

fn work_in(ours: &Plan, plans: ThreeWay<&PlanDoc>) -> Work {
    let mut work = Work::default();
    for ticket in &ours.tickets {
        let local = ticket.tracked.as_ref();
        // The other side knew of these commits, so it may delete, move or join them.
        let known = plans.base.and_then(|base| base.ticket(ticket.id)?.pushed.as_ref());
        if local.zip(known).is_some_and(|(local, known)| local.tip == known.tip) {
            let is_dropped = |it: &TicketDoc| it.status == TicketStatus::Dropped;
            work.tickets.extend(
                (!plans.theirs.ticket(ticket.id).is_some_and(is_dropped)).then_some(ticket.id),
            );
            let theirs = plans.theirs.tickets.iter().flat_map(|it| &it.phases);
            let dropped: Vec<_> =
                theirs.filter(|it| it.status == PhaseStatus::Dropped).map(|it| it.id).collect();
            let kept = ticket
                .phases
                .iter()
                .filter(|it| it.commit().is_some() && !dropped.contains(&it.id));
            work.phases.extend(kept.map(|phase| phase.id));
            continue;
        }
        work.tickets.extend(local.filter(|local| local.base != local.tip).map(|_| ticket.id));
        let committed = ticket.phases.iter().filter(|phase| phase.commit().is_some());
        work.phases.extend(committed.map(|phase| phase.id));
    }
    for ticket in &plans.theirs.tickets {
        let known = plans.base.and_then(|base| base.ticket(ticket.id)?.pushed.as_ref());
        if let Some(pushed) = ticket.pushed.as_ref().filter(|&pushed| Some(pushed) != known) {
            work.tickets.insert(ticket.id);
            work.phases.extend(pushed.commits.iter().map(|commit| commit.phase));
        }
    }
    work
}

/// The commands that `after` could run and `before` could not, or that `before` did not hold.
fn new_commands(before: &Plan, after: &Plan) -> Vec<String> {
    fn commands(plan: &Plan) -> impl Iterator<Item = (&String, bool)> {
        plan.tickets.iter().flat_map(|ticket| {
            ticket.acceptance.iter().filter_map(|check| match check {
                Check::Command { command, .. } => Some((command, ticket.is_in_plan())),
                Check::Manual { .. } => None,
            })
        })
    }
    let mut known: HashSet<(&String, bool)> =
        commands(before).flat_map(|(command, runs)| [(command, runs), (command, false)]).collect();
    commands(after).filter(|&one| known.insert(one)).map(|(command, _)| command.clone()).collect()
}

/// The snapshot of a review is out of date once a pull says that its ticket is merged.
fn forget_stale_reviews(ws: &Workspace, before: &Plan, stack: &mut Stack) -> Result<()> {
    for was in before.tickets.iter().filter(|was| !was.merged && !ws.dry_run) {
        if stack.plan.tickets.iter().any(|ticket| ticket.id == was.id && ticket.merged)
            && let Some(review) = stack.reviews.get_mut(&was.id)
            && review.seen.take_if(|seen| seen.state.is_open()).is_some()
        {
            ws.store.set_review(was.id, Some(review))?;
        }
    }
    Ok(())
}
