//! An n-gram model that is ready to score, and its binary format.

mod format;
mod layout;
mod mapping;
mod table;

mod batch;
mod draw;
mod language_model;
mod predict;
mod score;
mod unpack;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

pub(crate) use layout::Layout;
pub use score::State;

use crate::info::Unseen;
use crate::vocabulary::Lexicon;
use crate::{Info, LanguageModel, Result, UnknownWord, Vocabulary, WordId};
use format::Header;
use mapping::Mapped;
use table::Table;

/// An n-gram model. Any number of threads can share one, and a clone shares its memory.
#[derive(Clone)]
pub struct Model {
    info: Info,
    vocabulary: Vocabulary,
    tables: Vec<Table>,
    /// For a method that does not back off, the log10 probability of a word in an unseen context.
    floor: Option<f32>,
    /// The binary file, of which the vocabulary and the tables are slices.
    pub(crate) file: Bytes,
    path: PathBuf,
    mapped: Option<Arc<Mapped>>,
    unknown_word: OnceLock<UnknownWord>,
}

impl Model {
    /// Reads the whole model and compares it with its checksum, which finds any changed byte.
    pub fn verify(&self) -> Result<()> {
        format::verify(&self.file, &self.path)
    }

    /// How the model was made, and how large it is.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.tables.len()
    }

    /// The size in the binary format, which is also the size in memory.
    pub fn size_in_bytes(&self) -> usize {
        self.file.len()
    }

    /// The words.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The id of a token, or [`WordId::UNKNOWN`].
    pub fn word_id(&self, token: impl AsRef<[u8]>) -> WordId {
        self.vocabulary.id(token)
    }

    /// The ids of the tokens of `text`, without the sentence markers at its ends.
    pub fn word_ids(&self, text: impl AsRef<[u8]>) -> Vec<WordId> {
        LanguageModel::word_ids(self, text.as_ref())
    }

    pub(crate) fn from_binary(file: Bytes, path: &Path) -> Result<Self> {
        let (header, sections) = Header::decode(&file, path)?;
        let [bytes, starts, slots] = sections.vocabulary.map(|section| file.slice(section));
        let vocabulary =
            Vocabulary::new(Lexicon { bytes, starts, slots }, header.info.sentence_markers);
        let table = |(depth, section): (usize, std::ops::Range<usize>)| Table {
            blocks: file.slice(section),
            shape: header.shape(depth),
            slots: header.slots[depth],
        };
        let tables = sections.tables.into_iter().enumerate().map(table).collect();
        let floor = match header.info.unseen {
            Unseen::BacksOff => None,
            Unseen::Uniform => Some(-(vocabulary.predictable() as f64).log10() as f32),
            Unseen::Impossible => Some(f32::NEG_INFINITY),
        };
        Ok(Self {
            info: header.info,
            vocabulary,
            tables,
            floor,
            file,
            path: path.into(),
            mapped: None,
            unknown_word: OnceLock::new(),
        })
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("info", &self.info).finish_non_exhaustive()
    }
}
