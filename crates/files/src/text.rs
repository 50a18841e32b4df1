//! Turning a file's bytes into UTF-8.

use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Input, Result, is_archive, open};

/// Like [`open`], but as UTF-8. A byte-order mark names the encoding, or else chardetng guesses it.
///
/// A file that starts as UTF-8 and goes on as something else is handed over as it is.
pub fn open_text(path: impl AsRef<Path>) -> Result<impl Read + Send + 'static> {
    let path = path.as_ref();
    let (mut input, mut start) = (open(path)?, Vec::new());
    let failed = |cause| Error::read(path, cause);
    input.by_ref().take(512).read_to_end(&mut start).map_err(failed)?;
    if is_archive(&start) {
        let problem = "it is a workbook, or is packed and not with gzip or zstd alone; \
                       unpack it, or save it as CSV";
        return Err(Error::format(path, problem));
    }
    let is_marked = Encoding::for_bom(&start).is_some();
    let input: Input = Box::new(Cursor::new(start).chain(input));
    if is_marked {
        let mut decoder = DecodeReaderBytesBuilder::new();
        return Ok(Text::Decoded(Box::new(
            decoder.utf8_passthru(true).strip_bom(true).build(input),
        )));
    }
    Ok(Text::Ascii(input))
}

/// All that [`open_text`] would stream. Fails for more than `limit` bytes.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<String> {
    let (path, mut bytes) = (path.as_ref(), Vec::new());
    let read = open_text(path)?.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::read(path, cause))? as u64 > limit {
        return Err(Error::format(path, format!("it is over the limit of {limit} bytes")));
    }
    String::from_utf8(bytes).map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        Error::at_line(path, 1 + memchr::memchr_iter(b'\n', valid).count() as u64, NOT_UTF8)
    })
}

pub(crate) const NOT_UTF8: &str = "the text changes its encoding here; save the file as UTF-8";

/// ASCII says nothing about the encoding, so the guess waits for the first other byte.
enum Text {
    Ascii(Input),
    Decoded(Box<dyn Read + Send>),
}

impl Read for Text {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let input = match self {
            Self::Ascii(input) => input,
            Self::Decoded(decoded) => return decoded.read(out),
        };
        let ready = input.fill_buf()?;
        let ready = &ready[..ready.len().min(out.len())];
        let mut ascii = Encoding::ascii_valid_up_to(ready);
        if ascii < ready.len() {
            // The guess needs the whole line in which that byte lies.
            ascii = memchr::memrchr2(b'\n', b'\r', &ready[..ascii]).unwrap_or(0);
            if ascii == 0 {
                *self = Self::Decoded(decoded(std::mem::replace(input, Box::new(io::empty())))?);
                return self.read(out);
            }
        }
        input.read(&mut out[..ascii])
    }
}

fn decoded(mut input: Input) -> io::Result<Box<dyn Read + Send>> {
    const SAMPLE_BYTES: u64 = 1 << 17;
    let mut sample = Vec::new();
    let is_all =
        (input.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)? as u64) < SAMPLE_BYTES;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, is_all);
    // A few accents prove little. A Western country's domain makes Windows-1252 the one to beat.
    let guess = detector.guess(Some(b"uk"), Utf8Detection::Allow);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(guess).filter(|&guess| guess != UTF_8));
    // This may be the middle of the file, where the bytes of a byte-order mark are text.
    decoder.bom_sniffing(false);
    Ok(Box::new(decoder.build(Cursor::new(sample).chain(input))))
}
