//! Work with other people: reviews, epics and shared plans.

pub(crate) mod epics;
pub(crate) mod feedback;
pub(crate) mod forge;
pub(crate) mod markdown;
pub(crate) mod reviews;
mod section;
pub(crate) mod share;

use crate::model::{Plan, Slug};

/// The plan's name in every clone. Its slug is this clone's own.
pub(crate) fn common_name(plan: &Plan) -> &Slug {
    plan.shared.as_ref().map_or(&plan.slug, |shared| &shared.name)
}
