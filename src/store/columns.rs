//! Reading a row's columns as typed values.

use std::error::Error;
use std::str::FromStr;

use rusqlite::types::{FromSql, Type};
use rusqlite::{Result, Row};
use serde::de::DeserializeOwned;

/// Returns the columns in the order that the query names them.
pub(super) struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    pub fn of(row: &'a Row<'a>) -> Self {
        Self { row, next: 0 }
    }

    pub fn plain<T: FromSql>(&mut self) -> Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }

    fn convert<T, E: Error + Send + Sync + 'static>(
        &mut self,
        convert: fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let index = self.next;
        self.next += 1;
        let text = self.row.get_ref(index)?.as_str_or_null()?;
        text.map(convert).transpose().map_err(|cause| {
            rusqlite::Error::FromSqlConversionFailure(index, Type::Text, cause.into())
        })
    }

    fn null_error(&self) -> rusqlite::Error {
        rusqlite::Error::InvalidColumnType(self.next - 1, String::new(), Type::Null)
    }

    pub fn optional<T: FromStr<Err: Error + Send + Sync + 'static>>(
        &mut self,
    ) -> Result<Option<T>> {
        self.convert(str::parse)
    }

    pub fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(&mut self) -> Result<T> {
        self.optional()?.ok_or_else(|| self.null_error())
    }

    pub fn optional_json<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        self.convert(|text| serde_json::from_str(text))
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.optional_json()?.ok_or_else(|| self.null_error())
    }
}
