//! Reads a whole stack's pull requests, and trunk's rules, with one query.

use serde::Deserialize;
use serde_json::{Map, json};

use super::{Github, checks, protection};
use crate::error::Result;
use crate::forge::graphql::{self, Nodes};
use crate::forge::http::Client;
use crate::forge::rules::{CheckRun, CheckState, Facts, Rules};
use crate::forge::{Forge, Inspected, Review, pulls};
use crate::model::{Branch, CommitId, Obstacle, Queue, Readiness, ReviewNumber, ReviewState};

/// How many pull requests one query reads. GitHub ends a query after ten seconds.
pub(super) const BATCH: usize = 40;

const FIELDS: &str = "id number url title body state isDraft baseRefName headRefName headRefOid
    mergeCommit { oid } mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
    latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state author { login } } }
    reviewRequests(first: 20) { nodes { requestedReviewer { ... on User { login } } } }
    reviewThreads(last: 100) { nodes { isResolved } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    id: String,
    number: ReviewNumber,
    url: String,
    title: String,
    body: String,
    state: String,
    is_draft: bool,
    base_ref_name: String,
    head_ref_name: String,
    head_ref_oid: CommitId,
    merge_commit: Option<Commit>,
    #[serde(flatten)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    merge_state_status: String,
    review_decision: Option<String>,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    latest_opinionated_reviews: Option<Nodes<Vote>>,
    review_requests: Option<Nodes<Request>>,
    review_threads: Nodes<Thread>,
    commits: checks::Commits,
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub oid: CommitId,
}

#[derive(Deserialize)]
struct Vote {
    state: String,
    /// Null for a deleted user.
    author: Option<Account>,
}

#[derive(Deserialize)]
struct Account {
    /// Missing for a team.
    login: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    requested_reviewer: Option<Account>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    number: ReviewNumber,
    head_repository: Option<Repository>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository {
    name_with_owner: String,
}

pub(super) fn find_all_open(
    github: &Github,
    heads: &[&Branch],
) -> Result<Vec<Option<ReviewNumber>>> {
    let (client, mut numbers) = (&github.0, Vec::new());
    for heads in heads.chunks(BATCH) {
        let (mut declared, mut query, mut variables) =
            (String::new(), "nameWithOwner".to_owned(), Map::new());
        for (at, head) in heads.iter().enumerate() {
            declared += &format!(" $b{at}: String!");
            query += &format!(
                " b{at}: pullRequests(headRefName: $b{at}, states: OPEN, first: 100) {{
                    pageInfo {{ hasNextPage endCursor }} nodes {{ number headRepository {{ nameWithOwner }} }} }}"
            );
            variables.insert(format!("b{at}"), json!(head));
        }
        let found = graphql::in_repository(client, (&declared, &query), variables.into())?;
        let to: String = client.parse(&found, "/nameWithOwner")?;
        let is_ours =
            |from: &Repository| pulls::is_from_us(&client.site, &from.name_with_owner, &to);
        for (at, head) in heads.iter().enumerate() {
            let open: Nodes<Candidate> = client.parse(&found, &format!("/b{at}"))?;
            let number = match open.next_page() {
                // Many forks have a branch of that name.
                Some(_) => github.find_open(head)?.map(|it| it.number),
                None => {
                    let mut open = open.into_iter();
                    open.find(|it| it.head_repository.as_ref().is_some_and(is_ours))
                        .map(|it| it.number)
                }
            };
            numbers.push(number);
        }
    }
    Ok(numbers)
}

pub(super) fn inspect(
    client: &Client,
    numbers: &[ReviewNumber],
    trunk: &Branch,
) -> Result<Vec<Inspected>> {
    let mut all = Vec::new();
    for numbers in numbers.chunks(BATCH) {
        let mut query = format!("trunk: ref(qualifiedName: $trunk) {{ {} }}", protection::FIELDS);
        for (at, &number) in numbers.iter().enumerate() {
            let checks = checks::field(number, "");
            query += &format!(" r{at}: pullRequest(number: {number}) {{ {FIELDS} {checks} }}");
        }
        let variables = json!({ "trunk": trunk.full() });
        let found = graphql::in_repository(client, ("$trunk: String!", &query), variables)?;
        let rules: Option<protection::Trunk> = client.parse(&found, "/trunk")?;
        let rules = rules.unwrap_or_default().into_rules();
        for at in 0..numbers.len() {
            let (review, status) = client.parse::<Pull>(&found, &format!("/r{at}"))?.into_review();
            let is_open = review.state.is_open();
            let readiness = is_open.then(|| judge(client, &rules, &review, status, trunk));
            all.push((review, readiness.transpose()?));
        }
    }
    Ok(all)
}

impl Pull {
    fn into_review(self) -> (Review, Status) {
        let state = match self.state.as_str() {
            "MERGED" => ReviewState::Merged,
            "CLOSED" => ReviewState::Closed,
            _ if self.is_draft => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        let review = Review {
            number: self.number,
            url: self.url,
            title: self.title,
            body: self.body,
            state,
            base: self.base_ref_name,
            head: self.head_ref_name,
            head_sha: Some(self.head_ref_oid),
            merged_as: self.merge_commit.map(|it| it.oid),
            squashed: None,
            node_id: Some(self.id),
        };
        (review, self.status)
    }
}

fn judge(
    client: &Client,
    rules: &Rules,
    review: &Review,
    status: Status,
    trunk: &Branch,
) -> Result<Readiness> {
    let queue = match (status.is_in_merge_queue, status.is_merge_queue_enabled) {
        (true, _) => Queue::Entered,
        (false, true) => Queue::Required,
        (false, false) => Queue::None,
    };
    let mut facts = Facts { queue, is_dismissable: review.base == **trunk, ..Facts::default() };
    for Vote { state, author } in status.latest_opinionated_reviews.into_iter().flatten() {
        let who = author.and_then(|it| it.login).unwrap_or("ghost".into());
        match state.as_str() {
            "APPROVED" => facts.approved_by.push(who),
            "CHANGES_REQUESTED" => facts.objections_by.push(who),
            _ => {}
        }
    }
    let requests = status.review_requests.into_iter().flatten();
    facts.asked = requests.filter_map(|it| it.requested_reviewer?.login).collect();
    facts.has_unresolved_threads = status.review_threads.into_iter().any(|it| !it.is_resolved);
    let contexts = checks::latest(client, review.number, status.commits)?;
    facts.checks = contexts.iter().map(|it| it.run(client)).collect();
    // The count may be met, and a code owner's approval still be missing.
    if status.review_decision.as_deref() == Some("REVIEW_REQUIRED") {
        facts.obstacles.push(Obstacle::Approvals { missing: 1, from: facts.asked.clone() });
    }
    let mut rules = rules.clone();
    match status.merge_state_status.as_str() {
        "DIRTY" => facts.obstacles.push(Obstacle::Conflict),
        "UNKNOWN" => facts.obstacles.push(Obstacle::Checking),
        // A queue applies the rules itself, and nobody can bypass it by entering it.
        _ if queue != Queue::None => {}
        "BEHIND" => facts.obstacles.push(Obstacle::Behind),
        "BLOCKED" => {
            facts.blocked = Some(Obstacle::Rule { reason: "a rule of its base is not met".into() });
        }
        // It has checks that have not passed, so the token cannot see them.
        "UNSTABLE" if facts.checks.is_empty() => {
            let (name, state) = (checks::HIDDEN.into(), CheckState::Pending);
            facts.checks.push(CheckRun { name, state, is_required: false });
        }
        // GitHub has all that it requires, even if the token cannot see those checks.
        "CLEAN" if review.base == **trunk && facts.checks.is_empty() => rules.checks.clear(),
        _ => {}
    }
    if facts.checks.iter().any(|it| it.name == checks::HIDDEN) {
        rules.checks.clear();
    }
    Ok(rules.judge(facts))
}
