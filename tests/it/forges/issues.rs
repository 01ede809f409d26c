//! The issues that both fakes keep.

use jiff::{SignedDuration, Timestamp};

use super::AUTHOR;
use super::wire::{Call, Reply};

/// Clear of the reviews' numbers, which on GitHub come from the same count.
const FIRST_NUMBER: u64 = 101;

/// An issue as a person sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeenIssue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub labels: Vec<String>,
    pub blockers: Vec<u64>,
    pub children: Vec<u64>,
    pub comments: Vec<String>,
}

/// A comment or a label's event.
#[derive(Clone)]
pub struct Entry {
    pub id: u64,
    pub by: String,
    pub text: String,
    pub at: Timestamp,
}

#[derive(Clone, Default)]
pub struct Issue {
    pub seen: SeenIssue,
    pub by: String,
    pub at: Timestamp,
    pub comments: Vec<Entry>,
    /// Each with whether it added the label.
    pub events: Vec<(Entry, bool)>,
    /// On the project board.
    pub status: Option<String>,
}

#[derive(Default)]
pub struct Issues {
    pub all: Vec<Issue>,
    last_id: u64,
    /// As an old GitHub server or a free GitLab: no sub-issues, and no blockers.
    pub is_basic: bool,
    /// Whose the token is, where that is not the author's.
    pub caller: Option<&'static str>,
}

impl Issues {
    pub fn caller(&self) -> &'static str {
        self.caller.unwrap_or(AUTHOR)
    }

    pub fn find(&self, number: &str) -> Result<u64, Reply> {
        let found = self.all.iter().find(|issue| issue.seen.number.to_string() == number);
        found.map(|issue| issue.seen.number).ok_or(Reply::error(404, "Not Found"))
    }

    pub fn get(&self, n: u64) -> &Issue {
        &self.all[(n - FIRST_NUMBER) as usize]
    }

    pub fn at(&mut self, n: u64) -> &mut Issue {
        &mut self.all[(n - FIRST_NUMBER) as usize]
    }

    pub fn seen(&self) -> Vec<SeenIssue> {
        let seen = |issue: &Issue| SeenIssue {
            comments: issue.comments.iter().map(|comment| comment.text.clone()).collect(),
            ..issue.seen.clone()
        };
        self.all.iter().map(seen).collect()
    }

    fn entry(&mut self, by: &str, text: &str) -> Entry {
        self.last_id += 1;
        Entry {
            id: self.last_id,
            by: by.into(),
            text: text.trim_end().into(),
            at: Timestamp::now(),
        }
    }

    pub fn open(&mut self, by: &str, title: &str, body: &str) -> u64 {
        let number = FIRST_NUMBER + self.all.len() as u64;
        let (title, body) = (title.into(), body.trim_end().into());
        let seen = SeenIssue { number, title, body, is_open: true, ..SeenIssue::default() };
        self.all.push(Issue { seen, by: by.into(), at: Timestamp::now(), ..Issue::default() });
        number
    }

    /// Takes the title, and the description from the field `body`.
    pub fn describe(&mut self, n: u64, call: &Call, body: &str) {
        let seen = &mut self.at(n).seen;
        call.text("title").inspect(|title| seen.title = title.to_string());
        call.text(body).inspect(|body| seen.body = body.trim_end().into());
    }

    pub fn comment(&mut self, by: &str, n: u64, text: &str) -> Entry {
        let entry = self.entry(by, text);
        self.at(n).comments.push(entry.clone());
        entry
    }

    pub fn edit_comment(&mut self, id: &str, text: &str) -> Result<Entry, Reply> {
        let mut comments = self.all.iter_mut().flat_map(|issue| &mut issue.comments);
        let comment =
            comments.find(|it| it.id.to_string() == id).ok_or(Reply::error(404, "Not Found"))?;
        comment.text = text.trim_end().into();
        Ok(comment.clone())
    }

    /// Says whether that changed anything.
    pub fn set_label(&mut self, by: &str, n: u64, name: &str, is_on: bool) -> bool {
        let entry = self.entry(by, name);
        let issue = self.at(n);
        if issue.seen.labels.iter().any(|label| label == name) == is_on {
            return false;
        }
        issue.seen.labels.retain(|label| label != name);
        issue.seen.labels.extend(is_on.then(|| name.to_owned()));
        issue.events.push((entry, is_on));
        true
    }

    /// False for a link that is there, or that would close a circle of two.
    pub fn block(&mut self, n: u64, by: u64) -> bool {
        let is_new =
            !self.get(n).seen.blockers.contains(&by) && !self.get(by).seen.blockers.contains(&n);
        self.at(n).seen.blockers.extend(is_new.then_some(by));
        is_new
    }

    /// Newest first, as both forges list them. `open` is the forge's word for that state.
    pub fn listed(&self, call: &Call, state: &str, open: &str, since: &str) -> Vec<&Issue> {
        let since = call.param(since).map(|time| time.parse::<Timestamp>().unwrap());
        let matches = |issue: &&Issue| {
            (state == "all" || (state == open) == issue.seen.is_open)
                && call
                    .param("labels")
                    .is_none_or(|name| issue.seen.labels.iter().any(|it| it == name))
                && since.is_none_or(|since| issue.at >= since)
        };
        self.all.iter().rev().filter(matches).collect()
    }

    /// Moves every comment into the past.
    pub fn age(&mut self, days: i64) {
        for comment in self.all.iter_mut().flat_map(|issue| &mut issue.comments) {
            comment.at -= SignedDuration::from_hours(24 * days);
        }
    }
}
