//! The real binary, on real repositories and remotes. One test binary, to keep builds quick.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod adopt;
mod amend;
mod checks;
mod commit_phase;
mod concurrency;
mod conflicts;
mod draft;
mod epics;
mod faults;
mod forges;
mod gates;
mod harness;
mod hints;
mod hook_scripts;
mod hooks;
mod import;
mod intake;
mod interface;
mod kept_edits;
mod land;
mod layers;
mod manual;
mod mcp;
mod plain_git;
mod plan_text;
mod plans;
mod races;
mod random_use;
mod recovery;
mod released;
mod restack;
mod reviews;
mod reword;
mod run;
mod setups;
mod share;
mod skills;
mod start;
mod submit;
mod sync;
mod teammates;
mod terminal;
mod undo;
