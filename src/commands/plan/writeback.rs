//! `stack plan writeback`: ticks what is done in the files that the plan came from.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::ticks::{Mark, Tick, with_ticks};
use crate::formats::{Document, progress};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::plans::source::{Origin, PlanSource};

#[derive(Debug, Default, Serialize)]
pub(crate) struct WrittenBack {
    /// The files that were changed or created.
    pub files: Vec<String>,
    /// The tasks that are now shown as done, or will be by `commands`.
    pub ticked: Vec<String>,
    /// What the user must run, where a planner's own program owns the file.
    pub commands: Vec<String>,
    /// The done tasks that the file has no checkbox for, or does not have.
    pub not_written: Vec<String>,
}

pub(crate) fn writeback(ws: &Workspace) -> Result<WrittenBack> {
    require_no_worker(ws, "write to the plan's file")?;
    let plan = ws.stack()?.plan;
    let origin = Origin::of(ws, &plan)?;
    let source =
        PlanSource::read(&origin.locate(ws, &plan)?, origin.part.clone()).map_err(|error| {
            let hint = hint!(
                "restore it or, if it has moved, run {} with all of the plan's files",
                Command::PlanImport.arg("FILE").flag(Flag::Update)
            );
            if error.code == Code::UnreadableFile {
                Error::new(error.code, error.message, hint)
            } else {
                error
            }
        })?;
    let mut document = source.parse(origin.format, Vec::new())?;
    document.ids.extend(origin.ids);
    let progress = progress(&plan, &document);
    let (mut result, mut replacements, mut created) =
        (WrittenBack::default(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for mark in progress.marks {
        match &mark.tick {
            Tick::Replace(replacement) => {
                replacements.entry(mark.file).or_default().push(replacement)
            }
            Tick::Command(words) => result.commands.push(shell_words::join(words)),
            Tick::File(name) => created.extend(
                source.beside(mark.file, name).map(|path| (path, summary(&document, mark))),
            ),
        }
    }
    // All are worked out before any is written, so that one refusal changes nothing.
    let edited = replacements.into_iter().map(|(at, replacements)| {
        let file = &source.files[at];
        Ok((file, with_ticks(&file.bytes, replacements).map_err(|error| file.blame(error))?))
    });
    for (file, bytes) in edited.collect::<Result<Vec<_>>>()? {
        file.path
            .iter()
            .filter(|_| !ws.dry_run)
            .try_for_each(|path| replace(path, &file.bytes, &bytes))?;
        result.files.push(file.name());
    }
    for (path, text) in created {
        if !ws.dry_run {
            fs::File::create_new(&path)
                .and_then(|mut file| file.write_all(text.as_bytes()))
                .at(&path)?;
        }
        result.files.push(path.display().to_string());
    }
    let name = source.name();
    if !progress.only_there.is_empty() {
        let (tasks, update) =
            (count(progress.only_there.len(), "task"), Command::PlanImport.flag(Flag::Update));
        ws.warn(hint!(
            "{name} has {tasks} done, which the plan has open; untick that there, or run {}",
            update
        ));
    }
    for (tasks, why) in [
        (&progress.unmarked, "has no checkbox or status for"),
        (&progress.missing, "does not have"),
    ] {
        if !tasks.is_empty() {
            let first = list(
                tasks
                    .iter()
                    .take(3)
                    .map(|text| format!("\"{}\"", console::truncate_str(text, 40, "…"))),
            );
            ws.warn(format!("{name} {why} {}, such as {first}", count(tasks.len(), "done task")));
        }
        result.not_written.extend(tasks.iter().map(|text| text.to_string()));
    }
    Ok(WrittenBack { ticked: progress.ticked.into_iter().map(str::to_owned).collect(), ..result })
}

/// The text of a file that shows, by being there, that the mark's tasks are done.
fn summary(document: &Document, mark: &Mark) -> String {
    let ids: HashSet<_> = mark.tasks.iter().collect();
    let tasks = document.plan.tickets.iter().flat_map(|it| &it.phases).flat_map(|it| &it.tasks);
    let lines: String =
        tasks.filter(|it| ids.contains(&it.id)).map(|it| format!("- {}\n", it.text)).collect();
    format!("# Summary\n\n## Accomplishments\n\n{lines}")
}

/// Replaces the file whole, keeping its mode and any link to it, unless it is no longer `old`.
fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let real = path.canonicalize().at(path)?;
    let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real)).at(path)?;
    file.write_all(new).at(path)?;
    file.as_file().set_permissions(fs::metadata(&real).at(path)?.permissions()).at(path)?;
    file.as_file().sync_all().at(path)?;
    if fs::read(&real).at(path)? != old {
        let message = format!("{} changed while it was being ticked", path.display());
        return Err(Error::new(Code::RefMoved, message, "run the command again"));
    }
    file.persist(&real).map(drop).map_err(|error| error.error).at(path)
}
