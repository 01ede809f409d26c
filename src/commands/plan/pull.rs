//! `stack plan pull`: finds the shared plan that is meant, and pulls it.

use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::Slug;
use crate::model::text::list;
use crate::team::share::{
    PLANS, Pulled, Side, SyncOutcome, fetch_version, pull_version, remote_refs,
};

pub(crate) fn pull(
    ws: &Workspace,
    slug: Option<&str>,
    prefer: Option<Side>,
) -> Result<SyncOutcome<Pulled>> {
    let name = name_to_pull(ws, slug)?;
    let theirs = fetch_version(ws, &name)?.ok_or_else(|| not_on_remote(&name, &[]))?;
    Ok(match pull_version(ws, &theirs, prefer)? {
        SyncOutcome::Done(done) => SyncOutcome::Done(Box::new(done.0)),
        SyncOutcome::Clashed(slug, clashes) => SyncOutcome::Clashed(slug, clashes),
    })
}

/// The one named, else the current plan if it is shared, else the remote's only one.
fn name_to_pull(ws: &Workspace, slug: Option<&str>) -> Result<Slug> {
    let shared_as = |id| Ok::<_, Error>(ws.store.plan(id)?.and_then(|plan| plan.shared));
    let current = match slug.is_none().then(|| ws.plan_id()).transpose() {
        Err(error) if error.code == Code::NoPlan => None,
        id => id?,
    };
    if let Some(shared) = current.map(shared_as).transpose()?.flatten() {
        return Ok(shared.name);
    }
    let on_remote = remote_refs(ws)?;
    let refs = on_remote.list(&format!("{PLANS}*"))?;
    let names = refs.keys().filter_map(|name| name.strip_prefix(PLANS)?.parse().ok());
    let names: Vec<Slug> = names.collect();
    match (slug, &names[..]) {
        (Some(slug), _) => {
            let local = ws.store.plan_named(slug)?.map(shared_as).transpose()?.flatten();
            let published = names.iter().find(|name| ***name == *slug).cloned();
            published.or(local.map(|shared| shared.name)).ok_or_else(|| not_on_remote(slug, &names))
        }
        (None, [only]) => Ok(only.clone()),
        (None, []) => Err(Error::new(
            Code::NoPlan,
            format!("{} has no shared plan", on_remote.remote),
            hint!("{} shares one, from the clone that has it", Command::PlanPush),
        )),
        (None, several) => Err(Error::new(
            Code::NeedsInput,
            format!("{} has several plans: {}", on_remote.remote, list(several)),
            hint!("name one: {}", Command::PlanPull.arg("SLUG")),
        )),
    }
}

fn not_on_remote(slug: &str, others: &[Slug]) -> Error {
    let mut hint = hint!("{} shares it, from the clone that has it", Command::PlanPush);
    if !others.is_empty() {
        hint = hint!("{}; the remote's plans are: {}", hint, list(others));
    }
    Error::new(Code::NotFound, format!("the remote has no plan `{slug}`"), hint)
}
