//! Errors for SQLite failures, which tell a damaged file from a problem with the machine.

use std::fmt::Display;

use rusqlite::ErrorCode;

use crate::error::{Code, Error};
use crate::hint::{Arguments, Command, Flag, Hint, hint};

fn rebuild_hint() -> Hint {
    let doctor = Command::Doctor.flag(Flag::Fix);
    hint!(
        "{} moves it away and rebuilds the plans from their copy; commits are not affected",
        doctor
    )
}

pub(super) fn damaged(cause: &dyn Display) -> Error {
    Error::new(Code::Database, format!("the plan database is damaged: {cause}"), rebuild_hint())
}

pub(super) fn is_damage(error: &Error) -> bool {
    error.typed_hint() == rebuild_hint()
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let error = |hint| {
            Self::new(Code::Database, format!("cannot use the plan database: {cause}"), hint)
        };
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
                return error(hint!("nothing was stored; {} checks the database", Command::Doctor));
            }
            _ => return damaged(&cause),
        };
        error(hint.into())
    }
}
