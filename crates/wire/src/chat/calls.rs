//! Puts a chat answer's tool calls one after another. Servers interleave them, and differ in which
//! piece has the index, the id and the name.

use crate::answer::Sink;
use crate::json::{self, Value};
use crate::neutral::Event;

#[derive(Default)]
pub(super) struct Calls {
    /// The one that is being passed on, and then those that wait for it to be whole.
    pending: Vec<Call>,
    /// Whether arguments came that belong to no call with a name.
    pub(super) has_strays: bool,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: Option<String>,
    name: String,
    arguments: String,
    /// How much of them has been passed on, once the call itself has.
    passed_on: Option<usize>,
}

impl Calls {
    pub(super) fn take(&mut self, piece: Value<'_>, sink: Sink<'_>) {
        let (index, id, function) =
            (piece.get("index").count(), piece.get("id").filled(), piece.get("function"));
        let (name, arguments) =
            (function.get("name").spelling().unwrap_or_default(), function.get("arguments"));
        let is_another = |call: &Call| match id.zip(call.id.as_deref()) {
            _ if name.is_empty() => false,
            Some((id, own)) => id != own,
            None => index.is_none() || (call.passed_on.is_some() && call.name != name),
        };
        let known = self.pending.iter().rposition(|call| call.index == index);
        let position =
            known.filter(|position| !is_another(&self.pending[*position])).unwrap_or_else(|| {
                if !self.is_inside_one() {
                    self.pass_on_all(sink);
                }
                self.pending.push(Call { index, ..Call::default() });
                self.pending.len() - 1
            });
        let call = &mut self.pending[position];
        call.id = call.id.take().or(id.map(Into::into));
        if call.name != name {
            call.name += name;
        }
        call.arguments +=
            &arguments.spelling().map_or_else(|| json::escape(arguments.raw()), Into::into);
        // Its name is whole once its arguments begin.
        if position == 0 && !call.name.is_empty() && !call.arguments.is_empty() {
            call.pass_on(sink);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Whether more of some call may still come.
    pub(super) fn is_inside_one(&self) -> bool {
        match &self.pending[..] {
            [] => false,
            [only] => !json::spells_json(&only.arguments),
            _ => true,
        }
    }

    pub(super) fn pass_on_all(&mut self, sink: Sink<'_>) {
        for mut call in self.pending.drain(..) {
            match call.name.is_empty() {
                true => self.has_strays |= !call.arguments.is_empty(),
                false => call.pass_on(sink),
            }
        }
    }
}

impl Call {
    fn pass_on(&mut self, sink: Sink<'_>) {
        let passed_on = self.passed_on.replace(self.arguments.len());
        if passed_on.is_none() {
            sink(Event::Call { id: self.id.as_deref(), name: &self.name });
        }
        sink(Event::Arguments(&self.arguments[passed_on.unwrap_or(0)..]));
    }
}
