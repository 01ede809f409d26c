//! The plan as programs see it. These field names are promised to scripts, hooks and agents.

use serde::Serialize;

use super::survey::Stack;
use crate::git::Commit;
use crate::model::{
    Approval, Branch, Check, Checks, CommitId, Decision, Link, Obstacle, Phase, PhaseId,
    PhaseStatus, Plan, PlanId, PlanStatus, PlanType, Queue, ReviewNumber, ReviewSnapshot,
    ReviewState, Slug, Task, TaskId, TaskStatus, TicketId, TicketKind, TicketStatus, Time,
};

/// A whole plan.
#[derive(Debug, Serialize)]
pub(crate) struct StackView {
    pub plan: PlanView,
    pub tickets: Vec<TicketView>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PlanView {
    pub id: PlanId,
    pub slug: Slug,
    pub title: Option<String>,
    pub intent: String,
    pub status: PlanStatus,
    pub branch: Option<Branch>,
    pub base_ref: Option<String>,
    pub base_branch: Option<Branch>,
    pub base_sha: Option<CommitId>,
    pub source: Option<String>,
    #[serde(rename = "type")]
    pub plan_type: Option<PlanType>,
    pub closed_decisions: Vec<String>,
    pub notes: String,
    /// Whether `create` or `adopt` made it, and nobody wrote it.
    pub implicit: bool,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TicketView {
    pub position: usize,
    pub id: TicketId,
    pub slug: Slug,
    pub name: String,
    pub detail: String,
    pub status: TicketStatus,
    pub skills: Vec<String>,
    pub branch: Option<Branch>,
    /// That branch's name on the remote, which stays after a rename.
    pub remote_branch: Option<Branch>,
    pub base_branch: Option<Branch>,
    pub base_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
    /// Its parent, or the one that it will have; `None` for trunk.
    pub parent: Option<Slug>,
    pub merged: bool,
    pub frozen: bool,
    pub needs_restack: bool,
    pub needs_push: bool,
    #[serde(skip)]
    pub is_push_due: bool,
    pub branch_missing: bool,
    pub review: Option<ReviewView>,
    pub depends_on: Vec<Slug>,
    pub write_scope: Vec<String>,
    /// The commands among `checks`.
    pub acceptance: Vec<String>,
    pub checks: Vec<Check>,
    pub milestone: bool,
    pub kind: TicketKind,
    pub approval: Approval,
    pub started_at: Option<Time>,
    pub pushed_at: Option<Time>,
    pub status_changed_at: Time,
    pub phases: Vec<PhaseView>,
    pub unowned_commits: Vec<CommitView>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseView {
    pub position: usize,
    pub id: PhaseId,
    pub name: String,
    pub detail: String,
    pub status: PhaseStatus,
    pub commit: Option<CommitId>,
    /// The subject of its own commit, which may differ from its name.
    #[serde(skip)]
    pub subject: Option<String>,
    /// Whether `commit` has the phase's change together with other changes.
    pub folded: bool,
    /// The commit that it had, which has left the branch.
    pub missing_commit: Option<CommitId>,
    /// The later commits that add to it, oldest first.
    pub amendments: Vec<CommitView>,
    pub tasks: Vec<TaskView>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskView {
    pub position: usize,
    pub id: TaskId,
    pub text: String,
    pub detail: String,
    pub status: TaskStatus,
    pub parallel: bool,
    pub optional: bool,
    pub depth: u8,
    pub approval: Approval,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub(crate) struct CommitView {
    pub commit: CommitId,
    pub subject: String,
    #[serde(skip)]
    pub is_merge: bool,
}

impl CommitView {
    pub fn of(commit: &Commit) -> Self {
        Self { commit: commit.id, subject: commit.subject(), is_merge: commit.is_merge() }
    }
}

impl PlanView {
    pub fn of(plan: &Plan) -> Self {
        Self {
            id: plan.id,
            slug: plan.slug.clone(),
            title: plan.title.clone(),
            intent: plan.intent.clone(),
            status: plan.status,
            branch: plan.branch.clone(),
            base_ref: plan.base_ref.clone(),
            base_branch: plan.base_branch.clone(),
            base_sha: plan.base_sha,
            source: plan.source.clone(),
            plan_type: plan.plan_type,
            closed_decisions: plan.closed_decisions.clone(),
            notes: plan.notes.clone(),
            implicit: plan.implicit,
            created_at: plan.created_at,
            updated_at: plan.updated_at,
        }
    }
}

impl PhaseView {
    pub fn of(index: usize, phase: &Phase) -> Self {
        Self {
            position: index + 1,
            id: phase.id,
            name: phase.name.clone(),
            detail: phase.detail.clone(),
            status: phase.status,
            commit: phase.commit(),
            subject: phase
                .commit
                .as_ref()
                .filter(|it| it.link == Link::Own)
                .map(|it| it.subject.clone()),
            folded: phase.linked(Link::Folded).is_some(),
            amendments: Vec::new(),
            missing_commit: phase.linked(Link::Missing),
            tasks: phase
                .tasks
                .iter()
                .enumerate()
                .map(|(index, task)| TaskView::of(index, task))
                .collect(),
        }
    }
}

impl TaskView {
    pub fn of(index: usize, task: &Task) -> Self {
        Self {
            position: index + 1,
            id: task.id,
            text: task.text.clone(),
            detail: task.detail.clone(),
            status: task.status,
            parallel: task.parallel,
            optional: task.optional,
            depth: task.depth,
            approval: task.approval.clone(),
        }
    }
}

impl StackView {
    pub fn of(stack: &Stack) -> Self {
        let tickets = (0..stack.plan.tickets.len()).map(|index| TicketView::of(stack, index));
        StackView { plan: PlanView::of(&stack.plan), tickets: tickets.collect() }
    }
}

impl TicketView {
    pub fn of(stack: &Stack, index: usize) -> Self {
        let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
        let tracked = ticket.tracked.as_ref();
        let slug = |index: usize| plan.tickets[index].slug.clone();
        let commands = ticket.acceptance.iter().filter_map(|check| match check {
            Check::Command { command, .. } => Some(command.clone()),
            Check::Manual { .. } => None,
        });
        let parent = match tracked {
            Some(_) if ticket.merged => None,
            Some(_) => plan.parent(index),
            None => plan.planned_parent(index),
        };
        TicketView {
            position: index + 1,
            id: ticket.id,
            slug: slug(index),
            name: ticket.name.clone(),
            detail: ticket.detail.clone(),
            status: ticket.status,
            skills: ticket.skills.clone(),
            branch: ticket.branch().cloned(),
            remote_branch: ticket.remote_branch().cloned(),
            base_branch: tracked
                .and(
                    parent
                        .and_then(|parent| plan.tickets[parent].branch())
                        .or(plan.base_branch.as_ref()),
                )
                .cloned(),
            base_sha: tracked.map(|tracked| tracked.base),
            head_sha: tracked.map(|tracked| tracked.tip),
            parent: parent.map(slug),
            merged: ticket.merged,
            frozen: ticket.frozen,
            needs_restack: stack.needs_restack(index),
            needs_push: stack.needs_push(index),
            is_push_due: stack.is_push_due(index),
            branch_missing: stack.is_missing(index),
            review: ReviewView::of(stack, index),
            depends_on: plan.dependencies(index).into_iter().map(slug).collect(),
            write_scope: ticket.write_scope.clone(),
            acceptance: commands.collect(),
            checks: ticket.acceptance.clone(),
            milestone: ticket.milestone,
            kind: ticket.kind,
            approval: ticket.approval.clone(),
            started_at: ticket.started_at,
            pushed_at: ticket.pushed_at,
            status_changed_at: ticket.status_changed_at,
            phases: ticket
                .phases
                .iter()
                .enumerate()
                .map(|(at, phase)| {
                    let amends = |it: &&Commit| {
                        stack.phase_amended_by(index, it).is_some_and(|it| it.id == phase.id)
                    };
                    let amendments =
                        stack.commits(index).iter().filter(amends).map(CommitView::of).collect();
                    PhaseView { amendments, ..PhaseView::of(at, phase) }
                })
                .collect(),
            unowned_commits: stack.unowned(index).map(CommitView::of).collect(),
        }
    }
}

/// A review as programs see it. All but `url` is null where a hook gave only that.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ReviewView {
    pub url: String,
    pub number: Option<ReviewNumber>,
    pub state: Option<ReviewState>,
    pub checks: Option<Checks>,
    pub decision: Option<Decision>,
    /// Why the forge would not merge it into trunk, the worst first.
    pub obstacles: Vec<Obstacle>,
    pub approved_by: Vec<String>,
    /// Whether it had an approval that no longer counts.
    pub approval_dismissed: bool,
    /// The checks that failed, but that the forge does not require.
    pub optional_failures: Vec<String>,
    /// How many threads and summaries wait for the author.
    pub open_feedback: usize,
    /// Whether it is in the merge queue.
    pub queued: bool,
    pub seen_at: Option<Time>,
}

impl ReviewView {
    pub fn of(stack: &Stack, index: usize) -> Option<Self> {
        let (record, seen) =
            (stack.reviews.get(&stack.plan.tickets[index].id)?, stack.review_snapshot(index));
        let open = seen.filter(|it| it.state.is_open());
        let readiness = open.map(|it| it.readiness.clone()).unwrap_or_default();
        (seen.is_some() || record.seen.is_none()).then(|| ReviewView {
            url: record.url.clone(),
            number: seen.map(|seen| seen.number).or_else(|| number_in(&record.url)),
            state: seen.map(|seen| seen.state),
            checks: seen.map(|seen| seen.readiness.checks),
            decision: seen.map(|seen| seen.readiness.decision),
            obstacles: readiness.all_obstacles(),
            approval_dismissed: open.is_some_and(ReviewSnapshot::has_lost_approval),
            open_feedback: open.map_or(0, |it| it.open_feedback),
            approved_by: readiness.approved_by,
            optional_failures: readiness.optional_failures,
            queued: readiness.queue == Queue::Entered,
            seen_at: seen.map(|seen| seen.at),
        })
    }
}

/// Every forge ends a review's address with its number.
fn number_in(url: &str) -> Option<ReviewNumber> {
    url.trim_end_matches('/').rsplit('/').next()?.parse().ok().map(ReviewNumber)
}
