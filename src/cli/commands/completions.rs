//! To be written.

use crate::cli::{Context, Reply};
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

impl Args {
    pub fn run(&self, _: &Context) -> Result<Reply> {
        todo!()
    }
}
