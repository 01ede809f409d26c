//! `stack plan pull`: merges the remote's version of a plan into this clone's, as one change.

use std::collections::HashSet;

use serde::Serialize;

use super::branches::Arrival;
use super::document::PlanDoc;
use super::merge::{Clash, Side, Three, Work, merge};
use super::versioned::unusable;
use super::{PLANS, Version};
use crate::error::{Code, Error, Result};
use crate::git::RefMove;
use crate::model::text::list;
use crate::model::{Branch, Check, Plan, PlanStatus, Shared, Slug, Ticket};
use crate::ops::edit::Edit;
use crate::ops::survey::Stack;
use crate::ops::{PlanView, Workspace};

/// How a push or a pull ended.
pub(crate) enum Exchanged<T> {
    Done(Box<T>),
    /// Nothing was changed.
    Clashed(Slug, Vec<Clash>),
}

#[derive(Debug, Serialize)]
pub(crate) struct Pulled {
    pub plan: PlanView,
    pub remote: String,
    /// Whether the plan is new to this clone.
    pub created: bool,
    pub changed: bool,
    pub added_tickets: Vec<Slug>,
    pub changed_tickets: Vec<Slug>,
    pub refs: Vec<RefMove>,
    /// The clashes that `--ours` or `--theirs` settled.
    pub settled: Vec<Clash>,
    /// The commands that this pull brought.
    pub new_commands: Vec<String>,
    pub claimed: Vec<Claimed>,
    pub needs_accept: bool,
    pub needs_sync: bool,
}

/// A ticket that another clone has.
#[derive(Debug, Serialize)]
pub(crate) struct Claimed {
    pub ticket: Slug,
    pub by: String,
}

impl Workspace {
    pub(crate) fn pull_plan(
        &self,
        slug: Option<&str>,
        prefer: Option<Side>,
    ) -> Result<Exchanged<Pulled>> {
        let name = self.name_to_pull(slug)?;
        let theirs = self.fetch_version(&name)?.ok_or_else(|| self.not_there(&name, &[]))?;
        Ok(match self.take_in_version(&theirs, prefer)? {
            Exchanged::Done(done) => Exchanged::Done(Box::new(done.0)),
            Exchanged::Clashed(slug, clashes) => Exchanged::Clashed(slug, clashes),
        })
    }

    /// The one named, else the current plan if it is shared, else the remote's only one.
    fn name_to_pull(&self, slug: Option<&str>) -> Result<Slug> {
        let shared_as = |id| Ok::<_, Error>(self.store.plan(id)?.and_then(|plan| plan.shared));
        if slug.is_none() {
            match self.plan_id() {
                Ok(id) => {
                    if let Some(shared) = shared_as(id)? {
                        return Ok(shared.name);
                    }
                }
                Err(error) if error.code == Code::NoPlan => {}
                Err(error) => return Err(error),
            }
        }
        let exchange = self.exchange()?;
        let refs = exchange.list(&format!("{PLANS}*"))?;
        let names = refs.keys().filter_map(|name| name.strip_prefix(PLANS)?.parse().ok());
        let names: Vec<Slug> = names.collect();
        match (slug, &names[..]) {
            (Some(slug), _) => {
                let local = self.store.plan_named(slug)?.map(shared_as).transpose()?.flatten();
                let published = names.iter().find(|name| ***name == *slug).cloned();
                published
                    .or(local.map(|shared| shared.name))
                    .ok_or_else(|| self.not_there(slug, &names))
            }
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(Error::new(
                Code::NoPlan,
                format!("{} has no shared plan", exchange.remote),
                "`stack plan push` shares one, from the clone that has it",
            )),
            (None, several) => Err(Error::new(
                Code::NeedsInput,
                format!("{} has several plans: {}", exchange.remote, list(several)),
                "name one: `stack plan pull SLUG`",
            )),
        }
    }

    fn not_there(&self, slug: &str, others: &[Slug]) -> Error {
        let mut hint = "`stack plan push` shares it, from the clone that has it".to_owned();
        if !others.is_empty() {
            hint += &format!("; the remote's plans are: {}", list(others));
        }
        Error::new(Code::NotFound, format!("the remote has no plan `{slug}`"), hint)
    }

    /// Fetches the branches that `doc` names, and the one that they stand on.
    pub(super) fn fetch_branches(&self, doc: &PlanDoc) -> Result<()> {
        let config = self.repo.config()?;
        let (upstream, fork) = (config.remote()?, config.push_remote()?);
        let mut wanted: Vec<&Branch> = doc.tickets.iter().filter_map(|it| it.live()).collect();
        if fork != upstream && !wanted.is_empty() {
            self.repo.fetch(fork, &std::mem::take(&mut wanted), &*self.progress)?;
        }
        wanted.extend(&doc.base_branch);
        match wanted.is_empty() {
            true => Ok(()),
            false => self.repo.fetch(upstream, &wanted, &*self.progress),
        }
    }

    pub(super) fn take_in_version(
        &self,
        theirs: &Version,
        prefer: Option<Side>,
    ) -> Result<Exchanged<(Pulled, Stack)>> {
        self.fetch_branches(&theirs.doc)?;
        let mut edit = self.edit_pulled(theirs)?;
        let (before, created) = (edit.found.clone(), edit.stack.stored.is_none());
        let known = self.common_version(&before, theirs)?;
        let (merged, settled) = if created {
            (theirs.doc.clone(), Vec::new())
        } else {
            let ours = PlanDoc::of(&before);
            let plans = Three { base: known.as_ref(), ours: &ours, theirs: &theirs.doc };
            let side = prefer.unwrap_or(Side::Ours);
            let mut merged = merge(plans, &before.slug, side, &work_in(&before, plans));
            merged.circle.into_iter().for_each(|circle| self.warn(circle));
            if prefer.is_none() && !merged.clashes.is_empty() {
                return Ok(Exchanged::Clashed(before.slug, merged.clashes));
            }
            merged.notes.into_iter().for_each(|note| self.warn(note));
            merged.plan.vet(&before.slug).map_err(|cause| {
                cause
                    .prefixed(format!("the two versions of plan {} do not fit: ", before.slug))
                    .with_hint(
                        "nothing was changed; edit the plan here to avoid that, then pull again",
                    )
            })?;
            (merged.plan, merged.clashes)
        };
        self.require_new_ids(&before, &merged, theirs)?;

        let Arrival { mut stack, refs, needs_sync, .. } =
            Arrival::of(self, &before, known.as_ref(), &merged)?;
        stack.stored = edit.stack.stored.take();
        stack.reviews = std::mem::take(&mut edit.stack.reviews);
        edit.stack = stack;
        let new_commands = new_commands(&before, &edit.stack.plan);
        let plan = edit.plan();
        if !new_commands.is_empty() {
            plan.needs_accept = true;
            if plan.status == PlanStatus::Accepted {
                plan.status = PlanStatus::InProgress;
            }
        }
        let changed = created || edit.is_changed() || !refs.is_empty();
        edit.plan().shared = Some(Shared { name: theirs.name.clone(), version: theirs.id });
        let mut stack = if changed || edit.is_changed() {
            self.keep_version(&theirs.name, theirs.id)?;
            let mut request = edit.request(format!("pull plan {}", before.slug));
            request.change.refs = refs.clone();
            edit.commit(request)?
        } else {
            edit.into_stack()
        };

        self.forget_stale_reviews(&before, &mut stack)?;
        if let Err(error) = self.look_at_claims(&stack.plan) {
            self.warn(format!("cannot tell which tickets others have: {error}"));
        }

        let was = |ticket: &Ticket| before.index_of(ticket.id).map(|at| &before.tickets[at]);
        let slugs = |keep: &dyn Fn(&Ticket) -> bool| {
            stack.plan.tickets.iter().filter(|it| keep(it)).map(|it| it.slug.clone()).collect()
        };
        let pulled = Pulled {
            plan: PlanView::of(&stack.plan),
            remote: self.exchange()?.remote.to_owned(),
            created,
            changed,
            added_tickets: slugs(&|ticket| was(ticket).is_none()),
            changed_tickets: slugs(&|ticket| was(ticket).is_some_and(|was| was != ticket)),
            refs,
            settled,
            new_commands,
            claimed: (self.claimed_elsewhere(&stack.plan)?.into_iter())
                .map(|(index, by)| Claimed { ticket: stack.plan.tickets[index].slug.clone(), by })
                .collect(),
            needs_accept: stack.plan.needs_accept,
            needs_sync,
        };
        Ok(Exchanged::Done(Box::new((pulled, stack))))
    }

    /// Begins the change to the plan that has this version's id, or to a new one.
    fn edit_pulled(&self, theirs: &Version) -> Result<Edit<'_>> {
        let (id, doc) = (theirs.doc.id, &theirs.doc);
        if self.store.plan(id)?.is_none() {
            let blank = Plan::new(theirs.name.clone(), doc.intent.clone(), doc.created_at);
            let edit = self.create(Plan { id, ..blank })?;
            // Another pull may have made it while this one waited for the lock.
            if self.store.plan(id)?.is_none() {
                return Ok(edit);
            }
        }
        self.subject.set(Some(id));
        self.edit()
    }

    /// The newest version that both sides have seen.
    pub(super) fn common_version(&self, ours: &Plan, theirs: &Version) -> Result<Option<PlanDoc>> {
        let last = ours.shared.as_ref().map(|shared| shared.version);
        match last.map(|last| self.repo.merge_base(last, theirs.id)).transpose()?.flatten() {
            Some(id) => Ok(Some(self.read_version(&theirs.name, id)?.doc)),
            None => Ok(None),
        }
    }

    /// Ids are unique across plans, and a copied document would break that.
    fn require_new_ids(&self, before: &Plan, merged: &PlanDoc, theirs: &Version) -> Result<()> {
        let known: HashSet<String> = PlanDoc::of(before).item_ids().collect();
        let new: HashSet<String> = merged.item_ids().filter(|id| !known.contains(id)).collect();
        for other in self.store.plans()?.iter().filter(|_| !new.is_empty()) {
            if let Some(plan) = self.store.plan(other.id)?
                && PlanDoc::of(&plan).item_ids().any(|id| new.contains(&id))
            {
                let why = format!("it has an item with the id of one in plan {}", plan.slug);
                return Err(unusable(&self.place_of(&theirs.name)?, why));
            }
        }
        Ok(())
    }
}

fn work_in(ours: &Plan, plans: Three<&PlanDoc>) -> Work {
    let mut work = Work::default();
    for ticket in &ours.tickets {
        let cut = ticket.cut.as_ref();
        work.tickets.extend(cut.filter(|cut| cut.base != cut.tip).map(|_| ticket.id));
        let committed = ticket.phases.iter().filter(|phase| phase.commit().is_some());
        work.phases.extend(committed.map(|phase| phase.id));
    }
    for ticket in &plans.theirs.tickets {
        let known = plans.base.and_then(|base| base.ticket(ticket.id)?.pushed.as_ref());
        if let Some(pushed) = ticket.pushed.as_ref().filter(|&pushed| Some(pushed) != known) {
            work.tickets.insert(ticket.id);
            work.phases.extend(pushed.commits.iter().map(|commit| commit.phase));
        }
    }
    work
}

/// The commands that `after` could run and `before` could not, or that `before` did not hold.
fn new_commands(before: &Plan, after: &Plan) -> Vec<String> {
    fn commands(plan: &Plan) -> impl Iterator<Item = (&String, bool)> {
        plan.tickets.iter().flat_map(|ticket| {
            ticket.acceptance.iter().filter_map(|check| match check {
                Check::Command { command, .. } => Some((command, ticket.counts())),
                Check::Manual { .. } => None,
            })
        })
    }
    let mut known: HashSet<(&String, bool)> =
        commands(before).flat_map(|(command, runs)| [(command, runs), (command, false)]).collect();
    commands(after).filter(|&one| known.insert(one)).map(|(command, _)| command.clone()).collect()
}
