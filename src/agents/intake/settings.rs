//! The settings of `plan intake`.

use std::time::Duration;

use crate::engine::Workspace;
use crate::error::Result;
use crate::team::epics::Labels;

const DAY: u32 = 24 * 3600;

pub(super) struct IntakeSettings {
    pub labels: Labels,
    /// A project board's address, and the status that an issue must have on it.
    pub board: Option<(String, String)>,
    /// How long an issue waits for a person.
    pub patience: Duration,
    /// How long a pass that has died keeps other clones off its issue.
    pub lease: Duration,
    pub dry_run: bool,
}

pub(super) fn intake_settings(ws: &Workspace) -> Result<IntakeSettings> {
    let config = ws.repo.config()?;
    let ready = config.get("stack.boardStatus").unwrap_or("Ready");
    Ok(IntakeSettings {
        labels: Labels::read(ws)?,
        board: config.get("stack.board").map(|board| (board.to_owned(), ready.to_owned())),
        patience: config.seconds("stack.intakeTimeout", 14 * DAY)?,
        lease: config.seconds("stack.intakeLease", DAY / 6)?,
        dry_run: ws.dry_run,
    })
}
