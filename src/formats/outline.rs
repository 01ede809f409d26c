//! A markdown outline as steps to carry out, for callers that have no repository and keep no plan.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::Serialize;

use super::markdown::marks::MarkedText;
use super::markdown::{Item, Markdown};
use super::read::sections::{Steps, are_parallel};
use super::read::{hidden_by_fence, outline, preamble};
use super::{Finding, decode, limits};
use crate::error::{Code, Error, Result};
use crate::model::{Slug, TaskStatus, string_form};

/// Headings that run in order, over bullets that run in parallel and numbers that run in sequence.
///
/// ```
/// use planstack::formats::Outline;
///
/// let outline = Outline::parse("# Release\n## Build\n- Linux\n- macOS\n## Ship\n1. Tag\n")?;
/// assert!(outline.ready(&[]).parallel);
/// let built = ["0.0.0".parse()?, "0.0.1".parse()?];
/// assert_eq!(outline.ready(&built).steps[0].text, "Tag");
/// # Ok::<(), planstack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Outline {
    title: Option<String>,
    slug: Slug,
    /// In document order, which is also the order of their ids.
    steps: Vec<Step>,
    groups: Vec<StepGroup>,
    findings: Vec<Finding>,
}

/// Neighbouring steps of one section that are all parallel, or all in sequence.
#[derive(Clone, Debug)]
struct StepGroup {
    steps: Range<usize>,
    parallel: bool,
}

/// One list item of an outline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Its place in the outline.
    pub id: StepId,
    /// What to do, without its marks.
    pub text: String,
    /// Where it is in the file, counted from 1.
    pub line: usize,
    /// Whether a person must agree before it is worked on.
    pub approval: bool,
    /// The commands that must exit 0 once it is done.
    pub accept: Vec<String>,
    /// Whether it is ticked in the file.
    pub done: bool,
}

/// A step's path of zero-based positions, such as `0.1.2`. Rewording the step does not change it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId(Vec<usize>);

/// The steps that can be worked on now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ready<'a> {
    /// Empty when all is done.
    pub steps: Vec<&'a Step>,
    /// Whether they come from a list whose steps can be worked on in parallel.
    pub parallel: bool,
}

impl Outline {
    /// Reads any markdown. Fails only for text that is empty or over a limit.
    pub fn parse(text: &str) -> Result<Self> {
        limits::bytes(text.chars().count())?;
        let text = decode::markdown_text(text)?;
        let md = Markdown::parse(&text)?;
        let title = preamble::title(&md, None);
        let slug = preamble::slug(&md, title.as_deref().unwrap_or_default())?;
        let mut findings = [outline::warnings(&md), hidden_by_fence::findings(&md)].concat();
        findings.sort_by_key(|finding| finding.line);
        let mut outline = Self { title, slug, steps: Vec::new(), groups: Vec::new(), findings };
        outline.add_steps(&md);
        Ok(outline)
    }

    fn add_steps(&mut self, md: &Markdown) {
        let steps = Steps::of(md);
        // The levels of the open headings, and the position that the next child takes at each depth.
        let (mut levels, mut next): (Vec<usize>, Vec<usize>) = (Vec::new(), vec![0]);
        let mut parts = md.parts().peekable();
        while let Some(part) = parts.next() {
            let level = part[0].heading().map(|heading| heading.level);
            if let Some(level) = level {
                levels.truncate(levels.partition_point(|&open| open < level));
                next.truncate(levels.len() + 1);
                next[levels.len()] += 1;
                next.push(0);
                levels.push(level);
            }
            let items: Vec<_> =
                part.iter().filter_map(|block| Some((block, steps.get(block)?))).collect();
            if items.is_empty() {
                continue;
            }
            let mut path: Vec<usize> = next[..levels.len()].iter().map(|count| count - 1).collect();
            let below =
                parts.peek().and_then(|part| part[0].heading()).map(|heading| heading.level);
            // A list above subheadings is a group of its own, which runs before them.
            if level.is_none() || below > level {
                path.push(0);
                next[levels.len()] = 1;
            }
            let all = are_parallel(steps, part);
            let is_parallel = |(_, item): &(_, &Item)| all || MarkedText::new(&item.raw).parallel;
            let mut start = self.steps.len();
            for run in items.chunk_by(|a, b| is_parallel(a) == is_parallel(b)) {
                self.groups.push(StepGroup {
                    steps: start..start + run.len(),
                    parallel: is_parallel(&run[0]),
                });
                start += run.len();
            }
            for (position, (block, item)) in items.into_iter().enumerate() {
                let MarkedText { text, approval, accept, .. } = MarkedText::new(&item.raw);
                let id = StepId([&path[..], &[position]].concat());
                let done = item.checkbox == Some(TaskStatus::Done);
                self.steps.push(Step { id, text, line: block.line(), approval, accept, done });
            }
        }
    }

    /// Warnings about likely mistakes, in line order. An outline has no errors.
    pub fn validate(&self) -> &[Finding] {
        &self.findings
    }

    /// What can be worked on once the steps in `done`, and those ticked in the file, are finished.
    pub fn ready(&self, done: &[StepId]) -> Ready<'_> {
        let done: HashSet<&StepId> = done.iter().collect();
        let open = |group: &StepGroup| {
            let steps = self.steps[group.steps.clone()].iter();
            let open = steps.filter(|step| !step.done && !done.contains(&step.id));
            let steps = open.take(if group.parallel { usize::MAX } else { 1 }).collect();
            Ready { steps, parallel: group.parallel }
        };
        self.groups.iter().map(open).find(|ready| !ready.steps.is_empty()).unwrap_or_default()
    }

    /// The step with this id.
    pub fn step(&self, id: &StepId) -> Option<&Step> {
        self.steps.binary_search_by(|step| step.id.cmp(id)).ok().map(|at| &self.steps[at])
    }

    /// Every step's id, in document order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &StepId> {
        self.steps.iter().map(|step| &step.id)
    }

    /// The first H1.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The slug in the front matter, else the title's, else `plan`.
    pub fn slug(&self) -> &Slug {
        &self.slug
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join("."))
    }
}

impl FromStr for StepId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split('.').map(str::parse).collect::<Result<_, _>>().map(Self).map_err(|_| {
            Error::new(
                Code::InvalidInput,
                format!("`{text}` is not a step id"),
                "give positions from zero with dots between them, such as 0.1.2",
            )
        })
    }
}

string_form!(StepId);
