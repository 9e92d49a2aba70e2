//! What the providers' strict modes ask of a JSON schema.

use std::collections::HashMap;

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
pub(crate) struct Traits<'a> {
    /// The closing braces of objects that do not say whether they take other properties.
    unsaid: Vec<usize>,
    /// Whether some object must take properties that it does not name.
    takes_others: bool,
    has_optional: bool,
    has_bounds: bool,
    /// For each `$ref`, the definition that it stands in and the one that it names. The root is `#`.
    references: Vec<(&'a str, &'a str)>,
}

impl<'a> Traits<'a> {
    pub(crate) fn of(schema: Value<'a>) -> Self {
        let mut traits = Self::default();
        traits.add(schema, "#");
        traits
    }

    fn add(&mut self, schema: Value<'a>, within: &'a str) {
        let properties = schema.get("properties");
        match schema.get("additionalProperties") {
            others if others.exists() => self.takes_others |= others.flag() != Some(false),
            _ if properties.exists() => self.unsaid.push(schema.range().end - 1),
            _ => self.takes_others |= schema.get("type").each().any(|kind| kind.text() == "object"),
        }
        self.has_optional |=
            schema.get("required").children().count() < properties.children().count();
        self.has_bounds |= schema.get("minItems").count() > Some(1);
        for member in schema.children() {
            match &*member.key() {
                "$defs" | "definitions" => {
                    member.children().for_each(|inner| self.add(inner, inner.key_spelling()))
                }
                "properties" => member.children().for_each(|inner| self.add(inner, within)),
                "items" | "prefixItems" => member.each().for_each(|inner| self.add(inner, within)),
                key @ ("anyOf" | "oneOf" | "allOf") => {
                    // Parts of one object take each other's properties.
                    self.takes_others |=
                        properties.exists() || (key == "allOf" && member.each().count() > 1);
                    member.each().for_each(|inner| self.add(inner, within));
                }
                "patternProperties" => self.takes_others = true,
                "$ref" => {
                    let path = member.spelling().unwrap_or_default();
                    let name = ["#/$defs/", "#/definitions/"]
                        .iter()
                        .find_map(|all| path.strip_prefix(all));
                    // Any other place may hold the reference itself.
                    let name =
                        name.filter(|name| !name.contains('/')).or((path == "#").then_some(path));
                    self.references.push((within, name.unwrap_or(within)));
                }
                key => self.has_bounds |= BOUNDS.contains(&key),
            }
        }
    }

    /// Takes away each definition that nothing left refers to. Any that stay are in a circle.
    fn is_recursive(&self) -> bool {
        let mut definitions: HashMap<_, (usize, Vec<_>)> = HashMap::new();
        for (from, to) in &self.references {
            definitions.entry(from).or_default().1.push(to);
            definitions.entry(to).or_default().0 += 1;
        }
        let mut unused: Vec<_> =
            definitions.iter().filter(|(_, (uses, _))| *uses == 0).map(|(name, _)| *name).collect();
        while let Some((_, named)) = unused.pop().and_then(|name| definitions.remove(name)) {
            for name in named {
                let (uses, _) = definitions.entry(name).or_default();
                *uses -= 1;
                unused.extend((*uses == 0).then_some(name));
            }
        }
        !definitions.is_empty()
    }

    /// Whether OpenAI would enforce it as it is.
    pub(crate) fn suits_openai(&self) -> bool {
        self.unsaid.is_empty() && !self.takes_others && !self.has_optional
    }

    /// `schema` as Anthropic would enforce it, if it would. Whatever fits that fits `schema`.
    pub(crate) fn closed_for_anthropic(schema: Value<'a>) -> Option<String> {
        let traits = Self::of(schema);
        if traits.takes_others || traits.has_bounds || traits.is_recursive() {
            return None;
        }
        let places = traits.unsaid.iter().map(|brace| brace - schema.range().start);
        let splices = places
            .map(|at| Splice { range: at..at, with: r#","additionalProperties":false"#.into() });
        let closed = Splice::apply_any(splices.collect(), schema.raw().as_bytes());
        closed.map_or(Some(schema.raw().into()), |closed| String::from_utf8(closed).ok())
    }
}
