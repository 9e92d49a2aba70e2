//! What OpenAI's two APIs have in common.

use doorman_core::Refusal;

use super::{Choice, Outcome, Part, Prompt, Shape, Traits, flat_name, unfit};
use crate::json::{Json, Value, with};

impl<'a> Prompt<'a> {
    /// Reads what OpenAI's two APIs spell alike. `format` is that of the answer.
    pub(crate) fn take_openai_terms(
        &mut self,
        body: Value<'a>,
        format: Value<'a>,
    ) -> Result<(), Refusal> {
        let choice = body.get("tool_choice");
        let named = choice.get("function").or(choice);
        self.choice = match (&*choice.text(), named.get("name").filled()) {
            ("none", _) => Choice::None,
            ("required", _) => Choice::Any,
            (_, Some(name)) => Choice::Named(flat_name(named.get("namespace").filled(), name)),
            _ if choice.is_object() => return Err(unfit("this `tool_choice` in this API's form")),
            _ => Choice::Auto,
        };
        self.is_one_call_at_a_time = body.get("parallel_tool_calls").flag() == Some(false);
        let terms = format.get("json_schema").or(format);
        self.shape = format.kind().starts_with("json").then(|| Shape {
            name: terms.get("name").filled(),
            description: terms.get("description").filled(),
            schema: terms.get("schema"),
            is_strict: terms.get("strict").flag() == Some(true),
        });
        Ok(())
    }

    /// `named` gives the members of a choice of one function.
    pub(crate) fn openai_choice<'p, M: Json>(
        &'p self,
        named: impl FnOnce(&'p str) -> M,
    ) -> Option<impl Json> {
        (self.choice != Choice::Auto).then(|| {
            with(|out| match &self.choice {
                Choice::Named(name) => object! { "type": "function", ..named(name) }.write(out),
                Choice::Any => "required".write(out),
                _ => "none".write(out),
            })
        })
    }

    /// These have no flag for a tool that failed.
    pub(crate) fn say_which_failed(&mut self) {
        for (_, part) in &mut self.parts {
            if let Part::Outcome(Outcome { parts, is_error: true, .. }) = part {
                parts.insert(0, Part::Text("Error:".into()));
            }
        }
    }

    /// OpenAI refuses to enforce a schema that leaves anything open, and can still follow it.
    pub(crate) fn loosen_for_openai(&mut self) {
        let tools = self.tools.iter_mut().map(|tool| (&mut tool.is_strict, tool.schema));
        for (is_strict, schema) in
            tools.chain(self.shape.iter_mut().map(|shape| (&mut shape.is_strict, shape.schema)))
        {
            if *is_strict && !Traits::of(schema).suits_openai() {
                *is_strict = false;
                self.dropped.note("strict");
            }
        }
    }
}

impl Shape<'_> {
    pub(crate) fn openai_type(self) -> &'static str {
        if self.schema.exists() { "json_schema" } else { "json_object" }
    }

    pub(crate) fn openai_terms(self) -> Option<impl Json> {
        let Self { name, description, schema, is_strict } = self;
        let name = name.unwrap_or("answer");
        let terms = members![
            "name": name,
            "description": description,
            "schema": schema,
            "strict": is_strict,
        ];
        schema.exists().then_some(terms)
    }
}
