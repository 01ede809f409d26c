//! Skills: advice for whoever works on a ticket, each a `NAME/SKILL.md`. Two are built in.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::Plan;
use crate::model::text::{list, one_line};

pub(crate) const BUILT_IN: [(&str, &str); 2] =
    [("plan", include_str!("plan.md")), ("execute", include_str!("execute.md"))];

pub(crate) const FILE: &str = "SKILL.md";

/// Where agents look for skills, under a project's root or the home folder.
pub(crate) const AGENT_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

const OWN_FOLDER: &str = ".stack/skills";

/// How much of a skill is read: more would not fit an agent's context.
const SIZE_LIMIT: u64 = 256 * 1024;

#[derive(Debug, Serialize)]
pub(crate) struct Skill {
    pub name: String,
    pub description: String,
    /// Its file, in the folder of any files that it refers to. `None` for a built-in skill.
    pub path: Option<String>,
    /// Its instructions, without the front matter.
    #[serde(skip)]
    pub text: String,
}

impl Skill {
    fn parse(name: &str, path: Option<&Path>, source: &str) -> Self {
        #[derive(Deserialize)]
        struct FrontMatter {
            description: String,
        }
        let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let parts = source.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
        let (front, text) = parts.unwrap_or(("", &source));
        let front = serde_saphyr::from_str::<FrontMatter>(front);
        Self {
            name: name.to_owned(),
            description: front.map(|front| one_line(&front.description)).unwrap_or_default(),
            path: path.map(|path| path.display().to_string()),
            text: text.trim().to_owned(),
        }
    }

    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|(name, source)| Self::parse(name, None, source))
    }

    fn read(folder: &Path, name: &str) -> Option<Self> {
        // A plan or a clone may be untrusted, so neither a name nor a symlink may lead to other
        // files.
        Path::new(name).file_name().filter(|last| *last == name)?;
        let path = folder.join(name).join(FILE);
        let real =
            path.canonicalize().ok().filter(|real| real.ends_with(FILE) && real.is_file())?;
        let mut bytes = Vec::new();
        fs::File::open(real).ok()?.take(SIZE_LIMIT).read_to_end(&mut bytes).ok()?;
        Some(Self::parse(name, Some(&path), &String::from_utf8_lossy(&bytes)))
    }
}

/// The folders that skills are looked for in, after the built-in ones.
pub(crate) struct Library(Vec<PathBuf>);

impl Library {
    /// The skills of the user, and of the repository if there is one.
    pub fn of(workspace: Option<&Workspace>) -> Result<Self> {
        let (home, mut folders) = (std::env::home_dir(), Vec::new());
        if let Some(Workspace { repo, .. }) = workspace {
            let set = repo.config()?.all("stack.skillPath");
            folders.extend(set.iter().map(|path| match (path.strip_prefix("~/"), &home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => repo.command_dir().join(path),
            }));
        }
        for root in workspace.and_then(Workspace::project_root).into_iter().chain(home.as_deref()) {
            folders.extend([OWN_FOLDER].iter().chain(&AGENT_FOLDERS).map(|name| root.join(name)));
        }
        Ok(Self(folders))
    }

    pub fn find(&self, name: &str) -> Option<Skill> {
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
        built_in
            .map(|(name, source)| Skill::parse(name, None, source))
            .or_else(|| self.0.iter().find_map(|folder| Skill::read(folder, name)))
    }

    pub fn load(&self, name: &str) -> Result<Skill> {
        self.find(name).ok_or_else(|| {
            let known = list(self.all().iter().map(|skill| &skill.name));
            Error::new(
                Code::NotFound,
                format!("there is no skill `{name}`"),
                format!("the skills are: {known}; a file {OWN_FOLDER}/NAME/{FILE} adds one"),
            )
        })
    }

    /// The built-in skills, then the others by name.
    pub fn all(&self) -> Vec<Skill> {
        let entries = self.0.iter().flat_map(fs::read_dir).flatten().flatten();
        let names: BTreeSet<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let found = names.iter().filter_map(|name| self.find(name));
        Skill::built_in().chain(found.filter(|skill| skill.path.is_some())).collect()
    }
}

/// Warns of the unknown skills that a change gives to a ticket, or that it starts one with.
pub(super) fn warn_of_unknown_skills(
    ws: &Workspace,
    before: Option<&Plan>,
    after: &Plan,
) -> Result<()> {
    let mut skilled =
        after.tickets.iter().filter(|it| it.is_in_plan() && !it.skills.is_empty()).peekable();
    if skilled.peek().is_none() {
        return Ok(());
    }
    let old: HashMap<_, _> =
        before.iter().flat_map(|plan| &plan.tickets).map(|it| (it.id, it)).collect();
    let mut names = BTreeSet::new();
    for ticket in skilled {
        let was = old.get(&ticket.id).filter(|was| was.started_at == ticket.started_at);
        let is_new = |name: &&String| was.is_none_or(|was| !was.skills.contains(name));
        names.extend(ticket.skills.iter().filter(is_new));
    }
    if !names.is_empty() {
        let library = Library::of(Some(ws))?;
        names.retain(|name| library.find(name).is_none());
    }
    if !names.is_empty() {
        let (noun, names) = (if names.len() == 1 { "skill" } else { "skills" }, list(names));
        ws.warn(hint!(
            "unknown {noun}: {names}; {} shows those that an agent can load",
            Command::SkillsList
        ));
    }
    Ok(())
}
