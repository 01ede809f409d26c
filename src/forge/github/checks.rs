//! The check runs and commit statuses of a pull request's head.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::forge::graphql::{self, Nodes};
use crate::forge::http::Client;
use crate::forge::rules::{CheckRun, CheckState};
use crate::model::ReviewNumber;

/// The field of a pull request that has its checks. `page` is more arguments for their list.
pub(in crate::forge) fn field(number: ReviewNumber, page: &str) -> String {
    format!(
        "commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ state contexts(first: 100{page}) {{
            pageInfo {{ hasNextPage endCursor }}
            nodes {{
                ... on CheckRun {{ name status conclusion databaseId isRequired(pullRequestNumber: {number})
                    detailsUrl title checkSuite {{ app {{ slug }} workflowRun {{ event workflow {{ name }} }} }} }}
                ... on StatusContext {{ context state isRequired(pullRequestNumber: {number})
                    targetUrl description }} }} }} }} }} }} }}"
    )
}

pub(in crate::forge) type Commits = Nodes<HeadCommit>;

#[derive(Deserialize)]
pub(in crate::forge) struct HeadCommit {
    commit: Commit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Rollup {
    state: String,
    contexts: Nodes<Context>,
}

/// A check run. The aliases are a commit status's names for the fields.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::forge) struct Context {
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    status: String,
    /// Null until the run ends.
    conclusion: Option<String>,
    database_id: Option<u64>,
    is_required: bool,
    check_suite: Option<Suite>,
    #[serde(alias = "targetUrl")]
    pub details_url: Option<String>,
    #[serde(alias = "description")]
    pub title: Option<String>,
}

/// What tells apart two checks with one name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    app: Option<App>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct App {
    slug: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct WorkflowRun {
    event: String,
    workflow: Workflow,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Workflow {
    name: String,
}

/// Stands for the checks that a fine-grained token may not read.
pub(in crate::forge) const HIDDEN: &str = "(hidden from this token)";

impl Context {
    /// The id of its job, if GitHub Actions ran it.
    pub fn job(&self) -> Option<u64> {
        self.database_id
            .filter(|_| self.check_suite.as_ref().is_some_and(|it| it.workflow_run.is_some()))
    }

    pub fn run(&self, client: &Client) -> CheckRun {
        let state = CheckState::of(self.conclusion.as_ref().unwrap_or(&self.status));
        CheckRun { name: client.sanitize(&self.name), state, is_required: self.is_required }
    }
}

/// The latest run of each check. `first` is what [`field`] gave.
pub(in crate::forge) fn latest(
    client: &Client,
    number: ReviewNumber,
    first: Commits,
) -> Result<Vec<Context>> {
    let (mut all, mut page) = (Vec::new(), Some(first));
    while let Some(Rollup { state, contexts }) =
        page.take().and_then(|it| it.into_iter().next()?.commit.status_check_rollup)
    {
        if contexts.has_hidden() {
            all.push(Context { name: HIDDEN.into(), status: state, ..Context::default() });
        }
        if let Some(cursor) = contexts.next_page() {
            let query =
                format!("pullRequest(number: {number}) {{ {} }}", field(number, ", after: $after"));
            let found = graphql::in_repository(
                client,
                ("$after: String", &query),
                json!({ "after": cursor }),
            )?;
            page = Some(client.parse(&found, "/pullRequest/commits")?);
        }
        all.extend(contexts);
    }
    all.sort_by_key(|it| it.database_id);
    let by_check = all.into_iter().map(|it| ((it.name.clone(), it.check_suite.clone()), it));
    Ok(by_check.collect::<BTreeMap<_, _>>().into_values().collect())
}
