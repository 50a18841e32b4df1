//! The input of `lm score` and `lm filter`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::{check_inputs, usage};
use lm::{Document, Documents, Model};

use crate::common::{ModelFile, text};

/// A model, and documents to score with it.
#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    model: ModelFile,

    /// The documents, one a line
    #[arg(default_value = "-")]
    text: Vec<PathBuf>,

    /// Read JSON Lines, and score this field, whose lines are pooled [default: `text` for files
    /// named .jsonl, .ndjson or .json, else plain lines]
    #[arg(long, value_name = "NAME")]
    field: Option<String>,

    /// Spread the probability of <unk> over this many words, so that gibberish scores badly;
    /// 1 gives KenLM's scores
    #[arg(long, value_name = "N", default_value_t = lm::DEFAULT_UNSEEN_WORDS)]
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
        each: impl FnMut(Document) -> Result<()> + Send,
    ) -> Result<()> {
        let mut documents = Documents::new(model).unseen_words(self.unseen_words)?;
        if let Some(field) = self.field()? {
            documents = documents.json_field(field);
        }
        documents
            .for_each(&if with_bar { text(&self.text) } else { lm::Text::files(&self.text) }, each)
    }

    fn field(&self) -> Result<Option<&str>> {
        let is_json = |path: &&PathBuf| {
            let name = path.to_string_lossy().to_lowercase();
            let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
            [".jsonl", ".ndjson", ".json"].iter().any(|end| name.ends_with(end))
        };
        match (&self.field, self.text.iter().filter(is_json).count()) {
            (Some(field), _) => Ok(Some(field)),
            (None, 0) => Ok(None),
            (None, json) if json == self.text.len() => Ok(Some("text")),
            _ => Err(usage(
                "only some of the files are named as JSON Lines; give --field, or score them apart",
            )),
        }
    }
}
