//! `stack skills`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::style::{clipped, safe, safe_block, table};
use crate::cli::{Context, NextStep, Reply};
use crate::commands::skills::{agent_folders, install};
use crate::engine::skills::Library;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command::SkillsInstall, hint};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// List the skills that a ticket can name
    List,
    /// Print a skill's instructions
    Show {
        /// A name from `stack skills list`
        skill: String,
    },
    /// Write the built-in skills as SKILL.md files, where agents find them
    Install(Install),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Install {
    /// A folder of skills [default: the project's .agents/skills and .claude/skills]
    dir: Option<PathBuf>,
    /// Use those two folders in your home folder, for every project
    #[arg(long, conflicts_with = "dir")]
    user: bool,
    /// Replace files that differ
    #[arg(long, short)]
    force: bool,
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let library = || Library::of(cx.workspace().ok());
        match self {
            Self::List => {
                let skills = library()?.all();
                let rows =
                    skills.iter().map(|it| vec![safe(&it.name), clipped(&it.description, 80)]);
                Ok(Reply::answer(table(rows), json!({ "skills": skills })))
            }
            Self::Show { skill } => {
                let skill = library()?.load(&skill)?;
                let document = json!({ "skill": skill, "text": skill.text });
                Ok(Reply::verbatim(&safe_block(&skill.text), document))
            }
            Self::Install(args) => args.run(cx),
        }
    }
}

impl Install {
    fn run(self, cx: &Context) -> Result<Reply> {
        let hint = hint!("name a folder: {}", SkillsInstall.arg("DIR"));
        let not_found = |message: &str| Error::new(Code::NotFound, message, hint);
        let folders = match &self.dir {
            Some(dir) => vec![dir.clone()],
            None if self.user => agent_folders(
                &std::env::home_dir().ok_or_else(|| not_found("there is no home folder"))?,
            ),
            None => {
                let root = cx.workspace()?.project_root();
                agent_folders(root.ok_or_else(|| not_found("a bare repository has no files"))?)
            }
        };
        let files = install(&folders, self.force, cx.globals.dry_run)?;
        let lines = files.iter().map(|file| {
            format!("{} {}", if file.changed { "Wrote" } else { "Up to date:" }, safe(&file.path))
        });
        // If they stay untracked, the next phase's commit would include them.
        let commit = "git add ':/*/skills/stack-*' && git commit -m 'Add the stack skills'";
        let needs_commit =
            self.dir.is_none() && !self.user && files.iter().any(|file| file.changed);
        let next = if needs_commit { NextStep::Shell(commit.into()) } else { NextStep::None };
        Ok(Reply::change(lines.collect(), json!({ "files": files })).then(next))
    }
}
