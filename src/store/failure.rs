//! Errors for SQLite failures, which tell a damaged file from a problem with the machine.

use std::fmt::Display;

use rusqlite::ErrorCode;

use crate::error::{Code, Error};

const REBUILD: &str = "`stack doctor --fix` sets it aside and rebuilds the plans from their copy; commits are not affected";

pub(super) fn damaged(cause: &dyn Display) -> Error {
    Error::new(Code::Database, format!("the plan database is damaged: {cause}"), REBUILD)
}

pub(super) fn is_damage(error: &Error) -> bool {
    error.hint == REBUILD
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let hint = match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "free some space on the disk that has the git folder, or raise its quota"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "check the permissions of stack/state.db in the git folder, and the free disk space"
            }
            Some(
                ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
                | ErrorCode::FileLockingProtocolFailed,
            ) => "close whatever else has stack/state.db in the git folder open, then try again",
            Some(ErrorCode::OutOfMemory | ErrorCode::TooBig | ErrorCode::ConstraintViolation) => {
                "nothing was stored; `stack doctor` checks the database"
            }
            _ => return damaged(&cause),
        };
        Self::new(Code::Database, format!("cannot use the plan database: {cause}"), hint)
    }
}
