//! Fits a request that keeps its format to what one model takes.

use doorman_core::{Format, Quirk, Refusal};

use super::like::Edits;
use crate::json::Json;

const SETTINGS: [&str; 5] =
    ["temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty"];

impl Edits<'_> {
    /// Leaves out what the model refuses, unless that would change the meaning.
    pub(super) fn fit(&mut self) -> Result<(), Refusal> {
        let Self { request, address, body, .. } = *self;
        let refuses = |quirk| address.quirks.has(quirk);
        let is_given =
            |name| body.get(name).is_some_and(|json| !matches!(json, b"[]" | b"{}" | b"\"\""));
        let choice =
            request.word("tool_choice", &[]).or_else(|| request.word("tool_choice", &["type"]));
        let choice = choice.as_deref().unwrap_or("auto");
        address.refuse_any(|quirk| match quirk {
            Quirk::Stop => is_given("stop"),
            Quirk::N => request.choices > 1,
            Quirk::LogitBias => is_given("logit_bias"),
            Quirk::ForcedTool => !matches!(choice, "auto" | "none"),
            Quirk::ToolChoice => choice == "none" && is_given("tools"),
            // A turn that a hosted tool paused is sent back to be continued.
            Quirk::Prefill => {
                request.format.generates()
                    && request.hosted_tools.is_empty()
                    && request.ends_with_the_assistant()
            }
            _ => request.has_media(|media| !media.is_inline()),
        })?;

        let is_unthinking = request.effort() == Some(doorman_core::Effort::None);
        let has_no_effort = refuses(Quirk::Effort) || (is_unthinking && refuses(Quirk::NoThinking));
        let others = [
            ("stop", refuses(Quirk::Stop)),
            ("n", refuses(Quirk::N)),
            ("store", refuses(Quirk::Store)),
            ("tool_choice", refuses(Quirk::ToolChoice)),
            ("reasoning_effort", has_no_effort || body.get("reasoning_effort").is_none()),
            ("reasoning", has_no_effort),
        ];
        let settings = SETTINGS.map(|name| (name, address.drops(name, is_unthinking)));
        settings
            .into_iter()
            .chain(others)
            .filter(|(_, is_refused)| *is_refused)
            .for_each(|(name, _)| self.leave_out(name));
        if matches!(request.format, Format::Messages | Format::CountTokens) {
            self.fit_thinking();
        }
        Ok(())
    }

    fn fit_thinking(&mut self) {
        let Self { request, address, .. } = *self;
        let refuses = |quirk| address.quirks.has(quirk);
        match request.word("thinking", &["type"]).as_deref() {
            Some("disabled") if refuses(Quirk::NoThinking) => self.leave_out("thinking"),
            Some("adaptive") if refuses(Quirk::AdaptiveThinking) => {
                // Its edits of thinking need some.
                ["thinking", "context_management"]
                    .into_iter()
                    .for_each(|name| self.leave_out(name));
            }
            Some("enabled") if refuses(Quirk::ThinkingBudget) => {
                self.dropped.note("budget_tokens");
                let display =
                    request.word("thinking", &["display"]).filter(|display| display == "omitted");
                let adaptive = object! {
                    "type": "adaptive",
                    "display": display.as_deref().unwrap_or("summarized"),
                };
                self.set(("thinking", adaptive.into_string().into()));
            }
            _ => {}
        }
        if refuses(Quirk::Effort) {
            self.leave_out_of("output_config", &["effort"]);
        }
    }
}
