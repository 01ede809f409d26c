//! What every command gets: the global flags, and a workspace that is opened on first use.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::path::PathBuf;

use super::prompt;
use super::spinner::Spinner;
use super::style::Color;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Flag, hint};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Globals {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folder: Vec<PathBuf>,
    /// Work on this plan, not the current one
    #[arg(long, value_name = "SLUG", global = true)]
    pub plan: Option<String>,
    /// Print exactly one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n', global = true)]
    pub dry_run: bool,
    /// Answer yes to confirmations
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Print only what was asked for, warnings and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// auto (respects NO_COLOR), always or never
    #[arg(long, value_name = "WHEN", global = true, value_enum, default_value_t)]
    #[arg(hide_possible_values = true)]
    pub color: Color,
}

pub(super) struct Context {
    pub globals: Globals,
    /// The name that `stack` is installed under. Suggested commands must use it.
    pub program: String,
    plan: Option<String>,
    workspace: OnceCell<Workspace>,
}

impl Context {
    pub fn new(globals: Globals, program: String) -> Self {
        Self { plan: globals.plan.clone(), globals, program, workspace: OnceCell::new() }
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(workspace);
        }
        let spinner = Spinner::new(self.is_interactive(), self.globals.quiet, self.globals.yes);
        let mut workspace = Workspace::open(".")?
            .with_progress(Box::new(spinner))
            .with_dry_run(self.globals.dry_run);
        workspace.may_rewrite_pushed = self.globals.yes;
        if let Some(slug) = &self.plan {
            workspace = workspace.with_plan(slug);
        }
        Ok(self.workspace.get_or_init(|| workspace))
    }

    pub fn opened(&self) -> Option<&Workspace> {
        self.workspace.get()
    }

    pub fn choose_plan(&mut self, slug: &str) {
        self.plan = Some(slug.to_owned());
        self.workspace.take();
    }

    /// Whether there is a person to ask.
    pub fn is_interactive(&self) -> bool {
        !self.globals.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Fails unless `--yes` was given or the user answers yes.
    pub fn confirm(&self, fact: &str, question: &str) -> Result<()> {
        if self.globals.yes || self.globals.dry_run {
            return Ok(());
        }
        if !self.is_interactive() {
            return Err(Error::new(
                Code::NeedsInput,
                fact,
                hint!("pass {} to go ahead", Flag::Yes),
            ));
        }
        prompt::confirm(&format!("{fact}. {question}"))?.then_some(()).ok_or_else(prompt::cancelled)
    }

    /// For a command that cannot do a dry run.
    pub fn refuse_dry_run(&self) -> Result<()> {
        if self.globals.dry_run {
            let hint = hint!("leave {} out", Flag::DryRun);
            return Err(Error::new(Code::Usage, "this command has no dry run", hint));
        }
        Ok(())
    }
}
