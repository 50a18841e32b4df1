//! The input of `lm score` and `lm filter`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::check_inputs;
use lm::{Document, Documents, Evaluation, Model};

use super::common::{Form, ModelFile, progress_bars};

/// A model, and documents to score with it.
#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    model: ModelFile,

    /// The documents, one a line
    #[arg(default_value = "-")]
    text: Vec<PathBuf>,

    /// Read JSON Lines, and score this field, whose lines are pooled [default: `text` for JSON
    /// Lines, which are recognised by their start or their name]
    #[arg(long, value_name = "NAME", conflicts_with = "plain")]
    field: Option<String>,

    #[command(flatten)]
    form: Form,

    /// Spread the probability of <unk> over this many words, so that gibberish scores badly;
    /// 1 gives KenLM's scores [default: 100,000 if training counted <unk>, else 1]
    #[arg(long, value_name = "N")]
    unseen_words: Option<u64>,
}

/// What all the documents came to.
pub struct Totals {
    pub all: Evaluation,
    pub unseen_words: u64,
}

impl Input {
    /// The model's file and the documents' files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.text.iter().chain([&self.model.path])
    }

    pub fn open_model(&self) -> Result<Model> {
        check_inputs(self.paths())?;
        self.model.open()
    }

    /// Hands each document to `each`, in order. A bar would garble results that go to the
    /// terminal, so there is one only `with_bar`.
    pub fn for_each(
        &self,
        model: &Model,
        with_bar: bool,
        mut each: impl FnMut(Document) -> Result<()> + Send,
    ) -> Result<Totals> {
        let documents = self.field.iter().fold(Documents::new(model), Documents::json_field);
        let documents =
            self.unseen_words.into_iter().try_fold(documents, Documents::unseen_words)?;
        let (text, mut all) = (self.form.text(&self.text), Evaluation::default());
        let text = if with_bar { text.on_progress(progress_bars()) } else { text };
        documents.for_each(&text, |document| {
            all += document.evaluation;
            each(document)
        })?;
        drop(text);
        for warning in documents.warnings(&all) {
            credence_cli::note(format_args!("{warning} (--unseen-words)"));
        }
        Ok(Totals { all, unseen_words: documents.unseen_word_count() })
    }
}
