//! Progress on a terminal, and other programs' output around it.

use std::cell::RefCell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::prompt;
use super::style::safe;
use super::terminal::{stderr_line, write_stderr};
use crate::error::Result;
use crate::progress::Progress;

/// How much of an unfinished line is buffered.
const LINE_LIMIT: usize = 4096;

pub(super) struct Spinner {
    interactive: bool,
    quiet: bool,
    /// Whether `--yes` has answered every question.
    yes: bool,
    bar: RefCell<Option<ProgressBar>>,
    /// The start of a line, which the spinner would draw over.
    partial: RefCell<Vec<u8>>,
}

impl Spinner {
    pub fn new(interactive: bool, quiet: bool, yes: bool) -> Self {
        Self { interactive, quiet, yes, bar: RefCell::new(None), partial: RefCell::default() }
    }

    fn show(&self, label: &str) -> Option<ProgressBar> {
        let bar = (self.interactive && !self.quiet)
            .then(|| ProgressBar::new(100).with_prefix(safe(label)))?;
        restyle(&bar, "{spinner:.cyan} {wide_msg}");
        bar.set_message(safe(label));
        self.bar.replace(Some(bar.clone()));
        Some(bar)
    }
}

pub(super) fn restyle(bar: &ProgressBar, template: &str) {
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style.progress_chars("━╸ "));
    }
}

impl Progress for Spinner {
    fn begin(&self, label: &str) {
        if let Some(bar) = self.show(label) {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn begin_transfer(&self, label: &str) {
        self.show(label);
    }

    fn advance(&self, stage: &str, percent: u64) {
        if let Some(bar) = &*self.bar.borrow() {
            restyle(bar, "{spinner:.cyan} {prefix} {bar:20.cyan} {percent:>3}% {wide_msg}");
            bar.set_position(percent);
            bar.set_message(stage.to_owned());
        }
    }

    fn output(&self, bytes: &[u8]) {
        match &*self.bar.borrow() {
            _ if self.quiet => {}
            None => write_stderr(bytes),
            Some(bar) => {
                let mut partial = self.partial.borrow_mut();
                partial.extend_from_slice(bytes);
                let whole =
                    partial.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
                let end = if partial.len() - whole > LINE_LIMIT { partial.len() } else { whole };
                bar.suspend(|| write_stderr(partial.drain(..end).as_slice()));
            }
        }
    }

    fn end(&self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        let line = self.partial.take();
        if !line.is_empty() {
            write_stderr(&[&line[..], b"\n"].concat());
        }
    }

    fn confirm(&self, fact: &str) -> Result<()> {
        stderr_line(&format!("warning: {}", safe(fact)));
        (self.yes || prompt::confirm("Go on?")?).then_some(()).ok_or_else(prompt::cancelled)
    }

    fn is_attended(&self) -> bool {
        self.interactive
    }
}
