//! What a command is run with: the global flags, and the workspace once it asks for one.

use std::cell::OnceCell;
use std::io::IsTerminal;

use super::args::Globals;
use super::prompt;
use super::spinner::Spinner;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};

pub(super) struct Context<'a> {
    pub globals: &'a Globals,
    plan: Option<String>,
    workspace: OnceCell<Workspace>,
}

impl<'a> Context<'a> {
    pub fn new(globals: &'a Globals) -> Self {
        Self { globals, plan: globals.plan.clone(), workspace: OnceCell::new() }
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(workspace);
        }
        let spinner = Spinner::new(self.is_interactive(), self.globals.quiet);
        let mut workspace = Workspace::open(".")?
            .with_progress(Box::new(spinner))
            .with_dry_run(self.globals.dry_run);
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

    /// Goes on only with a yes, from `--yes` or from a person.
    pub fn confirm(&self, fact: &str, question: &str) -> Result<()> {
        if self.globals.yes || self.globals.dry_run {
            return Ok(());
        }
        if !self.is_interactive() {
            return Err(Error::new(Code::NeedsInput, fact, "pass `--yes` to go ahead"));
        }
        prompt::confirm(&format!("{fact}. {question}"))?.then_some(()).ok_or_else(prompt::cancelled)
    }

    /// For a command that would otherwise go ahead in spite of `--dry-run`.
    pub fn refuse_dry_run(&self) -> Result<()> {
        match self.globals.dry_run {
            true => {
                Err(Error::new(Code::Usage, "this command has no dry run", "leave `--dry-run` out"))
            }
            false => Ok(()),
        }
    }
}
