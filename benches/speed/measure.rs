//! Times whole processes, and prints them beside their baselines.

use std::process::{Command, Stdio};
use std::time::Instant;

/// Milliseconds for the commands, one after another.
pub fn time(commands: impl IntoIterator<Item = Command>) -> f64 {
    let mut commands: Vec<Command> = commands.into_iter().collect();
    let started = Instant::now();
    for command in &mut commands {
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    started.elapsed().as_secs_f64() * 1000.0
}

/// The peak memory of the process, without its children, in MB. Linux only.
pub fn peak_memory(mut command: Command, succeeds: bool) -> Option<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = None;
    loop {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok()
        });
        peak = kilobytes.map(|kilobytes| kilobytes / 1024.0).or(peak);
        if let Some(status) = child.try_wait().unwrap() {
            assert_eq!(status.success(), succeeds, "{command:?}");
            return peak;
        }
    }
}

/// The median time of three runs, and the peak memory of a fourth.
pub fn time_and_memory(command: impl Fn() -> Command, succeeds: bool) -> (f64, f64) {
    let times = [(); 3].map(|()| {
        let (mut command, started) = (command(), Instant::now());
        let output = command.output().unwrap();
        assert_eq!(
            output.status.success(),
            succeeds,
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        started.elapsed().as_secs_f64() * 1000.0
    });
    (median(&times), peak_memory(command(), succeeds).unwrap_or(f64::NAN))
}

/// The times of one job: `stack`'s, its baseline's, and jj's.
#[derive(Default)]
pub struct Timings {
    pub stack: Vec<f64>,
    pub git: Vec<f64>,
    pub jj: Vec<f64>,
}

pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

impl Timings {
    pub const HEADING: &str =
        "| job | stack | git | ratio | target | jj |\n|---|---|---|---|---|---|";

    pub fn print(&self, job: &str, target: Option<f64>) {
        let (stack, git) = (median(&self.stack), median(&self.git));
        let target = target.map(|target| {
            format!("≤ {target}×{}", if stack / git > target { ", missed" } else { "" })
        });
        let jj = (!self.jj.is_empty()).then(|| format!("{:.2}×", median(&self.jj) / git));
        println!(
            "| {job} | {stack:.1} ms | {git:.1} ms | {:.2}× | {} | {} |",
            stack / git,
            target.unwrap_or_default(),
            jj.unwrap_or_default()
        );
    }
}
