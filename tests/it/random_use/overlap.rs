//! Runs two commands at once, always in the same order: the first waits in a hook, a filter or a
//! check until the second has ended or is waiting for a lock.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::action::{Line, Overlap};
use super::world::World;
use crate::harness::{Ran, lacks};

/// How long a second command gets where nothing shows that it waits for a lock, as on macOS.
const PATIENCE: Duration = Duration::from_secs(3);

/// Only ends a test that would never end.
const DEADLOCK: Duration = Duration::from_secs(120);

struct Running {
    child: Child,
    streams: [File; 2],
}

impl Running {
    fn start(world: &World, line: &Line) -> Self {
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [out, err] = streams.each_ref().map(|file| file.try_clone().unwrap());
        let child = world.command(line).stdin(Stdio::null()).stdout(out).stderr(err).spawn();
        Self { child: child.unwrap(), streams }
    }

    /// Waits for the end or for `condition`, and returns whether the command is still running.
    fn runs_until(&mut self, condition: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            if condition() {
                return true;
            }
            assert!(start.elapsed() < DEADLOCK, "two commands wait for each other: {DEADLOCK:?}");
            std::thread::sleep(Duration::from_millis(1));
        }
        false
    }

    fn finish(mut self) -> Ran {
        self.runs_until(|| false);
        let [out, err] = self.streams.each_mut().map(|file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        lacks(&err, "panicked");
        Ran { code: self.child.wait().unwrap().code().unwrap_or(-1), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn waits_for_a_lock(pid: u32) -> bool {
    let locks = fs::read_to_string("/proc/locks").unwrap_or_default();
    locks.lines().any(|line| line.contains("->") && line.contains(&format!(" {pid} ")))
}

/// Returns the result of each command. There is no second if the first never came to the point.
///
/// `between` is called if the second command ends while the first still waits.
pub fn run(world: &World, overlap: &Overlap, between: impl FnOnce()) -> (Ran, Option<Ran>) {
    let _installed = world.install(overlap.point);
    // Opened for reading too, so that it does not wait for a reader.
    let mut resume = File::options().read(true).write(true).open(world.home("resume")).unwrap();
    let waiting = world.home("waiting");
    world.set("armed", &format!("{} {}\n", overlap.point, overlap.passes));
    let mut first = Running::start(world, &Line::Stack(overlap.first.clone()));
    if !first.runs_until(|| waiting.exists()) {
        world.set("armed", "");
        return (first.finish(), None);
    }
    fs::remove_file(waiting).unwrap();
    overlap.edit.iter().for_each(|edit| world.edit(edit));
    let mut second = Running::start(world, &overlap.second);
    let (pid, start) = (second.child.id(), Instant::now());
    if !second.runs_until(|| waits_for_a_lock(pid) || start.elapsed() > PATIENCE) {
        between();
    }
    resume.write_all(b"\n").unwrap();
    (first.finish(), Some(second.finish()))
}
