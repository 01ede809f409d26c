//! Caches what the forge says about users, so that each question is asked once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::{Permission, User};
use crate::error::Result;

#[derive(Default)]
pub(super) struct UserCache {
    roles: RefCell<HashMap<u64, Permission>>,
    own_login: OnceCell<Option<String>>,
}

impl UserCache {
    pub fn role(
        &self,
        user: &User,
        fetch: impl FnOnce() -> Result<Permission>,
    ) -> Result<Permission> {
        let cached = self.roles.borrow().get(&user.id).copied();
        let role =
            cached.or((user.id == 0).then_some(Permission::Outsider)).map_or_else(fetch, Ok)?;
        self.roles.borrow_mut().insert(user.id, role);
        Ok(role)
    }

    /// `fetch` gives the login of the token's account, if the forge tells it.
    pub fn owns_token(
        &self,
        user: &User,
        fetch: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<bool> {
        let own = self.own_login.get().cloned().map_or_else(fetch, Ok)?;
        Ok(self.own_login.get_or_init(|| own).as_ref() == Some(&user.login))
    }
}
