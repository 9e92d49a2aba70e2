//! Rows as people and programs read them.

use std::io::{self, Write, stdout};

use comfy_table::{Table, presets};
use jiff::Timestamp;
use serde_json::Value;

/// Prints `rows` as one JSON array, or as a table of those `columns` that some row has a value in.
pub(crate) fn print_rows(rows: &[Value], columns: &[&str], as_json: bool) -> io::Result<()> {
    if as_json {
        return writeln!(stdout(), "{:#}", Value::from(rows));
    }
    let is_used =
        |column: &&&str| rows.is_empty() || rows.iter().any(|row| !cell(&row[**column]).is_empty());
    let columns: Vec<_> = columns.iter().filter(is_used).collect();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.iter().map(|column| column.to_uppercase()));
    table.add_rows(
        rows.iter()
            .map(|row| columns.iter().map(|column| cell(&row[**column])).collect::<Vec<_>>()),
    );
    writeln!(stdout(), "{}", table.trim_fmt())
}

fn cell(value: &Value) -> String {
    let text = text(value);
    match text.parse::<Timestamp>() {
        Ok(moment) => format!("{moment:.0}"),
        // A caller's id must not steer the terminal.
        Err(_) => text.replace(char::is_control, "\u{fffd}"),
    }
}

/// A spreadsheet would take text that begins with one of these marks for a formula.
pub(crate) fn csv_cell(value: &Value) -> String {
    let text = text(value);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
