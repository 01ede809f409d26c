//! Writing row edits to the plan tables.

use rusqlite::types::Value as Sql;
use rusqlite::{Transaction, TransactionBehavior};
use serde_json::Value;

use super::Store;
use super::edits::{Row, RowEdit, Values, diff};
use crate::error::Result;
use crate::model::{Plan, PlanId};

fn to_sql(value: &Value) -> Sql {
    match value {
        Value::Null => Sql::Null,
        Value::Bool(flag) => Sql::Integer((*flag).into()),
        Value::Number(number) => number.as_i64().map_or(Sql::Null, Sql::Integer),
        Value::String(text) => Sql::Text(text.clone()),
        nested => Sql::Text(nested.to_string()),
    }
}

impl Store {
    /// A plan as it would be after `edits`, which are rolled back.
    pub fn plan_after(&self, id: PlanId, edits: &[RowEdit]) -> Result<Option<Plan>> {
        let _rolled_back =
            Transaction::new_unchecked(self.writable_db()?, TransactionBehavior::Immediate)?;
        self.write_rows(edits)?;
        self.plan(id)
    }

    /// `edits`, with each `after` value replaced by the column's current value. Changes that cannot
    /// be undone, such as a push, may have updated the columns since.
    pub fn with_current_values(&self, mut edits: Vec<RowEdit>) -> Result<Vec<RowEdit>> {
        for RowEdit { table, id, before, after } in &mut edits {
            let Some(after) = after else { continue };
            let wanted = after.values()?;
            let mut select =
                self.db()?.prepare_cached(&format!("SELECT * FROM {table} WHERE id = ?"))?;
            let mut found = select.query([&*id])?;
            let Some(row) = found.next()? else { continue };
            let mut values = Values::new();
            for (at, column) in row.as_ref().column_names().enumerate() {
                let value = match row.get(at)? {
                    Sql::Integer(number) => number.into(),
                    Sql::Text(text) => text.into(),
                    _ => Value::Null,
                };
                if wanted.contains_key(column) || (before.is_none() && column != "id") {
                    values.insert(column, value);
                }
            }
            *after = Row::new(&values);
        }
        Ok(edits)
    }

    /// The edits that would create every plan in an empty database.
    pub(super) fn all_rows(&self) -> Result<Vec<RowEdit>> {
        let mut edits = Vec::new();
        for plan in self.plans()? {
            edits.extend(self.plan(plan.id)?.iter().flat_map(|plan| diff(None, plan)));
        }
        Ok(edits)
    }

    pub(super) fn write_rows(&self, edits: &[RowEdit]) -> Result<()> {
        for RowEdit { table, id, before, after } in edits {
            let after = after.as_ref().map(Row::values).transpose()?;
            // Column names come from this file; only values come from users, and those are bound.
            let columns = || after.iter().flat_map(Values::keys).copied().collect::<Vec<_>>();
            let sql = match (before, &after) {
                (_, None) => format!("DELETE FROM {table} WHERE id = ?"),
                (_, Some(row)) if row.is_empty() => continue,
                (Some(_), Some(_)) => {
                    format!("UPDATE {table} SET {} = ? WHERE id = ?", columns().join(" = ?, "))
                }
                (None, Some(row)) => format!(
                    "INSERT INTO {table} ({}, id) VALUES ({}?) ON CONFLICT (id) DO NOTHING",
                    columns().join(", "),
                    "?, ".repeat(row.len())
                ),
            };
            let values =
                after.iter().flat_map(Values::values).map(to_sql).chain([Sql::Text(id.clone())]);
            self.execute(&sql, rusqlite::params_from_iter(values))?;
        }
        Ok(())
    }
}
