//! The input of `lm score` and `lm filter`.

use std::path::PathBuf;

use anyhow::Result;
use lm::{Documents, Text, Totals, Warning};

use super::common::{Form, ModelFile, progress_bars};

/// A model, and documents to score with it.
#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    model: ModelFile,

    /// The documents: plain lines, JSON Lines or Parquet
    #[arg(default_value = "-")]
    text: Vec<PathBuf>,

    /// Also score with this model of general text, for the cross-entropy difference (Moore-Lewis)
    #[arg(long, value_name = "MODEL")]
    pub against: Option<PathBuf>,

    /// Spread the probability of <unk> over this many words, so that gibberish scores badly;
    /// 1 gives KenLM's scores [default: 100,000 if training counted <unk>, else 1]
    #[arg(long, value_name = "N")]
    unseen_words: Option<u64>,

    #[command(flatten)]
    pub form: Form,
}

impl Input {
    /// Every file that is read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let tokenizer = &self.model.opening.splitting.tokenizer;
        self.text.iter().chain([&self.model.path]).chain(&self.against).chain(tokenizer)
    }

    /// Opens the models, runs `work`, and gives its totals with the number of unseen words. A bar would garble
    /// results that go to the terminal, so there is one only `with_bar`.
    pub fn run(
        &self,
        with_bar: bool,
        work: impl FnOnce(&Documents, &Text) -> Result<Totals>,
    ) -> Result<(Totals, u64)> {
        let model = self.model.open()?;
        let general =
            self.against.as_ref().map(|path| self.model.opening.open_other(path)).transpose()?;
        let documents = general.iter().try_fold(Documents::new(&model), Documents::against)?;
        let documents =
            self.unseen_words.into_iter().try_fold(documents, Documents::unseen_words)?;
        let totals = self.form.read(&self.text, |text| {
            work(&documents, &if with_bar { text.on_progress(progress_bars()) } else { text })
        })?;
        for warning in documents.warnings(&totals.all) {
            match warning {
                Warning::UnknownWordJudged { .. } => {
                    credence_cli::note(format_args!("{warning} (--unseen-words)"))
                }
                _ => credence_cli::warn(format_args!("{warning} (--tokenizer)")),
            }
        }
        Ok((totals, documents.unseen_word_count()))
    }
}
