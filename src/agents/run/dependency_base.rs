//! The commit that a ticket starts from while the tickets below it are still in progress.
//!
//! Its parent's branch may be half done and lack what the ticket depends on. So finished work is
//! joined in a commit of its own, which is the ticket's base until the final restack:
//!
//! ```text
//!   t---a-----j---d    4 depends on 1 and 2; `j` is dropped when 4 is put on 3
//!   |\       /
//!   | `--b--'
//!   `---c              3, in progress
//! ```

use crate::engine::survey::Stack;
use crate::engine::trunk::{resolve_base, trunk_with_merges};
use crate::error::{Code, Error, Result};
use crate::git::{Repo, TreeMerge};
use crate::hint::{Action, Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Plan, TicketId, TrackedBranch};

/// A commit with the work of the ticket's dependencies, and of the `finished` tickets below it.
pub(super) fn dependency_base(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    finished: &[TicketId],
) -> Result<CommitId> {
    let plan = &stack.plan;
    let (below, needed) = (plan.downstack(index), plan.all_dependencies(index, |_| false));
    let mut left = plan.stack_order();
    left.retain(|at| {
        needed.contains(at)
            || (*at != index && below.contains(at) && finished.contains(&plan.tickets[*at].id))
    });
    let mut base = trunk_base(repo, stack, below[0])?;
    // Twice, because a ticket may depend on one that comes after it.
    for is_last_pass in [false, true] {
        for at in std::mem::take(&mut left) {
            let live = stack.require_branch(at)?;
            if live.base == base {
                base = live.tip;
                continue;
            }
            match with_work_of(repo, live, base)? {
                TreeMerge::Clean(tree) => {
                    let message = format!("stack: join {} for a run", live.branch);
                    base = repo.scratch_commit(tree, &[base, live.tip], &message)?;
                }
                TreeMerge::Conflict { paths, .. } if is_last_pass && needed.contains(&at) => {
                    let paths = list(paths.iter().map(|path| path.display()));
                    let label = plan.label(at);
                    let message = format!(
                        "it needs {label}, which conflicts with the work before it in {paths}"
                    );
                    let hint = hint!("run {}, and resolve the conflict", how_to_join(plan, index));
                    return Err(Error::new(Code::Conflict, message, hint));
                }
                TreeMerge::Conflict { .. } => left.push(at),
            }
        }
    }
    Ok(base)
}

/// The command that puts a ticket's dependencies into one line below it.
fn how_to_join(plan: &Plan, index: usize) -> Action {
    let (below, needed) = (plan.downstack(index), plan.all_dependencies(index, |_| false));
    let apart =
        plan.stack_order().into_iter().rfind(|at| needed.contains(at) && !below.contains(at));
    let edit = apart.and_then(|apart| {
        let fork = below.iter().find(|at| !plan.downstack(apart).contains(at))?;
        Some(Command::TicketEdit.arg(fork + 1).option(Flag::On, apart + 1))
    });
    edit.unwrap_or(Command::Restack.into())
}

/// Whether a started ticket's branch is without the work of something that it depends on.
pub(super) fn lacks_a_dependency(repo: &Repo, stack: &Stack, index: usize) -> Result<bool> {
    let base = stack.require_branch(index)?.base;
    let tree = repo.tree_of(base)?;
    for at in stack.plan.all_dependencies(index, |_| false) {
        if let Some(live) = stack.plan.tickets[at].live()
            && !repo.is_ancestor(live.tip, base)?
            && with_work_of(repo, live, base)?.clean() != Some(tree)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The commit of trunk that the stack is based on.
fn trunk_base(repo: &Repo, stack: &Stack, bottom: usize) -> Result<CommitId> {
    if let Some(live) = stack.plan.tickets[bottom].live()
        && is_on_trunk(repo, stack, live.base)?
    {
        return Ok(live.base);
    }
    match trunk_with_merges(repo, &stack.plan, &stack.trunk.tips())? {
        Some(tip) => Ok(tip),
        None => Ok(resolve_base(repo, stack.plan.base_ref.as_deref())?.1),
    }
}

fn with_work_of(repo: &Repo, live: &TrackedBranch, onto: CommitId) -> Result<TreeMerge> {
    let tree = |id| repo.tree_of(id);
    repo.merge(tree(live.base)?, tree(onto)?, tree(live.tip)?)
}

/// Whether `commit` is trunk's, or what the plan was told to start from.
pub(super) fn is_on_trunk(repo: &Repo, stack: &Stack, commit: CommitId) -> Result<bool> {
    let tips: Vec<_> = stack.trunk.tips().into_iter().chain(stack.plan.base_sha).collect();
    repo.is_in_any(commit, &tips)
}
