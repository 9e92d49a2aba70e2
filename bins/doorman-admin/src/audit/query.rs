//! `audit query` and `audit tail`. Rows are printed as they are found, so any number fit in memory.

use std::collections::VecDeque;
use std::io::{self, BufWriter, StdoutLock, Write, stdout};
use std::time::Duration;

use clap::Args;
use doorman::{Home, ports::utc_day};
use doorman_audit_ledger::{Days, Feed};
use jiff::{Timestamp, tz::Offset};
use serde_json::Value;

use super::{Place, Selection};
use crate::listing::{csv_cell, print_rows};

const TABLE_COLUMNS: &str = "timestamp entry_type request_id module_id workflow end_user_id record_ids \
    model compute_tier completion_status error_code settled_cost_usd upstream event reason actor action subject found count size";
const CSV_COLUMNS: &str = "node seq timestamp entry_type request_id route provider_request_id module_id api_key_id \
    workflow end_user_id record_ids archive_name model_alias deployment model compute_tier selected_provider region \
    requested_gateway_tier selected_gateway_tier selected_provider_tier tier_outcome downgrade_reason input_tokens \
    output_tokens reserved_usd estimated_cost_usd settled_cost_usd cost_basis inference_ms latency_ms retries \
    sanitized_outbound completion_status error_code error_message upstream event reason uptime actor action subject detail found count size hash";

/// A table's columns are as wide as its widest cell, so a long one is printed in parts.
const ROWS_TO_A_TABLE: usize = 1000;

#[derive(Args)]
#[command(
    after_help = "Without --type there is one row for each request: its `call` entry. One that is open or was interrupted shows its `dispatch`.\n\
    --record, --request and --user search the whole ledger; any other search defaults to this UTC month."
)]
pub(crate) struct Query {
    #[command(flatten)]
    selection: Selection,
    /// Print one JSON array of whole entries
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Read every entry, and so trust nothing that `verify` does not check
    #[arg(long)]
    no_index: bool,
    #[command(flatten)]
    place: Place,
}

impl Query {
    pub(super) async fn run(self, home: &Home) -> anyhow::Result<()> {
        let days = self.place.days_to_search(home)?;
        let days = if self.no_index { days.without_index() } else { days };
        let mut filter = self.selection.filter(home, &days).await?;
        if !self.selection.is_particular() && filter.since.or(filter.until).is_none() {
            let first = utc_day(Timestamp::now()).first_of_month();
            eprintln!("Since {first}; --since goes further back.");
            filter.since = Some(Offset::UTC.to_timestamp(first.into())?);
        }
        let mut output = Output::begin(self.json, self.csv)?;
        let searched = match filter.types.is_empty() {
            true => days.requests(&filter, |line| output.add(line)),
            false => days.query(&filter, |line| output.add(line)),
        };
        let ended = output.end();
        searched?;
        Ok(ended?)
    }
}

enum Output {
    Json { out: BufWriter<StdoutLock<'static>>, has_rows: bool },
    Csv(Box<csv::Writer<StdoutLock<'static>>>),
    Table { rows: Vec<Value>, has_rows: bool },
}

impl Output {
    fn begin(as_json: bool, as_csv: bool) -> io::Result<Self> {
        Ok(match (as_json, as_csv) {
            (true, _) => Self::Json { out: BufWriter::new(stdout().lock()), has_rows: false },
            (_, true) => {
                let mut out = csv::Writer::from_writer(stdout().lock());
                out.write_record(CSV_COLUMNS.split_whitespace()).map_err(io_error)?;
                Self::Csv(out.into())
            }
            _ => Self::Table { rows: Vec::new(), has_rows: false },
        })
    }

    fn add(&mut self, line: &[u8]) -> io::Result<()> {
        match self {
            Self::Json { out, has_rows } => {
                out.write_all(if std::mem::replace(has_rows, true) { b",\n" } else { b"[\n" })?;
                out.write_all(line.trim_ascii_end())
            }
            Self::Csv(out) => {
                let entry: Value = serde_json::from_slice(line)?;
                out.write_record(
                    CSV_COLUMNS.split_whitespace().map(|column| csv_cell(&entry[column])),
                )
                .map_err(io_error)
            }
            Self::Table { rows, has_rows } => {
                *has_rows = true;
                rows.push(serde_json::from_slice(line)?);
                if rows.len() == ROWS_TO_A_TABLE {
                    print_table(&std::mem::take(rows))
                } else {
                    Ok(())
                }
            }
        }
    }

    fn end(self) -> io::Result<()> {
        match self {
            Self::Json { mut out, has_rows } => {
                out.write_all(if has_rows { b"\n]\n" } else { b"[]\n" })?;
                out.flush()
            }
            Self::Csv(mut out) => out.flush(),
            Self::Table { has_rows: false, .. } => writeln!(io::stderr(), "No entry matches."),
            Self::Table { rows, .. } if rows.is_empty() => Ok(()),
            Self::Table { rows, .. } => print_table(&rows),
        }
    }
}

fn print_table(rows: &[Value]) -> io::Result<()> {
    print_rows(rows, &TABLE_COLUMNS.split_whitespace().collect::<Vec<_>>(), false)
}

/// Keeps the kind, by which a closed pipe is told from a fault.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

#[derive(Args)]
pub(crate) struct Tail {
    #[command(flatten)]
    selection: Selection,
    /// How many earlier entries to print, from the ledger's last megabyte
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    lines: usize,
    /// Accepted as elsewhere; the entries are JSON in any case
    #[arg(long, hide = true)]
    json: bool,
}

impl Tail {
    pub(super) async fn run(self, home: &Home) -> anyhow::Result<()> {
        let folder = home.ledger_dir()?;
        let filter = self.selection.filter(home, &Days::in_folder(&folder)?).await?;
        let mut feed = Feed::near_end(&folder)?;
        let mut earlier = VecDeque::new();
        while let Some(batch) = feed.next(u64::MAX, 1 << 20)? {
            earlier.extend(batch.each().filter(|line| filter.matches(line)).map(<[u8]>::to_vec));
            earlier.drain(..earlier.len().saturating_sub(self.lines));
        }
        stdout().write_all(&Vec::from(earlier).concat())?;
        loop {
            match feed.next(u64::MAX, 1 << 20)? {
                Some(batch) => {
                    let wanted: Vec<_> = batch.each().filter(|line| filter.matches(line)).collect();
                    stdout().write_all(&wanted.concat())?;
                }
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}
