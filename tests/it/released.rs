//! Today's binary keeps the released interface, and reads what the released binary stored.
//!
//! The same tests write the record in `tests/released/` and check it: see the README there.

mod api;
mod commands;
mod environment;
mod error_codes;
mod json;
mod mcp;
mod paused;
mod record;
mod repositories;
mod scenario;
mod stored;
