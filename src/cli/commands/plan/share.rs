//! To be written.

use crate::cli::{Context, Reply};
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Push {}

impl Push {
    pub fn run(&self, _: &Context) -> Result<Reply> {
        todo!()
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Pull {}

impl Pull {
    pub fn run(&self, _: &Context) -> Result<Reply> {
        todo!()
    }
}
