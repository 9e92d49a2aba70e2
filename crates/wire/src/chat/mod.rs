//! OpenAI's chat completions API.

mod error;
mod reply;
mod request;
mod size;
mod stream;

pub use error::{error_body, error_message, is_out_of_money};
pub use reply::{Garbled, Reply, model, model_list};
pub use request::{Metadata, Request};
pub use size::InputTokens;
pub use stream::{Stream, StreamFault};
