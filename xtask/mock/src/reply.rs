//! Replies in the shape of OpenAI's chat API, as they go on the wire.

const EVENTS: usize = 200;
const ANSWER: &str = "The order left our warehouse this morning and should reach you within two \
                      working days.";
const ORIGIN: &str = r#""id":"chatcmpl-bench","created":1700000000,"model":"bench""#;
const USAGE: &str = r#""usage":{"prompt_tokens":60,"completion_tokens":20,"total_tokens":80}"#;

pub fn whole() -> String {
    let message = format!(r#"{{"role":"assistant","content":"{ANSWER}"}}"#);
    let choice = format!(r#"{{"index":0,"message":{message},"finish_reason":"stop"}}"#);
    json(&format!(r#"{{{ORIGIN},"object":"chat.completion","choices":[{choice}],{USAGE}}}"#))
}

pub fn models() -> String {
    json(r#"{"object":"list","data":[{"id":"bench","object":"model"}]}"#)
}

/// One write for each event; the first carries the head, and the last ends the body.
pub fn stream() -> Vec<String> {
    let chunk = |rest: String| format!(r#"{{{ORIGIN},"object":"chat.completion.chunk",{rest}}}"#);
    let delta = |delta: &str, finish: &str| {
        chunk(format!(r#""choices":[{{"index":0,"delta":{{{delta}}},"finish_reason":{finish}}}]"#))
    };
    let opening = [delta(r#""role":"assistant","content":"""#, "null")];
    let closing =
        [delta("", r#""stop""#), chunk(format!(r#""choices":[],{USAGE}"#)), "[DONE]".into()];
    let words = ANSWER.split(' ').cycle().take(EVENTS - opening.len() - closing.len());
    let words = words.map(|word| delta(&format!(r#""content":"{word} ""#), "null"));

    let mut writes: Vec<_> = (opening.into_iter().chain(words).chain(closing))
        .map(|data| format!("data: {data}\n\n"))
        .map(|event| format!("{:x}\r\n{event}\r\n", event.len()))
        .collect();
    writes[0].insert_str(0, &head("text/event-stream", "transfer-encoding: chunked"));
    writes[EVENTS - 1].push_str("0\r\n\r\n");
    writes
}

fn json(body: &str) -> String {
    head("application/json", &format!("content-length: {}", body.len())) + body
}

fn head(content_type: &str, framing: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n{framing}\r\n\r\n")
}
