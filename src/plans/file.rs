//! Reads a plan file.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, Finding, Format, MAX_BYTES, ReadOptions, Severity};
use crate::git::Repo;
use crate::model::text::count;

/// The text of a plan file.
pub(crate) struct PlanFile {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub text: String,
    /// As it was saved.
    pub bytes: Vec<u8>,
}

impl PlanFile {
    /// Reads `path`, or standard input for `-`, but no more than a plan may be long.
    pub fn read(path: &Path) -> Result<Self> {
        let path = (path != Path::new("-")).then(|| path.to_owned());
        let mut file = Self { path, text: String::new(), bytes: Vec::new() };
        let mut bytes = Vec::new();
        let limit = MAX_BYTES as u64 + 1;
        match &file.path {
            Some(path) => {
                std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
            }
            None => std::io::stdin().take(limit).read_to_end(&mut bytes),
        }
        .map_err(|cause| {
            Error::new(
                Code::UnreadableFile,
                format!("cannot read {}: {cause}", file.name()),
                "give the path of a plan file, or `-` for standard input",
            )
        })?;
        file.text = formats::decode(&bytes).map_err(|error| file.blame(error))?;
        Ok(Self { bytes, ..file })
    }

    pub fn of_text(text: &str) -> Result<Self> {
        Ok(Self { path: None, text: formats::decode(text.as_bytes())?, bytes: text.into() })
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn name(&self) -> String {
        self.path.as_ref().map_or("<stdin>".into(), |path| path.display().to_string())
    }

    pub fn blame(&self, error: Error) -> Error {
        error.prefixed(format!("{}: ", self.name()))
    }

    pub fn parse(&self, options: ReadOptions) -> Result<Document> {
        let file_name = self.path.as_ref().and_then(|path| path.file_name()?.to_str());
        let options = ReadOptions { file_name, ..options };
        formats::read_with(&self.text, &options).map_err(|error| self.blame(error))
    }
}

/// What `plan check` found.
#[derive(Debug, Serialize)]
pub(crate) struct Checked {
    pub file: String,
    pub format: Format,
    pub findings: Vec<Finding>,
}

impl Checked {
    /// Each finding as `file:line: severity: message`.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.findings.iter().map(|finding| {
            format!(
                "{}:{}: {}: {}",
                finding.file.as_ref().unwrap_or(&self.file),
                finding.line,
                finding.severity,
                finding.message
            )
        })
    }

    /// The error for its errors. Warnings are no failure.
    pub fn failure(&self) -> Option<Error> {
        let errors =
            self.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        (errors > 0).then(|| {
            Error::new(
                Code::InvalidPlanFile,
                format!("{} has {}", self.file, count(errors, "error")),
                "fix those lines, then check again",
            )
        })
    }
}

pub(crate) fn single_owner(repo: &Repo) -> Result<Vec<String>> {
    Ok(repo.config()?.all("stack.singleOwner"))
}
