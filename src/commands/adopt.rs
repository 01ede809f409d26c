//! `stack adopt`: makes a plan of branches that exist already. No commit is rewritten.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{link_phase, own_commits};
use crate::engine::trunk::{Trunk, resolve_base};
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Flag, hint};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{list, required};
use crate::model::{Branch, CommitId, Cut, Link, Move, On, Plan, Span, Time};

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
    let intent = required(
        "a plan's intent",
        options.intent.as_ref().unwrap_or(&format!("Adopted from {names}")),
    )?;
    let prose =
        options.intent.as_deref().or(branches.last().map(|(top, _)| leaf(top))).unwrap_or_default();
    let mut plan =
        Plan::new(choose_slug(options.slug.as_deref(), prose, Noun::Plan)?, intent, Time::now());
    plan.base_ref = options.base.clone();

    let mut edit = Edit::create(ws, plan)?;
    edit.stack.trunk = Trunk::read(&ws.repo, Some(&trunk))?;
    edit.plan().base_branch = Some(trunk);
    for (branch, tip) in branches {
        if let Some(owner) =
            ws.store.plan_owning(&branch, false)?.map(|id| ws.store.plan(id)).transpose()?.flatten()
        {
            return Err(Error::new(
                Code::AlreadyStarted,
                format!("{branch} belongs to plan {} already", owner.slug),
                hint!("leave it out; to stack on it, pass it as {}", Flag::Base),
            ));
        }
        adopt_branch(&ws.repo, &mut edit, branch, tip)?;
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
            Error::new(
                Code::NotFound,
                format!("there is no local branch {branch}"),
                "`git branch` lists them; `git switch NAME` makes a remote one local",
            )
        })?;
        if branch == *trunk {
            return Err(Error::new(
                Code::InvalidInput,
                format!("{branch} is what the stack stands on"),
                "name only the branches above it",
            ));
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

fn adopt_branch(repo: &Repo, edit: &mut Edit, branch: Branch, tip: CommitId) -> Result<()> {
    let now = edit.now;
    let index = edit.plan().add_ticket(leaf(&branch), None, now)?;
    let mut shared = edit
        .stack
        .trunk
        .tips()
        .into_iter()
        .filter_map(|trunk| repo.merge_base(trunk, tip).transpose());
    let fork = shared.next().transpose()?.ok_or_else(|| {
        Error::new(
            Code::InvalidInput,
            format!("{branch} shares no history with the base"),
            hint!("name the branch that it is based on with {}", Flag::Base),
        )
    })?;
    // Its parent is the one that leaves it the fewest commits of its own.
    edit.plan().tickets[index].on = On::Trunk;
    let mut best = (On::Trunk, edit.stack.base_of(repo, index, fork, tip)?);
    let is_on_previous =
        index > 0 && repo.is_ancestor(edit.stack.plan.require_live(index - 1)?.tip, tip)?;
    for earlier in if is_on_previous { index - 1..index } else { 0..index } {
        let (on, parent) = (
            On::Ticket(edit.stack.plan.tickets[earlier].id),
            edit.stack.plan.require_live(earlier)?.tip,
        );
        edit.plan().tickets[index].on = on;
        let base = edit.stack.base_of(repo, index, parent, tip)?;
        if repo.is_ancestor(best.1, base)? && (base != best.1 || base == parent) {
            best = (if earlier + 1 == index { On::Previous } else { on }, base);
        }
    }
    let (on, base) = if index == 0 { (On::Previous, best.1) } else { best };

    let plan = edit.plan();
    plan.base_sha.get_or_insert(base);
    for commit in own_commits(repo, Span { base, tip })?.iter().filter(|commit| !commit.is_merge())
    {
        let name = Some(commit.subject())
            .filter(|subject| !subject.is_empty())
            .unwrap_or_else(|| commit.id.short());
        let at = plan.add_phase(index, &name)?;
        link_phase(plan.phase_mut(at), commit, Link::Own);
    }
    let remote = repo.config()?.push_remote().ok();
    let pushed = remote.map(|remote| repo.remote_tip(remote, &branch)).transpose()?.flatten();
    let ticket = &mut plan.tickets[index];
    if let Some(pushed) = pushed
        && repo.is_ancestor(pushed, tip)?
    {
        ticket.pushed = Some(Span { base, tip: pushed });
    }
    (ticket.on, ticket.started_at, ticket.cut) = (on, Some(now), Some(Cut { branch, base, tip }));
    edit.advance(index, Move::Start).map(drop)
}

fn leaf(branch: &Branch) -> &str {
    branch.rsplit('/').next().unwrap_or(branch)
}
