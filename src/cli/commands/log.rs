//! `stack log`.

use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::error::Result;

pub(in crate::cli) fn run(cx: &Context) -> Result<Reply> {
    let log = commands::log(cx.workspace()?)?;
    Ok(Reply::answer(
        screens::log::draw(&log, true).into_iter().map(|(line, _)| line).collect(),
        log,
    ))
}
