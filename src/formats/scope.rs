//! Write scopes: which files a ticket may change, and whether two tickets might change the same file.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Code, Error, Result};

const WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// The files that a list of repository-relative globs covers.
pub(crate) struct Scope(Option<GlobSet>);

impl Scope {
    /// No globs allow every file. Refuses a glob that is malformed or leaves the repository.
    pub(crate) fn new(globs: &[String]) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for text in globs {
            let glob = Pattern::new(text)?.segments.join("/");
            let inside = (!glob.contains(['*', '?'])).then(|| format!("{glob}/**"));
            for glob in inside.into_iter().chain([glob]) {
                compile(text, &glob)?.into_iter().for_each(|glob| _ = set.add(glob));
            }
        }
        let set = set.build().map_err(|cause| invalid_glob(&globs.join(", "), cause.kind()))?;
        Ok(Self((!globs.is_empty()).then_some(set)))
    }

    /// Whether it covers `path`, which is relative to the repository's root.
    pub(crate) fn allows(&self, path: &Path) -> bool {
        self.0.as_ref().is_none_or(|set| set.is_match(path))
    }
}

/// Whether two write scopes might cover one file. If in doubt, it says yes.
pub(crate) fn may_overlap(a: &[String], b: &[String]) -> bool {
    let patterns = |globs: &[String]| {
        let parsed: Result<Vec<_>> = globs.iter().map(|glob| Pattern::new(glob)).collect();
        parsed.ok().filter(|patterns| !patterns.is_empty())
    };
    let both = patterns(a).zip(patterns(b));
    both.is_none_or(|(a, b)| a.iter().any(|a| b.iter().any(|b| a.may_overlap(b))))
}

/// Web frameworks name folders `[id]`, so brackets are read both as a class and as themselves.
fn compile(text: &str, glob: &str) -> Result<Vec<Glob>> {
    let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
    let has_brackets = glob.contains('[') && glob.contains(']') && !glob.contains('\\');
    let as_typed = has_brackets.then(|| build(&glob.replace('[', r"\[").replace(']', r"\]")));
    match (build(glob), as_typed.and_then(Result::ok)) {
        (Err(cause), None) => Err(invalid_glob(text, cause.kind())),
        (class, as_typed) => Ok(class.into_iter().chain(as_typed).collect()),
    }
}

fn invalid_glob(glob: &str, why: impl std::fmt::Display) -> Error {
    Error::new(
        Code::InvalidInput,
        format!("`{glob}` cannot be a write scope: {why}"),
        "write a path or glob from the repository's root, such as `src/csv/**`",
    )
}

/// One glob, split at `/` so that it can be compared with another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pattern {
    segments: Vec<String>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        /// The glob compiler recurses into braces.
        const MAX_BRACES: usize = 64;
        const MAX_LEN: usize = 4096;
        let glob = text.trim();
        let mut segments: Vec<String> =
            glob.split('/').filter(|part| !matches!(*part, "" | ".")).map(Into::into).collect();
        let has_drive =
            matches!(glob.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
        if glob.is_empty() {
            return Err(invalid_glob(text, "it is empty"));
        } else if glob.starts_with('/') || glob.starts_with("~/") || has_drive {
            return Err(invalid_glob(text, "it is absolute"));
        } else if segments.iter().any(|part| part == "..") {
            return Err(invalid_glob(text, "it has `..` in it"));
        } else if glob.len() > MAX_LEN || glob.matches('{').count() > MAX_BRACES {
            return Err(invalid_glob(text, "it is too long"));
        } else if glob.contains(['[', ']', '{', '}', '\\']) {
            compile(text, glob)?;
        }
        if segments.is_empty()
            || glob.ends_with('/') && segments.last().is_some_and(|last| last != "**")
        {
            segments.push("**".into());
        }
        Ok(Self { segments })
    }

    fn is_literal(&self) -> bool {
        !self.segments.iter().any(|segment| segment.contains(WILDCARDS))
    }

    /// Whether it covers every path that begins with its [`prefix`](Self::prefix).
    pub fn is_whole_folder(&self) -> bool {
        match self.segments.iter().position(|segment| segment.contains(WILDCARDS)) {
            Some(at) => self.segments[at..] == ["**"],
            None => self.expansions().any(|expansion| expansion.last() == Some(&"**")),
        }
    }

    /// What every path that it covers begins with, if a `/` is put after the path.
    pub fn prefix(&self) -> String {
        let whole = self.segments.join("/") + "/";
        whole[..whole.find(WILDCARDS).unwrap_or(whole.len())].to_owned()
    }

    /// What the name of every file that it covers ends with, backwards.
    pub fn ending(&self) -> String {
        let names_files = self.segments.iter().any(|part| part.contains(['*', '?']));
        let last = self.segments.last().filter(|_| names_files).map_or("", String::as_str);
        last.chars().rev().take_while(|c| !WILDCARDS.contains(c)).collect()
    }

    /// Whether some file might be covered by both. If in doubt, it says yes.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let inside = |a: &Self, b: &Self| a.is_literal() && b.prefix().starts_with(&a.prefix());
        inside(self, other)
            || inside(other, self)
            || self.expansions().any(|a| other.expansions().any(|b| paths_may_overlap(&a, &b)))
    }

    /// Its segments and, if it might name a folder, the same followed by `**`.
    fn expansions(&self) -> impl Iterator<Item = Vec<&str>> {
        let mut segments: Vec<&str> = self.segments.iter().map(String::as_str).collect();
        // Braces or brackets that contain a `/` could match at any depth.
        let spans_folders = |part: &&str| {
            let count = |c| part.matches(c).count();
            count('{') != count('}')
                || count('[') != count(']')
                || part.contains("**") && *part != "**"
        };
        if let Some(at) = segments.iter().position(spans_folders) {
            segments.splice(at.., ["**"]);
        }
        let is_file = |name: &&str| {
            name.rsplit_once('.').is_some_and(|(stem, extension)| {
                !stem.is_empty() && extension != "d" && extension.starts_with(char::is_alphabetic)
            })
        };
        let folder = !segments.iter().any(|part| part.contains(['*', '?']))
            && !segments.last().is_some_and(is_file);
        folder.then(|| [&segments[..], &["**"]].concat()).into_iter().chain([segments])
    }
}

/// Compares from each end up to the first `**`. What lies between could be anything.
fn paths_may_overlap(a: &[&str], b: &[&str]) -> bool {
    let fixed = |(a, b): &(&&str, &&str)| **a != "**" && **b != "**";
    let overlap = |(a, b): (&&str, &&str)| names_may_overlap(a, b);
    let least = |path: &[&str]| {
        path.iter().filter(|&&part| part != "**").count() + usize::from(path.last() == Some(&"**"))
    };
    let can_hold = |a: &[&str], b: &[&str]| a.contains(&"**") || a.len() >= least(b);
    can_hold(a, b)
        && can_hold(b, a)
        && a.iter().zip(b).take_while(fixed).all(overlap)
        && a.iter().rev().zip(b.iter().rev()).take_while(fixed).all(overlap)
}

fn names_may_overlap(a: &str, b: &str) -> bool {
    fn ends(name: &str) -> Option<(&str, &str)> {
        Some((&name[..name.find(WILDCARDS)?], &name[name.rfind(WILDCARDS)? + 1..]))
    }
    match (ends(a), ends(b)) {
        (None, None) => a == b,
        (None, Some((head, tail))) => a.starts_with(head) && a.ends_with(tail),
        (Some(_), None) => names_may_overlap(b, a),
        (Some((a_head, a_tail)), Some((b_head, b_tail))) => {
            (a_head.starts_with(b_head) || b_head.starts_with(a_head))
                && (a_tail.ends_with(b_tail) || b_tail.ends_with(a_tail))
        }
    }
}

/// The glob that matches this path.
pub(crate) fn literal_glob(path: &str) -> String {
    // A backslash or a brace has no escape that every reader of a scope knows.
    path.replace(WILDCARDS, "?")
}
