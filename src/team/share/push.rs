//! `stack plan push`: merges in the remote's version, then moves its ref from exactly that commit.

use serde::Serialize;

use super::document::{CommitDoc, PlanDoc, Pushed};
use super::json_file::JsonFile;
use super::pull::{Pulled, SyncOutcome, fetch_branches, pull_version};
use super::remote_refs;
use super::tickets::release_tickets;
use super::versions::{PLANS, Version, fetch_version, keep_version};
use crate::engine::Workspace;
use crate::engine::edit::{Edit, require_no_worker};
use crate::engine::survey::Stack;
use crate::engine::view::PlanView;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Link, Plan, Shared, Slug, Span, TrackedBranch};
use crate::team::common_name;
use crate::txn::Request;
use crate::{fault, store};

/// Each lost race means that someone else's push went through, so this is how many may come first.
const ATTEMPTS: usize = 32;

#[derive(Debug, Serialize)]
pub(crate) struct PlanPushed {
    pub plan: PlanView,
    pub remote: String,
    #[serde(rename = "ref")]
    pub reference: String,
    /// False if the remote had it as it is.
    pub pushed: bool,
    /// What had to be pulled first.
    pub pulled: Vec<Pulled>,
    /// The tickets whose claims were released.
    pub released: Vec<Slug>,
}

/// `release` also releases the claims on tickets that are in progress.
pub(crate) fn push_plan(ws: &Workspace, release: bool) -> Result<SyncOutcome<PlanPushed>> {
    require_no_worker(ws, "push the plan")?;
    let (on_remote, mut pulled) = (remote_refs(ws)?, Vec::new());
    for _ in 0..ATTEMPTS {
        let mut stack = Edit::begin(ws)?.into_stack();
        let name = common_name(&stack.plan).clone();
        let last = stack.plan.shared.as_ref().map(|shared| shared.version);
        let theirs = fetch_version(ws, &name)?;
        match &theirs {
            Some(theirs) if theirs.doc.id != stack.plan.id => {
                return Err(name_taken(on_remote.remote, &name, last.is_some()));
            }
            Some(theirs) if Some(theirs.id) == last => fetch_branches(ws, &theirs.doc)?,
            Some(theirs) => match pull_version(ws, theirs, None)? {
                SyncOutcome::Done(done) => {
                    pulled.extend(Some(done.0).filter(|pulled| pulled.changed));
                    stack = done.1;
                }
                SyncOutcome::Clashed(slug, clashes) => {
                    return Ok(SyncOutcome::Clashed(slug, clashes));
                }
            },
            None => {}
        }
        let mut doc = document_to_push(ws, &stack.plan, theirs.as_ref())?;
        doc.validate(&name).map_err(|cause| {
            cause.prefixed(format!("plan {} cannot be shared: ", stack.plan.slug))
        })?;
        let reference = format!("{PLANS}{name}");
        let pushed = theirs.as_ref().is_none_or(|theirs| theirs.doc != doc);
        if pushed && !ws.dry_run {
            let old = theirs.map(|theirs| theirs.id);
            // A ref that was deleted gets its history back, which other clones merge from.
            let parent = old.or(last).filter(|&id| ws.repo.has_commit(id).unwrap_or(false));
            let by = ws.repo.committer().map(|me| format!("\n\nBy {}", me.name_and_email()));
            let message = format!("Share plan {name}{}", by.unwrap_or_default());
            let new = doc.write(&ws.repo, parent, &message)?;
            if !on_remote.swap(&reference, old, Some(new))? {
                continue;
            }
            fault::point("plan-pushed");
            record_version(ws, &stack.plan, name, new)?;
        }
        warn_of_unshared_commits(ws, &stack);
        return Ok(SyncOutcome::Done(Box::new(PlanPushed {
            plan: PlanView::of(&stack.plan),
            remote: on_remote.remote.to_owned(),
            reference,
            pushed,
            pulled,
            released: release_tickets(ws, &stack.plan, release),
        })));
    }
    let message =
        format!("the plan on {} kept changing, so yours was not pushed", on_remote.remote);
    Err(Error::new(Code::RemoteChanged, message, hint!("run {} again", Command::PlanPush)))
}

pub(super) fn document_to_push(
    ws: &Workspace,
    plan: &Plan,
    theirs: Option<&Version>,
) -> Result<PlanDoc> {
    let (mut doc, remote) = (PlanDoc::of(plan), remote_refs(ws)?.remote);
    let mut published = Stack::new(plan.clone());
    for (index, (doc, ticket)) in doc.tickets.iter_mut().zip(&plan.tickets).enumerate() {
        let Some(branch) = ticket.remote_branch() else { continue };
        let on_remote = theirs.and_then(|theirs| theirs.doc.ticket(doc.id));
        let on_remote = on_remote.filter(|it| it.branch == doc.branch && it.merged == doc.merged);
        if let Some(on_remote) = on_remote {
            (doc.pushed, doc.landed) = (on_remote.pushed.clone(), on_remote.landed.or(doc.landed));
        }
        // A clone that is behind must not overwrite newer data.
        let there = ws.repo.remote_tip(remote, branch)?;
        let is_current = |span: &Span| !doc.merged && there == Some(span.tip);
        if let Some(span) = ticket.pushed.filter(|span| doc.pushed.is_none() || is_current(span)) {
            let known = doc.pushed.as_ref().filter(|known| known.tip == span.tip);
            let at = known.map_or(ticket.pushed_at, |known| known.at);
            let commits = commits_as_pushed(&ws.repo, &mut published, index, span)?;
            doc.pushed = Some(Pushed { base: span.base, tip: span.tip, at, commits });
        }
    }
    Ok(doc)
}

/// The phases' commits in `span`, which the branch here may have moved on from.
fn commits_as_pushed(
    repo: &Repo,
    stack: &mut Stack,
    index: usize,
    span: Span,
) -> Result<Vec<CommitDoc>> {
    let ticket = &mut stack.plan.tickets[index];
    if ticket.live().is_some_and(|live| live.tip != span.tip) {
        if !repo.has_commit(span.tip)? {
            return Ok(Vec::new());
        }
        ticket.tracked = ticket.tracked.take().map(|it| TrackedBranch { base: span.base, ..it });
        stack.reload_ticket(repo, index, Some(span.tip), true)?;
    }
    let commits = stack.plan.tickets[index].phases.iter().filter_map(|phase| {
        let known = phase.commit.as_ref().filter(|known| known.link != Link::Missing)?;
        Some(CommitDoc {
            phase: phase.id,
            commit: known.id,
            folded: known.link == Link::Folded,
            author_time: known.author_time,
            subject: known.subject.clone(),
        })
    });
    Ok(commits.collect())
}

/// No undo takes a push back, so this is kept out of the history.
fn record_version(ws: &Workspace, pushed: &Plan, name: Slug, version: CommitId) -> Result<()> {
    let txn = ws.lock()?;
    // After a pull or an undo meanwhile, the plan here no longer comes from this version.
    let Some(stored) = ws.store.plan(pushed.id)?.filter(|it| it.shared == pushed.shared) else {
        return Ok(());
    };
    keep_version(ws, &name, version)?;
    let mut request = Request::new(&stored.slug, format!("push plan {}", stored.slug));
    let shared = Some(Shared { name, version });
    request.change.rows = store::diff(Some(&stored), &Plan { shared, ..stored.clone() });
    request.undoable = false;
    txn.commit(request, false)
}

fn warn_of_unshared_commits(ws: &Workspace, stack: &Stack) {
    let ahead = stack.plan.live_tickets();
    let ahead = ahead.filter(|&at| stack.needs_push(at) && !stack.commits(at).is_empty());
    let slugs = list(ahead.map(|at| &stack.plan.tickets[at].slug));
    if !slugs.is_empty() {
        let hint = hint!("{} pushes them", Command::Submit.flag(Flag::All).flag(Flag::Draft));
        ws.warn(hint!("other clones will not get the unpushed commits of {slugs}; {}", hint));
    }
}

fn name_taken(remote: &str, name: &Slug, was_ours: bool) -> Error {
    let hint = if was_ours {
        let import = Command::PlanImport.arg("FILE").option(Flag::Slug, "SLUG");
        hint!(
            "it has replaced this one there; {} and {} make a copy to share",
            Command::PlanExport,
            import
        )
    } else {
        hint!("give yours another slug first: {}", Command::PlanEdit.option(Flag::Slug, "SLUG"))
    };
    Error::new(Code::SlugTaken, format!("{remote} has another plan called {name}"), hint)
}
