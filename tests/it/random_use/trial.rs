//! One seed's repositories. It carries out each action, logs it, and checks the rules after it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::action::{Edit, Line, Overlap, Reply};
use super::dice::Dice;
use super::objects::Commit;
use super::objects::Objects;
use super::overlap;
use super::rules::{self, Change};
use super::state::{State, words_on};
use super::words::{Author, Words};
use super::world::{World, reply};
use crate::harness::Repo;

pub struct Trial {
    pub world: World,
    pub dice: Dice,
    pub state: State,
    /// Reads as a shell script.
    pub log: Vec<String>,
    /// The user's repository, and the remote.
    objects: [Objects; 2],
    /// The edits that must still be somewhere.
    edits: Words,
    /// The edits that an abort or an undo may take away: those that resolved a conflict, and those
    /// that the user had thrown away before.
    undoable: Words,
    /// The words whose commits the user has deleted.
    deleted: Words,
    conflict: Conflict,
}

/// What has happened since a command stopped at a conflict. Uncommitted edits are set aside until
/// it ends, so they are looked for only then.
#[derive(Default)]
struct Conflict {
    /// What an abort must restore, unless the user has done more than resolve since.
    before: Option<State>,
    /// The files that conflict.
    files: Vec<String>,
    /// The edits that were made meanwhile.
    made: Words,
    /// The command that stopped.
    command: Option<Reply>,
    named: Words,
    has_discarded: bool,
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        let world = World::new();
        let mut objects = ["work", "origin.git"].map(|name| Objects::open(&world.home(name)));
        let state = State::read(&world, &mut objects, None);
        let (edits, undoable, deleted, conflict, log) = Default::default();
        Self {
            world,
            dice: Dice::new(seed),
            state,
            log,
            objects,
            edits,
            undoable,
            deleted,
            conflict,
        }
    }

    /// Reads the state again, and returns the one before.
    fn look(&mut self) -> State {
        let now = State::read(&self.world, &mut self.objects, Some(&self.state));
        std::mem::replace(&mut self.state, now)
    }

    fn note_edit(&mut self, Edit { path, word, is_inline }: &Edit) {
        let how = if *is_inline { "  # on the first line that has a word" } else { "" };
        self.log.push(format!("echo {word} >>{path}{how}"));
        self.edits.insert(*word);
        self.conflict.made.extend(self.state.has_conflict.then_some(*word));
        self.undoable.extend(self.conflict.files.contains(path).then_some(*word));
        // The top keeps its version of a file that conflicts in a reshaping, and the user is told so.
        let is_reshaping =
            self.conflict.command.as_ref().is_some_and(|it| it.warns("for this commit only"));
        self.deleted.extend(is_reshaping.then_some(*word));
        self.conflict.before = None;
    }

    pub fn edit(&mut self, edit: &Edit) {
        self.note_edit(edit);
        self.world.edit(edit);
        self.state.files.insert(edit.path.clone(), self.world.repo.read(&edit.path));
    }

    /// Puts a new word in a new file, or in a file that has words already.
    pub fn choose_edit(&mut self) -> Edit {
        let word = self.dice.word(Author::Mine);
        let old: Vec<_> = self.state.files.keys().filter(|name| name.starts_with('f')).collect();
        let (path, is_inline) = match self.dice.below(8) {
            0..2 => ("shared".into(), false),
            2..4 if !old.is_empty() => (self.dice.pick(&old).clone(), self.dice.one_in(2)),
            _ => (format!("f{}", word.1), false),
        };
        Edit { path, word, is_inline }
    }

    /// Makes some edit, and returns its file.
    pub fn edit_something(&mut self) -> String {
        let edit = self.choose_edit();
        self.edit(&edit);
        edit.path
    }

    fn sh(&mut self, script: &str) -> State {
        let ran = self.world.repo.try_sh(script);
        self.log.push(format!("{script}{}", if ran.code == 0 { "" } else { "  # failed" }));
        let before = self.look();
        rules::phases_have_their_commits(&self.state);
        before
    }

    /// Runs a script that takes nothing away: the user's plain git, or the teammate's work.
    pub fn git(&mut self, script: &str) {
        let before = self.sh(script);
        self.conflict.before = None;
        rules::no_commit_reverts(&before, &self.state, &self.deleted);
        rules::tickets_keep_their_work(&before, &self.state, &Words::new(), false);
        // git lets the user leave a commit behind on a detached HEAD.
        if before.branch.is_none() && !before.has_conflict {
            self.forget(&(&*before.head.words - &rules::kept(&self.state)));
        }
        self.no_edit_vanished();
    }

    /// Runs a script with which the user throws commits or edits away on purpose.
    pub fn discard(&mut self, script: &str) {
        let before = self.sh(script);
        self.undoable.extend(&words_on(&before.branches) - &words_on(&self.state.branches));
        self.conflict.before = None;
        let kept = rules::kept(&self.state);
        self.undoable.extend(&self.edits - &kept);
        self.edits = kept;
    }

    pub fn forget(&mut self, words: &Words) {
        self.edits.retain(|word| !words.contains(word));
    }

    /// Keeps both sides of every conflict, and stages every tracked file.
    pub fn resolve(&mut self) {
        for path in &self.state.unmerged {
            let Some(text) = self.state.files.get(path) else { continue };
            let is_marker = |line: &&str| line.starts_with(['<', '=', '>']);
            let kept = text.lines().filter(|line| !is_marker(line)).map(|line| format!("{line}\n"));
            self.world.repo.write(path, &kept.collect::<String>());
        }
        self.sh("git add -u  # after keeping both sides");
    }

    /// Runs a command, and follows no hint.
    pub fn stack(&mut self, line: &str) -> Reply {
        self.log.push(format!("stack {line}"));
        let replies = [self.world.stack(line)];
        self.log_reply(&replies[0]);
        self.check(&replies, true);
        let [reply] = replies;
        reply
    }

    /// Runs two commands at once. Returns the first one's reply.
    pub fn overlap(&mut self, overlap: &Overlap) -> Reply {
        let Overlap { first, point, passes, edit, second } = overlap;
        self.log.push(format!("stack {first}"));
        let mut committed = Words::new();
        let (ran, other) = overlap::run(&self.world, overlap, || {
            committed = words_on(&self.objects[0].tips("refs/heads/"));
        });
        let mut replies = vec![reply(first, &ran)];
        self.log_reply(&replies[0]);
        let Some(other) = other else {
            self.check(&replies, true);
            return replies.remove(0);
        };
        self.log.push(format!("# while it waited at {point}, after {passes} passes:"));
        edit.iter().for_each(|edit| self.note_edit(edit));
        match second {
            Line::Git(script) => self.log.push(format!("{script}  # exit {}", other.code)),
            Line::Stack(line) => {
                self.log.push(format!("stack {line}"));
                replies.push(reply(line, &other));
                self.log_reply(&replies[1]);
            }
        }
        self.log.push("# both have ended".into());
        self.check(&replies, false);
        let made: Words = edit.iter().map(|edit| edit.word).collect();
        if self.state.has_conflict {
            self.conflict.made.extend(&made);
        }
        if !self.state.has_conflict && !replies.iter().any(|reply| reply.is(&["undo", "redo"])) {
            if matches!(second, Line::Git(_)) && other.code == 0 {
                rules::assert_staged_or_committed(&made, &self.state);
            }
            let dropped = &(&made & &committed) - &words_on(&self.state.branches);
            assert!(dropped.is_empty(), "a commit was overwritten: {dropped:?}");
        }
        replies.remove(0)
    }

    fn log_reply(&mut self, reply: &Reply) {
        let error = &reply.json["error"];
        if let Some(code) = reply.code() {
            self.log.push(format!("  # {code}: {}; hint: {}", error["message"], error["hint"]));
        }
        self.log.extend(reply.warnings().map(|warning| format!("  # warning: {warning}")));
    }

    fn check(&mut self, replies: &[Reply], is_alone: bool) {
        let before = self.look();
        let warnings: Vec<&str> = replies.iter().flat_map(Reply::warnings).collect();
        let ids = warnings.iter().flat_map(|it| it.split(|it: char| !it.is_ascii_alphanumeric()));
        for id in ids.filter(|id| id.len() >= 7).collect::<BTreeSet<_>>() {
            let commit = self.objects[0].find(id);
            self.conflict.named.extend(commit.iter().flat_map(|commit| commit.words.iter()));
        }
        self.conflict.has_discarded |=
            warnings.iter().any(|warning| warning.contains("is empty after your resolution"));
        rules::check(&Change {
            world: &self.world,
            before: &before,
            after: &self.state,
            replies,
            is_alone,
            stopped: self.conflict.command.as_ref(),
            named: &self.conflict.named,
            has_discarded: self.conflict.has_discarded,
            deleted: &self.deleted,
        });
        if before.has_conflict && replies[0].is(&["continue"]) {
            self.undoable.extend(&before.in_index() & &self.conflict.made);
        }
        if self.state.has_conflict {
            if !self.state.unmerged.is_empty() && self.state.unmerged != before.unmerged {
                self.conflict.files.clone_from(&self.state.unmerged);
            }
            if !before.has_conflict {
                self.conflict.before = is_alone.then_some(before);
                self.conflict.command =
                    replies.iter().find(|it| it.code() == Some("conflict")).cloned();
            }
            return;
        }
        let ended = std::mem::take(&mut self.conflict);
        let mut excused = &ended.named | &rules::in_old_bases(&before);
        excused.extend(&self.deleted);
        if replies.iter().any(|reply| reply.is(&["abort", "undo", "redo"])) {
            self.undoable.extend(&rules::kept(&self.state) - &self.edits);
            excused.extend(&self.undoable);
        }
        // A push replaces the teammate's commit that the user threw away.
        excused.extend(self.undoable.iter().filter(|word| word.0 == Author::Theirs));
        if replies.iter().chain(&ended.command).any(|reply| reply.is(&rules::DELETING)) {
            let lost = |(name, old): (&String, &Rc<Commit>)| match self.state.branches.get(name) {
                Some(new) => &*old.words - &*new.words,
                None => &*old.words - &words_on(&self.state.branches),
            };
            let deleted: Words = before.branches.iter().flat_map(lost).collect();
            self.undoable.extend(&deleted);
            self.deleted.extend(&deleted);
            excused.extend(deleted);
        }
        self.forget(&(&excused - &rules::kept(&self.state)));
        self.no_edit_vanished();
        // An amend that is aborted leaves staged what it took.
        if replies[0].is(&["abort"])
            && let Some(difference) = ended.before.and_then(|it| it.difference(&self.state, false))
        {
            panic!("a conflict and its abort changed {difference}");
        }
    }

    fn no_edit_vanished(&mut self) {
        if self.state.has_conflict {
            return;
        }
        let kept = rules::kept(&self.state);
        let lost = &(&self.edits - &kept) - &self.state.in_run_folders;
        assert!(lost.is_empty(), "edits vanished: {lost:?}");
        self.edits.extend(kept);
    }

    /// An undo and a redo must together change nothing.
    pub fn undo_and_redo(&mut self) {
        let before = self.state.clone();
        if self.stack("undo").json["operation"].is_object() {
            let redone = self.stack("redo").json;
            assert!(redone["operation"].is_object(), "an undo cannot be redone: {redone}");
        }
        // A redo brings back a committed file that has been moved away since.
        if let Some(difference) =
            before.difference(&self.state, true).filter(|_| !before.has_moved_files())
        {
            panic!("undo and redo changed {difference}");
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.world.repo
    }
}
