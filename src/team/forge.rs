//! Connects to the forge of the repository's remote.

use crate::engine::Workspace;
use crate::engine::upstream::push_remote;
use crate::error::Result;
use crate::forge::issues::Tracker;
use crate::forge::{self, Forge, Settings};

/// Seconds for one request, unless `stack.forgeTimeout` says otherwise.
const TIME_LIMIT: u32 = 30;

pub(crate) fn connect_forge(ws: &Workspace) -> Result<Box<dyn Forge + '_>> {
    with_settings(ws, |settings| forge::connect(settings, &*ws.progress))
}

/// It needs no token.
pub(crate) fn forge_host(ws: &Workspace) -> Result<String> {
    with_settings(ws, forge::host)
}

fn with_settings<T>(ws: &Workspace, action: impl FnOnce(&Settings) -> Result<T>) -> Result<T> {
    let config = ws.repo.config()?;
    let plan = ws.current_plan.get().map(|id| ws.store.plan(id)).transpose()?.flatten();
    let fork = plan.map_or_else(|| config.push_remote(), |plan| push_remote(&ws.repo, &plan));
    let (upstream, fork) = (config.remote()?, fork?);
    let fork_url = (fork != upstream).then(|| ws.repo.remote_url(fork)).transpose()?;
    let settings = Settings {
        remote_url: &ws.repo.remote_url(upstream)?,
        fork_url: fork_url.as_deref(),
        kind: config.get("stack.forge"),
        kind_is_local: ws.repo.is_set_locally("stack.forge")?,
        url: config.get("stack.forgeUrl"),
        ssh_host: &|alias| ws.repo.ssh_host(alias),
        timeout: config.seconds("stack.forgeTimeout", TIME_LIMIT)?,
    };
    action(&settings)
}

pub(crate) fn connect_tracker(ws: &Workspace) -> Result<Box<dyn Tracker + '_>> {
    Ok(connect_forge(ws)?.into_tracker())
}
