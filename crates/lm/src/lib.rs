//! N-gram language models: tokenizers, counts, smoothing and scoring.
//!
//! A [`Trainer`] turns a [`Text`] into a [`Model`]. Its defaults give KenLM's answers.
//!
//! ```
//! use lm::{Model, Text, Trainer};
//!
//! let text = "the tide turns at noon\nthe wind turns at dusk\nthe tide is high\n";
//! let model = Trainer::new(3).fit(&Text::new(text))?;
//!
//! // How well it predicts a whole text.
//! let report = model.evaluate(&Text::new("the tide turns at dusk"))?;
//! assert_eq!((report.tokens(), report.unknown_words()), (6, 0));
//! assert!(report.perplexity() < 3.0);
//!
//! // One word at a time. The state is `Copy`, so a beam search can fork it.
//! let (score, state) = model.score(model.sentence_start(), model.word_id("the"));
//! assert_eq!(score.ngram_length(), 2);
//! let (likeliest, _log10_prob) = model.top_next(state, 1)[0];
//! assert_eq!(model.vocabulary().word(likeliest), b"tide");
//!
//! // The name chooses between ARPA and the binary format, which opens without being parsed.
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tides.lm");
//! model.save(&path)?;
//! assert_eq!(Model::load(&path)?.info(), model.info());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose or tune a method | [`Smoothing`], [`Trainer::tune_on`] |
//! | train on more text than fits in memory | [`Trainer::memory`], [`Trainer::fit_and_save`] |
//! | count shards apart, and merge them | [`Part`] |
//! | split raw text, or use SentencePiece | [`Tokenizer`], [`Normalization`] |
//! | convert, quantise or prune a model | [`Converter`] |
//! | interpolate models | [`Mixer`] |
//! | look at the counts | [`Trainer::count`], [`Counts`] |
//! | guide a decoder | [`Model::score`], [`Model::score_beam`], [`State`] |
//! | score many sentences | [`Model::score_ids`], [`Model::score_sentences`] |
//! | filter a crawl | [`Documents::filter`], [`Bounds::like`], [`Cutoffs`] |
//! | generate text | [`Sampler`] |
//! | evaluate, filter and sample with a model of your own | [`LanguageModel`] |

mod arpa;
mod assemble;
mod backoff;
mod converter;
mod count;
mod documents;
mod error;
mod estimate;
mod info;
mod links;
mod model;
mod names;
mod parallel;
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
mod parquet;
mod preamble;
mod progress;
mod scoring;
mod stop;
mod storage;
mod stored;
mod text;
mod trainer;
mod trie;
mod vocabulary;
mod warning;

pub use backoff::{Mixer, Mixture};
pub use converter::Converter;
pub use count::{Counts, Part};
pub use documents::{
    Bounds, Bucket, Cutoffs, DEFAULT_KEEP, DEFAULT_UNSEEN_WORDS, Document, Documents, Filtered,
    Percentiles, Token, Totals, bucket_files,
};
pub use error::{Error, Result};
pub use estimate::{Estimate, MAX_TUNING_TOKENS, Smoothing};
pub use info::Info;
pub use model::{MAX_BITS, MIN_BITS, Model, State};
pub use progress::{Progress, Stage};
pub use scoring::{
    Batch, Evaluation, LanguageModel, Sampler, Sampling, Score, Scores, UnknownWord,
};
pub use storage::MIN_MEMORY;
pub use text::{
    BadRecords, MAX_LINE_BYTES, MAX_TOKENIZER_BYTES, Normalization, Subwords, Text, Tokenizer,
};
pub use trainer::{DEFAULT_MEMORY, Trainer};
pub use trie::{MAX_NGRAMS, MAX_ORDER};
pub use vocabulary::{MAX_WORDS, Vocabulary, WordId};
pub use warning::Warning;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
