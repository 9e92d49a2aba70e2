//! OpenAI's chat completions.

mod calls;
mod read_answer;
mod read_prompt;
mod write_answer;
mod write_prompt;

pub(crate) use read_answer::{Reader, usage};
pub(crate) use read_prompt::read_prompt;
pub(crate) use write_answer::Writer;
pub(crate) use write_prompt::write_prompt;
