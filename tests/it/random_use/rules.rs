//! What must hold after every command. Each rule is a function, listed in `check`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::action::Reply;
use super::objects::Commit;
use super::state::{State, list, text, words_on};
use super::words::{Author, Words, union};
use super::world::World;

/// One `stack` command, or two commands that overlapped.
pub struct Change<'a> {
    pub world: &'a World,
    pub before: &'a State,
    pub after: &'a State,
    pub replies: &'a [Reply],
    /// Whether no other command ran meanwhile.
    pub is_alone: bool,
    /// The command that had stopped at a conflict, which `continue` finishes.
    pub stopped: Option<&'a Reply>,
    /// The words in the commits whose ids the replies name in a warning.
    pub named: &'a Words,
    /// Whether a conflict was resolved to nothing, which opens its phase again.
    pub has_discarded: bool,
    /// The words whose commits the user has deleted.
    pub deleted: &'a Words,
}

/// The commands that move commits between tickets, and those that take commits out.
const RESHAPING: [&str; 5] = ["fold", "split", "phase move", "phase squash", "plan import"];
pub const DELETING: [&str; 2] = ["ticket delete", "phase delete"];

pub fn check(change: &Change) {
    change.replies.iter().for_each(nothing_breaks);
    no_commit_reverts(change.before, change.after, change.deleted);
    phases_have_their_commits(change.after);
    a_refusal_changes_nothing(change);
    pushes_are_checked_and_recorded(change);
    if !change.has(&["undo", "redo"]) {
        if !change.has(&RESHAPING) && !change.has(&DELETING) {
            tickets_keep_their_work(
                change.before,
                change.after,
                change.named,
                change.has_discarded,
            );
        }
        the_stack_keeps_its_work(change);
        phases_stay_apart(change);
        staged_edits_stay_staged(change);
    }
}

impl Change<'_> {
    fn has(&self, commands: &[&str]) -> bool {
        self.replies.iter().chain(self.stopped).any(|reply| reply.is(commands))
    }
}

/// A command may refuse, but never break.
fn nothing_breaks(reply: &Reply) {
    let broken = ["usage", "git", "database", "io", "not_a_repository", "unsupported_repository"];
    let is_broken = reply.code().is_some_and(|code| broken.contains(&code));
    assert!(!is_broken, "a command broke: `{}`: {}", reply.line, reply.json["error"]);
}

/// The words that are somewhere safe. A pushed copy of ours is not, unless it is in trunk.
pub fn kept(state: &State) -> Words {
    let pushed = words_on(&state.origin).into_iter().filter(|word| word.0 == Author::Theirs);
    let mut words = union([&state.in_files(), &state.in_index(), &state.in_trunk()]);
    words.extend(pushed.chain(words_on(&state.branches)).chain(state.head.words.iter().copied()));
    words
}

/// The words of commits that the user took off a branch, and that a restack will take off those
/// above it. One that is also an uncommitted edit must stay.
pub fn in_old_bases(state: &State) -> Words {
    let (mut bases, mut own) = (Words::new(), state.in_trunk());
    for (ticket, tip) in state.live() {
        let base = &*own_commits(ticket, tip).1.words;
        own.extend(tip.words.difference(base));
        bases.extend(base);
    }
    own.extend(&(&state.in_files() | &state.in_index()) - &*state.head.words);
    &bases - &own
}

/// No edit removes a word, so no commit may, unless a merge has brought back a `deleted` one.
pub fn no_commit_reverts(before: &State, after: &State, deleted: &Words) {
    for (old, new) in [(&before.branches, &after.branches), (&before.origin, &after.origin)] {
        let moved =
            new.iter().filter(|(name, tip)| old.get(*name).is_none_or(|it| it.id != tip.id));
        for (name, tip) in moved {
            for (commit, parent) in tip.line().zip(tip.line().skip(1)) {
                let reverted = &(&*parent.words - &*commit.words) - deleted;
                let id = commit.id;
                assert!(
                    reverted.is_empty(),
                    "a commit reverts edits: {reverted:?}, {id} on {name}"
                );
            }
        }
    }
}

/// A ticket's commits above its base, and that base.
fn own_commits<'a>(ticket: &Value, tip: &'a Commit) -> (Vec<&'a Commit>, &'a Commit) {
    let base = tip.history().into_values().find(|it| it.id.to_string() == text(ticket, "base_sha"));
    let base = base.unwrap_or_else(|| panic!("a base is not below its branch: {ticket}"));
    let below = base.history();
    (tip.line().take_while(|commit| !below.contains_key(&commit.id)).collect(), base)
}

pub fn phases_have_their_commits(state: &State) {
    for (ticket, tip) in state.live() {
        assert!(ticket["head_sha"] == tip.id.to_string(), "a tip is out of date: {ticket}");
        let (own, _) = own_commits(ticket, tip);
        for phase in list(ticket, "phases").iter().filter(|phase| phase["commit"].is_string()) {
            let is_its = |commit: &Commit| phase["commit"] == commit.id.to_string();
            if phase["folded"] == true {
                assert!(
                    tip.history().into_values().any(is_its),
                    "a phase is not on its branch: {phase}"
                );
                continue;
            }
            assert!(own.iter().any(|it| is_its(it)), "a phase is not in its ticket: {phase}");

            let mut naming = own.iter().filter(|commit| commit.message.contains(text(phase, "id")));
            assert!(naming.all(|it| is_its(it)), "a phase has two commits: {phase}");
        }
    }
}

/// Only the user can squash two phases, which `doctor` then records.
fn phases_stay_apart(change: &Change) {
    let [before, after] = [change.before, change.after].map(|state| {
        let phases = state.started().flat_map(|ticket| list(ticket, "phases"));
        let own = phases.filter(|phase| phase["folded"] == false);
        let commits: Vec<&str> = own.filter_map(|phase| phase["commit"].as_str()).collect();
        commits.len() - BTreeSet::from_iter(&commits).len()
    });
    assert!(after <= before || change.has(&["doctor"]), "two phases have one commit");
}

fn a_refusal_changes_nothing(change: &Change) {
    let ([reply], true) = (change.replies, change.is_alone) else { return };
    // These may fail after their first half.
    let has_halves = reply.is(&["run", "sync --push", "continue", "doctor"]);
    let is_refused = reply.code().is_some_and(|code| code != "conflict") && !has_halves;
    if (is_refused || reply.has_flag("--dry-run"))
        && let Some(difference) = change.before.difference(change.after, true)
    {
        panic!("a command that did not go through changed {difference}");
    }
}

/// Each ticket still has its own edits and its committed phases, or trunk has.
pub fn tickets_keep_their_work(before: &State, after: &State, named: &Words, may_reopen: bool) {
    let excused = &after.in_trunk() | named;
    for (was, tip) in before.live() {
        let is = after.ticket(&was["id"]).unwrap_or_else(|| panic!("a ticket is gone: {was}"));
        let own = &*tip.words - &*own_commits(was, tip).1.words;
        let mut lost = &own - &excused;
        lost.retain(|word| after.tip_of(is).is_none_or(|tip| !tip.words.contains(word)));
        assert!(lost.is_empty(), "a ticket lost edits: {lost:?} of {}", was["slug"]);
        for phase in list(was, "phases").iter().filter(|phase| phase["commit"].is_string()) {
            let now = list(is, "phases").iter().find(|other| other["id"] == phase["id"]).unwrap();
            assert!(may_reopen || now["commit"].is_string(), "a phase lost its commit: {now}");
        }
    }
}

/// A committed edit leaves the stack only if trunk has it, or a warning names a commit that has.
fn the_stack_keeps_its_work(change: &Change) {
    if change.has(&["ticket abandon"]) || change.has(&DELETING) {
        return;
    }
    let mut left = Words::new();
    for (ticket, tip) in change.before.live() {
        left.extend(tip.words.difference(&own_commits(ticket, tip).1.words));
    }
    let stays = union(change.after.live().map(|(_, tip)| &*tip.words));
    let left = &left - &union([&stays, &change.after.in_trunk(), change.named]);
    assert!(left.is_empty(), "edits left the stack in silence: {left:?}");
}

fn staged_edits_stay_staged(change: &Change) {
    let Change { before, after, .. } = change;
    if !before.has_conflict && !after.has_conflict {
        let staged = &before.in_index() - &*before.head.words;
        assert_staged_or_committed(&staged, after);
    }
}

pub fn assert_staged_or_committed(words: &Words, state: &State) {
    let unstaged = words - &union([&state.in_index(), &words_on(&state.branches)]);
    assert!(unstaged.is_empty(), "a `git add` was undone: {unstaged:?}");
}

/// What the remote received is what the checks passed on, and what `stack` recorded.
fn pushes_are_checked_and_recorded(change: &Change) {
    let Change { before, after, world, replies, .. } = change;
    let skips = |reply: &Reply| reply.has_flag("--draft") || reply.has_flag("--no-verify");
    if replies
        .iter()
        .any(|reply| text(&reply.json["error"], "message").contains("not recorded yet"))
    {
        return;
    }
    for ticket in after.started() {
        let branch = text(ticket, "remote_branch");
        let Some(pushed) = after.origin.get(branch) else { continue };
        if before.origin.get(branch).is_some_and(|old| old.id == pushed.id) {
            continue;
        }
        let (id, recorded) = (pushed.id.to_string(), world.recorded_push(text(ticket, "id")));
        assert!(
            recorded == Some(id.clone()),
            "a push was misrecorded: {branch} is at {id}, not {recorded:?}"
        );
        // `sync --push` and `run` push unfinished tickets as drafts.
        let is_for_review = change.has(&["submit"]) && !change.has(&["sync", "run", "continue"])
            || before.ticket(&ticket["id"]).is_some_and(|was| was["status"] == "in_progress")
                && ticket["status"] == "ready_for_review";
        let has_checks =
            before.ticket(&ticket["id"]).is_some_and(|it| !list(it, "acceptance").is_empty());
        if is_for_review && has_checks && !replies.iter().any(skips) {
            let has_passed = world.has_passed(&pushed.tree.to_string());
            assert!(has_passed, "a commit was pushed unchecked: {id} on {branch}");
        }
    }
}
