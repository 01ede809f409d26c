//! Where a plan's base branch is, here and on the remotes.

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Branch, CommitId, Plan, Span};

/// Where the plan's base branch is.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Trunk {
    pub local: Option<CommitId>,
    pub remote: Vec<CommitId>,
}

impl Trunk {
    pub fn read(repo: &Repo, branch: Option<&Branch>) -> Result<Self> {
        branch.map_or(Ok(Self::default()), |branch| {
            Ok(Self { local: repo.tip(branch)?, remote: repo.remote_tips(branch)? })
        })
    }

    pub fn tips(&self) -> Vec<CommitId> {
        self.local.iter().chain(&self.remote).copied().collect()
    }

    pub fn tip(&self) -> Option<CommitId> {
        self.local.or(self.remote.first().copied())
    }

    /// A remote's tip if that is ahead of the local one, else the local one.
    pub fn newest(&self, repo: &Repo) -> Result<Option<CommitId>> {
        self.remote.iter().try_fold(self.local, |newest, &remote| {
            Ok(if newest.map_or(Ok(true), |newest| repo.is_ancestor(newest, remote))? {
                Some(remote)
            } else {
                newest
            })
        })
    }

    /// Where a bottom ticket belongs: on local trunk, unless it is on a remote's commits that
    /// local trunk lacks. Moving it back would only undo a sync.
    pub fn target(&self, repo: &Repo, span: Span) -> Result<CommitId> {
        let Some(tip) = self.tip().filter(|&tip| tip != span.base) else {
            return Ok(span.base);
        };
        for &remote in self.remote.iter().filter(|&&remote| remote != tip) {
            if let Some(shared) = repo.merge_base(span.base, remote)?
                && !repo.is_ancestor(shared, tip)?
            {
                return Ok(shared);
            }
        }
        Ok(tip)
    }
}

/// The first of trunk's `tips` that has the work of every merged ticket, else the first.
pub(crate) fn trunk_with_merges(
    repo: &Repo,
    plan: &Plan,
    tips: &[CommitId],
) -> Result<Option<CommitId>> {
    let mut fit = tips.to_vec();
    for landed in plan.tickets.iter().filter_map(|ticket| ticket.landed).filter(|_| tips.len() > 1)
    {
        let having = fit.iter().map(|&tip| Ok(repo.is_ancestor(landed.at, tip)?.then_some(tip)));
        let having: Vec<CommitId> = having.filter_map(Result::transpose).collect::<Result<_>>()?;
        if !having.is_empty() {
            fit = having;
        }
    }
    Ok(fit.first().copied())
}

/// The branch that reviews target and the commit to start from, for a `--base` or for trunk.
pub(crate) fn resolve_base(repo: &Repo, base: Option<&str>) -> Result<(Branch, CommitId)> {
    let tip_of = |branch: Branch| {
        Ok::<_, Error>(Trunk::read(repo, Some(&branch))?.tip().map(|tip| (branch, tip)))
    };
    let Some(base) = base else {
        let trunk = repo.trunk()?;
        return tip_of(trunk.clone())?.ok_or_else(|| no_such_base(&trunk));
    };
    let name =
        base.strip_prefix("refs/heads/").or(base.strip_prefix("refs/remotes/")).unwrap_or(base);
    if let Some(found) = name.parse().ok().map(tip_of).transpose()?.flatten() {
        return Ok(found);
    }
    for remote in repo.config()?.remotes() {
        if let Some(branch) =
            name.strip_prefix(&format!("{remote}/")).and_then(|name| name.parse().ok())
            && let Some(tip) = repo.remote_tip(remote, &branch)?
        {
            return Ok((branch, tip));
        }
    }
    // A review can only target a branch, so a tag or a commit leaves that to trunk.
    match repo.resolve(base)? {
        Some(commit) => Ok((repo.trunk()?, commit)),
        None => Err(Error::new(
            Code::NotFound,
            format!("the base `{base}` is not a branch, tag or commit here"),
            hint!("fetch it first, or give another with {}", Flag::Base),
        )),
    }
}

pub(crate) fn no_such_base(branch: &Branch) -> Error {
    Error::new(
        Code::NoTrunk,
        format!("there is no branch {branch} to stack on, here or on a remote"),
        hint!(
            "fetch or create it, or name another with {}",
            Command::PlanEdit.option(Flag::Base, "BRANCH")
        ),
    )
}

/// The plan's base branch or, before its first ticket is started, the repository's trunk.
pub(crate) fn base_branch(repo: &Repo, plan: &Plan) -> Result<Branch> {
    plan.base_branch.clone().map_or_else(|| repo.trunk(), Ok)
}
