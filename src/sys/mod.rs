//! All Unix-specific code, so that a port has one place to change.

pub(crate) mod any_path;
mod files;
mod memory;
mod process;
mod signals;

pub(crate) use files::{
    NULL_DEVICE, create_executable, create_private_file, create_private_folder, has_other_names,
    is_executable, is_orphan, is_same_file, os_str, path_from_bytes,
};
pub(crate) use memory::keep_freed_memory;
pub(crate) use process::{
    Ending, is_not_a_program, run_with_timeout, run_with_watchdog, set_variables, shell,
    shell_script,
};
#[cfg(debug_assertions)]
pub(crate) use signals::kill_self;
pub(crate) use signals::{
    BlockedSignals, DeferredSignals, is_interrupted, survive_file_size_limit,
};
