//! Warns of steps that are not imported because CommonMark reads them as code or HTML.

use crate::formats::Finding;
use crate::formats::markdown::{Kind, Markdown, after_marker, fence, split_checkbox};
use crate::formats::names::split_numbered;

pub(in crate::formats) fn findings(md: &Markdown) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Whether the last fence contained an inner fence, whose end closed the outer one too early.
    let mut after_nested = false;
    for block in &md.blocks {
        let start = block.line();
        let (lines, cause) = match &block.kind {
            Kind::Fence { info } => {
                let inside = md.inside_fence(block);
                let opener = md.source(block).first().and_then(|line| fence(line));
                let nests = md.lines[inside.clone()]
                    .iter()
                    .filter_map(|line| fence(line))
                    .any(|inner| opener.is_some_and(|outer| inner.starts_with(outer)));
                let accidental = std::mem::replace(&mut after_nested, nests) && info.is_empty();
                if inside.end == block.lines.end {
                    (
                        inside,
                        format!("the code fence at line {start}, which is never closed; close it"),
                    )
                } else if accidental || nests && info != "markdown" && info != "md" {
                    let fix = "give a fence that holds other fences more backticks than they have";
                    (inside, format!("the code fence at line {start}; {fix}"))
                } else {
                    continue;
                }
            }
            Kind::Other if !md.joined(block).starts_with("<!--") => {
                let fix = "put a blank line before its list, and indent it less";
                (block.lines.clone(), format!("the HTML or indented code at line {start}; {fix}"))
            }
            _ => continue,
        };
        let message = format!("this step is not imported, because it is inside {cause}");
        let steps = lines.filter(|&at| is_step(md.lines[at]));
        findings.extend(steps.map(|at| Finding::warning(at + 1, &message)));
    }
    findings
}

fn is_step(line: &str) -> bool {
    after_marker(line).is_some_and(|text| split_checkbox(text.trim_start()).is_some())
        || super::bold_steps::is_step(line)
        || line.starts_with("##") && split_numbered("task", line).is_some()
}
