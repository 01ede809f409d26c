//! `stack logs`: what agents have printed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::run_state::{is_being_run, logs_folder};
use crate::error::Result;
use crate::model::Slug;

/// Part or all of the log of one call.
#[derive(Debug, Serialize)]
pub(crate) struct LogText {
    pub ticket: Slug,
    pub path: String,
    pub text: String,
}

/// Remembers how far it has read each log.
#[derive(Default)]
pub(crate) struct LogReader {
    offsets: HashMap<PathBuf, u64>,
    has_read: bool,
}

impl LogReader {
    /// What is new, and whether a run may add more. At first that is every call for the ticket
    /// named, or else each ticket's last call.
    pub fn read(&mut self, ws: &Workspace, selector: Option<&str>) -> Result<(Vec<LogText>, bool)> {
        let plan = ws.current_plan()?;
        let named = selector.map(|it| plan.find_ticket(it)).transpose()?;
        // Asked first, so that the read after a run's end is the last.
        let (is_running, mut texts) = (is_being_run(ws, &plan), Vec::new());
        let tickets = plan.tickets.iter().enumerate();
        for (_, ticket) in tickets.filter(|(at, _)| named.is_none_or(|named| named == *at)) {
            let entries = logs_folder(ws, &plan).join(&*ticket.slug).read_dir();
            let mut paths: Vec<_> =
                entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
            paths.retain(|path| path.extension().is_some_and(|it| it == "log"));
            paths.sort_by_cached_key(|path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                (name.find('-'), name.into_owned())
            });
            for path in &paths {
                let is_old = !self.has_read && named.is_none() && Some(path) != paths.last();
                let (offset, mut bytes) =
                    (self.offsets.entry(path.clone()).or_default(), Vec::new());
                // A run deletes old logs.
                let Ok(mut file) = File::open(path) else { continue };
                let start = if is_old { SeekFrom::End(0) } else { SeekFrom::Start(*offset) };
                *offset = file.seek(start).unwrap_or(*offset);
                let _ = file.read_to_end(&mut bytes);
                *offset += bytes.len() as u64;
                if !bytes.is_empty() {
                    let text = console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).into();
                    texts.push(LogText {
                        ticket: ticket.slug.clone(),
                        path: path.display().to_string(),
                        text,
                    });
                }
            }
        }
        self.has_read = true;
        Ok((texts, is_running))
    }
}
