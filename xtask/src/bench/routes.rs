//! What each route costs beside chat, passed through and translated.

use anyhow::{Context, Result};

use super::gateway::{Endpoint, Gateway};
use super::measure::{cpu_of_a_call, median};
use super::report::{markdown, verdict};
use super::rig::Rig;
use super::row::Row;
use super::wrk::Wrk;

const LOADS: [Row; 3] = [Row::Small, Row::Large, Row::Stream];

/// There are many of them, so each run is short, and chat runs again between every few.
const SECONDS: u32 = 1;
const BETWEEN_CHATS: usize = 3;

/// The path that is called, the alias of an upstream's format, and the most that it may cost.
const ROUTES: [(&str, &str, f64); 14] = [
    ("/v1/responses", "responses", 1.15),
    ("/v1/messages", "messages", 1.15),
    ("/v1/embeddings", "chat", 1.15),
    ("/v1/messages/count_tokens", "messages", 1.15),
    ("/v1/chat/completions", "responses", 2.0),
    ("/v1/chat/completions", "messages", 2.0),
    ("/v1/chat/completions", "gemini", 2.0),
    ("/v1/responses", "chat", 2.0),
    ("/v1/responses", "messages", 2.0),
    ("/v1/responses", "gemini", 2.0),
    ("/v1/messages", "chat", 2.0),
    ("/v1/messages", "responses", 2.0),
    ("/v1/messages", "gemini", 2.0),
    ("/v1/embeddings", "gemini", 2.0),
];

pub(super) fn table(rig: &Rig) -> Result<String> {
    let columns: Vec<_> =
        LOADS.into_iter().map(|load| times_chat(rig, load)).collect::<Result<_>>()?;
    let mut lines = vec![
        ["Route", "Upstream", "Small, × chat", "Large, × chat", "Stream, × chat", "Target"]
            .map(String::from),
    ];
    for (index, (path, upstream, most)) in ROUTES.into_iter().enumerate() {
        let ratios: [_; LOADS.len()] = std::array::from_fn(|load| columns[load][index]);
        let [small, large, stream] =
            ratios.map(|ratio| ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default());
        let verdict = verdict(
            &format!("≤ {most} ×"),
            ratios.into_iter().flatten().all(|ratio| ratio <= most),
        );
        lines.push([path.into(), upstream.into(), small, large, stream, verdict]);
    }
    Ok(markdown(lines))
}

/// For each route that can take the load, its median cost over that of the chat runs around it.
fn times_chat(rig: &Rig, row: Row) -> Result<Vec<Option<f64>>> {
    eprintln!("Routes beside {}", row.title());
    let stage = rig.stage(row)?;
    let doorman = stage
        .gateways
        .iter()
        .find(|running| running.gateway == Gateway::Doorman)
        .context("Doorman is left out")?;
    let mut wrk = Wrk::new(&rig.wrk, stage.scratch.path(), row.load())?;
    let mut cost = |path, model| {
        let endpoint =
            Endpoint { path, model, keys: doorman.endpoint.keys.clone(), ..doorman.endpoint };
        let micros = cpu_of_a_call(&mut wrk, doorman, &endpoint, SECONDS).context(path)?.cost;
        eprintln!("  {path:<26} {model:<10} {micros:8.1} µs");
        anyhow::Ok(micros)
    };
    let is_streamable =
        |path: &str| !path.ends_with("embeddings") && !path.ends_with("count_tokens");
    let routes: Vec<_> = ROUTES
        .iter()
        .enumerate()
        .filter(|(_, (path, ..))| !row.load().streamed || is_streamable(path))
        .collect();
    let chat = doorman.endpoint.path;
    cost(chat, "chat")?;
    let (mut ratios, mut before) = (vec![Vec::new(); ROUTES.len()], cost(chat, "chat")?);
    for few in (0..rig.runs).flat_map(|_| routes.chunks(BETWEEN_CHATS)) {
        let costs: Vec<_> = few
            .iter()
            .map(|(_, (path, upstream, _))| cost(path, upstream))
            .collect::<Result<_>>()?;
        let after = cost(chat, "chat")?;
        few.iter()
            .zip(costs)
            .for_each(|((index, _), micros)| ratios[*index].push(micros / before.midpoint(after)));
        before = after;
    }
    Ok(ratios.into_iter().map(median).collect())
}
