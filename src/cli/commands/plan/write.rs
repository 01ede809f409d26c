//! `stack plan render`, `export` and `graph`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::plan::render;
use crate::error::Result;
use crate::formats::Format;

#[derive(clap::Args)]
pub(in crate::cli) struct Render {
    /// Print the text, and write no file
    #[arg(long)]
    stdout: bool,
}

impl Render {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let rendered = render(cx.workspace()?, !self.stdout && !cx.globals.dry_run)?;
        let text = rendered.path.clone().unwrap_or_else(|| rendered.markdown.clone());
        Ok(Reply::verbatim(&text, rendered))
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Export {
    /// [default: stack; with --json, json]
    #[arg(long, value_parser = PossibleValuesParser::new(["stack", "tasks", "json"]).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
}

impl Export {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let format =
            self.format.unwrap_or(if cx.globals.json { Format::Json } else { Format::Stack });
        let text = commands::plan::export(cx.workspace()?, format)?;
        let document =
            (format == Format::Json).then(|| serde_json::from_str::<Value>(&text).ok()).flatten();
        let document = document.unwrap_or_else(|| json!({ "format": format, "markdown": text }));
        Ok(Reply::verbatim(&text, document))
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum GraphFormat {
    #[default]
    Text,
    Mermaid,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Graph {
    /// How to draw it
    #[arg(long, value_enum, default_value_t)]
    format: GraphFormat,
}

impl Graph {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let graph = commands::plan::graph(cx.workspace()?)?;
        let text = match self.format {
            GraphFormat::Text => graph.text.clone(),
            GraphFormat::Mermaid => graph.mermaid.clone(),
        };
        Ok(Reply::verbatim(&text, graph))
    }
}
