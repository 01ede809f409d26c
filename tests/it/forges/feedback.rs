//! Threads, summaries and comments on a review: what people write and see, on any forge.

use serde_json::{Value, json};

use super::gitea::text;
use super::model::Model;
use super::{AUTHOR, Host, REVIEWER};

/// What every failed job prints, in colour.
pub const LOG: &str = "building\n\u{1b}[31m/ci/work/f1.1:1: expected a number\u{1b}[0m\n";

#[derive(Clone)]
pub struct Note {
    pub id: u64,
    pub by: &'static str,
    pub text: String,
    /// The review's head when it was written.
    pub commit: String,
}

#[derive(Clone)]
pub struct Thread {
    pub path: String,
    pub line: u32,
    pub is_resolved: bool,
    pub notes: Vec<Note>,
}

#[derive(Clone, Default)]
pub struct Discussion {
    pub threads: Vec<Thread>,
    pub summaries: Vec<Note>,
    pub comments: Vec<Note>,
}

impl Note {
    /// Each note is a second after the one before.
    pub fn time(&self) -> String {
        format!("2025-01-01T00:{:02}:{:02}Z", self.id / 60, self.id % 60)
    }

    pub fn can_write(&self) -> bool {
        [AUTHOR, REVIEWER].contains(&self.by)
    }
}

impl Model {
    pub fn note(&mut self, n: u64, by: &'static str, text: &str) -> Note {
        self.notes += 1;
        Note { id: self.notes, by, text: text.into(), commit: self.get(n).head_sha.clone() }
    }

    /// The thread whose first note has this id, and the number of its review.
    pub fn thread(&mut self, id: &str) -> (u64, &mut Thread) {
        let mut all = self.reviews.iter_mut().flat_map(|it| {
            let n = it.number;
            it.discussion.threads.iter_mut().map(move |thread| (n, thread))
        });
        all.find(|(_, it)| it.notes[0].id.to_string() == id).unwrap()
    }

    pub fn add_to_thread(&mut self, id: &str, text: &str) {
        let n = self.thread(id).0;
        let note = self.note(n, AUTHOR, text);
        self.thread(id).1.notes.push(note);
    }

    pub fn add_comment(&mut self, by: &'static str, n: u64, text: &str) {
        let note = self.note(n, by, text);
        self.at(n).discussion.comments.push(note);
    }
}

impl Host {
    /// Comments on a line of the review's head, in the thread that is there or in a new one.
    pub fn comment_on_line(
        &self,
        by: &'static str,
        n: u64,
        (path, line): (&str, u32),
        words: &str,
    ) {
        self.either(
            |model| {
                let note = model.note(n, by, words);
                let threads = &mut model.at(n).discussion.threads;
                match threads.iter_mut().find(|it| (&*it.path, it.line) == (path, line)) {
                    Some(thread) => thread.notes.push(note),
                    None => threads.push(Thread {
                        path: path.into(),
                        line,
                        is_resolved: false,
                        notes: vec![note],
                    }),
                }
            },
            |gitea| {
                // Gitea's times are in seconds.
                std::thread::sleep(std::time::Duration::from_secs(1));
                let comments = json!([{"path": path, "new_position": line, "body": words}]);
                gitea.ask_as(
                    by,
                    "POST",
                    &format!("/pulls/{n}/reviews"),
                    json!({"event": "COMMENT", "comments": comments}),
                );
            },
        );
    }

    pub fn write_summary(&self, n: u64, words: &str) {
        self.either(
            |model| {
                let note = model.note(n, REVIEWER, words);
                model.at(n).discussion.summaries.push(note);
                super::model::add(&mut model.at(n).reviewers, [REVIEWER.to_owned()]);
            },
            |gitea| {
                _ = gitea.ask_as(
                    REVIEWER,
                    "POST",
                    &format!("/pulls/{n}/reviews"),
                    json!({"event": "COMMENT", "body": words}),
                )
            },
        );
    }

    /// All that the author has posted on the review.
    pub fn replies(&self, n: u64) -> Vec<String> {
        self.either(
            |model| {
                let Discussion { threads, comments, .. } = &model.get(n).discussion;
                let notes = threads.iter().flat_map(|it| &it.notes).chain(comments);
                notes.filter(|it| it.by == AUTHOR).map(|it| it.text.clone()).collect()
            },
            |gitea| {
                let comments: Vec<Value> =
                    serde_json::from_value(gitea.get(&format!("/issues/{n}/comments"))).unwrap();
                comments.iter().map(|it| text(&it["body"])).collect()
            },
        )
    }
}
