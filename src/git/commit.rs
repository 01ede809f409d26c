//! Reading and writing commit objects. Authors and messages stay bytes, so a rewrite keeps them.

use std::ffi::OsString;
use std::process::Output;

use super::command::text;
use super::{Repo, TreeId, commit_id, oid};
use crate::error::{Code, Error, Result};
use crate::model::text::one_line;
use crate::model::{CommitId, Time};
use crate::sys::os_str;

const AUTHOR: &str = "GIT_AUTHOR_IDENT";
const COMMITTER: &str = "GIT_COMMITTER_IDENT";

/// `Name <address> seconds zone`, as written in a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ident(Vec<u8>);

impl Ident {
    fn from_git_var(output: &Output) -> Result<Self> {
        if output.status.success() {
            return Ok(Self(output.stdout.trim_ascii().to_vec()));
        }
        let stderr = text(&output.stderr);
        let reason = stderr.rsplit("fatal: ").next().unwrap_or(&stderr);
        Err(Error::new(
            Code::NoIdentity,
            format!("git does not know who you are: {reason}"),
            "tell it: `git config --global user.name NAME` and `git config --global user.email ADDRESS`",
        ))
    }

    /// Name, address and date.
    fn parts(&self) -> [&[u8]; 3] {
        let mut parts = self.0.splitn(3, |&byte| matches!(byte, b'<' | b'>'));
        [(); 3].map(|()| parts.next().unwrap_or_default().trim_ascii())
    }

    pub fn time(&self) -> i64 {
        let date = text(self.parts()[2]);
        date.split(' ').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0)
    }

    pub fn is_same_person(&self, other: &Self) -> bool {
        self.parts()[1].eq_ignore_ascii_case(other.parts()[1])
    }

    /// `Name <address>`.
    pub fn name_and_email(&self) -> String {
        let [name, address, _] = self.parts();
        format!("{} <{}>", text(name), text(address))
    }

    pub(super) fn as_author_variables(&self) -> [(&'static str, OsString); 3] {
        let [name, address, date] = self.parts();
        [
            ("GIT_AUTHOR_NAME", os_str(name).into()),
            ("GIT_AUTHOR_EMAIL", os_str(address).into()),
            ("GIT_AUTHOR_DATE", format!("@{}", text(date)).into()),
        ]
    }
}

/// A commit that has been read.
#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    /// Whether it has parents that a shallow clone hides.
    pub is_shallow_root: bool,
    pub author: Ident,
    pub message: Vec<u8>,
    encoding: Option<String>,
    /// The committer, if it is signed.
    signed_by: Option<Ident>,
}

impl Commit {
    pub fn subject(&self) -> String {
        super::message::subject(&self.message)
    }

    /// Its subject, or its short id if it has none.
    pub fn name(&self) -> String {
        Some(one_line(&self.subject()))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| self.id.short())
    }

    pub fn parent(&self) -> Option<CommitId> {
        self.parents.first().copied()
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    pub fn is_signed(&self) -> bool {
        self.signed_by.is_some()
    }
}

/// A commit to be written.
pub(crate) struct NewCommit<'a> {
    pub tree: TreeId,
    pub parent: CommitId,
    /// What it merges.
    pub other_parents: &'a [CommitId],
    /// The commit that it replaces, whose author it keeps.
    pub replaces: Option<&'a Commit>,
    /// `None` keeps the replaced commit's.
    pub message: Option<&'a [u8]>,
}

impl Repo {
    pub fn commit(&self, id: CommitId) -> Result<Commit> {
        let raw = self.graph().find_commit(oid(id)?)?;
        let lines = raw.raw_header_bytes().split(|&byte| byte == b'\n');
        let header = |name: &[u8]| lines.clone().find_map(|line| line.strip_prefix(name));
        let ident = |name: &[u8]| Ident(header(name).unwrap_or_default().to_vec());
        Ok(Commit {
            id,
            tree: TreeId(raw.tree_id()),
            parents: raw.parent_ids().map(commit_id).collect(),
            is_shallow_root: raw.parent_count() == 0 && header(b"parent ").is_some(),
            author: ident(b"author "),
            message: raw.message_raw_bytes().to_vec(),
            encoding: header(b"encoding ").map(text),
            signed_by: header(b"gpgsig").map(|_| ident(b"committer ")),
        })
    }

    pub fn tree_of(&self, id: CommitId) -> Result<TreeId> {
        Ok(TreeId(self.graph().find_commit(oid(id)?)?.tree_id()))
    }

    /// The tree that `commit` changed: its first parent's, or the empty one.
    pub fn tree_before(&self, commit: &Commit) -> Result<TreeId> {
        commit.parent().map_or_else(|| self.empty_tree(), |parent| self.tree_of(parent))
    }

    /// Starts asking for the committer, and for the author too if a commit will be new.
    pub fn prefetch_identity(&self, is_new: bool) {
        self.committer.prefetch(|| self.git("var").arg(COMMITTER));
        if is_new {
            self.author.prefetch(|| self.git("var").arg(AUTHOR));
        }
    }

    pub fn author(&self) -> Result<&Ident> {
        self.author.get(|| self.git("var").arg(AUTHOR), |_, output| Ident::from_git_var(&output))
    }

    pub fn committer(&self) -> Result<&Ident> {
        self.committer
            .get(|| self.git("var").arg(COMMITTER), |_, output| Ident::from_git_var(&output))
    }

    /// Whether a commit that replaces `old` gets a signature.
    ///
    /// It does if `commit.gpgSign` is set, or if `old` was signed and we have a key or signed it.
    pub fn signs(&self, old: Option<&Commit>) -> Result<bool> {
        let config = self.config()?;
        if config.flag("commit.gpgSign", false)? {
            return Ok(true);
        }
        let Some(signer) = old.and_then(|old| old.signed_by.as_ref()) else { return Ok(false) };
        Ok(config.get("user.signingKey").is_some() || signer.is_same_person(self.committer()?))
    }

    /// Writes a commit for the user's history.
    pub fn write_commit(&self, draft: &NewCommit) -> Result<CommitId> {
        let merged = draft.other_parents.first().map(|&id| self.tree_of(id)).transpose()?;
        self.require_new_objects([Some(self.tree_of(draft.parent)?), merged], draft.tree)?;
        let author = draft.replaces.map_or_else(|| self.author(), |old| Ok(&old.author))?;
        let (message, encoding) = match (draft.message, draft.replaces) {
            (None, Some(old)) => (&old.message[..], old.encoding.as_deref()),
            (message, _) => {
                (message.unwrap_or_default(), self.config()?.get("i18n.commitEncoding"))
            }
        };
        let encoding = encoding.filter(|name| {
            !name.eq_ignore_ascii_case("utf-8") && !name.eq_ignore_ascii_case("utf8")
        });
        let parents = [&[draft.parent], draft.other_parents].concat();
        if !self.signs(draft.replaces)? {
            let people = [author, self.committer()?];
            return self.write_object(draft.tree, &parents, people, encoding, message);
        }
        let setting = format!("i18n.commitEncoding={}", encoding.unwrap_or("UTF-8"));
        let mut git = self.git_with(self.command_dir(), &["-c", &setting], "commit-tree");
        git.command.envs(author.as_author_variables());
        let parents = parents.iter().flat_map(|id| ["-p".into(), id.to_string()]);
        let git = git.arg("-S").args(parents).arg(draft.tree.to_string());
        let hint = "check that `git commit -S` can sign here; no branch was moved";
        git.input(message)?.line().map_err(|error| error.with_hint(hint))?.parse()
    }

    /// Writes a commit for `stack`'s internal use, which needs no identity.
    pub fn scratch_commit(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let nobody = Ident(format!("stack <> {} +0000", Time::now().unix_seconds()).into_bytes());
        self.write_object(tree, parents, [&nobody; 2], None, format!("{message}\n").as_bytes())
    }

    /// Writes such a commit whose change is from `before` to `after`.
    pub fn scratch_patch(&self, before: TreeId, after: TreeId, subject: &str) -> Result<CommitId> {
        self.scratch_commit(after, &[self.scratch_commit(before, &[], "before")?], subject)
    }

    fn write_object(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        [author, committer]: [&Ident; 2],
        encoding: Option<&str>,
        message: &[u8],
    ) -> Result<CommitId> {
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let start = format!("tree {tree}\n{parents}author ");
        let end = encoding.map_or("\n\n".into(), |name| format!("\nencoding {name}\n\n"));
        let object =
            [start.as_bytes(), &author.0, b"\ncommitter ", &committer.0, end.as_bytes(), message];
        Ok(commit_id(self.raw.odb()?.write(git2::ObjectType::Commit, &object.concat())?))
    }
}
