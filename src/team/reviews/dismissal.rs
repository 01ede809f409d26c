//! Says, before a push, which approvals it will dismiss.

use super::refresh::inspect_reviews;
use crate::engine::Workspace;
use crate::engine::restacked::is_restack;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::model::Dismissal;
use crate::model::text::list;
use crate::team::forge::connect_forge;

/// `tickets` are about to be pushed. Unless their reviews `are_fresh`, they are read again.
pub(crate) fn announce_dismissals(
    ws: &Workspace,
    stack: &mut Stack,
    tickets: &[usize],
    are_fresh: bool,
) -> Result<()> {
    if !are_fresh {
        // The push does not need the forge, and the hook that does will report any error.
        let _ = read_again(ws, stack, tickets);
    }
    let mut facts = Vec::new();
    for &index in tickets {
        let seen = stack.review_snapshot(index).filter(|it| it.state.is_open());
        let (Some(seen), Some(pushed)) = (seen, stack.plan.tickets[index].pushed) else { continue };
        let (by, span) = (&seen.readiness.approved_by, stack.plan.require_live(index)?.span());
        let verb = match seen.readiness.dismissal {
            _ if by.is_empty() => continue,
            Dismissal::Never => continue,
            Dismissal::OnPush => "will",
            _ if is_restack(&ws.repo, pushed, span)? => continue,
            Dismissal::OnChange => "will",
            Dismissal::Unknown => "may",
        };
        facts.push(format!("{verb} dismiss the approval of #{} by {}", seen.number, list(by)));
    }
    match facts.is_empty() {
        true => Ok(()),
        false => ws.announce(format!("this push {}", facts.join(", and "))),
    }
}

fn read_again(ws: &Workspace, stack: &mut Stack, tickets: &[usize]) -> Result<()> {
    let open = tickets.iter().filter_map(|&index| Some((index, stack.review_snapshot(index)?)));
    let open = open.filter(|(_, seen)| seen.state.is_open());
    match Vec::from_iter(open.map(|(index, seen)| (index, seen.number))) {
        none if none.is_empty() => Ok(()),
        open => inspect_reviews(ws, &*connect_forge(ws)?, stack, &open).map(drop),
    }
}
