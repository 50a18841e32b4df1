//! A model that is ready to score, and its files.

mod format;
mod layout;
mod table;

mod batch;
mod evaluation;
mod predict;
mod sampler;
mod score;
mod stored;
mod unpack;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use credence_files::Output;

pub(crate) use batch::Batch;
pub use batch::Scores;
pub(crate) use evaluation::Convention;
pub use evaluation::Evaluation;
pub(crate) use format::MAGIC;
pub(crate) use layout::Layout;
pub use sampler::Sampler;
pub use score::{Score, State};
pub(crate) use stored::Stored;

use crate::info::Unseen;
use crate::storage::Budget;
use crate::vocabulary::Lexicon;
use crate::{Error, Info, Result, Vocabulary, WordId, arpa};
use format::Header;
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
    file: Bytes,
    path: PathBuf,
}

impl Model {
    /// Opens a binary or ARPA model, whatever its name. Either may be compressed, and `-` is
    /// standard input.
    ///
    /// A binary file is mapped into memory and [verified](Self::verify). It must not be changed
    /// in place while it is open; saving over it is safe, since that makes a new file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let model = Self::load_unverified(path)?;
        model.verify()?;
        Ok(model)
    }

    /// Like [`load`](Self::load), but of a binary file it checks the header and the length only,
    /// and so takes the same time for any size. Damage can then give wrong scores, though never
    /// a crash.
    pub fn load_unverified(path: impl AsRef<Path>) -> Result<Self> {
        match Stored::open(path.as_ref(), &Budget::unlimited())? {
            Stored::Binary(model) => Ok(model),
            Stored::Arpa(estimate) => estimate.to_model(),
        }
    }

    /// Reads the whole model and compares it with its checksum, which finds any changed byte.
    pub fn verify(&self) -> Result<()> {
        format::verify(&self.file, &self.path)
    }

    /// Writes ARPA if the name ends in `.arpa`, `.arpa.gz` or `.arpa.zst`, and otherwise the
    /// binary format. An earlier file of that name stays whole until the new one is.
    ///
    /// ARPA is refused for maximum likelihood, and for Lidstone above order 1.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(
            Output::create(&path)?,
            path.as_ref(),
            Budget::checked(crate::DEFAULT_MEMORY, None)?,
        )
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

    /// The ids of the tokens of `text`, without sentence markers.
    pub fn word_ids(&self, text: impl AsRef<[u8]>) -> Vec<WordId> {
        self.info.tokenizer.word_ids(&self.vocabulary, text.as_ref())
    }

    pub(crate) fn write(&self, mut output: Output, path: &Path, budget: Arc<Budget>) -> Result<()> {
        if arpa::is_named(path) {
            return self.unpack(budget)?.write(output, path);
        }
        output.write_all(&self.file).map_err(|cause| Error::write(path, cause))?;
        Ok(output.commit()?)
    }

    fn from_binary(file: Bytes, path: &Path) -> Result<Self> {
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
        Ok(Self { info: header.info, vocabulary, tables, floor, file, path: path.into() })
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("info", &self.info).finish_non_exhaustive()
    }
}
