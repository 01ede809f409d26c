//! Turns a plan into stacked git branches: a branch per ticket, a commit per phase.

mod error;
pub mod formats;
pub mod model;

pub use error::{Code, Error, Kind, Result};
pub use model::naming;
