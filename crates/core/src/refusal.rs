use std::{borrow::Cow, fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::Name;

macro_rules! codes {
    ($($variant:ident $name:literal $status:literal,)*) => {
        /// The stable `code` of an error.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code {
            $(
                #[doc = concat!("`", $name, "`, status ", $status, ".")]
                #[serde(rename = $name)]
                $variant,
            )*
        }

        impl Code {
            /// The name that callers see.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The HTTP status that goes with it.
            pub fn status(self) -> u16 {
                match self { $(Self::$variant => $status,)* }
            }
        }
    };
}

codes! {
    InvalidRequest "invalid_request" 400,
    InvalidModuleId "invalid_module_id" 400,
    InvalidApiKey "invalid_api_key" 401,
    BudgetExhausted "budget_exhausted" 402,
    ModuleNotAllowed "module_not_allowed" 403,
    WorkflowNotAllowed "workflow_not_allowed" 403,
    TierNotAllowed "tier_not_allowed" 403,
    ExternalNotAllowed "external_not_allowed" 403,
    UnscannableContent "unscannable_content" 403,
    RoleNotAllowed "role_not_allowed" 403,
    ToolNotAllowed "tool_not_allowed" 403,
    ModelNotFound "model_not_found" 404,
    NotFound "not_found" 404,
    MethodNotAllowed "method_not_allowed" 405,
    RequestTimeout "request_timeout" 408,
    IdempotencyConflict "idempotency_conflict" 409,
    RequestTooLarge "request_too_large" 413,
    RateLimited "rate_limited" 429,
    BudgetHeld "budget_held" 429,
    RetryLater "retry_later" 429,
    UpstreamError "upstream_error" 502,
    TierCapacityUnavailable "tier_capacity_unavailable" 503,
    LedgerUnavailable "ledger_unavailable" 503,
    Overloaded "overloaded" 503,
    UpstreamTimeout "upstream_timeout" 504,
}

/// Why a call was not answered.
///
/// The ledger cannot be erased, so a refusal keeps Doorman's own wording apart from anything that
/// quotes a caller or an upstream.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// What kind of refusal this is.
    pub code: Code,
    /// The cause in one word. Unless there is a finer one, it is the code.
    pub reason: &'static str,
    /// A workflow's own name for it, which the caller gets in place of the code.
    pub own_code: Option<Name>,
    /// Doorman's own wording, which says what to do. It is recorded.
    pub message: Cow<'static, str>,
    /// Others' words. Shown to the caller and never recorded.
    pub quote: Option<Box<str>>,
    /// When the same call may succeed.
    pub retry_after: Option<Duration>,
    /// Whether sending the same call again is pointless.
    pub is_final: bool,
}

impl Refusal {
    /// A refusal in Doorman's own words.
    pub fn new(code: Code, message: impl Into<Cow<'static, str>>) -> Self {
        let is_final = code.status() < 500 && code != Code::RequestTimeout;
        Self {
            code,
            reason: code.as_str(),
            own_code: None,
            message: message.into(),
            quote: None,
            retry_after: None,
            is_final,
        }
    }

    /// Gives a finer cause than the code.
    pub fn because(self, reason: &'static str) -> Self {
        Self { reason, ..self }
    }

    /// Adds text that came from the caller or an upstream, cut to a readable length.
    pub fn quoting(self, quote: &str) -> Self {
        Self { quote: Some(quote[..quote.floor_char_boundary(1000)].into()), ..self }
    }

    /// Invites the caller to try again after `wait`.
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), is_final: false, ..self }
    }

    /// Tells the caller's SDK not to try again.
    pub fn finally(self) -> Self {
        Self { is_final: true, ..self }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.quote.iter().try_for_each(|quote| write!(f, " ({quote})"))
    }
}

impl std::error::Error for Refusal {}
