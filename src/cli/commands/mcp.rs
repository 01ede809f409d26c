//! `stack mcp`.

use std::io::IsTerminal;

use crate::cli::{Context, Reply, terminal};
use crate::error::{Code, Error, Result};
use crate::hint::{Flag, hint};

pub(in crate::cli) fn run(cx: &Context) -> Result<Reply> {
    cx.refuse_dry_run()?;
    if cx.globals.json {
        let message = "standard output is used for the protocol, so it cannot hold a JSON document";
        return Err(Error::new(Code::Usage, message, hint!("leave {} out", Flag::Json)));
    }
    if std::io::stdin().is_terminal() && !cx.globals.quiet {
        terminal::stderr_line("Waiting for an MCP client on standard input; Ctrl-D ends this.");
    }
    crate::mcp::serve(cx.globals.plan.as_deref())?;
    Ok(Reply::verbatim("", ()))
}
