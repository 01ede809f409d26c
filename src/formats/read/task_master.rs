//! Task Master's `tasks.json`: tasks with subtasks, under a tag or, in older files, at the top.

use serde::Deserialize;

use crate::error::Result;
use crate::formats::Finding;
use crate::formats::json_builder::{JsonBuilder, Value};
use crate::formats::order::by_dependencies;
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;

const DONE: &str = r#""done""#;
const DEFAULT_TAG: &str = "master";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task<'a> {
    #[serde(borrow)]
    id: Value<'a>,
    title: Value<'a>,
    status: Value<'a>,
    dependencies: Value<'a>,
    test_strategy: Value<'a>,
    acceptance_criteria: Value<'a>,
    subtasks: Value<'a>,
}

pub(super) fn recognises(json: &JsonBuilder) -> bool {
    !tags(json.root()).is_empty()
}

fn tags(root: Value<'_>) -> Vec<(String, Value<'_>)> {
    let has_tasks = |(_, tag): &(String, Value)| tag.get("tasks").is_list();
    let untagged = Some((DEFAULT_TAG.to_owned(), root)).filter(has_tasks);
    untagged.map_or_else(|| root.entries().into_iter().filter(has_tasks).collect(), |it| vec![it])
}

pub(super) fn read(json: &mut JsonBuilder) -> Result<()> {
    let tags = tags(json.root());
    let is_used = |tag: Value| !tag.get("tasks").items().is_empty();
    let chosen = match json.part {
        Some(part) => tags.iter().find(|(name, _)| name == part),
        None => tags.iter().min_by_key(|(name, tag)| (!is_used(*tag), name != DEFAULT_TAG)),
    };
    let (name, tag) =
        chosen.ok_or_else(|| json.no_such_part("tag", tags.iter().map(|it| it.0.clone())))?;
    for (other, value) in tags.iter().filter(|(other, _)| other != name) {
        json.take(*value, Became::LeftOut, None);
        if json.part.is_none() && is_used(*value) {
            let message = format!(
                "only the tag `{name}` is read; `--part` chooses another, such as `{other}`"
            );
            json.parsed.findings.push(Finding::warning(json.line(*value), message));
        }
    }
    let project = tag.get("meta").or(tag.get("metadata")).get("projectName").text();
    json.parsed.set_title(if name == DEFAULT_TAG { &project } else { name });
    json.open(*tag, None);
    let tasks = json.open(tag.get("tasks"), None).items();
    if tasks.first().is_some_and(|it| !it.get("dependencies").exists() || !it.get("title").exists())
    {
        json.parsed.doubt("the format is a guess: these tasks lack some of Task Master's fields");
    }
    tasks.into_iter().try_for_each(|value| read_task(json, value))?;
    json.keep_rest(*tag, Owner::Notes);
    json.keep_rest(json.root(), Owner::Notes);
    Ok(())
}

fn read_task<'a>(json: &mut JsonBuilder<'a>, value: Value<'a>) -> Result<()> {
    let task: Task = json.object(value)?;
    let ticket = json.ticket(value, task.id, task.title.or(value.get("name")));
    // `3.2` is a subtask of task 3.
    let task_of = |id: Value| id.text().split('.').next().unwrap_or_default().to_owned();
    let targets =
        task.dependencies.items().into_iter().map(task_of).filter(|id| *id != task.id.text());
    json.parsed.waits_for(
        ticket,
        targets.collect(),
        json.line(task.dependencies.or(value)),
        str::to_owned,
    );
    json.take(task.dependencies, Became::Field, Some(ticket));
    json.criteria(ticket, task.acceptance_criteria);
    json.criteria(ticket, task.test_strategy);

    let values = json.open(task.subtasks, Some(ticket)).items();
    let subtasks: Vec<Task> = values.iter().map(|&it| json.object(it)).collect::<Result<_>>()?;
    let prefix = format!("{}.", task.id.text());
    let local = |id: Value| id.text().trim_start_matches(&prefix).to_owned();
    let order = by_dependencies(
        &subtasks,
        |it| local(it.id),
        |it| it.dependencies.items().into_iter().map(local).collect(),
    );
    for at in order {
        let text = json.take(subtasks[at].title, Became::Phase, Some(ticket));
        let status = json.status(ticket, subtasks[at].status);
        let (phase, id) = json.parsed.add_step(ticket, &text, status);
        json.mark(vec![id], subtasks[at].status, DONE);
        json.keep_rest(values[at], phase);
    }
    let status = json.status(ticket, task.status);
    json.parsed.end_record(ticket, status);
    json.mark(json.parsed.task_ids(ticket), task.status, DONE);
    json.keep_rest(value, Owner::Ticket(ticket));
    Ok(())
}
