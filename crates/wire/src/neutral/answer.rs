//! An answer as it grows: one block after another.

use doorman_core::{RequestId, Usage};

use super::Declared;
use crate::Sealer;
use crate::json::{self, Tree, unescape};

/// What an upstream says. Texts are as JSON spells them.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    Text(&'a str),
    Thought(&'a str),
    /// The JSON that must go back for the thoughts so far, or for none.
    Reasoning(&'a str),
    Call {
        id: Option<&'a str>,
        name: &'a str,
    },
    Arguments(&'a str),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stop {
    End,
    Calls,
    Length,
    Filtered,
    /// No other API has a word for it, and what came is not to be used.
    Failed(String),
}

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
    /// The caller's `x-request-id`, which the ids in the answer are made from.
    pub(crate) id: String,
    pub(crate) model: String,
    pub(crate) created: u64,
    pub(crate) blocks: Vec<Block>,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
    /// The tools that the caller knows otherwise, by the names that the upstream knows.
    pub(crate) tools: Vec<(String, Declared)>,
    /// For an upstream that cannot be told to make only one.
    pub(crate) most_calls: u64,
    /// Reasoning that waits for a call's id to travel in, if the caller has no other place for it.
    pub(crate) for_the_next_id: Option<Vec<String>>,
    /// How many calls have opened.
    pub(crate) calls: u64,
    phase: Phase,
}

#[derive(PartialEq, Eq)]
enum Phase {
    New,
    Between,
    Open,
}

type Tell<'t> = &'t mut dyn FnMut(Step<'_>, &Answer);

impl Answer {
    pub(crate) fn new(id: RequestId, model: &str) -> Self {
        Self {
            id: id.to_string().replace('-', ""),
            model: json::escape(model).into(),
            created: 0,
            blocks: Vec::new(),
            stop: Stop::End,
            usage: Usage::default(),
            tools: Vec::new(),
            most_calls: u64::MAX,
            for_the_next_id: None,
            calls: 0,
            phase: Phase::New,
        }
    }

    pub(crate) fn take(&mut self, event: Event<'_>, sealer: &Sealer, tell: Tell<'_>) {
        let open =
            self.blocks.last().filter(|_| self.phase == Phase::Open).map(|block| &block.kind);
        match (event, open) {
            (Event::Text("") | Event::Thought("") | Event::Arguments(""), _) => {}
            (Event::Text(piece), Some(Kind::Text))
            | (Event::Thought(piece), Some(Kind::Thought(_)))
            | (Event::Arguments(piece), Some(Kind::Call { .. })) => self.add(piece, tell),
            (Event::Arguments(_), _) => {}
            (Event::Text(piece), _) => {
                self.open(Kind::Text, sealer, tell);
                self.add(piece, tell);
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
            (Event::Call { .. }, _) if self.calls == self.most_calls => {
                self.close(None, sealer, tell)
            }
            (Event::Call { id, name }, _) => {
                let mut id = id.map_or_else(
                    || format!("call_dm_{}_{}", &self.id[..20], self.calls),
                    Into::into,
                );
                if let Some(reasoning) = self.for_the_next_id.as_mut().filter(|all| !all.is_empty())
                {
                    id = sealer.call_id(&id, &std::mem::take(reasoning));
                }
                let declared =
                    self.tools.iter().find(|(flat, _)| flat == name).map(|(_, tool)| tool.clone());
                let tool = declared.unwrap_or(Declared {
                    namespace: None,
                    name: name.into(),
                    takes_text: false,
                });
                self.close(None, sealer, tell);
                self.calls += 1;
                self.open(Kind::Call { id, tool }, sealer, tell);
            }
        }
    }

    pub(crate) fn finish(&mut self, stop: Stop, usage: Usage, sealer: &Sealer, tell: Tell<'_>) {
        if let Some(block) = self.blocks.last_mut().filter(|_| self.phase == Phase::Open) {
            block.is_cut = matches!(stop, Stop::Length | Stop::Filtered);
        }
        self.close(None, sealer, tell);
        // Gemini and some servers do not tell the two apart.
        let last_call = self.blocks.iter().rfind(|block| matches!(block.kind, Kind::Call { .. }));
        let has_called = last_call.is_some_and(Block::is_a_whole_call);
        (self.stop, self.usage) =
            (if stop == Stop::End && has_called { Stop::Calls } else { stop }, usage);
        tell(Step::End, self);
    }

    fn open(&mut self, kind: Kind, sealer: &Sealer, tell: Tell<'_>) {
        self.close(None, sealer, tell);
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
        match (&mut block.kind, &mut self.for_the_next_id) {
            (Kind::Thought(_), Some(waiting)) => waiting.extend(issued.map(Into::into)),
            (Kind::Thought(seal), None) => *seal = sealer.reasoning(issued),
            (Kind::Call { tool, .. }, _) if tool.takes_text => {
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
            (Kind::Call { .. }, _) if block.text.is_empty() && !block.is_cut => {
                self.add("{}", tell)
            }
            _ => {}
        }
        tell(Step::Close, self);
    }

    /// Its last block, and that block's index.
    pub(crate) fn last(&self) -> Option<(&Block, u64)> {
        Some((self.blocks.last()?, self.blocks.len() as u64 - 1))
    }
}

impl Block {
    pub(crate) fn takes_text(&self) -> bool {
        matches!(&self.kind, Kind::Call { tool, .. } if tool.takes_text)
    }

    fn is_a_whole_call(&self) -> bool {
        self.takes_text() || json::spells_json(&self.text)
    }
}
