//! The `stack` command.

fn main() -> std::process::ExitCode {
    planstack::run(std::env::args_os())
}
