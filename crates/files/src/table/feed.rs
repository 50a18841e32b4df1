//! Buffered text that can be looked at before it is read, and that tells when a pipe pauses.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

/// The most rows from which a table's layout is judged.
pub(super) const SAMPLE_ROWS: usize = 200;

const CHUNK_BYTES: usize = 1 << 16;

pub(super) struct Feed {
    source: Source,
    buffer: Vec<u8>,
    consumed: usize,
    /// A failure that was met while looking ahead.
    failure: Option<io::Error>,
}

enum Source {
    Direct(Box<dyn Read + Send>),
    /// A thread does the blocking reads, so that waiting for them can time out.
    Pipe(Receiver<io::Result<Vec<u8>>>),
}

#[derive(PartialEq)]
enum Arrival {
    Bytes,
    Pause,
    End,
}

impl Feed {
    pub fn new(mut text: impl Read + Send + 'static, is_pipe: bool) -> Self {
        let source = if is_pipe {
            let (sender, receiver) = sync_channel(4);
            std::thread::spawn(move || {
                loop {
                    let mut chunk = Vec::new();
                    let outcome = read_chunk(&mut text, &mut chunk);
                    let is_last = !matches!(outcome, Ok(Arrival::Bytes));
                    if sender.send(outcome.map(|_| chunk)).is_err() || is_last {
                        break;
                    }
                }
            });
            Source::Pipe(receiver)
        } else {
            Source::Direct(Box::new(text))
        };
        Self { source, buffer: Vec::new(), consumed: 0, failure: None }
    }

    /// The first lines, which stay unread: enough to judge the layout by or, from a pipe, those
    /// that come before it pauses with a row begun.
    pub fn head(&mut self) -> io::Result<Vec<u8>> {
        const MOST_BYTES: usize = 1 << 23;
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let mut ends = 0;
        while ends < 2 * SAMPLE_ROWS && self.buffer.len() < MOST_BYTES {
            // A line of JSON is a row, and CSV needs a header first.
            let needed = if self.buffer.starts_with(b"{") { 1 } else { 2 };
            let lines = self.buffer.split_inclusive(is_end).filter(|line| line.len() > 1);
            let mut whole = lines.filter(|line| line.last().is_some_and(is_end));
            let patience = whole.nth(needed - 1).map(|_| Duration::from_millis(50));
            let start = self.buffer.len();
            match self.extend(patience)? {
                Arrival::Bytes => ends += self.buffer[start..].iter().filter(|b| is_end(b)).count(),
                Arrival::Pause => break,
                Arrival::End => return Ok(self.buffer.clone()),
            }
        }
        let whole_lines = self.buffer.iter().rposition(is_end).unwrap_or(self.buffer.len());
        Ok(self.buffer[..whole_lines].into())
    }

    /// Whether a pipe has not delivered the whole of another row, and does not within a moment.
    pub fn is_paused(&mut self) -> bool {
        while matches!(self.source, Source::Pipe(_)) && self.failure.is_none() {
            let rest = &self.buffer[self.consumed..];
            let start = rest.iter().position(|byte| !b" ,;|\t\r\n".contains(byte));
            if start.is_some_and(|start| memchr::memchr2(b'\n', b'\r', &rest[start..]).is_some()) {
                break;
            } else if rest.len() > 16 * CHUNK_BYTES {
                return true;
            }
            match self.extend(Some(Duration::from_millis(2))) {
                Ok(Arrival::Bytes) => {}
                Ok(arrival) => return arrival == Arrival::Pause,
                Err(failure) => self.failure = Some(failure),
            }
        }
        false
    }

    /// Adds to the buffer. It waits for a pipe no longer than `patience`.
    fn extend(&mut self, patience: Option<Duration>) -> io::Result<Arrival> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        match &mut self.source {
            Source::Direct(text) => read_chunk(text, &mut self.buffer),
            Source::Pipe(chunks) => match chunks.recv_timeout(patience.unwrap_or(Duration::MAX)) {
                Ok(chunk) => read_chunk(&mut &chunk?[..], &mut self.buffer),
                Err(RecvTimeoutError::Timeout) => Ok(Arrival::Pause),
                Err(RecvTimeoutError::Disconnected) => Ok(Arrival::End),
            },
        }
    }
}

impl BufRead for Feed {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.buffer.len() {
            self.failure.take().map_or_else(|| self.extend(None), Err)?;
        }
        Ok(&self.buffer[self.consumed..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl Read for Feed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(out).inspect(|&count| self.consume(count))
    }
}

/// Appends what one read gives.
fn read_chunk(text: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<Arrival> {
    let start = buffer.len();
    buffer.resize(start + CHUNK_BYTES, 0);
    let outcome = text.read(&mut buffer[start..]);
    buffer.truncate(start + outcome.as_ref().map_or(0, |&count| count));
    Ok(if outcome? == 0 { Arrival::End } else { Arrival::Bytes })
}
