//! `stack up`: checks out a ticket above this one.

use super::switch::{Switched, position, switch_to};
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::Plan;
use crate::model::text::list;

pub(crate) fn up(ws: &Workspace, steps: usize) -> Result<Switched> {
    switch_to(ws, |stack| above(&stack.plan, position(stack)?, steps))
}

/// The ticket that is `steps` above `at`, or the top one. `None` is trunk.
pub(super) fn above(plan: &Plan, mut at: Option<usize>, steps: usize) -> Result<Option<usize>> {
    for _ in 0..steps {
        match plan.children(at)[..] {
            [] if at.is_none() => {
                let message = format!("plan {} has no branch to go to", plan.slug);
                let hint = hint!("{} says what there is to do", Command::Next);
                return Err(Error::new(Code::NotStarted, message, hint));
            }
            [] => break,
            [only] => at = Some(only),
            ref several => {
                let labels = list(several.iter().map(|&index| plan.label(index)));
                let message = format!("the stack forks: {labels}");
                let hint = hint!("name one, as in {}", Command::Switch.arg(several[0] + 1));
                return Err(Error::new(Code::NeedsInput, message, hint));
            }
        }
    }
    Ok(at)
}
