//! What a request asks of a model beyond text.

use doorman_core::{Effort, Feature, Format};

use super::{Request, hosted};
use crate::json::Tree;
use crate::neutral::Media;
use crate::state::each_object;

impl Request<'_> {
    /// Whether the request needs `feature` of its model.
    pub fn needs(&self, feature: Feature) -> bool {
        let is_given = |name| self.body.get(name).is_some_and(|value| value != b"[]");
        match feature {
            Feature::Tools => {
                is_given("tools") || is_given("functions") || !hosted::added_later(self).is_empty()
            }
            // Adaptive thinking leaves it to the model.
            Feature::Reasoning if self.format.is_anthropic() => {
                self.word("thinking", &["type"]).is_some_and(|kind| kind == "enabled")
            }
            Feature::Reasoning => self.effort().is_some_and(|effort| effort != Effort::None),
            Feature::StructuredOutput => {
                let kind = match self.format {
                    Format::Chat => self.word("response_format", &["type"]),
                    Format::Responses => self.word("text", &["format", "type"]),
                    _ => self
                        .word("output_config", &["format", "type"])
                        .or(self.word("output_format", &["type"])),
                };
                kind.is_some_and(|kind| kind.starts_with("json"))
            }
            Feature::Images => self.has_media(|media| media.is_image),
        }
    }

    /// Whether it may ask for a cache entry that is kept for longer, at a higher price.
    pub fn may_cache_for_long(&self) -> bool {
        let mut may = false;
        each_object(self.notable(), &mut |object| {
            may |= matches!(&*object.get("ttl").text(), "1h" | "12h")
        });
        may
    }

    /// Whether it names a prompt that the provider holds, of any length.
    pub fn names_a_stored_prompt(&self) -> bool {
        self.body.get("prompt").is_some()
    }

    pub(crate) fn ends_with_the_assistant(&self) -> bool {
        let last = self
            .root()
            .ok()
            .and_then(|root| root.get("messages").children().last())
            .unwrap_or_default();
        last.get("role").text() == "assistant"
            && last.get("content").each().any(|part| part.raw().len() > 2)
    }

    /// Whether it asks the provider not to keep its answer.
    pub fn declines_storing(&self) -> bool {
        self.body.get("store") == Some(b"false")
    }

    /// How hard it asks its model to think, if it says.
    pub fn effort(&self) -> Option<Effort> {
        let named =
            self.word("reasoning_effort", &[]).or_else(|| self.word("reasoning", &["effort"]));
        let by_budget = || {
            let thinking = Tree::of_bytes(self.body.get("thinking")?).ok()?;
            thinking.root().get("budget_tokens").count().map(Effort::of_budget)
        };
        // A word that is new is taken for more than any that is known.
        let known = |word: String| Effort::named(&word).unwrap_or(Effort::Max);
        named.or_else(|| self.word("output_config", &["effort"])).map(known).or_else(by_budget)
    }

    pub(crate) fn has_media(&self, is_wanted: impl Fn(Media<'_>) -> bool) -> bool {
        let mut has = false;
        each_object(self.notable(), &mut |part| has |= Media::of(part).is_some_and(&is_wanted));
        has
    }
}
