//! The parts that prompts share, and the bound on their size.

use crate::engine::conversation::Conversation;
use crate::formats::fenced_as;
use crate::model::{Check, Plan, Ticket};

/// The most bytes of a worker's prompt.
pub(super) const LIMIT: usize = 64 << 10;

const CUT: &str = "\n[cut for length]";

/// Sections of markdown. Empty ones are left out.
#[derive(Default)]
pub(super) struct Prompt(Vec<String>);

impl Prompt {
    pub fn new(job: &str, plan: &Plan) -> Self {
        let mut page = Self::default();
        page.section("# Your job", job);
        if !plan.implicit {
            page.section(&format!("## Intent of plan {}", plan.slug), &plan.intent);
        }
        page.section("## Closed decisions, which are binding", bullets(&plan.closed_decisions));
        page
    }

    pub fn answers(&mut self, conversation: &Conversation) {
        let answers = conversation.answers.iter().rev().map(|it| match &it.question {
            Some(question) => format!("You said: {question}\nThe answer: {}", it.answer),
            None => it.answer.clone(),
        });
        self.section("## A person's answers, newest first, which are binding", bullets(answers));
    }

    pub fn section(&mut self, heading: &str, body: impl AsRef<str>) {
        if !body.as_ref().trim().is_empty() {
            self.0.push(format!("{heading}\n\n{}", body.as_ref().trim_end()));
        }
    }

    /// At most `limit` bytes. The longest sections are cut to one length, so the short ones stay whole.
    pub fn text(&self, limit: usize) -> String {
        let mut sizes: Vec<usize> = self.0.iter().map(|it| it.len() + 2).collect();
        sizes.sort_unstable();
        let (mut left, mut most) = (limit, limit);
        for (done, &size) in sizes.iter().enumerate() {
            most = left / (sizes.len() - done);
            if size > most {
                break;
            }
            left -= size;
        }
        self.0.iter().map(|it| cut(it, most.saturating_sub(2))).collect::<Vec<_>>().join("\n\n")
            + "\n"
    }
}

/// A section that ends in a code block still does, so that what follows is not taken for quoted text.
fn cut(section: &str, most: usize) -> String {
    if section.len() <= most {
        return section.into();
    }
    let fence = section
        .rfind("\n```")
        .map(|at| &section[at..])
        .filter(|it| it[1..].bytes().all(|c| c == b'`'));
    let end = format!("{CUT}{}", fence.unwrap_or_default());
    let kept = (0..=most.saturating_sub(end.len())).rfind(|&at| section.is_char_boundary(at));
    format!("{}{end}", &section[..kept.unwrap_or(0)])
}

pub(super) fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines = items.into_iter().map(|item| format!("- {}", item.as_ref().replace('\n', "\n  ")));
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn checks(ticket: &Ticket) -> String {
    bullets(ticket.acceptance.iter().map(|check| match check {
        Check::Command { command, prints: None } => format!("must succeed: {command}"),
        Check::Command { command, prints: Some(text) } => {
            format!("must succeed: {command}\nand print: {text}")
        }
        Check::Manual { text } => format!("for the reviewer: {text}"),
    }))
}

/// A code block, or nothing if there is nothing to put in one.
pub(super) fn block(language: &str, text: &str) -> String {
    match text.trim_end() {
        "" => String::new(),
        text => fenced_as(language, text).trim_end().to_owned(),
    }
}

#[test]
fn only_the_longest_sections_are_cut() {
    let mut page = Prompt::default();
    page.section("# A", "é".repeat(5000));
    page.section("# B", block("", &"x".repeat(5000)));
    page.section("# C", "short");
    assert!(page.text(20_000).len() > 15_000);
    let text = page.text(1000);
    assert!((950..=1000).contains(&text.len()), "{}", text.len());
    assert!(text.ends_with("x\n[cut for length]\n```\n\n# C\n\nshort\n"), "{text}");
}
