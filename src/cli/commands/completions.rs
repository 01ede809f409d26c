//! `stack completions`.

use clap::builder::PossibleValuesParser;
use clap_complete::env::Shells;
use serde_json::json;

use crate::cli::{Context, Reply, program_name};
use crate::error::{IoContext, Result};

/// The script sets this variable to the name of the shell.
pub(in crate::cli) const VARIABLE: &str = "STACK_COMPLETE";

#[derive(clap::Args)]
#[command(after_help = set_up())]
pub(in crate::cli) struct Args {
    /// The shell to complete in
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

fn set_up() -> String {
    let name = program_name(std::env::args_os().next().as_ref());
    format!(
        "\
Load it when your shell starts, so that it always matches the installed program:
  ~/.bashrc                    source <({name} completions bash)
  ~/.zshrc, after compinit     source <({name} completions zsh)
  ~/.config/fish/config.fish   {name} completions fish | source"
    )
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let (name, mut script) = (&cx.program, Vec::new());
        // A bare name is looked up on the PATH each time, so it still works after an upgrade.
        let callback = match path.components().count() {
            1 => path,
            _ => std::path::absolute(&path).at(&path)?,
        };
        if let Some(shell) = Shells::builtins().completer(&self.shell) {
            let callback = callback.to_string_lossy();
            shell
                .write_registration(VARIABLE, name, name, &callback, &mut script)
                .at(&self.shell)?;
        }
        let script = String::from_utf8_lossy(&script);
        Ok(Reply::verbatim(&script, json!({ "shell": self.shell, "script": script })))
    }
}
