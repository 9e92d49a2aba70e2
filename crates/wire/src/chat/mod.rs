//! OpenAI's chat completions API.

mod error;
mod reply;
mod request;
mod restoring;
mod size;
mod stream;
mod texts;
mod tools;
mod upstream;

pub use error::{blames_service_tier, error_body, error_message, is_out_of_money};
pub use reply::{Garbled, Reply, model, model_list};
pub use request::{Metadata, Request};
pub use restoring::Restoring;
pub use size::InputTokens;
pub use stream::{Stream, StreamFault};
pub use texts::{Inspector, Text, inspect};
pub use upstream::Address;
