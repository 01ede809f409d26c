//! Running the user's editor, as git would choose it.

use std::path::Path;
use std::process::Stdio;

use super::Repo;
use crate::error::{Code, Error, IoContext, Result};
use crate::sys;

impl Repo {
    /// Opens `file` in the editor that git would use.
    pub fn edit(&self, file: &Path, attended: bool) -> Result<()> {
        let chosen =
            std::env::var_os("GIT_EDITOR").is_some() || self.config()?.get("core.editor").is_some();
        let named = ["VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some());
        let editor =
            self.git("var").arg("GIT_EDITOR").line().ok().filter(|_| attended || chosen || named);
        let editor = editor.ok_or_else(|| {
            Error::new(
                Code::NeedsInput,
                "there is no terminal to open an editor on",
                "set GIT_EDITOR, or pass the text as an option",
            )
        })?;
        let mut command = sys::shell(&format!("{editor} \"$@\""));
        self.prepare_command(&mut command, self.command_dir());
        command.arg(&editor).arg(file).stdout(std::io::stderr());
        if !attended {
            command.stdin(Stdio::null());
        }
        match command.status().at("sh")?.success() {
            true => Ok(()),
            false => Err(Error::new(
                Code::Cancelled,
                format!("the editor `{editor}` failed, so nothing was changed"),
                "choose another with `git config core.editor COMMAND`",
            )),
        }
    }
}
