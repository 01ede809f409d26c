//! What a step is made of.

use serde_json::Value;

use super::words::Word;

/// A change to a file in the user's work tree.
#[derive(Clone)]
pub struct Edit {
    pub path: String,
    pub word: Word,
    /// Whether the word goes on the first line that has one, instead of on a new last line.
    pub is_inline: bool,
}

/// What the user types.
#[derive(Clone)]
pub enum Line {
    Stack(String),
    /// A shell script of plain git.
    Git(String),
}

/// Where `stack` waits for a program of the user's, which can be slow or can refuse.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Point {
    // git's hooks.
    PreCommit,
    CommitMsg,
    PostCommit,
    PostCheckout,
    PostRewrite,
    PrePush,
    /// Reached in a fetch and after a push.
    ReferenceTransaction,
    // stack's hooks.
    PreStart,
    PreCommitPhase,
    PreSubmit,
    // Filters.
    Smudge,
    Clean,
    /// An acceptance check.
    Check,
    Worker,
}

/// A second command, which starts while the first one waits at a point.
pub struct Overlap {
    pub first: String,
    pub point: Point,
    /// How many times the first command passes the point before it waits there.
    pub passes: usize,
    pub edit: Option<Edit>,
    pub second: Line,
}

/// A `stack` command that has ended.
#[derive(Clone)]
pub struct Reply {
    pub line: String,
    pub json: Value,
}

impl Reply {
    pub fn code(&self) -> Option<&str> {
        self.json["error"]["code"].as_str()
    }

    /// Whether the command is one of these.
    pub fn is(&self, commands: &[&str]) -> bool {
        commands.iter().any(|command| format!("{} ", self.line).starts_with(&format!("{command} ")))
    }

    pub fn warns(&self, words: &str) -> bool {
        self.json["warnings"].to_string().contains(words)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.line.split(' ').any(|word| word == flag)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.json["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}
