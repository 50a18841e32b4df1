//! The counts of one shard of a text, as a file. `docs/formats.md` specifies it.
//!
//! Every token starts one longest n-gram, which ends with the order or with its sentence. A part
//! lists those with their counts, and all shorter n-grams follow from them. Its words are spelt
//! out and none is dropped, so the vocabulary can be chosen once all the parts are known.

mod read;
mod write;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(super) use read::Reader;
pub(crate) use write::write;

use super::Plan;
use crate::preamble::{PART_MAGIC, Preamble};
use crate::{Error, Result, Tokenizer};

/// A file of partial counts, as [`Trainer::count_part`](crate::Trainer::count_part) writes it.
///
/// However a text's lines are dealt out to parts, merging them gives the model of the whole text,
/// byte for byte.
///
/// ```
/// use lm::{Part, Text, Trainer};
///
/// # let folder = tempfile::tempdir()?;
/// # let [first, second] = ["1.part", "2.part"].map(|name| folder.path().join(name));
/// let trainer = Trainer::new(2);
/// trainer.count_part(&Text::new("the tide turns"), &first)?;
/// trainer.count_part(&Text::new("the tide is high"), &second)?;
///
/// let counts = trainer.merge(&[Part::open(first)?, Part::open(second)?])?;
/// assert_eq!(counts.count(&counts.word_ids("the tide"))?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Part {
    path: PathBuf,
    header: Header,
}

impl Part {
    /// Reads the header of a file, which may be compressed. The rest is read, and checked, when
    /// the part is merged, so a pipe will not do.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") || path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Error::format(path, "a part must be a file, since it is opened twice"));
        }
        Ok(Self { path: path.into(), header: Reader::open(path)?.header })
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.header.settings.order
    }

    /// How the lines were split.
    pub fn tokenizer(&self) -> Tokenizer {
        self.header.settings.tokenizer
    }

    /// Whether each line stood between `<s>` and `</s>`.
    pub fn sentence_markers(&self) -> bool {
        self.header.settings.sentence_markers
    }

    /// How many words the shard has, without sentence markers.
    pub fn words(&self) -> u64 {
        self.header.words
    }

    /// How many lines of the shard have words.
    pub fn sentences(&self) -> u64 {
        self.header.sentences
    }

    /// Refuses a part that was not counted as `plan` asks.
    pub(super) fn check(&self, plan: &Plan) -> Result<()> {
        let (found, wanted) = (self.header.settings, Settings::of(plan));
        if found == wanted {
            return Ok(());
        }
        let problem = format!("it was counted with {found}, and not {wanted}; count it again");
        Err(Error::format(&self.path, problem))
    }

    /// Starts to read the content.
    pub(super) fn reader(&self) -> Result<Reader<'_>> {
        let reader = Reader::open(&self.path)?;
        if reader.header != self.header {
            return Err(Error::format(&self.path, "it was replaced after it was opened"));
        }
        Ok(reader)
    }
}

const PREAMBLE: Preamble = Preamble { magic: PART_MAGIC, version: 1 };

/// The most n-grams in one batch of the file.
const MAX_BATCH: usize = 1 << 14;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    settings: Settings,
    /// How many words are listed.
    vocabulary: usize,
    words: u64,
    sentences: u64,
}

/// What all parts of a text must share.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Settings {
    order: usize,
    tokenizer: Tokenizer,
    sentence_markers: bool,
}

impl Settings {
    fn of(&Plan { order, tokenizer, sentence_markers, .. }: &Plan) -> Self {
        Self { order, tokenizer, sentence_markers }
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let markers = if self.sentence_markers { "markers" } else { "no markers" };
        write!(f, "order {}, the tokenizer {} and {markers}", self.order, self.tokenizer)
    }
}
