//! A draft's history, as files beside the plan's `plan.md` and as a command's result.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Serialize;

use super::record::{Draft, DraftStop, State};
use super::store::{all_drafts, is_draft_held, put_draft, stored_draft};
use crate::engine::Workspace;
use crate::error::{IoContext, Result};
use crate::model::{Plan, Slug, Verdict};

pub(crate) const REVIEWS: &str = "reviews.json";

/// What `reviews.json` holds.
#[derive(Debug, Serialize)]
pub(crate) struct Reviews {
    pub task: String,
    pub source_brief_spec: Option<String>,
    pub source_brief_state: Option<String>,
    pub inherited_ambiguity_preserved: bool,
    pub boundary_violations: Vec<String>,
    pub iterations: Vec<Iteration>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Iteration {
    pub iteration: usize,
    pub draft_file: String,
    pub draft_summary: String,
    pub architect_verdict: Option<Verdict>,
    pub architect_feedback: Option<String>,
    pub critic_verdict: Option<Verdict>,
    pub critic_feedback: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct DraftView {
    pub slug: Slug,
    pub state: State,
    /// Whether a process is working on it now.
    pub running: bool,
    pub stop: Option<DraftStop>,
    pub max_iterations: u32,
    pub folder: String,
    /// The name of the latest version's file in that folder.
    pub draft_file: Option<String>,
    #[serde(flatten)]
    pub reviews: Reviews,
}

fn version_file(index: usize) -> String {
    format!("draft-{}.md", index + 1)
}

impl Reviews {
    /// Until the critic has answered, the architect's review is left out, since the critic could read
    /// these files from its checkout. Only a person sees the verdict early.
    fn of(draft: &Draft, with_early_verdict: bool) -> Self {
        let (mut iterations, mut violations) = (Vec::new(), Vec::new());
        let versions = draft.versions.iter().enumerate();
        for (index, version) in versions.filter(|(_, version)| version.findings.is_empty()) {
            let is_told = version.is_reviewed() || draft.ending.is_some();
            let (architect, critic) = (version.architect.as_ref(), version.critic.as_ref());
            for violation in version.reviews().flat_map(|(_, review)| &review.violations) {
                if is_told && !violations.contains(violation) {
                    violations.push(violation.clone());
                }
            }
            iterations.push(Iteration {
                iteration: iterations.len() + 1,
                draft_file: version_file(index),
                draft_summary: version.summary.clone(),
                architect_verdict: architect
                    .filter(|_| is_told || with_early_verdict)
                    .map(|it| it.verdict),
                architect_feedback: architect.filter(|_| is_told).map(|it| it.feedback.clone()),
                critic_verdict: critic.map(|review| review.verdict),
                critic_feedback: critic.map(|review| review.feedback.clone()),
            });
        }
        let brief = draft.brief.as_ref();
        let latest = draft.versions.last().map_or("", |version| &version.text);
        let mut questions = brief.iter().flat_map(|brief| &brief.open_questions);
        Self {
            task: draft.task.clone(),
            source_brief_spec: brief.and_then(|brief| brief.spec_path.clone()),
            source_brief_state: brief.and_then(|brief| brief.state_path.clone()),
            // The import adds those that the drafter left out.
            inherited_ambiguity_preserved: draft.state() == State::Complete
                || questions.all(|question| latest.contains(question)),
            boundary_violations: violations,
            iterations,
        }
    }
}

pub(crate) fn draft_view(ws: &Workspace, draft: &Draft) -> DraftView {
    DraftView {
        slug: draft.slug.clone(),
        state: draft.state(),
        running: is_draft_held(ws, draft),
        stop: draft.stop.clone(),
        max_iterations: draft.max_iterations,
        folder: ws.folder_of(&draft.slug).display().to_string(),
        draft_file: draft.versions.len().checked_sub(1).map(version_file),
        reviews: Reviews::of(draft, std::env::var_os("STACK_ROLE").is_none()),
    }
}

pub(crate) fn write_history(ws: &Workspace, draft: &Draft) -> Result<()> {
    let folder = ws.folder_of(&draft.slug);
    fs::create_dir_all(&folder).at(&folder)?;
    for (index, version) in draft.versions.iter().enumerate() {
        // A version never changes, and a person may be editing this copy of it.
        let path = folder.join(version_file(index));
        if !path.exists() {
            replace_file(&path, &version.text)?;
        }
    }
    let reviews = Reviews::of(draft, false);
    replace_file(&folder.join(REVIEWS), &format!("{:#}\n", serde_json::json!(reviews)))
}

/// Moves a drafted plan's history to the folder of its current slug.
pub(crate) fn gather_history(ws: &Workspace, plan: &Plan) -> Result<()> {
    let Some(mut draft) = stored_draft(ws, plan.id)? else { return Ok(()) };
    if draft.slug == plan.slug {
        return write_history(ws, &draft);
    }
    let (from, to) = (ws.folder_of(&draft.slug), ws.folder_of(&plan.slug));
    if all_drafts(ws)?.iter().any(|other| other.slug == plan.slug) || to.join(REVIEWS).exists() {
        ws.warn(format!(
            "{} holds another draft's history, so this plan's stays in {}",
            to.display(),
            from.display()
        ));
        return Ok(());
    }
    draft.slug = plan.slug.clone();
    put_draft(ws, &draft)?;
    for name in (0..draft.versions.len()).map(version_file).chain([REVIEWS.into()]) {
        // Whatever is missing is written again.
        let _ = fs::rename(from.join(&name), to.join(&name));
    }
    let _ = fs::remove_dir(from);
    write_history(ws, &draft)
}

/// Writes a file whole or not at all, keeping its permissions.
pub(crate) fn replace_file(path: &Path, content: &str) -> Result<()> {
    let mut new = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(path), |name| fs::File::create_new(name))
        .at(path)?;
    if let Ok(old) = fs::metadata(path) {
        new.as_file().set_permissions(old.permissions()).at(path)?;
    }
    new.write_all(content.as_bytes()).at(path)?;
    new.persist(path).map(drop).map_err(|failed| failed.error).at(path)
}
