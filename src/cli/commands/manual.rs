//! `stack manual`.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply, manual};
use crate::error::{IoContext, Result};
use crate::model::text::count;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Where the pages go: a `man1` folder that `man` searches
    #[arg(required_unless_present = "markdown")]
    dir: Option<PathBuf>,
    /// Print the whole command reference as markdown instead
    #[arg(long, conflicts_with = "dir")]
    markdown: bool,
}

impl Args {
    pub fn run(self, cx: &Context, root: clap::Command) -> Result<Reply> {
        let name = &cx.program;
        let Some(dir) = &self.dir else {
            let markdown = manual::markdown(root, name);
            return Ok(Reply::verbatim(&markdown, json!({ "markdown": markdown })));
        };
        let mut files = Vec::new();
        for (file, page) in manual::man_pages(root, name) {
            let path = dir.join(file);
            if !cx.globals.dry_run {
                fs::create_dir_all(dir).and_then(|()| fs::write(&path, page)).at(&path)?;
            }
            files.push(path.display().to_string());
        }
        let line =
            format!("Wrote {} to {}", count(files.len(), "man page"), safe(&dir.to_string_lossy()));
        let first = std::path::absolute(dir.join(format!("{name}.1"))).at(dir)?;
        let next = NextStep::Shell(format!("man {}", shell_words::quote(&first.to_string_lossy())));
        Ok(Reply::change(vec![line], json!({ "files": files })).then(next))
    }
}
