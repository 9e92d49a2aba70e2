//! An answer as it grows: one block after another.

use doorman_core::{Format, RequestId, Usage};

use super::{Declared, Event, Prompt, Stop, is_blank, portable_id};
use crate::json::{self, Tree, unescape};
use crate::{Address, Sealer};

/// What has just happened to an [`Answer`]. All but the first and last are about its last block.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Begin,
    Open,
    Piece(&'a str),
    Close,
    End,
}

pub(crate) struct Block {
    pub(crate) kind: Kind,
    /// Its text, or its arguments.
    pub(crate) text: String,
    /// Whether the answer was stopped inside it.
    pub(crate) is_cut: bool,
}

pub(crate) enum Kind {
    Text,
    /// With its seal, once it has closed.
    Thought(String),
    Call {
        id: String,
        tool: Declared,
    },
}

pub(crate) struct Answer {
    /// What the ids in it are made from.
    pub(crate) id: String,
    pub(crate) model: String,
    pub(crate) created: u64,
    /// Members of the request that the caller's format repeats.
    pub(crate) echo: String,
    pub(crate) blocks: Vec<Block>,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
    pub(crate) is_refusal: bool,
    /// How many calls have opened.
    pub(crate) calls: u64,
    caller: Format,
    is_structured: bool,
    /// For an upstream that cannot be told to make only one.
    most_calls: u64,
    /// The tools that the caller knows otherwise, by the names that the upstream knows.
    tools: Vec<(String, Declared)>,
    /// Chat has no place for reasoning but the id of the call after it.
    waiting_reasoning: Vec<String>,
    /// White space that opens the next text, if there is one.
    waiting_space: String,
    phase: Phase,
}

#[derive(PartialEq, Eq)]
enum Phase {
    New,
    Between,
    Open,
}

type Tell<'t> = &'t mut dyn FnMut(Step<'_>, &Answer);

/// `id` as it stands in the ids of a translated answer.
pub(crate) fn short_id(id: RequestId) -> String {
    id.to_string().replace('-', "")
}

impl Answer {
    /// The answer to `prompt`, which came as `caller`.
    pub(crate) fn to(prompt: &mut Prompt<'_>, caller: Format, address: &Address<'_>) -> Self {
        let declared = prompt
            .tools
            .iter_mut()
            .filter_map(|tool| tool.declared.take().map(|own| (tool.name.to_string(), own)));
        Self {
            id: short_id(address.request_id),
            model: json::escape(address.model).into(),
            created: 0,
            echo: String::new(),
            blocks: Vec::new(),
            stop: Stop::End,
            usage: Usage::default(),
            is_refusal: false,
            calls: 0,
            caller,
            is_structured: prompt.shape.is_some(),
            most_calls: if address.format == Format::Gemini && prompt.is_one_call_at_a_time {
                1
            } else {
                u64::MAX
            },
            tools: declared.collect(),
            waiting_reasoning: Vec::new(),
            waiting_space: String::new(),
            phase: Phase::New,
        }
    }

    pub(crate) fn take(&mut self, event: Event<'_>, sealer: &Sealer, tell: Tell<'_>) {
        let open =
            self.blocks.last().filter(|_| self.phase == Phase::Open).map(|block| &block.kind);
        match (event, open) {
            (
                Event::Text("") | Event::Refusal("") | Event::Thought("") | Event::Arguments(""),
                _,
            ) => {}
            (Event::Text(piece), Some(Kind::Text))
            | (Event::Thought(piece), Some(Kind::Thought(_)))
            | (Event::Arguments(piece), Some(Kind::Call { .. })) => self.add(piece, tell),
            (Event::Arguments(_), _) | (Event::Break, None) => {}
            (Event::Aside(piece), _) if self.is_structured => {
                self.take(Event::Thought(piece), sealer, tell)
            }
            (Event::Aside(piece), _) => self.take(Event::Text(piece), sealer, tell),
            (Event::Refusal(piece), _) => {
                self.is_refusal = true;
                self.take(Event::Text(piece), sealer, tell);
            }
            // Anthropic would refuse such a block in a later turn's history.
            (Event::Text(piece), _) if self.caller == Format::Messages && is_blank(piece) => {
                self.waiting_space += piece
            }
            (Event::Text(piece), _) => {
                // Chat has one text, in which each block is a paragraph.
                let has_text = || self.blocks.iter().any(|block| matches!(block.kind, Kind::Text));
                let gap = if self.caller == Format::Chat && !self.is_structured && has_text() {
                    r"\n\n"
                } else {
                    &self.waiting_space
                };
                let piece = [gap, piece].concat();
                self.open(Kind::Text, sealer, tell);
                self.add(&piece, tell);
            }
            (Event::Thought(piece), _) => {
                self.open(Kind::Thought(String::new()), sealer, tell);
                self.add(piece, tell);
            }
            (Event::Reasoning(issued), open) => {
                if !matches!(open, Some(Kind::Thought(_))) {
                    self.open(Kind::Thought(String::new()), sealer, tell);
                }
                self.close(Some(issued), sealer, tell);
            }
            (Event::Call { id, name }, _) if self.calls < self.most_calls => {
                self.close(None, sealer, tell);
                let call = self.call(id, name, sealer);
                self.open(call, sealer, tell);
            }
            (Event::Call { .. } | Event::Break, _) => self.close(None, sealer, tell),
        }
    }

    pub(crate) fn finish(&mut self, stop: Stop, usage: Usage, sealer: &Sealer, tell: Tell<'_>) {
        if let Some(block) = self.blocks.last_mut().filter(|_| self.phase == Phase::Open) {
            block.is_cut = matches!(stop, Stop::Length | Stop::Filtered);
        }
        self.close(None, sealer, tell);
        self.stop = match stop {
            Stop::End | Stop::Calls if self.blocks.iter().any(|block| block.is_cut) => Stop::Length,
            // Gemini and some servers do not tell the two apart.
            Stop::End if self.calls > 0 => Stop::Calls,
            Stop::End if self.is_refusal && self.caller != Format::Chat => Stop::Filtered,
            stop => stop,
        };
        self.usage = usage;
        tell(Step::End, self);
    }

    /// Its last block, and that block's index.
    pub(crate) fn last(&self) -> Option<(&Block, u64)> {
        Some((self.blocks.last()?, self.blocks.len() as u64 - 1))
    }

    fn call(&mut self, id: Option<&str>, name: &str, sealer: &Sealer) -> Kind {
        let id = match id {
            Some(id) if self.caller == Format::Messages => portable_id(id, 64).into(),
            Some(id) => id.into(),
            None => format!("call_dm_{}_{}", &self.id[..20], self.calls),
        };
        self.calls += 1;
        let declared =
            self.tools.iter().find(|(flat, _)| flat == name).map(|(_, tool)| tool.clone());
        Kind::Call {
            id: match std::mem::take(&mut self.waiting_reasoning) {
                reasoning if reasoning.is_empty() => id,
                reasoning => sealer.call_id(id, reasoning),
            },
            tool: declared.unwrap_or(Declared {
                namespace: None,
                name: name.into(),
                takes_text: false,
            }),
        }
    }

    fn open(&mut self, kind: Kind, sealer: &Sealer, tell: Tell<'_>) {
        self.close(None, sealer, tell);
        self.waiting_space.clear();
        self.blocks.push(Block { kind, text: String::new(), is_cut: false });
        self.phase = Phase::Open;
        tell(Step::Open, self);
    }

    fn add(&mut self, piece: &str, tell: Tell<'_>) {
        let Some(block) = self.blocks.last_mut() else { return };
        block.text.push_str(piece);
        // Free text must first be taken out of the arguments that it came in.
        if !block.takes_text() {
            tell(Step::Piece(piece), self);
        }
    }

    fn close(&mut self, issued: Option<&str>, sealer: &Sealer, tell: Tell<'_>) {
        let was = std::mem::replace(&mut self.phase, Phase::Between);
        let block = match self.blocks.last_mut() {
            Some(block) if was == Phase::Open => block,
            _ if was == Phase::New => return tell(Step::Begin, self),
            _ => return,
        };
        // Some servers report a call as made though the cap cut it.
        block.is_cut |=
            matches!(block.kind, Kind::Call { .. }) && json::spells_cut_json(&block.text);
        match &mut block.kind {
            Kind::Thought(_) if self.caller == Format::Chat => {
                self.waiting_reasoning.extend(issued.map(Into::into))
            }
            Kind::Thought(seal) => *seal = sealer.reasoning(issued),
            Kind::Call { tool, .. } if tool.takes_text => {
                let arguments = unescape(&block.text).unwrap_or_default();
                let tree = Tree::of(&arguments).ok();
                if let Some(input) =
                    tree.as_ref().and_then(|tree| tree.root().get("input").spelling())
                {
                    block.text = input.into();
                }
                let text = block.text.clone();
                tell(Step::Piece(&text), self);
            }
            Kind::Call { .. } if block.text.is_empty() && !block.is_cut => self.add("{}", tell),
            _ => {}
        }
        tell(Step::Close, self);
    }
}

impl Block {
    pub(crate) fn takes_text(&self) -> bool {
        matches!(&self.kind, Kind::Call { tool, .. } if tool.takes_text)
    }
}
