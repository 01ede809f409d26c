//! `stack doctor`.

use console::style;

use crate::cli::reply::NextStep;
use crate::cli::style::{safe, safe_block, table};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::doctor::Health;
use crate::error::Result;

pub(in crate::cli) fn run(cx: &Context, fix: bool) -> Result<Reply> {
    let checkup = commands::doctor(cx.workspace()?, fix)?;
    let checks = checkup.checks.iter().map(|check| {
        let mark = if check.ok { style("✓").green() } else { style("!").yellow() };
        vec![format!("{mark} {}", check.name), safe(&check.detail)]
    });
    let mut lines = table(&checks.collect::<Vec<_>>());
    lines.push(String::new());
    for finding in &checkup.findings {
        let (mark, lead) = match finding.state {
            Health::Note => (style("·").dim(), ""),
            Health::Fixable => (style("✗").red(), "--fix will: "),
            Health::Fixed => (style("✓").green(), "fixed: "),
            Health::Broken => (style("✗").red(), ""),
        };
        lines.extend([
            format!("{mark} {}", safe(&finding.message)),
            format!("    {lead}{}", safe_block(&finding.remedy)),
        ]);
    }
    let failure = checkup.failure();
    lines.extend(failure.is_none().then(|| "The plans and git agree".into()));
    let reply = Reply::answer(lines, checkup);
    // Working out a next step would begin a recovery, which only `--fix` was asked for.
    Ok(if failure.is_some() { reply.then(NextStep::None).failing(failure) } else { reply })
}
