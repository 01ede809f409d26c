//! `stack adopt`: makes tickets of branches that exist already. No commit is rewritten.

mod chain;

pub(super) use chain::chain_below;

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{Stack, link_phase, own_commits};
use crate::engine::trunk::{Trunk, resolve_base};
use crate::engine::upstream::{push_remote, rename_on_remote};
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{list, required};
use crate::model::{
    Branch, CommitId, Link, Move, On, Plan, PlanId, PlanStatus, Span, Time, TrackedBranch,
};

#[derive(Debug, Default)]
pub(crate) struct AdoptOptions {
    pub branches: Vec<String>,
    pub intent: Option<String>,
    pub slug: Option<String>,
    pub base: Option<String>,
}

pub(crate) fn adopt(ws: &Workspace, options: &AdoptOptions) -> Result<StackView> {
    ws.recover()?;
    let edit = begin_adopting(ws, options)?;
    let new = edit.stack.plan.tickets.iter().filter(|it| edit.before.index_of(it.id).is_none());
    let request = edit.request(format!("adopt {}", list(new.filter_map(|it| it.branch()))));
    Ok(StackView::of(&edit.commit(request)?))
}

/// Adds the branches to the plan that is named or that they are on, or else to a new one. With
/// none named, those are the checked-out branch and the ones below it.
pub(super) fn begin_adopting<'a>(ws: &'a Workspace, options: &AdoptOptions) -> Result<Edit<'a>> {
    let joined = if options.is_new_plan() { None } else { ws.named_plan()? };
    adopt_tips(ws, options, in_stack_order(&ws.repo, &options.branches)?, joined)
}

impl AdoptOptions {
    fn is_new_plan(&self) -> bool {
        self.intent.is_some() || self.slug.is_some() || self.base.is_some()
    }
}

/// The same for `branches`, bottom first, which need not exist yet.
pub(super) fn adopt_tips<'a>(
    ws: &'a Workspace,
    options: &AdoptOptions,
    mut branches: Vec<(Branch, CommitId)>,
    mut joined: Option<PlanId>,
) -> Result<Edit<'a>> {
    let (repo, is_new_plan) = (&ws.repo, options.is_new_plan());
    let known = joined.map(|id| ws.store.plan(id)).transpose()?.flatten();
    let mut base = options
        .base
        .clone()
        .or(known.and_then(|it| it.base_branch.map(|it| it.to_string()).or(it.base_ref)));
    let (trunk, _) = resolve_base(repo, base.as_deref())?;
    if branches.iter().any(|(branch, _)| *branch == trunk) {
        let message = format!("{trunk} is the base of the stack");
        return Err(Error::new(Code::InvalidInput, message, "name only the branches above it"));
    }
    let (top, tip) = branches.first().cloned().map_or_else(|| checked_out(repo, &trunk), Ok)?;
    let chain = chain_below(ws, &trunk, &top, tip)?;
    if branches.is_empty() {
        let free = chain.iter().filter(|it| it.plan.is_none() && it.branch != top);
        branches = free.map(|it| (it.branch.clone(), it.tip)).chain([(top.clone(), tip)]).collect();
    }
    for (branch, _) in branches.iter().filter(|_| ws.store.exists()) {
        if let Some(id) = ws.store.plan_owning(branch, false)?
            && let Some(owner) = ws.store.plan(id)?
        {
            let message = format!("{branch} belongs to plan {} already", owner.slug);
            let hint =
                hint!("name only branches that are in no plan; {} shows the others", Command::Log);
            return Err(Error::new(Code::AlreadyStarted, message, hint));
        }
    }
    match chain.first().filter(|it| it.plan.is_some() && base.is_none() && joined.is_none()) {
        Some(below) if is_new_plan => base = Some(below.branch.to_string()),
        Some(below) => joined = below.plan,
        None => {}
    }
    ws.current_plan.set(joined);
    let mut edit = match joined {
        Some(_) => Edit::begin(ws)?,
        None => Edit::create(ws, Plan { base_ref: base.clone(), ..new_plan(options, &branches)? })?,
    };
    edit.stack.head = repo.head()?.branch().cloned();
    if edit.stack.plan.status == PlanStatus::Completed {
        edit.plan().status = PlanStatus::InProgress;
    }
    edit.stack.plan.require_open()?;
    if edit.stack.plan.base_branch.is_none() {
        let (trunk, _) = resolve_base(repo, base.as_deref())?;
        edit.stack.trunk = Trunk::read(repo, Some(&trunk))?;
        edit.plan().base_branch = Some(trunk);
    }
    branches.into_iter().try_for_each(|(branch, tip)| adopt_branch(&mut edit, branch, tip))?;
    Ok(edit)
}

fn checked_out(repo: &Repo, trunk: &Branch) -> Result<(Branch, CommitId)> {
    let head = repo.head()?;
    let found = head.branch().filter(|&it| it != trunk).cloned().zip(repo.head_commit(&head)?);
    found.ok_or_else(|| {
        let hint = hint!(
            "check out the top branch of the stack, or name it: {}",
            Command::Adopt.arg("BRANCH")
        );
        Error::new(Code::WrongBranch, format!("no branch above {trunk} is checked out"), hint)
    })
}

fn new_plan(options: &AdoptOptions, branches: &[(Branch, CommitId)]) -> Result<Plan> {
    let names = list(branches.iter().map(|(branch, _)| branch));
    let intent = options.intent.clone().unwrap_or(format!("Adopted from {names}"));
    let title = options.intent.as_deref().or(branches.last().map(|(top, _)| leaf(top)));
    let slug = choose_slug(options.slug.as_deref(), title.unwrap_or_default(), Noun::Plan)?;
    let plan = Plan::new(slug, required("a plan's intent", &intent)?, Time::now());
    Ok(Plan { implicit: options.intent.is_none(), ..plan })
}

/// The branches with their tips, each after those that it contains and otherwise as given.
fn in_stack_order(repo: &Repo, names: &[String]) -> Result<Vec<(Branch, CommitId)>> {
    let (mut ordered, mut is_line): (Vec<(Branch, CommitId)>, _) = (Vec::new(), true);
    for name in names {
        let branch: Branch = name.strip_prefix("refs/heads/").unwrap_or(name).parse()?;
        let tip = repo.tip(&branch)?.ok_or_else(|| {
            let hint = "`git branch` lists them; `git switch NAME` makes a remote one local";
            Error::new(Code::NotFound, format!("there is no local branch {branch}"), hint)
        })?;
        // While each is on the one before it, only the last need be asked.
        is_line &= ordered.last().map_or(Ok(true), |last| repo.is_ancestor(last.1, tip))?;
        let mut at = if is_line { ordered.len() } else { 0 };
        while at < ordered.len()
            && (ordered[at].1 == tip || !repo.is_ancestor(tip, ordered[at].1)?)
        {
            at += 1;
        }
        if ordered.iter().all(|(other, _)| *other != branch) {
            ordered.insert(at, (branch, tip));
        }
    }
    Ok(ordered)
}

fn adopt_branch(edit: &mut Edit, branch: Branch, tip: CommitId) -> Result<()> {
    let (repo, now) = (&edit.ws.repo, edit.now);
    let started = edit.stack.plan.tickets.iter().rposition(|it| it.tracked.is_some());
    let index =
        edit.plan().insert_ticket(started.map_or(0, |last| last + 1), leaf(&branch), now)?;
    let mut trunks = edit.stack.trunk.tips().into_iter();
    let Some(fork) = trunks.find_map(|trunk| repo.merge_base(trunk, tip).transpose()) else {
        let message = format!("{branch} shares no history with the base");
        let hint = hint!("name the branch that it is based on with {}", Flag::Base);
        return Err(Error::new(Code::InvalidInput, message, hint));
    };
    let (on, base) = find_parent(repo, &mut edit.stack, index, Span { base: fork?, tip })?;

    let plan = edit.plan();
    plan.base_sha.get_or_insert(base);
    let commits = own_commits(repo, Span { base, tip })?;
    for commit in commits.iter().filter(|commit| !commit.is_merge()) {
        let at = plan.add_phase(index, &commit.name())?;
        link_phase(plan.phase_mut(at), commit, Link::Own);
    }
    let ticket = &mut plan.tickets[index];
    (ticket.on, ticket.started_at, ticket.tracked) =
        (on, Some(now), Some(TrackedBranch { branch, base, tip }));
    edit.advance(index, Move::Start)?;
    let plan = edit.plan();
    rename_on_remote(repo, plan)?;
    if let Ok(remote) = push_remote(repo, plan)
        && let Some(pushed) = repo.remote_tip(remote, plan.require_remote_branch(index)?)?
        && repo.is_ancestor(pushed, tip)?
    {
        plan.tickets[index].pushed = Some(Span { base, tip: pushed });
    }
    Ok(())
}

/// Finds the parent that leaves the ticket the fewest commits of its own, and its base there.
/// `span` is the ticket's commits that trunk lacks.
fn find_parent(repo: &Repo, stack: &mut Stack, index: usize, span: Span) -> Result<(On, CommitId)> {
    stack.plan.tickets[index].on = On::Trunk;
    let live: Vec<usize> = stack.plan.live_tickets().collect();
    let previous = live.last().copied();
    let on_trunk = if live.is_empty() { On::Previous } else { On::Trunk };
    let mut best = (on_trunk, stack.base_of(repo, index, span.base, span.tip)?);
    let is_on_previous = previous
        .map_or(Ok(false), |at| repo.is_ancestor(stack.plan.require_live(at)?.tip, span.tip))?;
    for &earlier in if is_on_previous { previous.as_slice() } else { &live } {
        let on = On::Ticket(stack.plan.tickets[earlier].id);
        let parent = stack.plan.require_live(earlier)?.tip;
        stack.plan.tickets[index].on = on;
        let base = stack.base_of(repo, index, parent, span.tip)?;
        if repo.is_ancestor(best.1, base)? && (base != best.1 || base == parent) {
            best = (if Some(earlier) == previous { On::Previous } else { on }, base);
        }
    }
    Ok(best)
}

/// The last part of a branch's name.
fn leaf(branch: &Branch) -> &str {
    branch.rsplit('/').next().unwrap_or(branch)
}
