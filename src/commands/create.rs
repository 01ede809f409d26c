//! `stack create`: makes a ticket and its branch here, and commits any changes to it.

use serde::Serialize;

use super::adopt::{AdoptOptions, begin_adopting, chain_below};
use super::amend::{Source, source_branch};
use super::commit::{Added, commit_to};
use super::commit_phase::{CommitOptions, new_files};
use super::start::warn_of_unpushed;
use crate::engine::Workspace;
use crate::engine::branch_name::{new_branch, require_free_branch};
use crate::engine::edit::Edit;
use crate::engine::report::{Report, TicketSummary};
use crate::engine::rewrite::Outcome;
use crate::engine::trunk::{Trunk, base_branch};
use crate::engine::view::TicketView;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::naming::{Noun, slug_from_prose};
use crate::model::text::required;
use crate::model::{CommitId, On, Plan, PlanStatus, Slug, Time, TrackedBranch};

#[derive(Debug, Default)]
pub(crate) struct CreateOptions {
    /// By default, the commit's subject.
    pub name: Option<String>,
    pub branch: Option<String>,
    /// Put it beneath the tickets that are on this one.
    pub insert: bool,
    pub commit: CommitOptions,
}

#[derive(Debug, Serialize)]
pub(crate) struct Created {
    pub plan: Slug,
    pub ticket: TicketView,
    /// `None` if there were no changes, or in a dry run.
    pub commit: Option<CommitId>,
    pub files_changed: usize,
    /// The added files, if `stack` chose what to stage.
    pub new_files: Vec<String>,
    /// The user's own branches that became tickets first.
    pub adopted: Vec<TicketSummary>,
    pub restack: Report,
}

pub(crate) fn create(ws: &Workspace, options: &CreateOptions) -> Result<Outcome<Created>> {
    ws.repo.prefetch_config();
    ws.repo.prefetch_identity(true);
    ws.recover()?;
    let source = source_branch(ws)?;
    let name = options.name.as_deref().map(|name| required("a ticket's name", name)).transpose()?;
    let message = options.commit.message.clone().or(name.clone());
    let commit = CommitOptions { message, ..options.commit.clone() };
    let adopted = std::cell::RefCell::default();
    let outcome = commit_to(ws, &source, &commit, |subject| {
        let name = name.as_deref().unwrap_or(subject);
        if name.is_empty() {
            let hint = hint!("give it one, as in {}", Command::Create.arg("NAME"));
            return Err(Error::new(
                Code::NeedsInput,
                "with no changes to commit, the ticket needs a name",
                hint,
            ));
        }
        let (mut edit, parent) = begin(ws, &source, name, options.insert)?;
        let plan = &edit.stack.plan;
        let is_new = |&at: &usize| edit.before.index_of(plan.tickets[at].id).is_none();
        adopted.replace(
            plan.live_tickets().filter(is_new).map(|at| TicketSummary::of(plan, at)).collect(),
        );
        let index = start_ticket(&mut edit, parent, source.tip, name, options)?;
        Ok((edit, index))
    })?;
    outcome.try_map(|Added { done, ticket, commit }| {
        let changes = commit.map(|(_, [old, new], _)| ws.repo.changes(old, new)).transpose()?;
        let (changes, ticket) = (changes.unwrap_or_default(), TicketView::of(&done.stack, ticket));
        Ok(Created {
            plan: done.stack.plan.slug,
            commit: ticket.head_sha.filter(|_| commit.is_some() && !ws.dry_run),
            ticket,
            files_changed: changes.len(),
            new_files: new_files(&changes, commit.is_some_and(|it| it.2)),
            adopted: adopted.take(),
            restack: Report { switched_to: None, ..done.report },
        })
    })
}

/// Begins the edit of the plan that the ticket goes into, and finds its parent there.
fn begin<'a>(
    ws: &'a Workspace,
    source: &Source,
    name: &str,
    insert: bool,
) -> Result<(Edit<'a>, Option<usize>)> {
    let repo = &ws.repo;
    let named = ws.named_plan()?;
    let mut owner = ws.plan_of(&source.branch)?.filter(|&owner| named.is_none_or(|it| it == owner));
    let mut branch = source.branch.clone();
    if owner.is_none() {
        let plan = named.map(|id| ws.store.plan(id)).transpose()?.flatten();
        let trunk = plan.map_or_else(|| repo.trunk(), |plan| base_branch(repo, &plan))?;
        let chain = if branch == trunk {
            Vec::new()
        } else {
            chain_below(ws, &trunk, &branch, source.tip)?
        };
        let Some(top) = chain.last() else {
            return begin_on_trunk(ws, source, name, insert, trunk).map(|edit| (edit, None));
        };
        // A branch of the user's with no commit of its own would make an empty ticket.
        (owner, branch) = (top.plan, top.branch.clone());
        if owner.is_none() {
            let edit = begin_adopting(ws, &AdoptOptions::default())?;
            let parent = edit.stack.plan.owner_of(&branch);
            return Ok((edit, parent));
        }
    }
    ws.current_plan.set(owner);
    let edit = Edit::begin(ws)?;
    let parent = edit.stack.plan.owner_of(&branch).map_or_else(|| edit.stack.ticket(None), Ok)?;
    edit.stack.require_branch(parent).map_err(|error| {
        match edit.stack.plan.tickets[parent].merged {
            true => error.with_hint(hint!(
                "{} leaves it for trunk, with your changes",
                Command::Switch.arg("trunk")
            )),
            false => error,
        }
    })?;
    Ok((edit, Some(parent)))
}

/// On trunk a ticket begins a plan, unless one is named or it is inserted beneath one.
fn begin_on_trunk<'a>(
    ws: &'a Workspace,
    source: &Source,
    name: &str,
    insert: bool,
    trunk: crate::model::Branch,
) -> Result<Edit<'a>> {
    let mut edit = if ws.is_plan_named() || insert {
        Edit::begin(ws)?
    } else {
        let plan = Plan::new(slug_from_prose(name, Noun::Plan), name.into(), Time::now());
        Edit::create(ws, Plan { implicit: true, ..plan })?
    };
    if edit.stack.plan.base_branch.is_none() {
        edit.stack.trunk = Trunk::read(&ws.repo, Some(&trunk))?;
        (edit.plan().base_branch, edit.plan().base_sha) = (Some(trunk), Some(source.tip));
    }
    edit.stack.head = ws.repo.head()?.branch().cloned();
    if ws.repo.config()?.remote().is_ok() {
        warn_of_unpushed(ws, &edit.stack, source.tip)?;
    }
    Ok(edit)
}

fn start_ticket(
    edit: &mut Edit,
    parent: Option<usize>,
    tip: CommitId,
    name: &str,
    options: &CreateOptions,
) -> Result<usize> {
    let (ws, plan) = (edit.ws, &mut edit.stack.plan);
    if plan.status == PlanStatus::Completed {
        plan.status = PlanStatus::InProgress;
    }
    let index = match (parent, options.insert) {
        (Some(parent), true) => plan.insert_above(parent, name, edit.now)?,
        (None, true) => {
            let bottoms: Vec<_> =
                plan.children(None).iter().map(|&at| plan.tickets[at].id).collect();
            let first = plan.live_tickets().next().unwrap_or_default();
            let index = plan.insert_ticket(first, name, edit.now)?;
            let new = On::Ticket(plan.tickets[index].id);
            let named = plan.tickets.iter_mut().filter(|it| it.on != On::Previous);
            named.filter(|it| bottoms.contains(&it.id)).for_each(|it| it.on = new);
            index
        }
        (parent, false) => plan.add_on(parent, name, edit.now)?,
    };
    let branch = match &options.branch {
        Some(name) => require_free_branch(ws, plan, name.parse()?).map_err(|error| {
            error.with_hint(hint!("give another name with {}, or leave that out", Flag::Branch))
        })?,
        None => new_branch(ws, plan, index)?,
    };
    edit.start(index, TrackedBranch { branch, base: tip, tip }).map(|()| index)
}
