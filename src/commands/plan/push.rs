//! `stack plan push`: shares the plan. Epics and runs push it too, so the code is in `team`.

pub(crate) use crate::team::share::push_plan as push;
