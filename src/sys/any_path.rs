//! Stores any path in JSON: as text if it is UTF-8, and otherwise as bytes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(PathBuf),
    Bytes(Vec<u8>),
}

pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    match path.to_str() {
        Some(text) => text.serialize(out),
        None => path.as_os_str().as_encoded_bytes().serialize(out),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
    Ok(match Stored::deserialize(input)? {
        Stored::Text(path) => path,
        Stored::Bytes(bytes) => super::files::path_from_bytes(&bytes),
    })
}
