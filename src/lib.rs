//! Turns a plan into stacked git branches: a branch per ticket, a commit per phase.
//!
//! This is the library under the `stack` command. It offers the plan [`model`], branch [`naming`],
//! the plan file [`formats`], and a [`Workspace`] that reads a repository's plans.

mod agents;
mod cli;
mod commands;
mod engine;
mod error;
mod fault;
mod forge;
pub mod formats;
mod git;
mod hint;
mod hooks;
mod mcp;
pub mod model;
mod plans;
mod progress;
mod store;
mod sys;
mod team;
mod txn;

pub use cli::run;
pub use engine::Workspace;
pub use error::{Code, Error, Kind, Result};
pub use model::naming;
