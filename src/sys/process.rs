//! Runs external programs, which may hang, write endless output or leave child processes running.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::signals::{DeferredSignals, is_interrupted};

/// How much of the end of a program's output is kept.
const OUTPUT_LIMIT: usize = 64 * 1024;
const VARIABLE_LIMIT: usize = 32 * 1024;
/// How long a program has to clean up after SIGTERM.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// How a program ended.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Interrupted,
}

pub(crate) struct Finished {
    pub ending: Ending,
    /// The last part of its standard output and standard error, combined.
    pub output: Vec<u8>,
}

impl Ending {
    /// Whether the shell says that it could not find or start the command.
    pub fn is_not_started(self) -> bool {
        matches!(self, Self::Exited(status) if matches!(status.code(), Some(126 | 127)))
    }

    /// What went wrong, worded to follow the program's name; `None` for success.
    pub fn failure(self) -> Option<String> {
        match self {
            Self::Exited(status) if status.success() => None,
            Self::Exited(status) => Some(match status.code() {
                Some(code) => format!("exited with status {code}"),
                None => format!("was ended by {status}"),
            }),
            Self::TimedOut(limit) => Some(format!("timed out after {} s", limit.as_secs())),
            Self::Interrupted => Some("was interrupted".into()),
        }
    }
}

/// A command line for the shell, run as written.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

/// Runs a file as a shell script, whatever its first line.
pub(crate) fn shell_script(path: &Path) -> Command {
    let mut command = Command::new("sh");
    command.arg(path);
    command
}

/// Sets environment variables, truncated to a size that the system accepts.
pub(crate) fn set_variables<'a>(
    command: &mut Command,
    variables: impl IntoIterator<Item = (&'a String, &'a String)>,
) {
    for (name, value) in variables {
        let end = (0..=VARIABLE_LIMIT.min(value.len())).rfind(|&end| value.is_char_boundary(end));
        command.env(name, value[..end.unwrap_or(0)].replace('\0', ""));
    }
}

/// Runs `command` for at most `limit`, then kills its process group.
///
/// `on_output` gets its standard error, and also its standard output if `stdout` is `None`.
pub(crate) fn run_with_timeout(
    command: Command,
    stdout: Option<std::fs::File>,
    limit: Duration,
    on_output: impl FnMut(&[u8]),
) -> io::Result<Finished> {
    run_in_group(command, None, stdout, limit, on_output)
}

/// Like [`run_with_timeout`], but the process group is also killed when `command` ends, and when this
/// process ends, even by SIGKILL.
pub(crate) fn run_with_watchdog(
    command: Command,
    stdout: Option<std::fs::File>,
    limit: Duration,
    on_output: impl FnMut(&[u8]),
) -> io::Result<Finished> {
    // The watchdog leads the group, and kills it when our end of its stdin closes. A drop guard
    // does not run on SIGKILL, and Linux's parent-death signal does not reach grandchildren.
    let mut watchdog = shell("trap '' TERM; read -r _; kill -s KILL 0")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let finished = run_in_group(command, Some(watchdog.id()), stdout, limit, on_output);
    watchdog.wait()?;
    finished
}

/// With no `leader`, the command leads a new process group.
fn run_in_group(
    mut command: Command,
    leader: Option<u32>,
    stdout: Option<std::fs::File>,
    limit: Duration,
    mut on_output: impl FnMut(&[u8]),
) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    match stdout {
        Some(file) => command.stdout(file),
        None => command.stdout(writer.try_clone()?),
    };
    // A child in another process group gets no Ctrl-C from the terminal, so we pass it on.
    let _deferred = DeferredSignals::new();
    let spawned = command.stderr(writer).process_group(leader.unwrap_or(0) as i32).spawn();
    // This closes our copies of the pipe's write end.
    drop(command);

    let mut output = Vec::new();
    let ending = spawned.and_then(|child| {
        let group = Pid::from_raw(leader.unwrap_or(child.id()) as i32);
        watch(child, group, reader, limit, |chunk| {
            on_output(chunk);
            output.extend_from_slice(chunk);
            if output.len() > 2 * OUTPUT_LIMIT {
                output.drain(..output.len() - OUTPUT_LIMIT);
            }
        })
    });
    Ok(Finished { ending: ending?, output })
}

fn watch(
    mut child: Child,
    group: Pid,
    mut pipe: PipeReader,
    limit: Duration,
    mut sink: impl FnMut(&[u8]),
) -> io::Result<Ending> {
    let started = Instant::now();
    let mut buffer = vec![0; OUTPUT_LIMIT];
    let mut read_output = |wait_ms: u8| {
        let ready = poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], wait_ms) == Ok(1);
        match ready.then(|| pipe.read(&mut buffer)) {
            Some(Ok(read @ 1..)) => sink(&buffer[..read]),
            // The pipe is closed, so polling it would spin.
            Some(_) => std::thread::sleep(Duration::from_micros(u64::from(wait_ms) * 20)),
            None => {}
        }
    };
    loop {
        read_output(20);
        if let Some(status) = child.try_wait()? {
            // One read empties the pipe. A background child may hold it open forever.
            read_output(0);
            return Ok(Ending::Exited(status));
        }
        if started.elapsed() >= limit || is_interrupted() {
            let _ = killpg(group, Signal::SIGTERM);
            let signalled = Instant::now();
            while child.try_wait()?.is_none() && signalled.elapsed() < GRACE_PERIOD {
                read_output(20);
            }
            let _ = killpg(group, Signal::SIGKILL);
            child.wait()?;
            return Ok(if is_interrupted() {
                Ending::Interrupted
            } else {
                Ending::TimedOut(limit)
            });
        }
    }
}

/// Whether starting a file failed because it is neither a binary nor a `#!` script.
pub(crate) fn is_not_a_program(cause: &io::Error) -> bool {
    cause.raw_os_error() == Some(nix::libc::ENOEXEC)
}
