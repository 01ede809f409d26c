//! Importing a plan that agents wrote. Its commands wait for `plan accept`.

use super::Imported;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, ReadOptions};
use crate::model::{PlanId, Slug};
use crate::ops::Workspace;

/// What the drafter is told to give as a source, which the `tasks` format requires.
const NO_SOURCE: &str = "none";

pub(crate) struct Drafted<'a> {
    /// The plan's id. If there is such a plan already, nothing is imported.
    pub id: PlanId,
    pub text: &'a str,
    pub slug: Option<Slug>,
    pub source: Option<&'a str>,
    pub base: Option<&'a str>,
    /// Those that the plan's notes lack are added to them.
    pub open_questions: &'a [String],
}

impl<'a> Drafted<'a> {
    pub fn new(id: PlanId, text: &'a str) -> Self {
        Self { id, text, slug: None, source: None, base: None, open_questions: &[] }
    }
}

pub(crate) fn read_drafted(text: &str, single_owner: Vec<String>) -> Result<Document> {
    let options = ReadOptions { single_owner, ..ReadOptions::default() };
    formats::read_with(&formats::decode(text.as_bytes())?, &options)
}

impl Workspace {
    pub(crate) fn import_drafted(&self, drafted: &Drafted) -> Result<Imported> {
        let Document { mut plan, format, findings, .. } =
            read_drafted(drafted.text, self.single_owner()?)?;
        // An import that was interrupted is finished first.
        drop(self.lock()?);
        if self.store.plan(drafted.id)?.is_some() {
            self.subject.set(Some(drafted.id));
            return self.imported(&self.stack()?, format, findings, 0, None);
        }
        if let Some(blocker) = findings.iter().find(|finding| finding.blocks_import) {
            return Err(Error::new(
                Code::InvalidPlanFile,
                format!("the drafted plan cannot be imported: {blocker}"),
                "have it drafted again",
            ));
        }
        (plan.id, plan.needs_accept) = (drafted.id, true);
        plan.slug = drafted.slug.clone().unwrap_or(plan.slug);
        plan.source =
            drafted.source.map(str::to_owned).or(plan.source.filter(|it| it != NO_SOURCE));
        // It was drafted and reviewed on this base, whatever its text says.
        plan.base_ref = drafted.base.map(str::to_owned);
        let missing = drafted.open_questions.iter().filter(|text| !plan.notes.contains(*text));
        let list: String = missing.map(|text| format!("\n- {text}")).collect();
        if !list.is_empty() {
            let notes = format!("{}\n\n## Open questions from the brief\n{list}", plan.notes);
            plan.notes = notes.trim_start().to_owned();
        }
        plan.check_order()?;
        findings.iter().for_each(|finding| self.warn(format!("the draft, {finding}")));
        let edit = self.create(plan)?;
        let request = edit.request(format!("import drafted plan {}", edit.stack.plan.slug));
        self.imported(&edit.commit(request)?, format, findings, 0, None)
    }
}
