//! Work with other people: reviews, epics and shared plans.

pub(crate) mod epics;
pub(crate) mod forge;
pub(crate) mod reviews;
mod section;
pub(crate) mod share;
