//! The push itself: its leases, its dry run, its output and its errors.

use std::sync::LazyLock;

use regex::Regex;

use super::Outgoing;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::git::{Push, PushReport, PushResult, Repo};
use crate::hint::{Command, hint};
use crate::model::CommitId;
use crate::model::text::list;

/// Pushes, and pushes again where a lease was stale but nothing on the remote would be lost.
pub(super) fn push(
    ws: &Workspace,
    remote: &str,
    pushes: &mut [Push],
    outgoing: &[Outgoing],
    verify: bool,
) -> Result<PushReport> {
    let report = ws.repo.push(remote, pushes, verify, &*ws.progress)?;
    if !report.results.contains(&PushResult::Stale) || report.results.contains(&PushResult::Moved) {
        return Ok(report);
    }
    let branches: Vec<_> = outgoing.iter().map(|ticket| &ticket.tracked.branch).collect();
    let there = ws.repo.ls_remote(remote, &branches, &*ws.progress)?;
    let mut renewed = false;
    for (push, ticket) in pushes.iter_mut().zip(outgoing) {
        let actual = there.get(&push.branch).copied();
        if push.lease != actual && may_replace(&ws.repo, remote, push, actual, ticket.tracked.tip)?
        {
            (push.lease, renewed) = (actual, true);
        }
    }
    if renewed { ws.repo.push(remote, pushes, verify, &*ws.progress) } else { Ok(report) }
}

/// Whether a push of `tip` over the remote's `actual` loses nothing of anyone else's.
fn may_replace(
    repo: &Repo,
    remote: &str,
    push: &Push,
    actual: Option<CommitId>,
    tip: CommitId,
) -> Result<bool> {
    let Some(id) = actual else { return Ok(true) };
    // Ours also contains a branch that someone reset to an older commit, but they may mean that.
    let went_forward = push.lease.map_or(Ok(true), |lease| repo.is_ancestor(lease, id))?;
    Ok((went_forward && repo.is_ancestor(id, tip)?)
        || repo.pushed_from_here(remote, &push.branch, id)?)
}

/// What the push would do, going by the remote-tracking branches.
pub(super) fn dry_run_push(
    ws: &Workspace,
    remote: &str,
    pushes: &[Push],
    outgoing: &[Outgoing],
) -> Result<PushReport> {
    let mut results = Vec::new();
    for (push, ticket) in pushes.iter().zip(outgoing) {
        let tip = ticket.tracked.tip;
        let refuses = |there: Option<CommitId>| {
            let is_known = there == push.lease || there == Some(tip);
            Ok::<_, Error>(!is_known && !may_replace(&ws.repo, remote, push, there, tip)?)
        };
        // Where a clone's refspec leaves the branch out, its tracking ref lags behind our pushes.
        let is_stale = refuses(ws.repo.remote_tip(remote, &push.branch)?)?
            && match ws.repo.ls_remote(remote, &[&push.branch], &*ws.progress) {
                Ok(there) => refuses(there.get(&push.branch).copied())?,
                Err(_) => true,
            };
        results.push(match push.lease {
            _ if is_stale => PushResult::Stale,
            Some(lease) if lease == tip => PushResult::UpToDate,
            _ => PushResult::Moved,
        });
    }
    let succeeded = !results.contains(&PushResult::Stale);
    for result in results.iter_mut().filter(|result| !succeeded && **result == PushResult::Moved) {
        *result = PushResult::NotPushed;
    }
    Ok(PushReport { results, succeeded, atomic: true, output: String::new() })
}

/// A push's output, without the forge's progress notes and its links to open or visit a review.
pub(super) fn without_boilerplate(output: &str) -> String {
    static BOILERPLATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let invitation = r"(?:Create a (?:new )?pull|Visit the existing pull|To create a merge|View merge) request.*\nremote: +https?://\S+";
        let progress = r"\.* ?Process(?:ing|ed) [0-9]+ references.*";
        Regex::new(&format!(r"(?m)^remote: *(?:{invitation}|{progress})?\n")).ok()
    });
    BOILERPLATE.as_ref().map_or(output.into(), |lines| lines.replace_all(output, "").into_owned())
}

pub(super) fn push_failure(remote: &str, pushes: &[Push], report: &PushReport) -> Error {
    let outcomes = || pushes.iter().map(|push| &push.branch).zip(&report.results);
    let having = |wanted: PushResult| {
        list(outcomes().filter(|(_, result)| **result == wanted).map(|(branch, _)| branch))
    };
    let is_refusal = |it: &PushResult| matches!(it, PushResult::Stale | PushResult::Rejected(_));
    let is_refused = report.results.iter().any(is_refusal);
    let extent = match having(PushResult::Moved) {
        moved if moved.is_empty() && is_refused => "nothing was pushed".to_owned(),
        moved if moved.is_empty() => "nothing seems to have been pushed".to_owned(),
        moved => format!("it has no atomic push, so {moved} did go; no status was changed"),
    };
    if report.results.contains(&PushResult::Stale) {
        let stale = having(PushResult::Stale);
        let message = format!("someone else has pushed to {stale} on {remote}; {extent}");
        let hint = hint!("{} pulls them in and keeps yours; then submit again", Command::Sync);
        return Error::new(Code::RemoteChanged, message, hint);
    }
    let mut message = format!("the push to {remote} failed; {extent}\n");
    for (branch, result) in outcomes() {
        if let PushResult::Rejected(reason) = result {
            message += &format!("{branch}: {reason}\n");
        }
    }
    message += &report.output;
    Error::new(Code::PushFailed, message.trim_end(), "fix the error above, then submit again")
}
