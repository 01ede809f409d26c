//! Identifiers and timestamps, each with its own type so that they cannot be mixed up.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Code, Error};

/// Serialises a type through its `Display` and `FromStr`.
macro_rules! string_form {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use string_form;

fn malformed(what: &str, text: &str) -> Error {
    Error::new(Code::InvalidInput, format!("`{text}` is not {what}"), "copy the whole value")
}

/// Each process starts at random, so that ids from different clones do not clash. It counts from
/// there, because the indexes of a large plan fill and read several times faster in order.
fn next_id() -> u64 {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(fastrand::u64(..)));
    NEXT.fetch_add(1, Ordering::Relaxed)
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u64);

        impl $name {
            pub(crate) fn generate() -> Self {
                Self(next_id())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                u64::from_str_radix(text, 16).map(Self).map_err(|_| malformed("an id", text))
            }
        }

        string_form!($name);
    };
}

id_type!(
    /// A plan's identity, which a rename does not change.
    PlanId
);
id_type!(
    /// A ticket's identity, which a rename or a move does not change.
    TicketId
);
id_type!(
    /// A phase's identity, and the value of its commit's `Stack-Phase` trailer.
    PhaseId
);
id_type!(
    /// A task's identity.
    TaskId
);

/// A whole git commit id, SHA-1 or SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommitId {
    bytes: [u8; 32],
    len: u8,
}

impl CommitId {
    /// `raw` is a hash of at most 32 bytes.
    pub(crate) fn from_bytes(raw: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes[..raw.len()].copy_from_slice(raw);
        Self { bytes, len: raw.len() as u8 }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }

    /// The first seven hex digits.
    pub fn short(&self) -> String {
        let mut hex = self.to_string();
        hex.truncate(7);
        hex
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for CommitId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        let pair = |hex: &[u8]| Some(digit(hex[0])? << 4 | digit(hex[1])?);
        matches!(text.len(), 40 | 64)
            .then(|| text.as_bytes().chunks(2).map(pair).collect::<Option<Vec<u8>>>())
            .flatten()
            .map(|raw| Self::from_bytes(&raw))
            .ok_or_else(|| malformed("a commit id", text))
    }
}

string_form!(CommitId);

/// An instant. It prints as RFC 3339 in UTC at a fixed width, so its text sorts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(jiff::Timestamp);

impl Time {
    /// The current time, to the microsecond, which is the precision that is stored.
    pub fn now() -> Self {
        let now = jiff::Timestamp::now();
        Self(jiff::Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now))
    }

    /// Seconds since 1970.
    pub fn unix_seconds(self) -> i64 {
        self.0.as_second()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.0)
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(|_| malformed("an RFC 3339 time", text))
    }
}

string_form!(Time);
