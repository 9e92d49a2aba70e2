//! Writes JSON straight into a buffer.
//!
//! A string is given as it is spelled between quotes, escapes and all. Text therefore goes from one
//! format to another without being decoded.

use std::borrow::Cow;

use bytes::BytesMut;

/// An object of these members, less those that are absent. A last `..members![…]` adds more.
macro_rules! object {
    ($($members:tt)*) => { $crate::json::Braces(members![$($members)*]) };
}

macro_rules! members {
    () => { () };
    (..$more:expr $(,)?) => { $more };
    ($key:literal: $value:expr $(, $($rest:tt)*)?) => {
        ($crate::json::Member($key, $value), members![$($($rest)*)?])
    };
}

/// A value, or some members of an object.
pub(crate) trait Json: Sized {
    fn write(self, out: &mut BytesMut);

    fn is_absent(&self) -> bool {
        false
    }

    /// As the next item of the array that is being written.
    fn add_to(self, out: &mut BytesMut) {
        if !self.is_absent() {
            separate(out);
            self.write(out);
        }
    }

    fn into_string(self) -> String {
        let mut out = BytesMut::new();
        self.write(&mut out);
        String::from_utf8(out.into()).expect("only text is written")
    }
}

fn separate(out: &mut BytesMut) {
    if !matches!(out.last(), Some(b'{' | b'[')) {
        out.extend_from_slice(b",");
    }
}

pub(crate) const NULL: Raw<&str> = Raw("null");
pub(crate) const EMPTY_ARRAY: Raw<&str> = Raw("[]");

/// JSON that is written already.
#[derive(Clone, Copy)]
pub(crate) struct Raw<T>(pub(crate) T);

pub(crate) struct Braces<M>(pub(crate) M);

pub(crate) struct Member<'k, V>(pub(crate) &'k str, pub(crate) V);

struct With<F>(F);

/// Whatever `write` writes.
pub(crate) fn with(write: impl FnOnce(&mut BytesMut)) -> impl Json {
    With(write)
}

/// An array of whatever `fill` adds.
pub(crate) fn array(fill: impl FnOnce(&mut BytesMut)) -> impl Json {
    with(|out| {
        out.extend_from_slice(b"[");
        fill(out);
        out.extend_from_slice(b"]");
    })
}

pub(crate) fn list(items: impl IntoIterator<Item: Json>) -> impl Json {
    array(|out| items.into_iter().for_each(|item| item.add_to(out)))
}

/// One string of all `texts`, each a paragraph.
pub(crate) fn paragraphs<'a>(texts: impl IntoIterator<Item = &'a str>) -> impl Json {
    with(|out| {
        out.extend_from_slice(b"\"");
        for (index, text) in texts.into_iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"" } else { br"\n\n" });
            out.extend_from_slice(text.as_bytes());
        }
        out.extend_from_slice(b"\"");
    })
}

/// One string of all `pieces`.
pub(crate) fn joined<const N: usize>(pieces: [&str; N]) -> impl Json {
    with(move |out| {
        out.extend_from_slice(b"\"");
        pieces.iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
        out.extend_from_slice(b"\"");
    })
}

pub(crate) fn or_null(value: Option<impl Json>) -> impl Json {
    with(|out| match value {
        Some(value) => value.write(out),
        None => NULL.write(out),
    })
}

macro_rules! written {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $out:ident| $write:expr;)*) => {
        $(impl<$($generics)*> Json for $type {
            fn write(self, $out: &mut BytesMut) {
                let $value = self;
                $write
            }
        })*
    };
}

written! {
    [] () => |(), _out| ();
    [] bool => |value, out| out.extend_from_slice(if value { b"true" } else { b"false" });
    [] u64 => |number, out| out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    [] &str => |spelling, out| joined([spelling]).write(out);
    [] String => |spelling, out| spelling.as_str().write(out);
    [] Cow<'_, str> => |spelling, out| (&*spelling).write(out);
    [T: AsRef<str>] Raw<T> => |Raw(json), out| out.extend_from_slice(json.as_ref().as_bytes());
    [F: FnOnce(&mut BytesMut)] With<F> => |With(write), out| write(out);
    [A: Json, B: Json] (A, B) => |(first, rest), out| {
        first.write(out);
        rest.write(out);
    };
    [M: Json] Braces<M> => |Braces(members), out| {
        out.extend_from_slice(b"{");
        members.write(out);
        out.extend_from_slice(b"}");
    };
    [V: Json] Member<'_, V> => |Member(key, value), out| if !value.is_absent() {
        key.add_to(out);
        out.extend_from_slice(b":");
        value.write(out);
    };
}

impl<T: Json> Json for Option<T> {
    fn write(self, out: &mut BytesMut) {
        self.into_iter().for_each(|value| value.write(out));
    }

    fn is_absent(&self) -> bool {
        self.as_ref().is_none_or(Json::is_absent)
    }
}
