//! The errors that a request to a forge can end in.

use super::Site;
use crate::error::{Code, Error};
use crate::forge::reply::Reply;
use crate::hint::Hint;

pub(crate) const CHECK_ADDRESS: &str = "check the remote's URL, `stack.forge` and `stack.forgeUrl`";

impl Site {
    /// The error for a failed reply, chosen by its HTTP status.
    pub fn error_for(&self, reply: &Reply) -> Error {
        let (host, repository) = (self.host(), &self.repository);
        let what = match reply.status {
            401 => "did not accept the token".to_owned(),
            403 => format!("denied the token access to {repository}"),
            404 => format!("did not find the item in {repository}, or the token cannot see it"),
            _ => return self.refused(reply, "fix that on the forge, then try again"),
        };
        let address =
            if reply.status == 404 { format!("; {CHECK_ADDRESS}") } else { String::new() };
        Error::new(
            Code::ForgeDenied,
            format!("{host} {what}: {}", reply.message),
            format!("use {}{address}", self.kind.required_scopes()),
        )
    }

    pub fn refused(&self, reply: &Reply, hint: impl Into<Hint>) -> Error {
        Error::new(Code::ForgeRefused, format!("{} refused: {}", self.host(), reply.message), hint)
    }

    pub fn unavailable(&self, what: &str, hint: &str) -> Error {
        Error::new(Code::ForgeUnavailable, format!("{} {what}", self.host()), hint)
    }

    /// The error for a successful reply that is not what the API describes.
    pub fn invalid_reply(&self, why: &str) -> Error {
        self.unavailable(&format!("sent an invalid {} reply: {why}", self.kind), CHECK_ADDRESS)
    }

    pub fn bad_redirect(&self) -> Error {
        Error::new(
            Code::ForgeRefused,
            format!("{} redirected to another address; the token was not sent there", self.host()),
            "if the repository has moved, update the remote's URL or `stack.forgeUrl`",
        )
    }
}
