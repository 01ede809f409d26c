//! Pushing and fetching, through the git executable and so with the user's hooks and credentials.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::Regex;

use super::Repo;
use super::command::{Git, text};
use super::locks::PACKED_REFS;
use crate::error::{Code, Error, IoContext, Result};
use crate::model::{Branch, CommitId};
use crate::progress::Progress;
use crate::sys;

pub(super) type Refs = BTreeMap<String, CommitId>;

/// One branch to push.
#[derive(Clone, Debug)]
pub(crate) struct Push {
    /// Its name on the remote.
    pub branch: Branch,
    pub local: Branch,
    /// The commit to send. The local branch may move on while checks and hooks run.
    pub tip: CommitId,
    /// Where the remote's branch must be for the push to replace it; `None` for absent.
    pub lease: Option<CommitId>,
}

/// The result for one branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PushResult {
    Moved,
    UpToDate,
    /// The remote's branch is not where the lease says.
    Stale,
    Rejected(String),
    /// It was not tried, or another branch failed the atomic push.
    NotPushed,
}

impl PushResult {
    /// The result for a remote with several URLs. If any has the commit, so has the tracking ref.
    pub fn of_several<'a>(results: impl Iterator<Item = &'a Self>) -> Self {
        let rank = |it: &&Self| match it {
            Self::Moved => 0,
            Self::Stale => 1,
            Self::Rejected(_) => 2,
            Self::NotPushed => 3,
            Self::UpToDate => 4,
        };
        results.min_by_key(rank).cloned().unwrap_or(Self::NotPushed)
    }
}

/// The result of a push.
pub(crate) struct PushReport {
    /// One for each branch, in order.
    pub results: Vec<PushResult>,
    /// The same for each URL that answered.
    pub by_url: Vec<(String, Vec<PushResult>)>,
    pub succeeded: bool,
    pub atomic: bool,
    /// The output of git, its hooks and the server.
    pub output: String,
}

pub(super) struct TransferOutput {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    /// Pushes all of `pushes` or none, where the server allows that.
    pub fn push(
        &self,
        remote: &str,
        pushes: &[Push],
        verify: bool,
        progress: &dyn Progress,
    ) -> Result<PushReport> {
        let tracking =
            self.config()?.remotes().contains(&remote).then(|| format!("refs/remotes/{remote}"));
        let marker = self
            .mark_locks(&Vec::from_iter(tracking.as_deref().into_iter().chain(["config.lock"])))?;
        let push = |options: &[&str]| {
            let leases = pushes.iter().map(|push| lease(&push.branch.full(), push.lease));
            let git = self
                .git("push")
                .args(["--porcelain", "--no-follow-tags"])
                .args(options)
                .args((!verify).then_some("--no-verify"))
                .args(progress.is_attended().then_some("--progress"))
                .args(leases)
                .args(["--", remote])
                .args(pushes.iter().map(|push| format!("{}:{}", push.tip, push.branch.full())));
            transfer(marker.share_with(git)?, &format!("Pushing to {remote}"), progress)
                .map(|done| report(&done, pushes, options.contains(&"--atomic")))
        };
        if !verify && let Some(failed) = self.upload_large_files(remote, pushes, progress)? {
            return Ok(failed);
        }
        let first = push(&["--atomic"])?;
        // The option's name is the only part of git's error that is never translated.
        let unsupported = |line: &str| line.contains("--atomic") && !line.starts_with("remote:");
        if first.succeeded || !first.output.lines().any(unsupported) {
            return Ok(first);
        }
        // A dry run first, so that a stale lease does not leave the stack partly pushed.
        let mut dry_run = push(&["--dry-run", "--no-verify"])?;
        if dry_run.succeeded {
            return push(&[]);
        }
        dry_run.by_url.clear();
        for result in dry_run.results.iter_mut().filter(|result| **result == PushResult::Moved) {
            *result = PushResult::NotPushed;
        }
        Ok(dry_run)
    }

    /// Git LFS uploads in `pre-push`. If that hook is skipped, the files must still be uploaded.
    fn upload_large_files(
        &self,
        remote: &str,
        pushes: &[Push],
        progress: &dyn Progress,
    ) -> Result<Option<PushReport>> {
        let config = self.config()?;
        let storage = self.common_dir().join(config.get("lfs.storage").unwrap_or("lfs"));
        if config.get("filter.lfs.clean").is_none() || !storage.join("objects").exists() {
            return Ok(None);
        }
        let tips = pushes.iter().map(|push| push.tip.to_string());
        let git = self.git("lfs").args(["push", "--", remote]).args(tips);
        let done = transfer(git, &format!("Uploading large files to {remote}"), progress)?;
        Ok((!done.succeeded).then(|| report(&done, pushes, true)))
    }

    /// The address that `remote` is configured with. An `insteadOf` alias is expanded only if it is no URL itself.
    pub fn remote_url(&self, remote: &str) -> Result<String> {
        match self.config()?.get(&format!("remote.{remote}.url")) {
            Some(url) if url.contains("://") || url.contains('@') => Ok(url.to_owned()),
            _ => self.git("remote").args(["get-url", "--", remote]).line(),
        }
    }

    /// The host that git's ssh would connect to for `alias`. It makes no connection.
    pub fn ssh_host(&self, alias: &str) -> Option<String> {
        let set = self.config().ok()?.get("core.sshCommand").map(str::to_owned);
        let ssh = std::env::var("GIT_SSH_COMMAND").ok().or(set).unwrap_or("ssh".into());
        let mut command = sys::shell(&format!("{ssh} -G -- {}", shell_words::quote(alias)));
        let output = command.stdin(std::process::Stdio::null()).output().ok()?;
        text(&output.stdout).lines().find_map(|it| Some(it.strip_prefix("hostname ")?.to_owned()))
    }

    /// The command that moves one remote ref from `old` to `new`, where `None` is absent.
    /// It sends no code, so it skips the pre-push hook.
    pub(super) fn push_one_ref(
        &self,
        remote: &str,
        options: &[&str],
        name: &str,
        [old, new]: [Option<CommitId>; 2],
    ) -> Git {
        let git = self.git("push").args(["--quiet", "--no-verify", "--no-follow-tags"]);
        git.args(options).args([&lease(name, old), "--", remote, &format!("{}:{name}", hex(new))])
    }

    /// Deletes a branch on the remote, but only if it is at `tip`.
    pub fn delete_on_remote(
        &self,
        remote: &str,
        branch: &Branch,
        tip: CommitId,
        progress: &dyn Progress,
    ) -> Result<()> {
        let git = self.push_one_ref(remote, &[], &branch.full(), [Some(tip), None]);
        let marker = self.mark_ref_lock(&format!("refs/remotes/{remote}/{branch}"), true)?;
        let label = format!("Deleting {branch} on {remote}");
        match transfer(marker.share_with(git)?, &label, progress)? {
            done if done.succeeded => Ok(()),
            done => Err(Error::new(Code::PushFailed, done.stderr.trim(), "delete it on the forge")),
        }
    }

    /// Asks the remote where these branches are now.
    pub fn ls_remote(
        &self,
        remote: &str,
        branches: &[&Branch],
        progress: &dyn Progress,
    ) -> Result<HashMap<Branch, CommitId>> {
        self.ls_url(
            self.push_urls(remote)?.first().map_or(remote, |url| url),
            remote,
            branches,
            progress,
        )
    }

    /// Asks the remote which branch its HEAD names.
    pub fn default_branch(&self, remote: &str, progress: &dyn Progress) -> Result<Option<Branch>> {
        let git = self.git("ls-remote").args(["--symref", "--", remote, "HEAD"]);
        let done = require_success(transfer(git, &format!("Asking {remote}"), progress)?, remote)?;
        let line = done.stdout.lines().find_map(|line| line.strip_prefix("ref: refs/heads/"));
        Ok(line.and_then(|line| line.strip_suffix("\tHEAD")?.parse().ok()))
    }

    pub fn set_remote_head(&self, remote: &str, branch: &Branch) -> Result<()> {
        let marker = self.mark_locks(&[&format!("refs/remotes/{remote}")])?;
        marker
            .share_with(self.git("remote").args(["set-head", "--", remote, branch]))?
            .run()
            .map(drop)
    }

    pub fn push_urls(&self, remote: &str) -> Result<Vec<String>> {
        let urls = self.git("remote").args(["get-url", "--push", "--all", "--", remote]).run()?;
        Ok(text(&urls).lines().map(str::to_owned).collect())
    }

    /// The same at one of its URLs.
    pub fn ls_url(
        &self,
        url: &str,
        remote: &str,
        branches: &[&Branch],
        progress: &dyn Progress,
    ) -> Result<HashMap<Branch, CommitId>> {
        let git = self.git("ls-remote").args(["--", url]);
        let refs = list_refs(git.args(branches.iter().map(|it| it.full())), remote, progress)?;
        let tips = refs
            .into_iter()
            .filter_map(|(name, id)| Some((name.strip_prefix("refs/heads/")?.parse().ok()?, id)));
        Ok(tips.collect())
    }

    /// Updates the remote-tracking refs of these branches, whatever the clone's own refspec covers.
    pub fn fetch(&self, remote: &str, branches: &[&Branch], progress: &dyn Progress) -> Result<()> {
        let mut names = BTreeSet::new();
        for branch in branches {
            // A stale `a` is in the way of `a/b` until it is pruned.
            for (end, _) in branch.match_indices('/') {
                if let Ok(folder) = branch[..end].parse()
                    && self.remote_tip(remote, &folder)?.is_some()
                {
                    names.insert(&branch[..end]);
                }
            }
            names.insert(&branch[..]);
        }
        self.fetch_names(remote, names, progress)
    }

    /// Whether the commit is here, after asking the remote for it if it was not. Not every server gives
    /// out a commit that no branch has.
    pub fn fetch_commit(
        &self,
        remote: &str,
        id: CommitId,
        progress: &dyn Progress,
    ) -> Result<bool> {
        if !self.has_commit(id)? {
            let git = self.git("fetch").args([
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--",
                remote,
            ]);
            transfer(git.args([id.to_string()]), &format!("Fetching from {remote}"), progress)?;
        }
        self.has_commit(id)
    }

    pub fn fetch_all(&self, remote: &str, progress: &dyn Progress) -> Result<()> {
        self.fetch_names(remote, [""].into(), progress)
    }

    fn fetch_names(
        &self,
        remote: &str,
        names: BTreeSet<&str>,
        progress: &dyn Progress,
    ) -> Result<()> {
        // As patterns, because git fails the whole fetch over a plain name that the remote lacks.
        let refspecs = names
            .iter()
            .map(|branch| format!("+refs/heads/{branch}*:refs/remotes/{remote}/{branch}*"));
        // Each new commit's trees are read next, and each would otherwise need its own fetch.
        let filter = self.config()?.get(&format!("remote.{remote}.partialCloneFilter"));
        let is_treeless = filter.is_some_and(|filter| filter.starts_with("tree:"));
        let git = self
            .git("fetch")
            .args(is_treeless.then_some("--filter=blob:none"))
            .args(["--prune", "--no-prune-tags", "--no-write-fetch-head", "--refmap="])
            .args(progress.is_attended().then_some("--progress"))
            .args(["--", remote])
            .args(refspecs);
        let tracking = format!("refs/remotes/{remote}");
        let locks = [&tracking, "refs/tags", "shallow.lock", PACKED_REFS[0], PACKED_REFS[1]];
        let marker = self.mark_locks(&locks)?;
        let done = transfer(marker.share_with(git)?, &format!("Fetching from {remote}"), progress)?;
        require_success(done, remote).map(drop)
    }
}

fn hex(id: Option<CommitId>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

fn lease(name: &str, expected: Option<CommitId>) -> String {
    format!("--force-with-lease={name}:{}", hex(expected))
}

/// Runs `git ls-remote`, and returns the refs by their full names.
pub(super) fn list_refs(git: Git, remote: &str, progress: &dyn Progress) -> Result<Refs> {
    let done = require_success(transfer(git, &format!("Asking {remote}"), progress)?, remote)?;
    let lines = done.stdout.lines().filter_map(|line| line.split_once('\t'));
    Ok(lines.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect())
}

pub(super) fn require_success(done: TransferOutput, remote: &str) -> Result<TransferOutput> {
    match done.succeeded {
        true => Ok(done),
        false => Err(Error::new(
            Code::FetchFailed,
            format!("cannot read from {remote}:\n{}", done.stderr.trim()),
            format!("check that `git fetch {remote}` works; no branch was changed"),
        )),
    }
}

/// Runs a command that uses the network, turning its progress lines into `progress`.
pub(super) fn transfer(
    mut git: Git,
    label: &str,
    progress: &dyn Progress,
) -> Result<TransferOutput> {
    static PROGRESS_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^(?:remote: )?(?:([A-Z][a-z]+ (?:objects|deltas)): +(?:([0-9]+)%)?|Delta compression |Total [0-9]+ \()").ok()
    });
    if !progress.is_attended() {
        git = git.env("GIT_TERMINAL_PROMPT", "0");
    }
    let mut child = git.spawn()?;
    progress.begin_transfer(label);
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), String::new());
    std::thread::scope(|scope| {
        scope.spawn(|| out.map(|mut out| out.read_to_end(&mut stdout)));
        let pieces = err.into_iter().flat_map(|err| BufReader::new(err).split(b'\r'));
        for piece in pieces.map_while(Result::ok) {
            for line in String::from_utf8_lossy(&piece).lines() {
                match progress
                    .is_attended()
                    .then(|| PROGRESS_LINE.as_ref()?.captures(line))
                    .flatten()
                {
                    Some(captures) => {
                        if let (Some(stage), Some(percent)) = (captures.get(1), captures.get(2)) {
                            progress.advance(stage.as_str(), percent.as_str().parse().unwrap_or(0));
                        }
                    }
                    None => stderr.extend([line.trim_end(), "\n"]),
                }
            }
        }
    });
    let status = child.wait().at("git");
    progress.end();
    Ok(TransferOutput { succeeded: status?.success(), stdout: text(&stdout), stderr })
}

/// Parses `git push --porcelain`. The pre-push hook writes to the same standard output.
fn report(done: &TransferOutput, pushes: &[Push], atomic: bool) -> PushReport {
    let mut urls: Vec<(&str, HashMap<&str, PushResult>)> = Vec::new();
    let mut output = String::new();
    for line in done.stdout.lines() {
        match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
            [flag, refs, summary] if refs.contains(":refs/heads/") => {
                let result = match flag {
                    "=" => PushResult::UpToDate,
                    "!" if summary.contains("stale info") => PushResult::Stale,
                    "!" if summary.contains("atomic") => PushResult::NotPushed,
                    "!" => PushResult::Rejected(summary.to_owned()),
                    _ => PushResult::Moved,
                };
                if let Some((_, results)) = urls.last_mut() {
                    results.insert(refs.rsplit(':').next().unwrap_or(refs), result);
                }
            }
            _ if line.starts_with("To ") => urls.push((&line[3..], HashMap::new())),
            _ if line == "Done" || line.starts_with("branch '") => {}
            _ => output.extend([line, "\n"]),
        }
    }
    let stderr = done.stderr.lines().filter(|line| *line != "Everything up-to-date");
    output.extend(stderr.flat_map(|line| [line, "\n"]));
    let by_url = urls.into_iter().filter(|(_, it)| !it.is_empty()).map(|(url, mut results)| {
        let of =
            |push: &Push| results.remove(&*push.branch.full()).unwrap_or(PushResult::NotPushed);
        (url.to_owned(), Vec::from_iter(pushes.iter().map(of)))
    });
    let by_url: Vec<_> = by_url.collect();
    let of = |at: usize| PushResult::of_several(by_url.iter().map(|(_, results)| &results[at]));
    PushReport {
        results: (0..pushes.len()).map(of).collect(),
        by_url,
        succeeded: done.succeeded,
        atomic,
        output,
    }
}
