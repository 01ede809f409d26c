//! The types that tools' arguments share, and schemas in the plain form that every client takes.

use std::borrow::Cow;
use std::ops::Deref;
use std::str::FromStr;

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use strum::VariantNames;

use crate::model::text::one_line;

/// A ticket, phase or task, as on the command line. A position may come as a number.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String", description = "")]
pub(super) struct Selector(String);

impl TryFrom<Value> for Selector {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(position) => Ok(Self(position.to_string())),
            other => Err(format!("{other} is neither a slug nor a position")),
        }
    }
}

impl Deref for Selector {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.0
    }
}

/// An enum of a lower layer, whose schema lists its names.
pub(super) struct Named<T>(pub T);

impl<'de, T: FromStr + VariantNames> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        name.parse().map(Self).map_err(|_| de::Error::unknown_variant(&name, T::VARIANTS))
    }
}

impl<T: VariantNames> JsonSchema for Named<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": T::VARIANTS })
    }
}

/// The schema of `T`, with no references and no nulls: what is optional is just not required.
pub(super) fn of<T: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(simplify));
    std::mem::take(settings.into_generator().into_root_schema_for::<T>().ensure_object())
}

fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, value| !matches!(&**key, "title" | "default" | "format") && value != "");
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        schema.extend(only.map(|name| ("type".into(), name)));
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = one_line(text);
    }
}
