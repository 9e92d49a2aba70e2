//! The writing side of a socket, watched.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use doorman_core::joined_if_short;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::dial::Socket;

/// Tells when a request is all written. And once a write has failed it discards the rest, so that
/// an upstream that refused the request halfway is still heard.
pub(crate) struct Outlet {
    socket: Socket,
    is_flushed: Arc<AtomicBool>,
    has_unflushed: bool,
    is_broken: bool,
}

impl Outlet {
    pub(crate) fn new(socket: Socket, is_flushed: Arc<AtomicBool>) -> Self {
        Self { socket, is_flushed, has_unflushed: false, is_broken: false }
    }
}

impl AsyncRead for Outlet {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl AsyncWrite for Outlet {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.has_unflushed = true;
        self.is_flushed.store(false, Relaxed);
        let mut socket = Pin::new(&mut self.socket);
        let joined = joined_if_short(pieces, |bytes| socket.as_mut().poll_write(context, bytes));
        let written = ready!(joined.unwrap_or_else(|| socket.poll_write_vectored(context, pieces)));
        self.is_broken |= written.is_err();
        Poll::Ready(written.or_else(|_| Ok(pieces.iter().map(|piece| piece.len()).sum())))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.has_unflushed && !self.is_broken {
            self.is_broken = ready!(Pin::new(&mut self.socket).poll_flush(context)).is_err();
            self.has_unflushed = false;
            self.is_flushed.store(!self.is_broken, Relaxed);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
