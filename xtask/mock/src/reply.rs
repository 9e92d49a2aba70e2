//! One answer in each API's shape, as it goes on the wire.

const EVENTS: usize = 200;
const ANSWER: &str = "The order left our warehouse this morning and should reach you within two \
                      working days.";
const ORIGIN: &str = r#""id":"chatcmpl-bench","created":1700000000,"model":"bench""#;
const USAGE: &str = r#""usage":{"prompt_tokens":60,"completion_tokens":20,"total_tokens":80}"#;
const COUNTS: &str = r#""usage":{"input_tokens":60,"output_tokens":20}"#;

/// The end of a request's path, and the writes that answer it.
pub type Reply = (&'static str, Vec<String>);

/// Embeddings are short, so that their answer is about as long as the others.
pub fn whole(inputs: usize) -> Vec<Reply> {
    let vectors =
        |each: &dyn Fn(usize) -> String| (0..inputs).map(each).collect::<Vec<_>>().join(",");
    let data = vectors(&|index| format!(r#"{{"index":{index},"embedding":"AACAPwAAAL8="}}"#));
    let embeddings = vectors(&|_| r#"{"values":[1.0,-0.5]}"#.into());
    let bodies = [
        ("/completions", completion()),
        ("/responses", response(ANSWER)),
        (
            "/messages",
            self::message(&format!(r#"{{"type":"text","text":"{ANSWER}"}}"#), r#""end_turn""#),
        ),
        ("/count_tokens", r#"{"input_tokens":60}"#.into()),
        (
            "/embeddings",
            format!(
                r#"{{"object":"list","data":[{data}],"usage":{{"prompt_tokens":60,"total_tokens":60}}}}"#
            ),
        ),
        (":generateContent", candidate(ANSWER, r#","finishReason":"STOP""#)),
        (":batchEmbedContents", format!(r#"{{"embeddings":[{embeddings}]}}"#)),
    ];
    bodies.into_iter().map(|(path, body)| (path, vec![json(&body)])).collect()
}

pub fn completion() -> String {
    let message = format!(r#"{{"role":"assistant","content":"{ANSWER}"}}"#);
    let choice = format!(r#"{{"index":0,"message":{message},"finish_reason":"stop"}}"#);
    format!(r#"{{{ORIGIN},"object":"chat.completion","choices":[{choice}],{USAGE}}}"#)
}

pub fn models() -> String {
    json(r#"{"object":"list","data":[{"id":"bench","object":"model"}]}"#)
}

pub fn streams() -> Vec<Reply> {
    vec![
        ("/completions", chat()),
        ("/responses", responses()),
        ("/messages", messages()),
        ("?alt=sse", gemini()),
    ]
}

fn chat() -> Vec<String> {
    let chunk =
        |rest: String| event(format!(r#"{{{ORIGIN},"object":"chat.completion.chunk",{rest}}}"#));
    let delta = |delta: &str, finish: &str| {
        chunk(format!(r#""choices":[{{"index":0,"delta":{{{delta}}},"finish_reason":{finish}}}]"#))
    };
    stream(
        vec![delta(r#""role":"assistant","content":"""#, "null")],
        |word| delta(&format!(r#""content":"{word} ""#), "null"),
        vec![
            delta("", r#""stop""#),
            chunk(format!(r#""choices":[],{USAGE}"#)),
            event("[DONE]".into()),
        ],
    )
}

fn responses() -> Vec<String> {
    let at = r#""sequence_number":1,"item_id":"msg_bench","output_index":0,"content_index":0"#;
    let text = words(EVENTS - 7).collect::<Vec<_>>().join(" ");
    let part =
        |text| format!(r#"{at},"part":{{"type":"output_text","text":"{text}","annotations":[]}}"#);
    stream(
        vec![
            typed(
                "response.created",
                r#""response":{"id":"resp_bench","status":"in_progress","output":[]}"#,
            ),
            typed(
                "response.output_item.added",
                &format!(r#""output_index":0,"item":{}"#, item("")),
            ),
            typed("response.content_part.added", &part("")),
        ],
        |word| {
            typed("response.output_text.delta", &format!(r#"{at},"delta":"{word} ","logprobs":[]"#))
        },
        vec![
            typed("response.output_text.done", &format!(r#"{at},"text":"{text}""#)),
            typed("response.content_part.done", &part(&text)),
            typed(
                "response.output_item.done",
                &format!(r#""output_index":0,"item":{}"#, item(&text)),
            ),
            typed("response.completed", &format!(r#""response":{}"#, response(&text))),
        ],
    )
}

fn messages() -> Vec<String> {
    stream(
        vec![
            typed("message_start", &format!(r#""message":{}"#, message("", "null"))),
            typed("content_block_start", r#""index":0,"content_block":{"type":"text","text":""}"#),
        ],
        |word| {
            typed(
                "content_block_delta",
                &format!(r#""index":0,"delta":{{"type":"text_delta","text":"{word} "}}"#),
            )
        },
        vec![
            typed("content_block_stop", r#""index":0"#),
            typed("message_delta", &format!(r#""delta":{{"stop_reason":"end_turn"}},{COUNTS}"#)),
            typed("message_stop", r#""index":0"#),
        ],
    )
}

fn gemini() -> Vec<String> {
    let closing = event(candidate("", r#","finishReason":"STOP""#));
    stream(Vec::new(), |word| event(candidate(&format!("{word} "), "")), vec![closing])
}

fn item(text: &str) -> String {
    let part = format!(r#"{{"type":"output_text","text":"{text}","annotations":[]}}"#);
    format!(r#"{{"id":"msg_bench","type":"message","role":"assistant","content":[{part}]}}"#)
}

fn response(text: &str) -> String {
    let output = item(text);
    format!(
        r#"{{"id":"resp_bench","object":"response","model":"bench","status":"completed","output":[{output}],{COUNTS}}}"#
    )
}

fn message(content: &str, stop: &str) -> String {
    format!(
        r#"{{"id":"msg_bench","type":"message","role":"assistant","model":"bench","content":[{content}],"stop_reason":{stop},{COUNTS}}}"#
    )
}

fn candidate(text: &str, ending: &str) -> String {
    let content = format!(r#""content":{{"role":"model","parts":[{{"text":"{text}"}}]}}"#);
    let counts = r#""usageMetadata":{"promptTokenCount":60,"candidatesTokenCount":20}"#;
    format!(r#"{{"candidates":[{{{content}{ending}}}],{counts},"modelVersion":"bench"}}"#)
}

fn words(count: usize) -> impl Iterator<Item = &'static str> {
    ANSWER.split(' ').cycle().take(count)
}

fn event(data: String) -> String {
    format!("data: {data}\n\n")
}

fn typed(kind: &str, rest: &str) -> String {
    format!("event: {kind}\n{}", event(format!(r#"{{"type":"{kind}",{rest}}}"#)))
}

/// One write for each event; the first carries the head, and the last ends the body.
fn stream(
    opening: Vec<String>,
    word: impl Fn(&str) -> String,
    closing: Vec<String>,
) -> Vec<String> {
    let words = words(EVENTS - opening.len() - closing.len()).map(word);
    let events = opening.into_iter().chain(words).chain(closing);
    let mut writes: Vec<_> =
        events.map(|event| format!("{:x}\r\n{event}\r\n", event.len())).collect();
    writes[0].insert_str(0, &head("text/event-stream", "transfer-encoding: chunked"));
    writes[EVENTS - 1].push_str("0\r\n\r\n");
    writes
}

pub fn json(body: &str) -> String {
    head("application/json", &format!("content-length: {}", body.len())) + body
}

fn head(content_type: &str, framing: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n{framing}\r\n\r\n")
}
