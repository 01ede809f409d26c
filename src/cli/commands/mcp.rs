//! `stack mcp`.

use std::io::IsTerminal;

use crate::cli::{Context, Reply, output};
use crate::error::{Code, Error, Result};

#[derive(clap::Args)]
#[command(
    after_help = "An agent starts this itself. Approving, accepting and trusting are not among its tools."
)]
pub(in crate::cli) struct Args {}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        cx.refuse_dry_run()?;
        if cx.globals.json {
            let message = "standard output carries the protocol, and no other document";
            return Err(Error::new(Code::Usage, message, "leave `--json` out"));
        }
        if std::io::stdin().is_terminal() && !cx.globals.quiet {
            output::tell("Waiting for an MCP client on standard input; Ctrl-D ends this.");
        }
        crate::mcp::serve(cx.globals.plan.as_deref())?;
        Ok(Reply::verbatim("", ()))
    }
}
