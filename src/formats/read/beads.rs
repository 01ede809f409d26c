//! beads' `issues.jsonl`: an issue on each line. One with children is notes, and the rest are tickets.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::error::Result;
use crate::formats::Finding;
use crate::formats::json_builder::{JsonBuilder, Value};
use crate::formats::limits::{self, MAX_DEPTH};
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;
use crate::formats::ticks::Tick;
use crate::model::TaskStatus;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue<'a> {
    #[serde(borrow)]
    id: Value<'a>,
    title: Value<'a>,
    status: Value<'a>,
    priority: Value<'a>,
    issue_type: Value<'a>,
    acceptance_criteria: Value<'a>,
    dependencies: Value<'a>,
}

impl Issue<'_> {
    fn linked_by(&self, kinds: &[&str]) -> Vec<String> {
        let links = self.dependencies.items().into_iter();
        let links = links.filter(|link| kinds.contains(&&*link.get("type").text()));
        links.map(|link| link.get("depends_on_id").text()).collect()
    }
}

/// `bd list --json` prints the same issues as one list.
fn lines<'a>(json: &JsonBuilder<'a>) -> Vec<Value<'a>> {
    if json.root().is_list() { json.root().items() } else { json.values.clone() }
}

pub(super) fn recognises(json: &JsonBuilder) -> bool {
    let is_issue = |value: &Value| {
        ["id", "title"].iter().all(|key| value.get(key).exists())
            && (json.values.len() > 1 || value.get("issue_type").exists())
    };
    lines(json).iter().take(100).any(is_issue)
}

pub(super) fn read(json: &mut JsonBuilder) -> Result<()> {
    let values = lines(json);
    let issues: Vec<Issue> = values.iter().map(|&it| json.object(it)).collect::<Result<_>>()?;
    if issues.iter().all(|it| !it.issue_type.exists()) {
        json.parsed.doubt("the format is a guess: these lines lack beads' `issue_type`");
    }
    // After a merge an issue can be there twice, and the later line is the newer.
    let mut by_id: HashMap<String, usize> = issues.iter().map(|it| it.id.text()).zip(0..).collect();
    by_id.retain(|_, at| issues[*at].status.text() != "tombstone" && issues[*at].title.exists());
    let is_live = |at: usize| by_id.get(&issues[at].id.text()) == Some(&at);
    let parents = Vec::from_iter(issues.iter().map(|issue| {
        let by_name = issue.id.text().rsplit_once('.').map(|(parent, _)| parent.to_owned());
        issue
            .linked_by(&["parent-child"])
            .into_iter()
            .chain(by_name)
            .find_map(|id| by_id.get(&id).copied())
    }));
    let lineage =
        |at: usize| std::iter::successors(Some(at), |&at| parents[at]).take(MAX_DEPTH + 1);
    let mut is_parent = vec![false; issues.len()];
    for at in (0..issues.len()).filter(|&at| is_live(at)) {
        // Issues that are each other's parents end here too.
        limits::depth(lineage(at).count(), || json.line(values[at]))?;
        parents[at].into_iter().for_each(|parent| is_parent[parent] = true);
    }
    // Unlike an epic, an open bug or task has work of its own left once its children are closed.
    let is_open = |at: usize| is_live(at) && issues[at].status.text() != "closed";
    let with_open_child: HashSet<usize> =
        (0..issues.len()).filter(|&at| is_open(at)).filter_map(|at| parents[at]).collect();
    for at in (0..issues.len()).filter(|at| is_open(*at) && !with_open_child.contains(at)) {
        is_parent[at] &= issues[at].issue_type.text() == "epic";
    }
    let mut leaves: Vec<Vec<usize>> = vec![Vec::new(); issues.len()];
    for at in (0..issues.len()).filter(|&at| is_live(at) && !is_parent[at]) {
        lineage(at).for_each(|above| leaves[above].push(at));
    }
    let epics = || (0..issues.len()).filter(|&at| is_parent[at]).map(|at| issues[at].id.text());
    let epic = json
        .part
        .map(|id| by_id.get(id).copied().ok_or_else(|| json.no_such_part("epic", epics())));
    let epic = epic.transpose()?;
    epic.into_iter().for_each(|at| json.parsed.set_title(&issues[at].title.text()));
    let blockers = Vec::from_iter(issues.iter().map(|it| it.linked_by(&["blocks", "waits-for"])));

    let (mut order, mut links) = (Vec::from_iter(0..issues.len()), 0);
    order.sort_by_cached_key(|&at| issues[at].priority.rank());
    for at in order {
        let (value, issue) = (values[at], &issues[at]);
        if !is_live(at) || epic.is_some_and(|epic| lineage(at).all(|above| above != epic)) {
            json.take(value, Became::LeftOut, None);
            if !is_live(at) && issue.status.text() != "tombstone" {
                let message = "this line is left out: it has no title, or a later line has its id";
                json.parsed.findings.push(Finding::warning(json.line(value), message));
            }
            continue;
        }
        if is_parent[at] {
            let title = json.take(issue.title, Became::Notes, None);
            json.parsed.append(Owner::Notes, &format!("## {title}"));
            json.keep_rest(value, Owner::Notes);
            continue;
        }
        let ticket = json.ticket(value, issue.id, issue.title);
        // What blocks a parent blocks its children, and to wait for a parent is to wait for them.
        let mut targets = Vec::new();
        for id in lineage(at).flat_map(|above| &blockers[above]) {
            match by_id.get(id) {
                Some(&other) if lineage(at).any(|above| above == other) => {}
                Some(&other) => targets.extend(
                    leaves[other].iter().filter(|&&it| it != at).map(|&it| issues[it].id.text()),
                ),
                None => targets.push(id.clone()),
            }
            links += 1;
            limits::items(links + targets.len())?;
        }
        links += targets.len();
        json.parsed.waits_for(ticket, targets, json.line(value), str::to_owned);
        json.criteria(ticket, issue.acceptance_criteria);
        let status = json.status(ticket, issue.status);
        json.parsed.end_record(ticket, status);
        let id = issue.id.text();
        if status != TaskStatus::Done && id.starts_with(char::is_alphanumeric) {
            json.parsed.mark(
                json.parsed.task_ids(ticket),
                Tick::Command(vec!["bd".into(), "close".into(), id]),
            );
        }
        json.keep_rest(value, Owner::Ticket(ticket));
    }
    Ok(())
}
