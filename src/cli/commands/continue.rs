//! `stack continue`.

use serde_json::json;

use crate::agents::resolve::propose;
use crate::cli::style::safe_block;
use crate::cli::{Context, Reply, terminal};
use crate::commands;
use crate::error::{Code, Result};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Accept files that still contain conflict markers
    #[arg(long)]
    allow_markers: bool,
    /// Have claude, codex, gemini or a shell command resolve it, and show the result first
    #[arg(long, value_name = "CMD", conflicts_with = "allow_markers")]
    agent: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        if let Some(command) = &self.agent {
            cx.refuse_dry_run()?;
            let proposal = propose(ws, command)?;
            if !cx.globals.json {
                terminal::print(&format!("{}\n", safe_block(proposal.diff.trim_end())));
            }
            match cx.confirm("the agent's resolution is not taken yet", "Take its resolution?") {
                Err(error) if error.code == Code::Cancelled => {
                    return proposal.discard(ws).and(Err(error));
                }
                Err(error) => {
                    return Ok(Reply::answer(Vec::new(), json!({ "diff": proposal.diff }))
                        .failing(Some(error)));
                }
                Ok(()) => proposal.take(ws)?,
            }
        }
        commands::r#continue(ws, self.allow_markers).map(|it| Reply::rewritten(it, "Done"))
    }
}
