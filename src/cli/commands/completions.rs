//! `stack completions`.

use clap::builder::PossibleValuesParser;
use clap_complete::env::Shells;
use serde_json::json;

use crate::cli::{Context, Reply, complete, program};
use crate::error::{IoContext, Result};

#[derive(clap::Args)]
#[command(after_help = set_up())]
pub(in crate::cli) struct Args {
    /// The shell to complete in
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

fn set_up() -> String {
    let name = program().1;
    format!(
        "\
Load it when your shell starts, so that it always fits the installed program:
  ~/.bashrc                    source <({name} completions bash)
  ~/.zshrc, after compinit     source <({name} completions zsh)
  ~/.config/fish/config.fish   {name} completions fish | source"
    )
}

impl Args {
    pub fn run(&self, _: &Context) -> Result<Reply> {
        let ((path, name), mut script) = (program(), Vec::new());
        // One that was found on the PATH is looked for there again, and so survives an upgrade.
        let callback = match path.components().count() {
            1 => path,
            _ => std::path::absolute(&path).at(&path)?,
        };
        if let Some(shell) = Shells::builtins().completer(&self.shell) {
            let callback = callback.to_string_lossy();
            shell
                .write_registration(complete::VARIABLE, &name, &name, &callback, &mut script)
                .at(&self.shell)?;
        }
        let script = String::from_utf8_lossy(&script);
        Ok(Reply::verbatim(&script, json!({ "shell": self.shell, "script": script })))
    }
}
