//! A file for each command: its arguments, the operation it calls, and the text of its result.

pub(super) mod adopt;
pub(super) mod amend;
pub(super) mod commit_phase;
pub(super) mod completions;
pub(super) mod r#continue;
pub(super) mod create;
pub(super) mod demo;
pub(super) mod diff;
pub(super) mod doctor;
pub(super) mod feedback;
pub(super) mod forge;
pub(super) mod get;
pub(super) mod history;
pub(super) mod hooks;
pub(super) mod log;
pub(super) mod manual;
pub(super) mod mcp;
pub(super) mod phase;
pub(super) mod plan;
pub(super) mod run;
pub(super) mod skills;
pub(super) mod split;
pub(super) mod start;
pub(super) mod status;
pub(super) mod submit;
pub(super) mod switch;
pub(super) mod sync;
pub(super) mod task;
pub(super) mod ticket;
pub(super) mod verify;

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Parses an enum of a lower layer, listing its names in `--help`.
fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// The value that a flag and its opposite set, if either is given.
fn on_or_off(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}
