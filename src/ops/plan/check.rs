//! Reading a plan file, and `plan check`, which needs no repository.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::formats::{
    self, Document, Finding, Format, MAX_BYTES, Outline, ReadOptions, Severity, Step, StepId,
};
use crate::model::text::{count, list};
use crate::ops::Workspace;

/// The text of a plan file.
pub(crate) struct PlanFile {
    /// `None` for standard input.
    pub(super) path: Option<PathBuf>,
    pub(super) text: String,
}

impl PlanFile {
    /// Reads `path`, or standard input for `-`, but no more than a plan may be long.
    pub fn read(path: &Path) -> Result<Self> {
        let path = (path != Path::new("-")).then(|| path.to_owned());
        let mut file = Self { path, text: String::new() };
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
        Ok(file)
    }

    pub fn of_text(text: &str) -> Result<Self> {
        Ok(Self { path: None, text: formats::decode(text.as_bytes())? })
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn name(&self) -> String {
        self.path.as_ref().map_or("<stdin>".into(), |path| path.display().to_string())
    }

    fn blame(&self, error: Error) -> Error {
        error.prefixed(format!("{}: ", self.name()))
    }

    pub(super) fn parse(
        &self,
        format: Option<Format>,
        single_owner: Vec<String>,
    ) -> Result<Document> {
        let file_name = self.path.as_ref().and_then(|path| path.file_name()?.to_str());
        let options = ReadOptions { file_name, format, single_owner };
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
            format!("{}:{}: {}: {}", self.file, finding.line, finding.severity, finding.message)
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
                "mend those lines, then check again",
            )
        })
    }
}

/// Checks a file. A `workspace` adds its `stack.singleOwner` settings.
pub(crate) fn check_file(
    file: &PlanFile,
    format: Option<Format>,
    workspace: Option<&Workspace>,
) -> Result<Checked> {
    let document = file
        .parse(format, workspace.map(Workspace::single_owner).transpose()?.unwrap_or_default())?;
    Ok(Checked { file: file.name(), format: document.format, findings: document.findings })
}

#[derive(Debug, Serialize)]
pub(crate) struct ReadySteps {
    pub steps: Vec<Step>,
    pub parallel: bool,
}

/// The steps of an outline that can be worked on once `done` are.
pub(crate) fn ready_steps(file: &PlanFile, done: &[StepId]) -> Result<ReadySteps> {
    let outline = Outline::parse(&file.text).map_err(|error| file.blame(error))?;
    if let Some(unknown) = done.iter().find(|id| outline.step(id).is_none()) {
        let hint = format!("its steps are: {}", list(outline.ids()));
        return Err(Error::new(
            Code::NotFound,
            format!("{} has no step {unknown}", file.name()),
            hint,
        ));
    }
    let ready = outline.ready(done);
    Ok(ReadySteps { steps: ready.steps.into_iter().cloned().collect(), parallel: ready.parallel })
}

impl Workspace {
    pub(in crate::ops) fn single_owner(&self) -> Result<Vec<String>> {
        Ok(self.repo.config()?.all("stack.singleOwner"))
    }

    /// Checks the stored plan. Its lines are those of `stack plan export`.
    pub(crate) fn check_plan(&self) -> Result<Checked> {
        let plan = self.stack()?.plan;
        Ok(Checked {
            file: plan.slug.to_string(),
            format: Format::Stack,
            findings: formats::check(&plan, &self.single_owner()?),
        })
    }
}
