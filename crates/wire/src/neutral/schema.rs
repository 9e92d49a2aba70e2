//! What the providers' strict modes ask of a JSON schema.

use crate::json::{Splice, Value};

const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
];

/// What one schema has, at any depth.
#[derive(Default)]
pub(crate) struct Traits {
    /// The closing braces of objects that do not say whether they take other properties.
    unsaid: Vec<usize>,
    takes_others: bool,
    has_optional: bool,
    has_bounds: bool,
}

impl Traits {
    pub(crate) fn of(schema: Value<'_>) -> Self {
        let mut traits = Self::default();
        traits.add(schema);
        traits
    }

    fn add(&mut self, schema: Value<'_>) {
        let properties = schema.get("properties");
        match schema.get("additionalProperties") {
            others if others.exists() => self.takes_others |= others.flag() != Some(false),
            _ if properties.exists() => self.unsaid.push(schema.range().end - 1),
            _ => self.takes_others |= schema.kind() == "object",
        }
        self.has_optional |=
            schema.get("required").children().count() < properties.children().count();
        self.has_bounds |= schema.get("minItems").count() > Some(1);
        for member in schema.children() {
            match &*member.key() {
                "properties" | "$defs" | "definitions" => {
                    member.children().for_each(|inner| self.add(inner))
                }
                "items" | "prefixItems" | "anyOf" | "oneOf" | "allOf" => {
                    member.each().for_each(|inner| self.add(inner))
                }
                key => self.has_bounds |= BOUNDS.contains(&key),
            }
        }
    }

    /// Whether OpenAI would enforce it as it is.
    pub(crate) fn suits_openai(&self) -> bool {
        self.unsaid.is_empty() && !self.takes_others && !self.has_optional
    }

    /// `schema` as Anthropic would enforce it. Whatever fits that fits `schema`.
    pub(crate) fn closed(mut self, schema: Value<'_>) -> Option<String> {
        self.unsaid.sort_unstable();
        let splices = self.unsaid.iter().map(|brace| brace - schema.range().start);
        let splices = splices
            .map(|at| Splice { range: at..at, with: r#","additionalProperties":false"#.into() });
        let closed = Splice::apply(&splices.collect::<Vec<_>>(), schema.raw().as_bytes());
        String::from_utf8(closed).ok().filter(|_| !self.takes_others && !self.has_bounds)
    }
}
