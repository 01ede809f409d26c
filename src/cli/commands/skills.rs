//! `stack skills`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::reply::NextStep;
use crate::cli::style::{clipped, safe, safe_block, table};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::engine::skills::Library;
use crate::error::{Code, Error, Result};

#[derive(clap::Subcommand)]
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
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let library = || Library::of(cx.workspace().ok());
        match self {
            Self::List => {
                let skills = library()?.all();
                let rows =
                    skills.iter().map(|it| vec![safe(&it.name), clipped(&it.description, 80)]);
                Ok(Reply::answer(table(&rows.collect::<Vec<_>>()), json!({ "skills": skills })))
            }
            Self::Show { skill } => {
                let skill = library()?.load(skill)?;
                Ok(Reply::verbatim(
                    &safe_block(&skill.text),
                    json!({ "skill": skill, "text": skill.text }),
                ))
            }
            Self::Install(args) => args.run(cx),
        }
    }
}

impl Install {
    fn run(&self, cx: &Context) -> Result<Reply> {
        let nowhere = |why: &str| {
            Error::new(Code::NotFound, why, "name a folder: `stack skills install DIR`")
        };
        let folders = match &self.dir {
            Some(dir) => vec![dir.clone()],
            None if self.user => commands::skills::agent_folders(
                &std::env::home_dir().ok_or_else(|| nowhere("there is no home folder"))?,
            ),
            None => commands::skills::agent_folders(
                cx.workspace()?
                    .project_root()
                    .ok_or_else(|| nowhere("a bare repository has no files"))?,
            ),
        };
        let files = commands::skills::install(&folders, self.force, cx.globals.dry_run)?;
        let lines = files.iter().map(|file| {
            format!("{} {}", if file.changed { "Wrote" } else { "Up to date:" }, safe(&file.path))
        });
        // Left untracked, they would be swept into the next phase's commit.
        let next = match self.dir.is_none() && !self.user && files.iter().any(|file| file.changed) {
            true => NextStep::Command(
                "git add ':/*/skills/stack-*' && git commit -m 'Add the stack skills'".into(),
            ),
            false => NextStep::None,
        };
        Ok(Reply::change(lines.collect(), json!({ "files": files })).then(next))
    }
}
