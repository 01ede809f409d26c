//! The push itself: its leases, its dry run, its output and its errors.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::Workspace;
use crate::engine::survey::{Stack, is_same_change};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Push, PushReport, PushResult, Repo, SyncMethod};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::CommitId;
use crate::model::text::list;

/// Pushes, and makes each branch that the remote now has the upstream of ours.
pub(super) fn push(
    ws: &Workspace,
    remote: &str,
    pushes: &mut [Push],
    verify: bool,
) -> Result<PushReport> {
    let report = push_with_leases(ws, remote, pushes, verify)?;
    let (config, mut there) = (ws.repo.config()?, Vec::new());
    for (Push { branch, local, .. }, result) in pushes.iter().zip(&report.results) {
        if (report.succeeded || *result == PushResult::Moved) && !config.is_triangular(local) {
            there.push([local, branch]);
        }
    }
    if let Err(error) = ws.repo.set_upstreams(remote, &there) {
        let branches = list(there.iter().map(|[local, _]| local));
        ws.warn(format!("the upstream of {branches} was not set: {error}"));
    }
    Ok(report)
}

/// Names the commits that these tickets would publish, but that are beneath them all.
pub(super) fn announce_foreign_commits(
    ws: &Workspace,
    stack: &Stack,
    tickets: impl Iterator<Item = usize>,
) -> Result<()> {
    let (repo, plan, mut names) = (&ws.repo, &stack.plan, Vec::new());
    let is_lowest = |index| plan.parent(index).is_none_or(|parent| plan.tickets[parent].frozen);
    for index in tickets.filter(|&index| is_lowest(index) && stack.needs_push(index)) {
        let mut published = stack.trunk.remote.clone();
        if published.is_empty() {
            published =
                repo.trunk().ok().map(|it| repo.remote_tips(&it)).transpose()?.unwrap_or_default();
        }
        let base = plan.require_live(index)?.base;
        if published.is_empty() || published.contains(&base) {
            continue;
        }
        published.extend(plan.tickets.iter().filter_map(|it| Some(it.pushed?.tip)));
        let commits = repo.commits(&published, base)?;
        names.extend(commits.iter().map(|it| format!("{} \"{}\"", it.id.short(), it.name())));
    }
    if !names.is_empty() {
        let names = list(names);
        ws.announce(format!("this push also publishes {names}, from beneath your tickets"))?;
    }
    Ok(())
}

/// Pushes again where a lease was stale but nothing on the remote would be lost.
fn push_with_leases(
    ws: &Workspace,
    remote: &str,
    pushes: &mut [Push],
    verify: bool,
) -> Result<PushReport> {
    let report = ws.repo.push(remote, pushes, verify, &*ws.progress)?;
    if !report.succeeded
        && report.by_url.iter().any(|(_, results)| results.contains(&PushResult::Stale))
        && report.by_url.len() > 1
    {
        return catch_up(ws, remote, pushes, verify, report);
    }
    if !report.results.contains(&PushResult::Stale) || report.results.contains(&PushResult::Moved) {
        return Ok(report);
    }
    let branches: Vec<_> = pushes.iter().map(|push| &push.branch).collect();
    let there = ws.repo.ls_remote(remote, &branches, &*ws.progress)?;
    let mut renewed = false;
    for push in &mut *pushes {
        let actual = there.get(&push.branch).copied();
        if push.lease != actual && may_replace(&ws.repo, remote, push, actual)? {
            (push.lease, renewed) = (actual, true);
        }
    }
    if renewed { ws.repo.push(remote, pushes, verify, &*ws.progress) } else { Ok(report) }
}

/// Pushes to each of several URLs with its own leases, since one may have missed an earlier push.
fn catch_up(
    ws: &Workspace,
    remote: &str,
    pushes: &[Push],
    verify: bool,
    first: PushReport,
) -> Result<PushReport> {
    let (repo, branches) = (&ws.repo, Vec::from_iter(pushes.iter().map(|push| &push.branch)));
    let mut all =
        PushReport { succeeded: true, output: String::new(), by_url: Vec::new(), ..first };
    for url in repo.push_urls(remote)? {
        let (there, mut own) =
            (repo.ls_url(&url, remote, &branches, &*ws.progress)?, pushes.to_vec());
        for push in &mut own {
            let actual = there.get(&push.branch).copied();
            let former = repo.former_tips(&push.local)?;
            let pushed = repo.former_remote_tips(remote, &push.branch)?;
            let was_ours =
                |id| former.contains(&id) || (pushed.contains(&id) && pushed.first() != Some(&id));
            if actual.is_some_and(was_ours) || may_replace(repo, remote, push, actual)? {
                push.lease = actual;
            }
        }
        let report = repo.push(&url, &own, verify, &*ws.progress)?;
        all.succeeded &= report.succeeded;
        all.output += &report.output;
        all.by_url.extend(report.by_url);
    }
    for (at, result) in
        all.results.iter_mut().enumerate().filter(|(_, it)| **it != PushResult::Moved)
    {
        *result = PushResult::of_several(all.by_url.iter().map(|(_, results)| &results[at]));
    }
    Ok(all)
}

/// Whether a push over the remote's `actual` loses nothing of anyone else's.
fn may_replace(repo: &Repo, remote: &str, push: &Push, actual: Option<CommitId>) -> Result<bool> {
    let Some(id) = actual else { return Ok(true) };
    // Ours also contains a branch that someone reset to an older commit, but they may mean that.
    let went_forward = push.lease.map_or(Ok(true), |lease| repo.is_ancestor(lease, id))?;
    Ok((went_forward && (repo.is_ancestor(id, push.tip)? || was_pulled(repo, push, id)?))
        || repo.pushed_from_here(remote, [&push.local, &push.branch], id)?)
}

/// Whether plain git has pulled the remote's `tip`, and we still have a version of each new commit.
fn was_pulled(repo: &Repo, push: &Push, tip: CommitId) -> Result<bool> {
    let Some(lease) = push.lease else { return Ok(false) };
    if !repo.former_tips(&push.local)?.contains(&tip) {
        return Ok(false);
    }
    let (ours, theirs) = (repo.commits(&[lease], push.tip)?, repo.commits(&[lease], tip)?);
    Ok(theirs.iter().all(|it| ours.iter().any(|own| is_same_change(own, it))))
}

/// What the push would do, going by the remote-tracking branches.
pub(super) fn dry_run_push(ws: &Workspace, remote: &str, pushes: &[Push]) -> Result<PushReport> {
    let mut results = Vec::new();
    for push in pushes {
        let tip = push.tip;
        let refuses = |there: Option<CommitId>| {
            let is_known = there == push.lease || there == Some(tip);
            Ok::<_, Error>(!is_known && !may_replace(&ws.repo, remote, push, there)?)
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
    Ok(PushReport { results, succeeded, atomic: true, output: String::new(), by_url: Vec::new() })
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

pub(super) fn push_failure(
    ws: &Workspace,
    stack: &Stack,
    remote: &str,
    pushes: &[Push],
    report: &PushReport,
) -> Error {
    let repo = &ws.repo;
    let outcomes = || pushes.iter().map(|push| &push.branch).zip(&report.results);
    let having = |wanted: PushResult| {
        list(outcomes().filter(|(_, result)| **result == wanted).map(|(branch, _)| branch))
    };
    let is_refusal = |it: &PushResult| matches!(it, PushResult::Stale | PushResult::Rejected(_));
    let is_refused = report.results.iter().any(is_refusal);
    let has_all = |it: &PushResult| matches!(it, PushResult::Moved | PushResult::UpToDate);
    let urls =
        list(report.by_url.iter().filter(|(_, all)| all.iter().all(has_all)).map(|(url, _)| url));
    let extent = match having(PushResult::Moved) {
        _ if !urls.is_empty() => format!("only {urls} has it, and no status was changed"),
        moved if moved.is_empty() && is_refused => "nothing was pushed".to_owned(),
        moved if moved.is_empty() => "nothing seems to have been pushed".to_owned(),
        moved => format!("it has no atomic push, so {moved} did go; no status was changed"),
    };
    if report.results.contains(&PushResult::Stale) {
        let stale = having(PushResult::Stale);
        let message = format!("someone else has pushed to {stale} on {remote}; {extent}");
        let is_foreign = |(push, result): &(&Push, &PushResult)| {
            **result == PushResult::Stale && is_foreign(repo, stack, remote, push) == Ok(true)
        };
        let hint = match pushes.iter().zip(&report.results).find(is_foreign) {
            Some((push, _)) => hint!("their branch shares nothing with yours; {}", rename(push)),
            None => hint!("{} pulls them in and keeps yours; then submit again", Command::Sync),
        };
        return Error::new(Code::RemoteChanged, message, hint);
    }
    if let Some((url, _)) = report.by_url.iter().find(|(_, all)| all.contains(&PushResult::Stale)) {
        let hint =
            hint!("{} pulls in what the remote's first URL has; then submit again", Command::Sync);
        return Error::new(
            Code::RemoteChanged,
            format!("someone else has pushed to {url}; {extent}"),
            hint,
        );
    }
    let mut message = format!("the push to {remote} failed; {extent}\n");
    for (branch, result) in outcomes() {
        if let PushResult::Rejected(reason) = result {
            message += &format!("{branch}: {reason}\n");
        }
    }
    message += &report.output;
    let is_forced = |(push, result): &(&Push, &PushResult)| {
        matches!(result, PushResult::Rejected(_))
            && push.lease.is_some_and(|lease| repo.is_ancestor(lease, push.tip) == Ok(false))
    };
    let hint = match pushes.iter().zip(&report.results).find(is_forced) {
        Some((push, _)) if ws.sync_method() == Ok(SyncMethod::Merge) => hint!(
            "{} adds to the pushed commits instead, unless they have moved between tickets. Then have a force-push allowed, or {}",
            Command::Sync.flag(Flag::Push),
            rename(push)
        ),
        Some(_) => hint!(
            "fix the error above. If {remote} forbids force-pushes, run `git config stack.syncMethod merge` and {}",
            Command::Sync.flag(Flag::Push)
        ),
        None => "fix the error above, then submit again".into(),
    };
    Error::new(Code::PushFailed, message.trim_end(), hint)
}

/// The way to push a ticket whose branch on the remote cannot be replaced.
fn rename(push: &Push) -> String {
    let new = format!("{}-{}", push.local, &push.tip.to_string()[..4]);
    let git = |words: &[&str]| format!("`git branch {}`", shell_words::join(words));
    let unset = push.lease.map(|_| format!(" and {}", git(&["--unset-upstream", &new])));
    let rename = git(&["-m", &push.local, &new]) + &unset.unwrap_or_default();
    format!("rename yours with {rename}, then submit again")
}

/// Whether the remote's branch is known to be other work of the same name, which `sync` leaves alone.
fn is_foreign(repo: &Repo, stack: &Stack, remote: &str, push: &Push) -> Result<bool> {
    let theirs = repo.remote_tip(remote, &push.branch)?.filter(|_| push.lease.is_none());
    let (Some(theirs), Some(index)) = (theirs, stack.plan.owner_of(&push.local)) else {
        return Ok(false);
    };
    let is_ours =
        |commit: &Commit| stack.commits(index).iter().any(|it| is_same_change(it, commit));
    Ok(!repo.is_ancestor(push.tip, theirs)?
        && !repo.commits(&stack.trunk.tips(), theirs)?.iter().any(is_ours))
}
