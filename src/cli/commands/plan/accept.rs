//! To be written.

use crate::cli::{Context, Reply};
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        Ok(Reply::edited(cx.workspace()?.accept_plan()?))
    }
}
