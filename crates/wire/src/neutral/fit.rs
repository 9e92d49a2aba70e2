//! Fits a prompt to what one model takes.

use doorman_core::{Api, Quirk, Refusal};

use super::{Choice, Effort, Part, Prompt, Role, unfit};
use crate::Address;

impl Prompt<'_> {
    /// Leaves out what the model at `address` refuses, unless that would change the meaning.
    pub(crate) fn fit(&mut self, address: &Address<'_>) -> Result<(), Refusal> {
        let refuses = |quirk| address.quirks.has(quirk);
        if self.tools.is_empty() && self.choice == Choice::None {
            self.choice = Choice::Auto;
        }
        let said =
            self.parts.iter().rfind(|(role, part)| *role != Role::System && !part.is_blank());
        let can_continue =
            matches!(address.upstream.api, Api::LlamaCpp | Api::Anthropic | Api::Gemini);
        let media = self.parts.iter().flat_map(|(_, part)| match part {
            Part::Outcome(outcome) => &outcome.parts[..],
            part => std::slice::from_ref(part),
        });
        address.refuse_any([
            (Quirk::Stop, !self.stops.is_empty()),
            (Quirk::ForcedTool, matches!(self.choice, Choice::Any | Choice::Named(_))),
            (Quirk::ToolChoice, self.choice == Choice::None),
            (Quirk::ImageUrls, media.filter_map(Part::media).any(|media| !media.is_inline())),
        ])?;
        if matches!(said, Some((Role::Assistant, Part::Text(_))))
            && (refuses(Quirk::Prefill) || (self.continues && !can_continue))
        {
            return Err(unfit("a last turn that is the assistant's"));
        }
        let is_unthinking = self.effort == Some(Effort::None);
        let (effort, dropped) = (&mut self.effort, &mut self.dropped);
        self.settings.retain(|(name, _)| {
            !address.drops(name, is_unthinking) || {
                dropped.note(name);
                false
            }
        });
        let has_no_measure = refuses(Quirk::Effort) && !refuses(Quirk::AdaptiveThinking);
        if effort
            .take_if(|_| has_no_measure || (is_unthinking && refuses(Quirk::NoThinking)))
            .is_some()
        {
            dropped.note("reasoning_effort");
        }
        Ok(())
    }

    /// Keeps the settings that the format has a name for, under that name.
    pub(crate) fn rename_settings(
        &mut self,
        rename: impl Fn(&'static str) -> Option<&'static str>,
    ) {
        let dropped = &mut self.dropped;
        self.settings.retain_mut(|(name, _)| match rename(name) {
            Some(own) => {
                *name = own;
                true
            }
            None => {
                dropped.note(name);
                false
            }
        });
    }
}
