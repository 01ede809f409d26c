//! What a ticket is cut on while the tickets beneath it are still being worked on.
//!
//! Its parent's branch may be half done and lack what the ticket depends on. So finished work is
//! joined in a commit of its own, which is the ticket's base until the stack is lined up:
//!
//! ```text
//!   t---a-----j---d    4 depends on 1 and 2; `j` leaves when 4 is put on 3
//!   |\       /
//!   | `--b--'
//!   `---c              3, under way
//! ```

use super::context::is_on_trunk;
use crate::engine::survey::Stack;
use crate::engine::trunk::{resolve_base, trunk_with_merges};
use crate::error::{Code, Error, Result};
use crate::git::{Merged, Repo, TreeId};
use crate::hint::{Command, hint};
use crate::model::text::list;
use crate::model::{CommitId, Cut, TicketId};

/// A commit with the work of the ticket's dependencies, and of the `finished` tickets beneath it.
pub(super) fn dependency_base(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    finished: &[TicketId],
) -> Result<CommitId> {
    let plan = &stack.plan;
    let (beneath, needed) = (plan.downstack(index), plan.all_dependencies(index, |_| false));
    let mut left = plan.stack_order();
    left.retain(|at| {
        needed.contains(at)
            || (*at != index && beneath.contains(at) && finished.contains(&plan.tickets[*at].id))
    });
    let mut footing = trunk_base(repo, stack, beneath[0])?;
    // Twice, because a ticket may depend on one that comes after it.
    for is_last_pass in [false, true] {
        for at in std::mem::take(&mut left) {
            let cut = stack.require_branch(at)?;
            if cut.base == footing {
                footing = cut.tip;
                continue;
            }
            match with_work_of(repo, cut, footing)? {
                Merged::Clean(tree) => {
                    let message = format!("stack: join {} for a run", cut.branch);
                    footing = repo.scratch_commit(tree, &[footing, cut.tip], &message)?;
                }
                Merged::Conflict { paths, .. } if is_last_pass && needed.contains(&at) => {
                    let paths = list(paths.iter().map(|path| path.display()));
                    return Err(Error::new(
                        Code::Conflict,
                        format!(
                            "it needs {}, which conflicts with the work before it in {paths}",
                            plan.label(at)
                        ),
                        hint!("run {}, and resolve the conflict", Command::Restack),
                    ));
                }
                Merged::Conflict { .. } => left.push(at),
            }
        }
    }
    Ok(footing)
}

/// Whether a started ticket's branch is without the work of something that it depends on.
pub(super) fn lacks_a_dependency(repo: &Repo, stack: &Stack, index: usize) -> Result<bool> {
    let base = stack.require_branch(index)?.base;
    let has: TreeId = repo.tree_of(base)?;
    for at in stack.plan.all_dependencies(index, |_| false) {
        if let Some(cut) = stack.plan.tickets[at].live()
            && !repo.is_ancestor(cut.tip, base)?
            && with_work_of(repo, cut, base)?.clean() != Some(has)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn with_work_of(repo: &Repo, cut: &Cut, onto: CommitId) -> Result<Merged> {
    let tree = |id| repo.tree_of(id);
    repo.merge(tree(cut.base)?, tree(onto)?, tree(cut.tip)?)
}

/// The commit of trunk that the stack stands on.
fn trunk_base(repo: &Repo, stack: &Stack, bottom: usize) -> Result<CommitId> {
    if let Some(cut) = stack.plan.tickets[bottom].live()
        && is_on_trunk(repo, stack, cut.base)?
    {
        return Ok(cut.base);
    }
    match trunk_with_merges(repo, &stack.plan, &stack.trunk.tips())? {
        Some(tip) => Ok(tip),
        None => Ok(resolve_base(repo, stack.plan.base_ref.as_deref())?.1),
    }
}
