use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::{fs::File, path::PathBuf};

use anyhow::Context;
use clap::Args;
use doorman::{Config, Home};
use doorman_sanitizer::{Detector, Finding, Rules};
use serde::Deserialize;
use serde_json::json;

/// The most that one call can hold.
const MOST_BYTES: u64 = 128 << 20;

#[derive(Args)]
pub(crate) struct Scan {
    /// Read {"text"} lines, and write {"spans": [{"kind", "start", "end"}]} lines in byte offsets
    #[arg(long, conflicts_with = "redact")]
    jsonl: bool,
    /// Print the text with each finding replaced by its kind
    #[arg(long)]
    redact: bool,
    /// A UTF-8 file, or - for standard input
    file: PathBuf,
}

impl Scan {
    /// Applies the operator's rules if there is a configuration. One that was named must exist.
    pub(crate) fn run(self, home: Option<Home>) -> anyhow::Result<()> {
        let detector = match home {
            Some(home) => Config::load(&home)?.detector,
            None => Detector::new(&Rules::default())?,
        };
        let name = || self.file.display().to_string();
        let mut input: Box<dyn BufRead> = match self.file.to_str() {
            Some("-") => Box::new(io::stdin().lock()),
            _ => Box::new(BufReader::new(File::open(&self.file).with_context(name)?)),
        };
        let mut out = BufWriter::new(io::stdout().lock());
        if self.jsonl {
            scan_lines(&detector, &mut input, &mut out).with_context(name)?;
        } else {
            let text = read(&mut input, Read::read_to_string).with_context(name)?;
            match self.redact {
                true => out.write_all(detector.redact(&text).as_bytes())?,
                false => list(&text, &detector.to_hide(&text), &mut out)?,
            }
        }
        Ok(out.flush()?)
    }
}

fn read<R: BufRead>(
    input: R,
    how: impl FnOnce(&mut io::Take<R>, &mut String) -> io::Result<usize>,
) -> anyhow::Result<String> {
    let mut text = String::new();
    let length = how(&mut input.take(MOST_BYTES + 1), &mut text)?;
    anyhow::ensure!(
        length as u64 <= MOST_BYTES,
        "it is longer than 128 MB, the most that one call can hold"
    );
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

fn scan_lines(
    detector: &Detector,
    input: &mut impl BufRead,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Document {
        text: String,
    }

    for number in 1.. {
        let line =
            read(&mut *input, BufRead::read_line).with_context(|| format!("line {number}"))?;
        if line.is_empty() {
            break;
        } else if line.trim().is_empty() {
            continue;
        }
        let document: Document = serde_json::from_str(&line).with_context(|| {
            format!("line {number} must be a JSON object with a string called \"text\"")
        })?;
        let span = |found: &Finding| json!({"kind": found.kind.as_str(), "start": found.start, "end": found.end});
        let spans: Vec<_> = detector.to_hide(&document.text).iter().map(span).collect();
        writeln!(out, "{}", json!({ "spans": spans }))?;
    }
    Ok(())
}

fn list(text: &str, found: &[Finding], out: &mut impl Write) -> io::Result<()> {
    let (mut line, mut counted) = (1, 0);
    for &Finding { kind, start, end } in found {
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        // Escaped, so that a finding stays on its line and cannot steer the terminal.
        writeln!(out, "{line:>6}  {kind:<11}  {:?}", &text[start..end])?;
    }
    eprintln!("{} to hide.", found.len());
    Ok(())
}
