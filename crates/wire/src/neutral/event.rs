//! What an upstream says, whichever API it says it in. Texts are as JSON spells them.

#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    Text(&'a str),
    /// Text that is not yet the answer, such as what the model is about to do.
    Aside(&'a str),
    Refusal(&'a str),
    Thought(&'a str),
    /// The JSON that must go back for the thoughts so far, or for none.
    Reasoning(&'a str),
    Call {
        id: Option<&'a str>,
        name: &'a str,
    },
    Arguments(&'a str),
    /// Whatever follows is another block.
    Break,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    End,
    Calls,
    Length,
    Filtered,
}
