//! `stack adopt`: makes a plan of branches that exist already. No commit is rewritten.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{Stack, link_phase, own_commits};
use crate::engine::trunk::{Trunk, resolve_base};
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Flag, hint};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{list, required};
use crate::model::{Branch, CommitId, Link, Move, On, Plan, Span, Time, TrackedBranch};

#[derive(Debug, Default)]
pub(crate) struct AdoptOptions {
    pub branches: Vec<String>,
    pub intent: Option<String>,
    pub slug: Option<String>,
    pub base: Option<String>,
}

pub(crate) fn adopt(ws: &Workspace, options: &AdoptOptions) -> Result<StackView> {
    let (trunk, _) = resolve_base(&ws.repo, options.base.as_deref())?;
    let branches = in_stack_order(&ws.repo, &options.branches, &trunk)?;
    let names = list(branches.iter().map(|(branch, _)| branch));
    let intent = options.intent.clone().unwrap_or(format!("Adopted from {names}"));
    let intent = required("a plan's intent", &intent)?;
    let title = options.intent.as_deref().or(branches.last().map(|(top, _)| leaf(top)));
    let slug = choose_slug(options.slug.as_deref(), title.unwrap_or_default(), Noun::Plan)?;
    let mut plan = Plan::new(slug, intent, Time::now());
    plan.base_ref = options.base.clone();

    let mut edit = Edit::create(ws, plan)?;
    edit.stack.trunk = Trunk::read(&ws.repo, Some(&trunk))?;
    edit.plan().base_branch = Some(trunk);
    for (branch, tip) in branches {
        if let Some(id) = ws.store.plan_owning(&branch, false)?
            && let Some(owner) = ws.store.plan(id)?
        {
            let message = format!("{branch} belongs to plan {} already", owner.slug);
            let hint = hint!("leave it out; to stack on it, pass it as {}", Flag::Base);
            return Err(Error::new(Code::AlreadyStarted, message, hint));
        }
        adopt_branch(&mut edit, branch, tip)?;
    }
    let request = edit.request(format!("adopt {names}"));
    Ok(StackView::of(&edit.commit(request)?))
}

/// The branches with their tips, each after those that it contains and otherwise as given.
fn in_stack_order(
    repo: &Repo,
    names: &[String],
    trunk: &Branch,
) -> Result<Vec<(Branch, CommitId)>> {
    let mut ordered: Vec<(Branch, CommitId)> = Vec::new();
    for name in names {
        let branch: Branch = name.strip_prefix("refs/heads/").unwrap_or(name).parse()?;
        let tip = repo.tip(&branch)?.ok_or_else(|| {
            let hint = "`git branch` lists them; `git switch NAME` makes a remote one local";
            Error::new(Code::NotFound, format!("there is no local branch {branch}"), hint)
        })?;
        if branch == *trunk {
            let message = format!("{branch} is the base of the stack");
            return Err(Error::new(Code::InvalidInput, message, "name only the branches above it"));
        }
        let mut at = 0;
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
    let index = edit.plan().add_ticket(leaf(&branch), None, now)?;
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
        let subject = commit.subject();
        let name = if subject.is_empty() { commit.id.short() } else { subject };
        let at = plan.add_phase(index, &name)?;
        link_phase(plan.phase_mut(at), commit, Link::Own);
    }
    let ticket = &mut plan.tickets[index];
    if let Ok(remote) = repo.config()?.push_remote()
        && let Some(pushed) = repo.remote_tip(remote, &branch)?
        && repo.is_ancestor(pushed, tip)?
    {
        ticket.pushed = Some(Span { base, tip: pushed });
    }
    (ticket.on, ticket.started_at, ticket.tracked) =
        (on, Some(now), Some(TrackedBranch { branch, base, tip }));
    edit.advance(index, Move::Start).map(drop)
}

/// Finds the parent that leaves the ticket the fewest commits of its own, and its base there.
/// `span` is the ticket's commits that trunk lacks.
fn find_parent(repo: &Repo, stack: &mut Stack, index: usize, span: Span) -> Result<(On, CommitId)> {
    stack.plan.tickets[index].on = On::Trunk;
    let on_trunk = if index == 0 { On::Previous } else { On::Trunk };
    let mut best = (on_trunk, stack.base_of(repo, index, span.base, span.tip)?);
    let is_on_previous =
        index > 0 && repo.is_ancestor(stack.plan.require_live(index - 1)?.tip, span.tip)?;
    for earlier in if is_on_previous { index - 1..index } else { 0..index } {
        let on = On::Ticket(stack.plan.tickets[earlier].id);
        let parent = stack.plan.require_live(earlier)?.tip;
        stack.plan.tickets[index].on = on;
        let base = stack.base_of(repo, index, parent, span.tip)?;
        if repo.is_ancestor(best.1, base)? && (base != best.1 || base == parent) {
            best = (if earlier + 1 == index { On::Previous } else { on }, base);
        }
    }
    Ok(best)
}

/// The last part of a branch's name.
fn leaf(branch: &Branch) -> &str {
    branch.rsplit('/').next().unwrap_or(branch)
}
