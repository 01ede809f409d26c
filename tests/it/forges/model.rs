//! What both fakes know and do, apart from how each says it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::bare::Bare;
use super::feedback::Discussion;
use super::issues::Issues;
use super::rules::Protection;
use super::{AUTHOR, NAME, OWNER, Seen, Which};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
}

/// Why a forge says no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoHead,
    NoBase,
    Duplicate(u64),
    NoCommits,
    TooLong,
    NotOpen,
    Draft,
    StaleHead,
    Conflict,
}

#[derive(Clone, Default)]
pub struct Review {
    pub number: u64,
    /// Whose repository has the head.
    pub owner: String,
    pub head: String,
    pub base: String,
    pub head_sha: String,
    pub base_sha: String,
    pub title: String,
    pub body: String,
    pub draft: bool,
    pub state: State,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    /// Each person's latest, unless it was dismissed.
    pub verdicts: BTreeMap<&'static str, Verdict>,
    pub discussion: Discussion,
    /// Each head that it has had, with how many notes the forge had by then.
    pub versions: Vec<(String, u64)>,
    /// The method, if it is to be merged once it may be.
    pub auto_merge: Option<String>,
    /// Why it last left the queue.
    pub dequeued: Option<String>,
    pub merge_commit: Option<String>,
    pub squash_commit: Option<String>,
    /// Whether the head has ever had a commit that the base had not.
    pub had_commits: bool,
    /// Reads to go, and the method.
    pub queued: Option<(usize, String)>,
    /// Reads to go, and the state.
    pub next_check: Option<(usize, String)>,
}

impl Review {
    pub fn seen(&self) -> Seen {
        let state = match self.state {
            State::Open if self.draft => "draft",
            State::Open => "open",
            State::Closed => "closed",
            State::Merged => "merged",
        };
        let Self { number, head, base, title, body, labels, reviewers, .. } = self.clone();
        Seen { number, head, base, title, body, state: state.into(), labels, reviewers }
    }
}

/// Adds the names that are not there yet.
pub fn add(list: &mut Vec<String>, names: impl IntoIterator<Item = String>) {
    for name in names {
        if !list.contains(&name) {
            list.push(name);
        }
    }
}

pub struct Model {
    pub which: Which,
    pub url: String,
    home: PathBuf,
    pub reviews: Vec<Review>,
    /// Each run's name and state, oldest first, by commit.
    pub checks: HashMap<String, Vec<(String, String)>>,
    /// Whether each push passes the check `ci` at once.
    pub passes_pushes: bool,
    pub padding: u64,
    /// How many notes have been written.
    pub notes: u64,
    pub protection: Protection,
    /// Why the queue removes the next review, if it does.
    pub queue_failure: Option<String>,
    /// The reviews of each of GitHub's native stacks, bottom first. `None` on an old server.
    pub stacks: Option<Vec<Vec<u64>>>,
    /// Whether the token may not read checks on GitHub, or merge on GitLab.
    pub has_weak_token: bool,
    /// Whether GitLab's project squashes whatever is asked.
    pub always_squashes: bool,
    pub fast_forward: bool,
    pub issues: Issues,
}

impl Model {
    pub fn new(which: Which, url: String, home: PathBuf) -> Self {
        let (reviews, checks, issues) = Default::default();
        Self {
            which,
            url,
            home,
            reviews,
            checks,
            padding: 0,
            notes: 0,
            passes_pushes: false,
            protection: Protection::default(),
            queue_failure: None,
            stacks: Some(Vec::new()),
            has_weak_token: false,
            always_squashes: false,
            fast_forward: false,
            issues,
        }
    }

    pub fn bare(&self, owner: &str) -> Bare {
        Bare { path: self.home.join(format!("{owner}/{NAME}.git")) }
    }

    /// The review with the number in a path.
    pub fn find(&self, number: &str) -> Option<u64> {
        number.parse().ok().filter(|n| (1..=self.reviews.len() as u64).contains(n))
    }

    pub fn get(&self, n: u64) -> &Review {
        &self.reviews[n as usize - 1]
    }

    pub fn at(&mut self, n: u64) -> &mut Review {
        self.reviews.get_mut(n as usize - 1).unwrap_or_else(|| panic!("there is no review {n}"))
    }

    /// Open reviews from strangers' forks, of branches that are also called `head`.
    pub fn strangers(&self, head: &str) -> Vec<Review> {
        let review = |n| Review {
            number: 1000 + n,
            owner: format!("stranger{n}"),
            head: head.into(),
            base: "main".into(),
            head_sha: format!("{n:040x}"),
            base_sha: format!("{n:040x}"),
            title: "Unrelated".into(),
            ..Review::default()
        };
        (1..=self.padding).map(review).collect()
    }

    fn keep_head(&self, review: &Review) {
        let folder = if self.which == Which::Github { "pull" } else { "merge-requests" };
        let name = format!("refs/{folder}/{}/head", review.number);
        self.bare(OWNER).keep(&self.bare(&review.owner), &review.head_sha, &name);
    }

    /// Reacts to pushes: follows heads, and marks reviews merged or closed.
    pub fn refresh(&mut self) {
        let upstream = self.bare(OWNER);
        let (ours, forked) = (upstream.heads(), self.bare(AUTHOR).heads());
        for mut review in self.reviews.clone().into_iter().filter(|it| it.state == State::Open) {
            let head = if review.owner == OWNER { &ours } else { &forked }.get(&review.head);
            let base = ours.get(&review.base);
            let pushed = head.filter(|sha| **sha != review.head_sha);
            if let Some(sha) = pushed {
                review.head_sha = sha.clone();
                review.queued = None;
                review.versions.push((sha.clone(), self.notes));
                if self.protection.dismisses
                    && (self.which == Which::Gitlab || review.base == "main")
                {
                    review.verdicts.retain(|_, verdict| *verdict != Verdict::Approved);
                }
                if self.passes_pushes {
                    self.checks.insert(sha.clone(), vec![("ci".into(), "success".into())]);
                }
                self.keep_head(&review);
            }
            if let Some(sha) = base.filter(|sha| pushed.is_some() || **sha != review.base_sha) {
                review.base_sha = sha.clone();
                if !upstream.contains(sha, &review.head_sha) {
                    review.had_commits = true;
                } else if review.had_commits {
                    review.state = State::Merged;
                }
            }
            let orphaned = head.is_none() || (base.is_none() && self.which == Which::Github);
            if orphaned && review.state == State::Open {
                review.state = State::Closed;
            }
            let n = review.number;
            *self.at(n) = review;
            if let Some(method) =
                self.get(n).auto_merge.clone().filter(|_| self.unmet_rule(n).is_none())
            {
                let _ = self.merge(n, &method, None);
            }
        }
    }

    pub fn fits(&self, body: &str) -> Result<(), Refusal> {
        let limit = if self.which == Which::Github { 65_536 } else { 1_048_576 };
        if body.chars().count() > limit { Err(Refusal::TooLong) } else { Ok(()) }
    }

    /// Checks that `review` may have the base it names, and notes that base's commit.
    fn aim(&self, review: &mut Review) -> Result<(), Refusal> {
        let upstream = self.bare(OWNER);
        review.base_sha = upstream.heads().remove(&review.base).ok_or(Refusal::NoBase)?;
        let twin = self.reviews.iter().find(|it| {
            it.state == State::Open
                && it.number != review.number
                && (&it.owner, &it.head, &it.base) == (&review.owner, &review.head, &review.base)
        });
        if let Some(twin) = twin {
            return Err(Refusal::Duplicate(twin.number));
        }
        review.had_commits = !upstream.contains(&review.base_sha, &review.head_sha);
        let onto_itself = review.owner == OWNER && review.head == review.base;
        if onto_itself || (!review.had_commits && self.which == Which::Github) {
            return Err(Refusal::NoCommits);
        }
        Ok(())
    }

    pub fn open(&mut self, mut review: Review) -> Result<u64, Refusal> {
        self.fits(&review.body)?;
        review.number = self.reviews.len() as u64 + 1;
        let head = self.bare(&review.owner).heads().remove(&review.head);
        review.head_sha = head.ok_or(Refusal::NoHead)?;
        review.versions.push((review.head_sha.clone(), self.notes));
        self.aim(&mut review)?;
        self.keep_head(&review);
        self.reviews.push(review);
        Ok(self.reviews.len() as u64)
    }

    pub fn retarget(&mut self, n: u64, base: &str) -> Result<(), Refusal> {
        let mut review = Review { base: base.into(), ..self.get(n).clone() };
        if review.state != State::Open {
            return Err(Refusal::NotOpen);
        }
        self.aim(&mut review)?;
        *self.at(n) = review;
        Ok(())
    }

    pub fn judge(&mut self, n: u64, who: &'static str, verdict: Verdict) {
        let review = self.at(n);
        review.verdicts.insert(who, verdict);
        add(&mut review.reviewers, [who.to_owned()]);
    }

    pub fn set_check(&mut self, n: u64, name: &str, state: &str) {
        self.at(n).next_check = None;
        let runs = self.checks.entry(self.get(n).head_sha.clone()).or_default();
        runs.push((name.into(), state.into()));
    }

    /// Every run on the review's head, oldest first.
    pub fn runs(&self, review: &Review) -> Vec<(String, String)> {
        let coming = review.next_check.as_ref().map(|_| ("ci".into(), "pending".into()));
        self.checks.get(&review.head_sha).into_iter().flatten().cloned().chain(coming).collect()
    }

    /// Counts a read of the review's checks.
    pub fn poll_check(&mut self, n: u64) {
        if let Some(state) = count_down(&mut self.at(n).next_check) {
            self.set_check(n, "ci", &state);
        }
    }

    /// Counts a read of the review. One that no longer merges drops out of the queue.
    pub fn poll_queue(&mut self, n: u64) {
        if let Some(method) = count_down(&mut self.at(n).queued) {
            match self.queue_failure.take() {
                Some(reason) => self.at(n).dequeued = Some(reason),
                None => _ = self.merge(n, &method, None),
            }
        }
    }

    pub fn conflicts(&self, review: &Review) -> bool {
        review.had_commits
            && review.state == State::Open
            && self.bare(OWNER).conflicts(&review.base_sha, &review.head_sha)
    }

    pub fn mergeable(&self, n: u64) -> Result<(), Refusal> {
        match self.get(n) {
            review if review.state != State::Open => Err(Refusal::NotOpen),
            review if review.draft => Err(Refusal::Draft),
            review if self.conflicts(review) => Err(Refusal::Conflict),
            _ => Ok(()),
        }
    }

    pub fn require_head(&self, n: u64, head: Option<&str>) -> Result<(), Refusal> {
        self.mergeable(n)?;
        if head.is_some_and(|sha| sha != self.get(n).head_sha) {
            Err(Refusal::StaleHead)
        } else {
            Ok(())
        }
    }

    /// It asks no rule of trunk's, as for an admin.
    pub fn merge(&mut self, n: u64, method: &str, head: Option<&str>) -> Result<(), Refusal> {
        self.require_head(n, head).and_then(|()| self.merge_now(n, method))
    }

    /// The queue squashes it after two more reads.
    pub fn enqueue(&mut self, n: u64, head: Option<&str>) -> Result<(), Refusal> {
        self.require_head(n, head)
            .map(|()| _ = self.at(n).queued.get_or_insert((2, "squash".into())))
    }

    fn merge_now(&mut self, n: u64, method: &str) -> Result<(), Refusal> {
        let (gitlab, upstream) = (self.which == Which::Gitlab, self.bare(OWNER));
        let how = match method {
            "squash" if gitlab && !self.fast_forward => "squash, merge",
            "rebase" if gitlab => "rebase if behind",
            _ => method,
        };
        let review = self.at(n);
        let title = format!("{} ({}{n})", review.title, if gitlab { '!' } else { '#' });
        let merged = upstream.merge(&review.base, &review.head_sha, how, &title);
        let [tip, parent] = merged.ok_or(Refusal::Conflict)?;
        (review.merge_commit, review.squash_commit) = match how {
            "squash, merge" => (Some(tip), Some(parent)),
            "squash" if gitlab => (None, Some(tip)),
            "rebase if behind" => (None, None),
            _ => (Some(tip), None),
        };
        (review.state, review.queued) = (State::Merged, None);
        Ok(())
    }
}

/// Takes one off the count, or gives up the value if none was left.
fn count_down(slot: &mut Option<(usize, String)>) -> Option<String> {
    match slot {
        Some((left @ 1.., _)) => {
            *left -= 1;
            None
        }
        _ => slot.take().map(|(_, value)| value),
    }
}
