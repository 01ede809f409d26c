//! The files that one plan comes from: one, several, or those in a folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::file::PlanFile;
use crate::engine::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::ticks::Tick;
use crate::formats::{self, Document, Format, MAX_BYTES, ReadOptions};
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::model::{Plan, PlanId, TaskStatus, TicketId};
use crate::store::RecordKind;

const MAX_FILES: usize = 10_000;

/// Folders that a planner keeps beside its plans, or that hold none.
const SKIPPED: [&str; 6] = ["archive", "drafts", "templates", "node_modules", "target", ".git"];

pub(crate) struct PlanSource {
    /// As the user gave them.
    pub paths: Vec<PathBuf>,
    pub files: Vec<PlanFile>,
    /// The Task Master tag or beads epic to read.
    pub part: Option<String>,
    /// The files of a folder that are not part of its plan.
    left_out: Vec<String>,
}

impl From<PlanFile> for PlanSource {
    fn from(file: PlanFile) -> Self {
        Self {
            paths: Vec::from_iter(file.path.clone()),
            files: vec![file],
            part: None,
            left_out: Vec::new(),
        }
    }
}

impl PlanSource {
    pub fn read(paths: &[PathBuf], part: Option<String>) -> Result<Self> {
        let mut source =
            Self { paths: paths.to_vec(), files: Vec::new(), part, left_out: Vec::new() };
        let (mut size, mut seen) = (0, HashSet::new());
        let mut read = |path: &Path| {
            let file = PlanFile::read(path)?;
            size += file.text.chars().count();
            require(size <= MAX_BYTES, "the files together are larger than the limit of 10 MB")
                .map(|()| file)
        };
        for path in paths {
            let files = match path.is_dir() {
                true => plans_in(path, &mut read, &mut source.left_out)?,
                false => vec![read(path)?],
            };
            let is_new = |it: &PlanFile| {
                seen.insert(it.path.as_ref().and_then(|path| path.canonicalize().ok()))
            };
            source.files.extend(files.into_iter().filter(is_new));
        }
        source.paths.retain(|path| path != Path::new("-"));
        Ok(source)
    }

    pub fn name(&self) -> String {
        match &self.files[..] {
            [file] => file.name(),
            _ => list(self.paths.iter().take(3).map(|path| path.display())),
        }
    }

    /// What to say of the files that were left out.
    pub fn warning(&self) -> Option<String> {
        let (names, more) =
            (list(self.left_out.iter().take(10)), self.left_out.len().saturating_sub(10));
        let more = if more > 0 { format!(", and {more} more") } else { String::new() };
        let files = count(self.left_out.len(), "file");
        (!names.is_empty())
            .then(|| format!("left out {files}, not in the format of the others: {names}{more}"))
    }

    pub fn parse(&self, format: Option<Format>, single_owner: Vec<String>) -> Result<Document> {
        let options =
            ReadOptions { file_name: None, format, single_owner, part: self.part.as_deref() };
        let mut document = match &self.files[..] {
            [file] => file.parse(options)?,
            files => {
                let texts = Vec::from_iter(files.iter().map(|file| (file.name(), &*file.text)));
                let title = self.title();
                formats::read_several(
                    &texts,
                    &ReadOptions { file_name: title.as_deref(), ..options },
                )?
            }
        };
        self.tick_by_files(&mut document);
        Ok(document)
    }

    /// The name of the folder, passing over one such as `tasks` that says nothing.
    fn title(&self) -> Option<String> {
        let first = self.paths.first()?.canonicalize().ok()?;
        let names = first
            .ancestors()
            .skip(usize::from(!first.is_dir()))
            .filter_map(|it| it.file_name()?.to_str());
        let is_plain = |name: &&str| {
            matches!(*name, "tasks" | "plans" | "phases" | "docs") || name.starts_with('.')
        };
        names.into_iter().find(|name| !is_plain(name)).map(str::to_owned)
    }

    /// The path of the file `name`, beside the file number `file`.
    pub fn beside(&self, file: usize, name: &str) -> Option<PathBuf> {
        Some(self.files[file].path.as_ref()?.with_file_name(name))
    }

    /// Ticks the tasks that another file shows as done, by being there.
    fn tick_by_files(&self, document: &mut Document) {
        let mut done = HashSet::new();
        document.marks.retain(|mark| match &mark.tick {
            Tick::File(name) if self.beside(mark.file, name).is_some_and(|it| it.exists()) => {
                done.extend(mark.tasks.iter().copied());
                false
            }
            _ => true,
        });
        let phases = document.plan.tickets.iter_mut().flat_map(|ticket| &mut ticket.phases);
        for task in phases.flat_map(|phase| &mut phase.tasks).filter(|task| done.contains(&task.id))
        {
            task.status = TaskStatus::Done;
        }
    }
}

fn require(is_within: bool, message: &str) -> Result<()> {
    let refusal =
        || Error::new(Code::InvalidPlanFile, message, "give fewer files, or a folder further down");
    is_within.then_some(()).ok_or_else(refusal)
}

/// The folder's files in its most common format. Outlines count only if it has nothing else.
fn plans_in(
    folder: &Path,
    read: &mut impl FnMut(&Path) -> Result<PlanFile>,
    left_out: &mut Vec<String>,
) -> Result<Vec<PlanFile>> {
    let walk = WalkDir::new(folder)
        .sort_by(|a, b| alphanumeric_sort::compare_os_str(a.file_name(), b.file_name()));
    let is_wanted = |it: &walkdir::DirEntry| {
        it.depth() == 0 || !SKIPPED.iter().any(|name| it.file_name() == *name)
    };
    let (mut found, mut first_error) = (Vec::new(), None);
    for entry in walk.into_iter().filter_entry(is_wanted) {
        let path = entry.map_err(std::io::Error::from).at(folder)?.into_path();
        if path.is_file()
            && path.extension().is_some_and(|it| {
                ["md", "markdown", "json", "jsonl"].iter().any(|known| it == *known)
            })
        {
            require(found.len() < MAX_FILES, "the folder has more than the limit of 10,000 files")?;
            let file = match read(&path) {
                Err(error) if error.message.contains("limit of") => return Err(error),
                file => file,
            };
            let plan = file.and_then(|file| Ok((file.parse(ReadOptions::default())?, file)));
            let plan = plan.map_err(|error| _ = first_error.get_or_insert(error)).ok();
            found.push((
                path,
                plan.filter(|(it, _)| !it.plan.tickets.is_empty())
                    .map(|(it, file)| (it.format, file)),
            ));
        }
    }
    let formats = Vec::from_iter(found.iter().filter_map(|(_, plan)| Some(plan.as_ref()?.0)));
    let mut counts: HashMap<Format, usize> = HashMap::new();
    formats.iter().for_each(|&format| *counts.entry(format).or_default() += 1);
    let Some(&format) = formats.iter().rev().max_by_key(|&it| (*it != Format::Outline, counts[it]))
    else {
        let (message, hint) = (
            format!("{} has no plan file", folder.display()),
            "give a folder of .md, .json or .jsonl plans",
        );
        return Err(first_error.unwrap_or_else(|| Error::new(Code::UnreadableFile, message, hint)));
    };
    let own = found.into_iter().filter_map(|(path, plan)| {
        let file = plan.filter(|it| it.0 == format).map(|it| it.1);
        left_out.extend(
            file.is_none()
                .then(|| path.strip_prefix(folder).unwrap_or(&path).display().to_string()),
        );
        file
    });
    Ok(own.collect())
}

/// How a plan was imported, so that an update and a writeback read the same.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// From the work tree's root, if they are inside it.
    pub paths: Vec<String>,
    pub format: Option<Format>,
    pub part: Option<String>,
    pub skip_done: bool,
    /// The planner's id of each ticket that has one.
    pub ids: HashMap<TicketId, String>,
}

impl Origin {
    pub fn of(ws: &Workspace, plan: &Plan) -> Result<Self> {
        let stored = ws.store.record(RecordKind::Origins, &plan.id.to_string())?;
        Ok(stored.unwrap_or_else(|| Self {
            paths: Vec::from_iter(plan.imported_from.clone()),
            ..Self::default()
        }))
    }

    pub fn store(&self, ws: &Workspace, plan: PlanId) -> Result<()> {
        if ws.dry_run || self.paths.is_empty() {
            return Ok(());
        }
        ws.store.set_record(RecordKind::Origins, &plan.to_string(), self)
    }

    pub fn paths_of(repo: &Repo, source: &PlanSource) -> Vec<String> {
        let stored = |path: &PathBuf| {
            let whole = path.canonicalize().ok().filter(|it| it.is_file() || it.is_dir())?;
            let inside = if path.is_dir() { repo.relative(&whole) } else { repo.relative(path) };
            inside.ok()?.unwrap_or(whole).into_os_string().into_string().ok()
        };
        source.paths.iter().filter_map(stored).collect()
    }

    /// The first path, if the work tree has it.
    pub fn path_in_repository(&self) -> Option<String> {
        self.paths.first().filter(|path| Path::new(path).is_relative()).cloned()
    }

    /// The plan's files, in this work tree.
    pub fn locate(&self, ws: &Workspace, plan: &Plan) -> Result<Vec<PathBuf>> {
        if self.paths.is_empty() {
            let update = Command::PlanImport.arg("FILE").flag(Flag::Update);
            let message = format!("plan {} was not imported from a file in this clone", plan.slug);
            return Err(Error::new(Code::NotFound, message, hint!("{} ties it to one", update)));
        }
        let root = ws.repo.root().unwrap_or(Path::new(""));
        Ok(self.paths.iter().map(|path| as_typed(root.join(path))).collect())
    }
}

/// `path` from the current folder, if it is below that.
pub(crate) fn as_typed(path: PathBuf) -> PathBuf {
    let below = std::env::current_dir()
        .ok()
        .and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()));
    below.filter(|it| !it.as_os_str().is_empty()).unwrap_or(path)
}
