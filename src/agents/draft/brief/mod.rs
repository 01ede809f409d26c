//! A brief: the spec and the state file that an interview about the task left behind.

mod consumed;
mod discover;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use discover::discover_brief;
use serde_json::{Map, Value};

use crate::engine::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::MAX_BYTES;
use crate::hint::{Flag, hint};
use crate::model::text::one_line;
use crate::plans::drafts::{Brief, replace_file};
use crate::plans::file::PlanFile;

const SPECS: &str = ".oh-my-pi/specs";

const NAME: &str = "deep-interview-";

#[derive(Clone, Copy)]
pub(crate) enum BriefChoice<'a> {
    Discover,
    Without,
    Given { spec: Option<&'a Path>, state: Option<&'a Path> },
}

pub(super) fn read_brief(ws: &Workspace, choice: BriefChoice) -> Result<Option<Brief>> {
    let (spec, state_path) = match choice {
        BriefChoice::Without => (None, None),
        BriefChoice::Discover => (None, discover_brief(ws)?),
        BriefChoice::Given { spec, state } => (spec, state.map(Path::to_owned)),
    };
    let state = state_path.as_deref().map(StateFile::read).transpose()?;
    let spec = match (spec, state_path.as_deref().zip(state.as_ref())) {
        (Some(spec), _) => Some(spec.to_owned()),
        (None, Some((path, state))) => spec_of(ws, path, state),
        (None, None) => return Ok(None),
    };
    let lines = |key| state.as_ref().map(|state| state.lines(key)).unwrap_or_default();
    let shown = |path: &Path| {
        Ok::<_, Error>(ws.repo.relative(path)?.as_deref().unwrap_or(path).display().to_string())
    };
    let absolute = state_path.as_ref().map(|path| path.canonicalize().at(path)).transpose()?;
    let file = spec.as_deref().map(PlanFile::read).transpose()?;
    Ok(Some(Brief {
        spec: file.map(PlanFile::into_text).unwrap_or_default(),
        spec_path: spec.as_deref().map(shown).transpose()?,
        state_path: state_path.as_deref().map(shown).transpose()?,
        to_consume: absolute.unwrap_or_default(),
        out_of_scope: lines("out_of_scope"),
        constraints: lines("constraints"),
        decision_boundaries: lines("decision_boundaries"),
        acceptance_criteria: lines("acceptance_criteria"),
        open_questions: lines("open_questions"),
    }))
}

/// The spec that goes with a state file. It may have come with a clone and is sent to agents,
/// so neither its slug nor a link may lead out of the work tree.
fn spec_of(ws: &Workspace, path: &Path, state: &StateFile) -> Option<PathBuf> {
    let root = ws.repo.command_dir();
    let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let slugs = state.string("slug").into_iter().chain([stem.strip_prefix(NAME).unwrap_or(stem)]);
    let folder = root.canonicalize().unwrap_or_default().join(SPECS);
    let found = slugs
        .map(|slug| root.join(SPECS).join(format!("{NAME}{slug}.md")))
        .find(|spec| spec.canonicalize().is_ok_and(|real| real.parent() == Some(&folder)));
    if found.is_none() {
        let path = path.display();
        let hint = hint!("{} names a spec", Flag::Brief);
        ws.warn(hint!("{path} has no spec in {SPECS}, so only its lists are used; {}", hint));
    }
    found
}

/// Adds `stack` to the state's `consumed_by`, so that it is not discovered again.
pub(super) fn consume_brief(ws: &Workspace, brief: &mut Brief) {
    let path = std::mem::take(&mut brief.to_consume);
    if path.as_os_str().is_empty() {
        return;
    }
    let marked = StateFile::read(&path).and_then(|state| {
        let text = consumed::add_consumer(&state.text, state.values(consumed::KEY));
        if state.is_consumed() { Ok(()) } else { replace_file(&path, &text) }
    });
    if let Err(error) = marked {
        ws.warn(format!("the brief was not marked as consumed: {error}"));
    }
}

/// A state file, as text and as fields.
struct StateFile {
    text: String,
    fields: Map<String, Value>,
}

impl StateFile {
    fn read(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot read the brief's state {}: {cause}", path.display());
            let hint =
                hint!("make it a JSON object in UTF-8, or pass another {}", Flag::BriefState);
            Error::new(Code::UnreadableFile, message, hint)
        };
        let mut text = String::new();
        fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64).read_to_string(&mut text))
            .map_err(|cause| unreadable(&cause))?;
        let fields = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        Ok(Self { fields: fields.map_err(|cause| unreadable(&cause))?, text })
    }

    fn string(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    /// A list's entries. One value alone is a list of one.
    fn values(&self, key: &str) -> &[Value] {
        match self.fields.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(values)) => values,
            Some(value) => std::slice::from_ref(value),
        }
    }

    fn is_consumed(&self) -> bool {
        self.values(consumed::KEY).iter().any(|by| by == consumed::US)
    }

    /// A list's entries as lines. An entry may be an object with a `text` and a `resolution`.
    fn lines(&self, key: &str) -> Vec<String> {
        let line = |value: &Value| {
            let text = value.as_str().or(value["text"].as_str()).or(value["question"].as_str());
            match (text, value["resolution"].as_str().filter(|note| !note.trim().is_empty())) {
                (Some(text), Some(note)) => format!("{text} (Resolution: {note})"),
                (Some(text), None) => text.to_owned(),
                (None, _) => value.to_string(),
            }
        };
        let lines = self.values(key).iter().map(|value| one_line(&line(value)));
        lines.filter(|line| !line.is_empty()).collect()
    }
}
