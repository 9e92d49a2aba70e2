//! Fits a prompt to what one model takes.

use std::collections::{HashMap, HashSet};

use doorman_core::{Api, Format, Quirk, Refusal};

use super::{Choice, Effort, Part, Prompt, Role, unfit};
use crate::Address;

impl Prompt<'_> {
    /// Leaves out what the model at `address` refuses, unless that would change the meaning.
    pub(crate) fn fit(&mut self, address: &Address<'_>) -> Result<(), Refusal> {
        let refuses = |quirk| address.quirks.has(quirk);
        self.settle_tools()?;
        self.drop_what_says_nothing(matches!(address.format, Format::Chat | Format::Responses))?;
        self.number_repeated_ids();

        let can_continue =
            matches!(address.upstream.api, Api::LlamaCpp | Api::Anthropic | Api::Gemini);
        if self.ends_with_the_assistant() && self.continues && !can_continue {
            return Err(Address::refusal_of(Quirk::Prefill));
        }
        let shown = self.parts.iter().flat_map(|(_, part)| match part {
            Part::Outcome(outcome) => &outcome.parts[..],
            part => std::slice::from_ref(part),
        });
        address.refuse_any(|quirk| match quirk {
            Quirk::Stop => !self.stops.is_empty(),
            Quirk::ForcedTool => self.choice.is_forced(),
            Quirk::ToolChoice => self.choice == Choice::None,
            Quirk::Prefill => self.ends_with_the_assistant(),
            Quirk::ImageUrls => {
                shown.clone().filter_map(Part::media).any(|media| !media.is_inline())
            }
            _ => false,
        })?;

        let is_unthinking = self.effort == Some(Effort::None);
        self.rename_settings(|name| Some(name).filter(|name| !address.drops(name, is_unthinking)));
        let has_no_measure = refuses(Quirk::Effort) && !refuses(Quirk::AdaptiveThinking);
        self.shows_thoughts &= !has_no_measure;
        if self.effort.is_some()
            && (has_no_measure || (is_unthinking && refuses(Quirk::NoThinking)))
        {
            self.effort = None;
            self.dropped.note("reasoning_effort");
        }
        Ok(())
    }

    /// Keeps the settings that `rename` has a name for, under that name.
    pub(crate) fn rename_settings(
        &mut self,
        rename: impl Fn(&'static str) -> Option<&'static str>,
    ) {
        for (name, value) in std::mem::take(&mut self.settings) {
            match rename(name) {
                Some(own) => self.settings.push((own, value)),
                None => self.dropped.note(name),
            }
        }
    }

    pub(crate) fn ends_with_the_assistant(&self) -> bool {
        matches!(self.parts.last(), Some((Role::Assistant, Part::Text(_))))
    }

    /// Of tools with one name, the last counts.
    fn settle_tools(&mut self) -> Result<(), Refusal> {
        let mut own_names = HashMap::new();
        for tool in &self.tools {
            let own = tool.declared.as_ref().map_or(&*tool.name, |declared| &declared.name);
            if own_names.insert(&tool.name, own).is_some_and(|other| other != own) {
                return Err(
                    unfit("two tools whose names are one without a namespace").quoting(&tool.name)
                );
            }
        }
        let mut seen = HashSet::new();
        self.tools.reverse();
        self.tools.retain(|tool| seen.insert(tool.name.clone()) && !tool.is_withdrawn);
        self.tools.reverse();
        if self.tools.is_empty() && self.choice == Choice::None {
            self.choice = Choice::Auto;
        }
        Ok(())
    }

    /// Providers refuse blank text, and reasoning that led to nothing.
    fn drop_what_says_nothing(&mut self, takes_an_empty_question: bool) -> Result<(), Refusal> {
        let mut question =
            self.parts.iter().rev().take_while(|(role, _)| *role == Role::User).peekable();
        let is_empty_question =
            question.peek().is_some() && question.all(|(_, part)| part.is_blank());
        if is_empty_question && !takes_an_empty_question {
            return Err(unfit("a last message that is empty"));
        }
        let mut leads_on = false;
        self.parts.reverse();
        self.parts.retain_mut(|(role, part)| {
            if let Part::Outcome(outcome) = part {
                outcome.parts.retain(|part| !part.is_blank());
            }
            let is_kept = !part.is_blank() && (leads_on || !matches!(part, Part::Reasoning(_)));
            leads_on = *role == Role::Assistant && (leads_on || is_kept);
            is_kept
        });
        self.parts.reverse();
        self.parts.extend(is_empty_question.then(|| (Role::User, Part::Text("".into()))));
        Ok(())
    }

    /// Some servers begin each turn's ids anew, and Anthropic takes each only once.
    fn number_repeated_ids(&mut self) {
        #[derive(Default)]
        struct Uses {
            turn: usize,
            calls: u64,
            answered: u64,
        }
        let mut all: HashMap<_, Uses> = HashMap::new();
        for (turn, parts) in self.parts.chunk_by_mut(|one, next| one.0 == next.0).enumerate() {
            for (_, part) in parts {
                let (id, is_call) = match part {
                    Part::Call(call) => (&mut call.id, true),
                    Part::Outcome(outcome) => (&mut outcome.id, false),
                    _ => continue,
                };
                let uses = all.entry(id.clone()).or_default();
                // Results answer the calls of the last turn, in order.
                let number = if is_call {
                    if std::mem::replace(&mut uses.turn, turn) != turn {
                        uses.answered = uses.calls;
                    }
                    uses.calls += 1;
                    uses.calls
                } else {
                    uses.answered = uses.calls.min(uses.answered + 1);
                    uses.answered
                };
                if number > 1 {
                    *id = format!("{id}_{number}").into();
                }
            }
        }
    }
}
