//! Google's Gemini API, which only upstreams speak.

pub(crate) mod embeddings;
mod read_answer;
mod write_prompt;

pub(crate) use read_answer::Reader;
pub(crate) use write_prompt::write_prompt;
