//! HTTP/1.1 read by hand, so that tests see and control the exact bytes.

use std::io::{self, BufRead, Read};

use serde_json::Value;

#[derive(Debug, Clone)]
pub(crate) struct Message {
    pub(crate) first_line: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Message {
    /// Reads a head, and the body too if its length is stated.
    pub(crate) fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let mut message =
            Self { first_line: line(from)?, headers: Vec::new(), body: String::new() };
        while let Some((name, value)) = line(from)?.split_once(": ") {
            message.headers.push((name.to_lowercase(), value.to_owned()));
        }
        let length = message.header("content-length").map_or(0, |length| length.parse().unwrap());
        from.take(length).read_to_string(&mut message.body)?;
        Ok(message)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(one, _)| one == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

/// The next piece of a chunked body, or nothing at its end.
pub(crate) fn chunk(from: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut chunk = vec![0; usize::from_str_radix(&line(from)?, 16).unwrap()];
    from.read_exact(&mut chunk)?;
    line(from)?;
    Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    Ok(line.strip_suffix("\r\n").ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
}
