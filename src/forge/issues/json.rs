//! Reads the fields of issues and comments that differ between the forges.

use serde::{Deserialize, Deserializer};

use super::{Comment, LabelEvent, User};
use crate::model::Time;

/// GitHub sends `login`, GitLab `username`, and Gitea both.
#[derive(Deserialize)]
pub(super) struct Account {
    /// Negative for Gitea's built-in accounts, such as the one that replaces a deleted user.
    id: i64,
    login: Option<String>,
    username: Option<String>,
}

impl TryFrom<Account> for User {
    type Error = &'static str;

    fn try_from(account: Account) -> Result<Self, Self::Error> {
        let login = account.login.or(account.username).ok_or("missing field `login`")?;
        Ok(Self { id: account.id.try_into().unwrap_or_default(), login, is_known_member: false })
    }
}

/// Reads the user who made an issue, a comment or an event. It is null for a deleted user.
pub(in crate::forge) fn author<'de, D: Deserializer<'de>>(input: D) -> Result<User, D::Error> {
    #[derive(Deserialize)]
    struct Fields {
        #[serde(alias = "author", alias = "actor")]
        user: Option<User>,
        author_association: Option<String>,
    }

    let Fields { user, author_association } = Fields::deserialize(input)?;
    let is_known_member =
        matches!(author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
    Ok(User { is_known_member, ..user.unwrap_or_default() })
}

/// Empty text can be null, and a browser saves text with CRLF.
pub(in crate::forge) fn text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(Option::<String>::deserialize(input)?.unwrap_or_default().replace("\r\n", "\n"))
}

pub(super) fn is_open<'de, D: Deserializer<'de>>(state: D) -> Result<bool, D::Error> {
    Ok(String::deserialize(state)? != "closed")
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a label has no name")]
enum Label {
    Name(String),
    Object { name: String },
}

impl Label {
    fn into_name(self) -> String {
        let (Self::Name(name) | Self::Object { name }) = self;
        name
    }
}

pub(super) fn labels<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let labels = Option::<Vec<Label>>::deserialize(input)?;
    Ok(labels.into_iter().flatten().map(Label::into_name).collect())
}

/// GitLab lists system notes and internal notes with the comments.
#[derive(Deserialize)]
pub(super) struct Note {
    #[serde(flatten)]
    comment: Comment,
    system: Option<bool>,
    internal: Option<bool>,
}

impl Note {
    pub fn into_public_comment(self) -> Option<Comment> {
        (self.system != Some(true) && self.internal != Some(true)).then_some(self.comment)
    }
}

/// An entry in an issue's history.
#[derive(Deserialize)]
pub(super) struct Event {
    id: u64,
    #[serde(alias = "action", alias = "type")]
    event: String,
    /// On Gitea, `"1"` means that the label was added.
    body: Option<String>,
    /// Null if the label was deleted.
    label: Option<Label>,
    #[serde(flatten, deserialize_with = "author")]
    by: User,
    created_at: Time,
}

impl Event {
    /// `None` unless this event added a label.
    pub fn into_label_event(self) -> Option<LabelEvent> {
        let label = match (self.event.as_str(), self.body.as_deref()) {
            ("labeled" | "add", _) | ("label", Some("1")) => self.label?.into_name(),
            _ => return None,
        };
        Some(LabelEvent { id: self.id, label, by: self.by, at: self.created_at })
    }
}
