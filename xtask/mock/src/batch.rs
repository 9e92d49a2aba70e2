//! OpenAI's batch API, which answers every item at once unless it has been told to hold them.

use std::sync::Mutex;

use crate::reply;

struct Batches {
    /// The `custom_id`s of each file, whose number is that of its batch and its results too.
    files: Vec<Vec<String>>,
    is_holding: bool,
}

static BATCHES: Mutex<Batches> = Mutex::new(Batches { files: Vec::new(), is_holding: false });

/// Nothing unless `request` is for this API.
pub fn answer(request: &[u8]) -> Option<String> {
    let request = str::from_utf8(request).ok()?;
    let (method, rest) = request.split_once(" /v1/")?;
    let route: Vec<_> = rest.split(' ').next()?.split('/').collect();
    let after = |name| request.split(name).skip(1).filter_map(|rest| rest.split('"').next());
    let mut batches = BATCHES.lock().ok()?;
    let body = match (method, &route[..]) {
        ("POST", ["files"]) => {
            batches.files.push(after(r#"{"custom_id":""#).map(Into::into).collect());
            format!(r#"{{"id":"{}"}}"#, batches.files.len() - 1)
        }
        ("POST", ["batches"]) => format!(r#"{{"id":"{}"}}"#, after(r#""input_file_id":""#).next()?),
        ("GET", ["batches", id]) => {
            let status = if batches.is_holding { "in_progress" } else { "completed" };
            format!(r#"{{"id":"{id}","status":"{status}","output_file_id":"{id}"}}"#)
        }
        ("GET", ["files", id, "content"]) => {
            let response = format!(r#"{{"status_code":200,"body":{}}}"#, reply::completion());
            let ids = batches.files.get(id.parse::<usize>().ok()?)?.iter().rev();
            ids.map(|id| format!("{{\"custom_id\":\"{id}\",\"response\":{response}}}\n")).collect()
        }
        ("GET", [order @ ("hold" | "release")]) => {
            batches.is_holding = *order == "hold";
            "{}".into()
        }
        ("GET", ["count"]) => batches.files.iter().map(Vec::len).sum::<usize>().to_string(),
        _ => return None,
    };
    Some(reply::json(&body))
}
