//! An n-gram model that is ready to score, and its binary format.

mod codebook;
mod format;
mod kenlm;
mod layout;
mod lookup;
mod mapping;
mod packed;
mod quantised;
mod table;

mod batch;
mod draw;
mod language_model;
mod predict;
mod score;
mod stretch;
mod unpack;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

pub(crate) use layout::Layout;
pub use quantised::{MAX_BITS, MIN_BITS};
pub use score::State;

use crate::info::Unseen;
use crate::preamble::KENLM_MAGIC;
use crate::vocabulary::Lexicon;
use crate::{Info, LanguageModel, Result, Smoothing, Tokenizer, UnknownWord, Vocabulary, WordId};
use format::Header;
use lookup::Index;
use mapping::Mapped;
use packed::PackedLevel;
use table::{Node, StoredLevel, Table};

/// An n-gram model. Any number of threads can share one, and a clone shares its memory.
#[derive(Clone)]
pub struct Model {
    info: Info,
    vocabulary: Vocabulary,
    tables: Tables,
    /// In one of KenLM's files, its id for each of ours.
    kenlm_ids: Arc<[u32]>,
    /// For a method that does not back off, the log10 probability of a word in an unseen context.
    floor: Option<f32>,
    /// Whether the suffix of each n-gram is known to be there too. A word that one order lacks then need not be
    /// sought in the next.
    has_all_suffixes: bool,
    /// The binary file, of which the vocabulary and the tables are slices.
    pub(crate) file: Bytes,
    pub(crate) path: PathBuf,
    mapped: Option<Arc<Mapped>>,
    unknown_word: OnceLock<UnknownWord>,
}

#[derive(Clone)]
enum Tables {
    Lossless(Vec<Table>),
    Quantised(Vec<PackedLevel>),
    /// KenLM's trie.
    Reversed(Vec<PackedLevel>),
    Probing(kenlm::Probing),
}

impl Model {
    /// Reads the whole model and compares it with its checksum, which finds any changed byte. KenLM's
    /// files have no checksum, and always pass.
    pub fn verify(&self) -> Result<()> {
        if self.is_kenlm() { Ok(()) } else { format::verify(&self.file, &self.path) }
    }

    /// The same model with another tokenizer. That suits one from another toolkit, which does not record
    /// how its training text was split.
    pub fn with_tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.info.tokenizer = tokenizer;
        self
    }

    /// How the model was made, and how large it is.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.info.order()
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
    ///
    /// What is not in the vocabulary goes through the tokenizer, and counts if that makes one token of it. So
    /// a model that folds case finds `The`. [`score_text`](Self::score_text) takes words of several tokens.
    #[inline]
    pub fn word_id(&self, token: impl AsRef<[u8]>) -> WordId {
        let id = self.vocabulary.id(&token);
        if id != WordId::UNKNOWN || self.info.tokenizer == Tokenizer::Words {
            return id;
        }
        if let [only] = self.word_ids(token)[..] { only } else { id }
    }

    /// The ids of the tokens of `text`, without the sentence markers at its ends.
    pub fn word_ids(&self, text: impl AsRef<[u8]>) -> Vec<WordId> {
        LanguageModel::word_ids(self, text.as_ref())
    }

    /// Opens a file that starts with our magic or with KenLM's.
    pub(crate) fn from_binary(file: Bytes, path: &Path) -> Result<Self> {
        if file.starts_with(KENLM_MAGIC) {
            return kenlm::open(file, path);
        }
        let (header, sections) = Header::decode(&file, path)?;
        let [bytes, starts, slots] = sections.vocabulary.map(|section| file.slice(section));
        let vocabulary =
            Vocabulary::new(Lexicon { bytes, starts, slots }, header.info.sentence_markers);
        let tables = sections.tables.into_iter().map(|section| file.slice(section)).enumerate();
        let tables = if header.widths.is_empty() {
            let table = |(depth, blocks)| Table {
                blocks,
                shape: header.shape(depth),
                slots: header.slots[depth],
            };
            Tables::Lossless(tables.map(table).collect())
        } else {
            let level = |(depth, bytes): (usize, Bytes)| {
                let (len, children) = (header.slots[depth], header.child_slots(depth));
                header.widths[depth].open(bytes, len, children, header.slots[0])
            };
            Tables::Quantised(tables.map(level).collect())
        };
        Ok(Self::new(header.info, vocabulary, tables, file, path))
    }

    /// Whether the file is ours, and still says what the model does.
    pub(crate) fn is_as_stored(&self) -> bool {
        !self.is_kenlm()
            && Header::decode(&self.file, &self.path)
                .is_ok_and(|(header, _)| header.info == self.info)
    }

    fn new(info: Info, vocabulary: Vocabulary, tables: Tables, file: Bytes, path: &Path) -> Self {
        let floor = match info.unseen {
            Unseen::BacksOff => None,
            Unseen::Uniform => Some(-(vocabulary.predictable() as f64).log10() as f32),
            Unseen::Impossible => Some(f32::NEG_INFINITY),
        };
        Self {
            has_all_suffixes: floor.is_none()
                && info.smoothing.as_ref().is_some_and(|name| name.parse::<Smoothing>().is_ok()),
            info,
            vocabulary,
            tables,
            kenlm_ids: Arc::default(),
            floor,
            file,
            path: path.into(),
            mapped: None,
            unknown_word: OnceLock::new(),
        }
    }

    /// What stands for `word` in the tables.
    #[inline(always)]
    fn key(&self, word: WordId) -> u32 {
        let word = self.vocabulary.known(word);
        self.kenlm_ids
            .get(word.0 as usize)
            .copied()
            .unwrap_or_else(|| self.vocabulary.keys.key(word))
    }

    #[inline(always)]
    fn unigram_log10_prob(&self, word: WordId) -> f32 {
        let key = self.key(word);
        match &self.tables {
            Tables::Lossless(tables) => tables[0].node(key).unwrap_or_default().log10_prob,
            Tables::Quantised(levels) | Tables::Reversed(levels) => {
                levels.unigram(key, 0).log10_prob
            }
            Tables::Probing(tables) => tables.unigram(key, 0).log10_prob,
        }
    }

    /// The n-gram in `slot`, with the words that follow it. KenLM's files cannot list those.
    fn node(&self, depth: usize, slot: u32) -> Option<Node> {
        match &self.tables {
            Tables::Lossless(tables) => tables[depth].node(slot),
            Tables::Quantised(levels) => levels[depth].node(slot),
            Tables::Reversed(_) | Tables::Probing(_) => None,
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("info", &self.info).finish_non_exhaustive()
    }
}
