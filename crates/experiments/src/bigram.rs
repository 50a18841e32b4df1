//! The `bigram` experiment: Lidstone smoothing on WikiText-2, after a torchtext notebook, and then
//! a comparison of all the methods.

mod methods;

use std::time::Instant;

use anyhow::Result;
use credence_cli::Chart;
use lm::{Counts, Evaluation, Model, Smoothing, Text, Tokenizer, Trainer, WordId};

use crate::{MANUAL, Section, Setting};

/// The notebook's two lambdas with its entropies.
const NOTEBOOK: [(f64, f64); 2] = [(1.0, 6.399829746902186), (0.5, 6.646151077249645)];

/// For each lambda, the bits for each bigram without and with sentence markers.
const ENTROPIES: [(f64, [f64; 2]); 3] = [
    (1.0, [10.658294022, 10.548786912]),
    (0.5, [10.239616434, 10.134451702]),
    (0.01, [8.804724061, 8.729280868]),
];

pub fn run(setting: &Setting) -> Result<Section> {
    let start = Instant::now();
    let (corpus, mut section) = Corpus::load(setting)?;
    let sample = Tokenizer::BasicEnglish.tokenize("You can now install TorchText using pip!");
    section.equal(
        "tokens of `You can now install TorchText using pip!`",
        "you can now install torchtext using pip !",
        String::from_utf8(sample.join(&b' '))?,
    );
    let mut figures = Figures { section, has_references: !setting.demo };

    let plain = Bigrams::count(&corpus, false)?;
    let notebook = plain.notebook_entropies(NOTEBOOK.map(|(lambda, _)| lambda))?;
    let seconds = format!("{:.3} s", start.elapsed().as_secs_f64());
    plain.report_counts(&mut figures)?;
    for ((lambda, reference), ours) in NOTEBOOK.into_iter().zip(notebook) {
        figures.near(
            &format!("the notebook's entropy, lambda {lambda} (unsound)"),
            reference,
            ours,
            1e-9,
        );
    }
    figures.section.report(
        "from text to both of those",
        setting.size("at most 0.3 s", ""),
        seconds,
    );

    let mut chart =
        Chart::new("Lidstone smoothing of bigrams", "lambda", "bits for each bigram").log_x();
    let lambdas = || (-16..=2).map(|step| 10f64.powf(f64::from(step) / 4.0));
    for bigrams in [&plain, &Bigrams::count(&corpus, true)?] {
        let sightings = bigrams.sightings()?;
        bigrams.report_entropies(&sightings, &corpus, &mut figures)?;
        chart = chart.line(
            bigrams.name(),
            lambdas().map(|lambda| (lambda, bigrams.entropy(&sightings, lambda))),
        );
    }
    let chart =
        chart.points("the notebook's formula", NOTEBOOK.iter().map(|row| row.0).zip(notebook));

    let unsmoothed = plain.through_stored_model(Smoothing::MaximumLikelihood, &corpus)?;
    let unseen = plain.sightings()?.iter().filter(|sighting| sighting.count == 0).count();
    let mut section = figures.section;
    section.equal("entropy without smoothing", f64::INFINITY, unsmoothed.bits_per_token());
    section.equal(
        "bigrams of probability zero, by the counts and by the model",
        unseen,
        unsmoothed.impossible_tokens(),
    );
    section.note(
        "The notebook's entropies are too good to be true. It uses (C(h, w) + lambda) / (C(h) + lambda), which does \
         not sum to 1; it skips each line's last bigram; and it divides by words, not by bigrams scored. They are \
         computed here from the library's public counts. The other entropies use (C(h, w) + lambda) / (sum over x of \
         C(h, x) + lambda V).",
    );
    section.chart("Test entropy against lambda. Adding one is far too much.", &chart)?;
    methods::compare(&corpus, setting, &mut section)?;
    Ok(section)
}

struct Corpus {
    train: String,
    held_out: String,
    test: String,
}

impl Corpus {
    /// The text, and a section that says where it is from.
    fn load(setting: &Setting) -> Result<(Self, Section)> {
        if setting.demo {
            // It mentions the sentence markers, which the formulas here do not expect within a line.
            let manual = MANUAL.replace("<s>", "").replace("</s>", "");
            let lines =
                || (0..).zip(manual.split_inclusive('\n').filter(|line| !line.trim().is_empty()));
            let part = |tenths: &[u32]| {
                lines().filter(|(at, _)| tenths.contains(&(at % 10))).map(|line| line.1).collect()
            };
            let corpus = Self {
                train: part(&[0, 1, 2, 3, 5, 6, 7, 8]),
                held_out: part(&[4]),
                test: part(&[9]),
            };
            let data = "The project's own manual: of every ten lines, eight train, one tunes and one tests.";
            return Ok((corpus, Section::new(data)));
        }
        let folder = setting.data("wikitext-2")?;
        let part = |name| std::fs::read_to_string(folder.join(format!("wiki.{name}.tokens")));
        let corpus = Self { train: part("train")?, held_out: part("valid")?, test: part("test")? };
        let data = "WikiText-2 (Merity et al., 2016; text by Wikipedia's contributors, CC BY-SA).";
        Ok((corpus, Section::new(data)))
    }
}

/// Figures whose references hold for WikiText-2 only. On other text they are just reported.
struct Figures {
    section: Section,
    has_references: bool,
}

impl Figures {
    fn equal(
        &mut self,
        name: &str,
        reference: impl std::fmt::Display,
        ours: impl std::fmt::Display,
    ) {
        if self.has_references {
            self.section.equal(name, reference, ours);
        } else {
            self.section.report(name, "", ours);
        }
    }

    fn near(&mut self, name: &str, reference: f64, ours: f64, tolerance: f64) {
        if self.has_references {
            self.section.near(name, reference, ours, tolerance);
        } else {
            self.section.report(name, "", format!("{ours:.6}"));
        }
    }
}

/// The training counts, and the test lines as ids.
struct Bigrams {
    trainer: Trainer<'static>,
    counts: Counts,
    test: Vec<Vec<WordId>>,
}

/// How often the training text has a test bigram, and any bigram with its first word.
struct Sighting {
    count: u64,
    context_count: u64,
}

impl Bigrams {
    fn count(corpus: &Corpus, markers: bool) -> Result<Self> {
        let trainer = Trainer::new(2).tokenizer(Tokenizer::BasicEnglish).sentence_markers(markers);
        let counts = trainer.count(&Text::new(&corpus.train))?;
        let (start, end) = (counts.vocabulary().start_marker(), counts.vocabulary().end_marker());
        let lines =
            corpus.test.lines().map(|line| counts.word_ids(line)).filter(|ids| !ids.is_empty());
        let test = lines.map(|ids| start.into_iter().chain(ids).chain(end).collect()).collect();
        Ok(Self { trainer, counts, test })
    }

    fn has_markers(&self) -> bool {
        self.counts.vocabulary().start_marker().is_some()
    }

    fn name(&self) -> &'static str {
        if self.has_markers() { "with markers" } else { "no markers" }
    }

    fn test_words(&self) -> usize {
        self.test.iter().map(Vec::len).sum()
    }

    fn report_counts(&self, figures: &mut Figures) -> Result<()> {
        let counts = &self.counts;
        figures.equal("vocabulary", 28_782, counts.vocabulary().len());
        figures.equal("distinct bigrams", 577_049, counts.distinct()[1]);
        figures.equal("test words", 241_859, self.test_words());
        let count = |text| counts.count(&counts.word_ids(text));
        figures.equal("count of `of the`", 17_322, count("of the")?);
        if !figures.has_references {
            return Ok(());
        }
        let ids: Vec<_> =
            counts.word_ids(" = Valkyria Chronicles III = ").iter().map(|id| id.0).collect();
        figures.equal(
            "ids of ` = Valkyria Chronicles III = `",
            "[9, 3849, 3869, 881, 9]",
            format!("{ids:?}"),
        );
        figures.equal("count of `=`", 29_570, count("=")?);
        figures.equal("count of `<unk>`", 54_625, count("<unk>")?);
        figures.equal(
            "C(here we) / C(here)",
            "1/165",
            format!("{}/{}", count("here we")?, count("here")?),
        );
        figures.equal(
            "C(we are) / C(we)",
            "47/641",
            format!("{}/{}", count("we are")?, count("we")?),
        );
        let mass = counts.count_after(&counts.word_ids("here"))? + counts.vocabulary().len() as u64;
        let sum = mass as f64 / (count("here")? + 1) as f64;
        figures.equal("sum of the notebook's probabilities after `here`", 174, sum.round());
        Ok(())
    }

    fn notebook_entropies(&self, lambdas: [f64; 2]) -> Result<[f64; 2]> {
        let mut bits = [0.0; 2];
        for bigram in self.test.iter().flat_map(|line| line[..line.len() - 1].windows(2)) {
            let (both, first) =
                (self.counts.count(bigram)? as f64, self.counts.count(&bigram[..1])? as f64);
            for (bits, lambda) in bits.iter_mut().zip(lambdas) {
                *bits -= ((both + lambda) / (first + lambda)).log2();
            }
        }
        Ok(bits.map(|bits| bits / self.test_words() as f64))
    }

    fn sightings(&self) -> Result<Vec<Sighting>> {
        let words = self.counts.vocabulary().iter();
        let after =
            words.map(|(id, _)| self.counts.count_after(&[id])).collect::<lm::Result<Vec<_>>>()?;
        let sight = |bigram: &[WordId]| {
            Ok(Sighting {
                count: self.counts.count(bigram)?,
                context_count: after[bigram[0].0 as usize],
            })
        };
        self.test.iter().flat_map(|line| line.windows(2)).map(sight).collect()
    }

    fn entropy(&self, sightings: &[Sighting], lambda: f64) -> f64 {
        let added = lambda * self.counts.vocabulary().predictable() as f64;
        let bits = |seen: &Sighting| {
            -((seen.count as f64 + lambda) / (seen.context_count as f64 + added)).log2()
        };
        sightings.iter().map(bits).sum::<f64>() / sightings.len() as f64
    }

    fn report_entropies(
        &self,
        sightings: &[Sighting],
        corpus: &Corpus,
        figures: &mut Figures,
    ) -> Result<()> {
        let (name, column) = (self.name(), usize::from(self.has_markers()));
        figures.equal(
            &format!("{name}: V"),
            [28_782, 28_783][column],
            self.counts.vocabulary().predictable(),
        );
        figures.equal(
            &format!("{name}: bigrams scored"),
            [238_968, 244_750][column],
            sightings.len(),
        );
        for (lambda, references) in ENTROPIES {
            let from_counts = self.entropy(sightings, lambda);
            figures.near(
                &format!("{name}, lambda {lambda}: bits from the counts"),
                references[column],
                from_counts,
                1e-9,
            );
            let stored =
                self.through_stored_model(Smoothing::Lidstone(lambda), corpus)?.bits_per_token();
            let reference = if figures.has_references {
                references[column]
            } else {
                (from_counts * 1e9).round() / 1e9
            };
            figures.section.near(
                &format!("{name}, lambda {lambda}: bits through a stored model"),
                reference,
                stored,
                1e-5,
            );
        }
        Ok(())
    }

    fn through_stored_model(&self, method: Smoothing, corpus: &Corpus) -> Result<Evaluation> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("bigram.lm");
        self.trainer.clone().smoothing(method).estimate(&self.counts)?.save(&path)?;
        Ok(Model::load(path)?.evaluate(&Text::new(&corpus.test))?)
    }
}
