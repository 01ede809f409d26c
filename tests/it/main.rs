//! The real binary, on real repositories and remotes. One test binary, to keep builds quick.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod adopt;
mod amend;
mod commit_phase;
mod conflicts;
mod forges;
mod gates;
mod harness;
mod hook_scripts;
mod hooks;
mod import;
mod interface;
mod land;
mod layers;
mod plain_git;
mod plans;
mod recovery;
mod restack;
mod reviews;
mod start;
mod submit;
mod sync;
mod teammates;
mod terminal;
mod undo;
