//! Ralph's `prd.json`: user stories in order of priority. Its many copies rename the fields.

use serde::Deserialize;

use crate::error::Result;
use crate::formats::json_builder::{JsonBuilder, Value};
use crate::formats::names;
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Prd<'a> {
    #[serde(borrow)]
    project: Value<'a>,
    #[serde(alias = "branch_name")]
    branch_name: Value<'a>,
    description: Value<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Story<'a> {
    #[serde(borrow)]
    id: Value<'a>,
    title: Value<'a>,
    description: Value<'a>,
    #[serde(alias = "acceptance_criteria", alias = "acceptance")]
    acceptance_criteria: Value<'a>,
    steps: Value<'a>,
    #[serde(alias = "dependsOn", alias = "depends_on")]
    dependencies: Value<'a>,
    priority: Value<'a>,
    passes: Value<'a>,
    #[serde(alias = "completed")]
    complete: Value<'a>,
    status: Value<'a>,
}

pub(super) fn recognises(json: &JsonBuilder) -> bool {
    stories(json.root()).exists()
}

fn stories(root: Value<'_>) -> Value<'_> {
    let first_has = |list: Value, keys: &[&str]| {
        list.is_list()
            && list.items().first().is_some_and(|it| keys.iter().any(|key| it.get(key).exists()))
    };
    if first_has(root, &["title", "description"]) {
        return root;
    }
    let is_stories = |(key, list): &(String, Value)| {
        list.is_list() && key.to_lowercase().ends_with("stories") || first_has(*list, &["passes"])
    };
    root.entries().into_iter().find(is_stories).unwrap_or_default().1
}

pub(super) fn read(json: &mut JsonBuilder) -> Result<()> {
    let root = json.root();
    if !root.get("userStories").exists() {
        json.parsed.doubt("the format is a guess: Ralph's own files have `userStories`");
    }
    let prd: Prd = if root.is_list() { Prd::default() } else { json.object(root)? };
    let [project, intent] =
        [prd.project, prd.description].map(|it| json.take(it, Became::Field, None));
    json.parsed.set_title(&project);
    json.parsed.plan.intent = names::or_fallback(intent, &json.parsed.plan.intent);
    if !matches!(&*prd.branch_name.text(), "" | "main" | "master") {
        let branch = json.take(prd.branch_name, Became::Field, None);
        json.parsed.set_branch(&branch, json.line(prd.branch_name));
    }
    let values = json.open(stories(root), None).items().into_iter();
    let mut stories: Vec<(Value, Story)> =
        values.map(|it| Ok((it, json.object(it)?))).collect::<Result<_>>()?;
    stories.sort_by_cached_key(|(_, story)| story.priority.rank());
    // A story that names no dependency follows the one before it, unless others do name theirs.
    let has_dependencies = stories.iter().any(|(_, story)| !story.dependencies.items().is_empty());
    for (value, story) in stories {
        let ticket = json.ticket(value, story.id, story.title.or(story.description));
        if has_dependencies {
            let targets = story.dependencies.items().into_iter().map(Value::text).collect();
            json.parsed.waits_for(
                ticket,
                targets,
                json.line(story.dependencies.or(value)),
                str::to_owned,
            );
        }
        json.take(story.dependencies, Became::Field, Some(ticket));
        json.criteria(ticket, story.acceptance_criteria.or(story.steps));
        let state = story.passes.or(story.complete).or(story.status);
        let status = json.status(ticket, state);
        json.parsed.end_record(ticket, status);
        let done = if state.source().starts_with('"') { r#""done""# } else { "true" };
        json.mark(json.parsed.task_ids(ticket), state, done);
        json.keep_rest(value, Owner::Ticket(ticket));
    }
    json.keep_rest(root, Owner::Notes);
    Ok(())
}
