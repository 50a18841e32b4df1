//! Turning a file's bytes into UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Input, Result, open};

/// A whole file as text. A byte-order mark names its encoding, or else chardetng guesses it. Fails
/// for more than `limit` bytes.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<String> {
    let (path, mut bytes) = (path.as_ref(), Vec::new());
    let read = decoded(open(path)?).take(limit.saturating_add(1)).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::read(path, cause))? as u64 > limit {
        return Err(Error::format(path, format!("it is over the limit of {limit} bytes")));
    }
    String::from_utf8(bytes).map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        Error::at_line(path, 1 + memchr::memchr_iter(b'\n', valid).count() as u64, NOT_UTF8)
    })
}

pub(crate) const NOT_UTF8: &str = "the text changes its encoding here; save the file as UTF-8";

/// `input` as UTF-8. Text that starts as UTF-8 and goes on as something else is handed over as it is.
pub(crate) fn decoded(input: Input) -> impl Read + Send + 'static {
    let unmarked = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    Text { input: Box::new(BufReader::with_capacity(SAMPLE_BYTES, unmarked)), is_decoded: false }
}

const SAMPLE_BYTES: usize = 1 << 16;

/// ASCII says nothing about the encoding, so the guess waits for the first other byte.
struct Text {
    input: Input,
    is_decoded: bool,
}

impl Read for Text {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.is_decoded && !self.input.fill_buf()?.is_ascii() {
            let mut input = std::mem::replace(&mut self.input, Box::new(io::empty()));
            let mut sample = input.fill_buf()?.to_vec();
            input.consume(sample.len());
            let mut decoder = DecodeReaderBytesBuilder::new();
            // UTF-8 needs no guess, and so no wait for more of a pipe.
            if str::from_utf8(&sample).is_err() {
                input.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
                decoder.encoding(guess(&sample));
            }
            let text = decoder.bom_sniffing(false).build(Cursor::new(sample).chain(input));
            *self = Self { input: Box::new(BufReader::new(text)), is_decoded: true };
        }
        self.input.read(out)
    }
}

fn guess(sample: &[u8]) -> Option<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() < SAMPLE_BYTES);
    // A few accents prove little. A Western country's domain makes Windows-1252 the one to beat.
    Some(detector.guess(Some(b"uk"), Utf8Detection::Allow)).filter(|&it| it != encoding_rs::UTF_8)
}
