//! The labels that epics and intake use, under the names that the settings give them.

use strum::IntoEnumIterator;

use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::forge::issues::{Issue, Tracker, same_label};

/// It prints as its default name without `auto:`, which is also its key under `stack.labels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Label {
    Epic,
    Eligible,
    NeedsHuman,
    Plan,
    InProgress,
    NeedsClarification,
    PlanProposed,
    PlanApproved,
}

/// Each label's name, in the order of [`Label`].
pub(crate) struct Labels(Vec<String>);

impl Labels {
    pub fn read(ws: &Workspace) -> Result<Self> {
        let (config, mut names) = (ws.repo.config()?, Vec::<String>::new());
        for label in Label::iter() {
            let key = format!("stack.labels.{label}");
            let name = config.get(&key).map_or(format!("auto:{label}"), |name| name.trim().into());
            // The forges take a comma for the start of another label.
            let is_invalid = name.is_empty() || name.contains(|c: char| c == ',' || c.is_control());
            if is_invalid || names.iter().any(|other| same_label(other, &name)) {
                let why = "is empty, has a comma, or is another label's name";
                let message = format!("{key} is `{name}`, which {why}");
                let hint = format!("correct it with `git config {key} NAME`");
                return Err(Error::new(Code::InvalidConfig, message, hint));
            }
            names.push(name);
        }
        Ok(Labels(names))
    }

    pub fn name(&self, label: Label) -> &str {
        &self.0[label as usize]
    }

    pub fn is_on(&self, issue: &Issue, label: Label) -> bool {
        issue.has(self.name(label))
    }

    /// Adds `wanted`, and only then removes the `others` in order, so that a crash in between
    /// never leaves the issue with none.
    pub fn swap(
        &self,
        tracker: &dyn Tracker,
        issue: &mut Issue,
        wanted: Option<Label>,
        others: &[Label],
    ) -> Result<()> {
        if let Some(name) = wanted.map(|label| self.name(label)).filter(|name| !issue.has(name)) {
            tracker.label(issue, name)?;
            issue.labels.push(name.to_owned());
        }
        for name in others.iter().filter(|&&label| Some(label) != wanted).map(|&it| self.name(it)) {
            if let Some(at) = issue.labels.iter().position(|has| same_label(has, name)) {
                tracker.unlabel(issue, &issue.labels[at])?;
                issue.labels.remove(at);
            }
        }
        Ok(())
    }
}
