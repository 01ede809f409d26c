//! Slugs and branch names, as pure functions.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use super::string_form;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};

/// What generated branch names begin with, unless `stack.branchPrefix` says otherwise.
pub const DEFAULT_PREFIX: &str = "stack/";

/// The longest slug that is derived from prose.
const PROSE_LIMIT: usize = 40;
/// Two slugs, a suffix and `.lock` must fit in one file name of 255 bytes.
const NAME_LIMIT: usize = 100;

/// What a slug names, which is also the word it falls back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Noun {
    /// A plan.
    Plan,
    /// A ticket.
    Ticket,
}

/// Lower-case ASCII words joined by `-`: never empty, never all digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slug(String);

/// A valid branch name, without `refs/heads/`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Branch(String);

/// Transliterates and lower-cases `text`, with one `-` for each run of other characters.
///
/// ```
/// use planstack::naming::{Noun, slug};
/// assert_eq!(&*slug("Ship v2.0 (final)", Noun::Plan), "ship-v2-0-final");
/// ```
pub fn slug(text: &str, noun: Noun) -> Slug {
    finish(&words(text), noun)
}

/// As [`slug`], truncated at the last word boundary within 40 characters.
pub fn slug_from_prose(text: &str, noun: Noun) -> Slug {
    let words = words(text);
    let end = match words.get(..=PROSE_LIMIT) {
        Some(head) => head.rfind('-').unwrap_or(PROSE_LIMIT),
        None => words.len(),
    };
    finish(&words[..end], noun)
}

/// The slug that the user gave, or else one derived from `prose`.
pub(crate) fn choose_slug(given: Option<&str>, prose: &str, noun: Noun) -> Result<Slug> {
    let Some(given) = given else {
        return Ok(slug_from_prose(prose, noun));
    };
    let slug = slug(&super::text::required("a slug", given)?, noun);
    fits("slug", &slug).map(|()| slug)
}

fn fits(what: &str, name: &str) -> Result<()> {
    if name.len() <= NAME_LIMIT {
        return Ok(());
    }
    Err(Error::new(
        Code::InvalidInput,
        format!("that {what} is {} bytes long, too long for a branch name", name.len()),
        format!("use at most {NAME_LIMIT} bytes"),
    ))
}

fn words(text: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(text, " ").to_ascii_lowercase();
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn finish(words: &str, noun: Noun) -> Slug {
    Slug(if words.is_empty() {
        noun.to_string()
    } else if words.bytes().all(|byte| byte.is_ascii_digit()) {
        // A number selects by position.
        format!("{noun}-{words}")
    } else {
        words.to_owned()
    })
}

/// Joins `a` and `b`, writing the longest run of whole words that ends `a` and begins `b` once.
///
/// `a` may be a branch name as typed, so `/` also ends a word, and case is ignored.
///
/// ```
/// use planstack::naming::merge_slugs;
/// assert_eq!(merge_slugs("add-user-auth", "user-auth-api"), "add-user-auth-api");
/// assert_eq!(merge_slugs("add-tab", "table"), "add-tab-table");
/// ```
pub fn merge_slugs(a: &str, b: &str) -> String {
    if a.is_empty() || b.is_empty() {
        return format!("{a}{b}");
    }
    let word_starts = std::iter::once(0).chain(a.match_indices(['-', '/']).map(|(at, _)| at + 1));
    let mut rests = word_starts.filter_map(|start| {
        let tail = &a[start..];
        let (head, rest) = b.split_at_checked(tail.len())?;
        let whole_words = !tail.is_empty() && (rest.is_empty() || rest.starts_with('-'));
        (whole_words && head.eq_ignore_ascii_case(tail)).then_some(rest)
    });
    match rests.next() {
        Some(rest) => format!("{a}{rest}"),
        None => format!("{a}-{b}"),
    }
}

/// `wanted`, or the first of `wanted-2`, `wanted-3`, … that is not taken.
fn first_free(wanted: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    let mut n = 1;
    while taken(&name) {
        n += 1;
        name = format!("{wanted}-{n}");
    }
    name
}

impl Slug {
    /// This slug, with `-2`, `-3`, … added if it is taken.
    pub fn unique(&self, taken: impl Fn(&str) -> bool) -> Self {
        Self(first_free(self, taken))
    }
}

impl Branch {
    /// A plan's `--branch`: kept as typed if git accepts it, else slugged.
    pub fn from_override(text: &str) -> Result<Self> {
        let branch = text.parse().unwrap_or_else(|_| Self(slug(text, Noun::Plan).0));
        fits("name", &branch).map(|()| branch)
    }

    /// The name that a ticket's branch should have, before collisions.
    ///
    /// `branch` is the plan's override, and `only_ticket` says that every other ticket is dropped.
    pub fn derive(
        prefix: &str,
        plan: &Slug,
        branch: Option<&Branch>,
        ticket: &Slug,
        only_ticket: bool,
    ) -> Result<Self> {
        match branch {
            Some(branch) if only_ticket => Ok(branch.clone()),
            Some(branch) => merge_slugs(branch, ticket).parse(),
            None => format!("{prefix}{}", merge_slugs(plan, ticket)).parse().map_err(|_| {
                Error::new(
                    Code::InvalidConfig,
                    format!("a branch name cannot begin with `{prefix}`"),
                    "set another prefix: `git config stack.branchPrefix work/`",
                )
            }),
        }
    }

    /// This name, with `-2`, `-3`, … added until it does not collide with an `existing` branch.
    ///
    /// Refs are files, so `a` and `a/b` cannot both exist, and on some file systems nor can `a`
    /// and `A`. No suffix helps where a branch has the name of one of this name's folders.
    pub fn unique<S: AsRef<str>>(&self, existing: &[S]) -> Result<Self> {
        let existing = || existing.iter().map(AsRef::as_ref);
        if let Some(blocker) = existing().find(|other| is_inside(self, other)) {
            return Err(Error::new(
                Code::BranchBlocked,
                format!("the branch `{blocker}` exists, so git cannot create `{self}`"),
                hint!(
                    "rename `{blocker}`, set another prefix with `git config stack.branchPrefix work/`, \
                     or name the plan's branches with {}",
                    Command::PlanEdit.option(Flag::Branch, "NAME")
                ),
            ));
        }
        Ok(Self(first_free(self, |name| {
            existing().any(|other| other.eq_ignore_ascii_case(name) || is_inside(other, name))
        })))
    }

    /// The full name, under `refs/heads/`.
    pub fn full(&self) -> String {
        format!("refs/heads/{self}")
    }
}

fn is_inside(name: &str, folder: &str) -> bool {
    name.split_at_checked(folder.len())
        .is_some_and(|(head, rest)| rest.starts_with('/') && head.eq_ignore_ascii_case(folder))
}

/// Whether `git branch` would accept `name`, by the rules of `git check-ref-format --branch`.
pub fn is_valid_branch(name: &str) -> bool {
    let bad_char = |c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c);
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    !(matches!(name, "HEAD" | "@")
        || name.starts_with('-')
        || name.ends_with('.')
        || name.contains("..")
        || name.contains("@{")
        || name.contains(bad_char)
        || name.split('/').any(bad_part))
}

impl FromStr for Branch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if is_valid_branch(name) {
            return Ok(Self(name.to_owned()));
        }
        Err(Error::new(
            Code::InvalidInput,
            format!("`{name}` is not a valid branch name"),
            "`git help check-ref-format` has the rules",
        ))
    }
}

impl FromStr for Slug {
    type Err = Error;

    /// Takes only text that is a slug already; [`slug`] makes one of any text.
    fn from_str(text: &str) -> Result<Self> {
        let made = slug(text, Noun::Plan);
        if made.0 == text {
            return Ok(made);
        }
        Err(Error::new(
            Code::InvalidInput,
            format!("`{text}` is not a slug"),
            format!("try `{made}`"),
        ))
    }
}

macro_rules! reads_as_str {
    ($name:ident) => {
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        string_form!($name);
    };
}

reads_as_str!(Slug);
reads_as_str!(Branch);

#[cfg(test)]
mod tests;
