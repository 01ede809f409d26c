//! `stack doctor`.

use console::style;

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
    let mut lines = table(checks);
    lines.push(String::new());
    for finding in &checkup.findings {
        let (mark, prefix) = match finding.state {
            Health::Note => (style("·").dim(), ""),
            Health::Fixable => (style("✗").red(), "--fix will: "),
            Health::Fixed => (style("✓").green(), "fixed: "),
            Health::Broken => (style("✗").red(), ""),
        };
        lines.extend([
            format!("{mark} {}", safe(&finding.message)),
            format!("    {prefix}{}", safe_block(&finding.remedy)),
        ]);
    }
    let failure = checkup.failure();
    lines.extend(failure.is_none().then(|| "The plans and git agree".into()));
    Ok(Reply::answer(lines, checkup).failing(failure))
}
