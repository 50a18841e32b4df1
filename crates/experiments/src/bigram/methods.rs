//! The comparison of smoothing methods that Chen and Goodman (1998) made, on our text.

use anyhow::Result;
use credence_cli::{Chart, table};
use lm::{Counts, Evaluation, Smoothing, Text, Trainer};

use super::Corpus;
use crate::{Section, Setting};

/// The yardstick of the picture, as in the paper.
const BASELINE: Smoothing = Smoothing::JelinekMercer(0.5);

/// KenLM 0.3.0's test perplexities on WikiText-2, with `<unk>` renamed, for orders 2 to 5.
const KENLM: [f64; 4] = [269.8573, 230.8863, 226.0502, 224.8116];

pub(super) fn compare(corpus: &Corpus, setting: &Setting, section: &mut Section) -> Result<()> {
    if !setting.demo {
        let (train, test) =
            (corpus.train.replace("<unk>", "_unk_"), corpus.test.replace("<unk>", "_unk_"));
        for (order, reference) in (2..).zip(KENLM) {
            let ours = Trainer::new(order)
                .fit(&Text::new(&train))?
                .evaluate(&Text::new(&test))?
                .perplexity();
            section.near(&format!("KenLM's perplexity at order {order}"), reference, ours, 0.02);
        }
    }
    by_order(corpus, setting, section)?;
    by_size(corpus, section)
}

/// The methods that give every word some probability.
fn methods() -> impl Iterator<Item = Smoothing> {
    Smoothing::ALL.into_iter().filter(|&method| method != Smoothing::MaximumLikelihood)
}

/// The test result of `method`, tuned on the held-out text if it has free parameters.
fn test(counts: &Counts, method: Smoothing, corpus: &Corpus) -> Result<Evaluation> {
    let mut trainer = Trainer::new(counts.order()).smoothing(method);
    if method.is_tunable() {
        trainer = trainer.tune_on(Text::new(&corpus.held_out));
    }
    Ok(trainer.estimate(counts)?.to_model()?.evaluate(&Text::new(&corpus.test))?)
}

fn by_order(corpus: &Corpus, setting: &Setting, section: &mut Section) -> Result<()> {
    let mut rows: Vec<_> = methods().map(|method| vec![method.to_string()]).collect();
    for order in 2..=5 {
        let counts = Trainer::new(order).count(&Text::new(&corpus.train))?;
        let mut best = (f64::INFINITY, BASELINE);
        for (row, method) in rows.iter_mut().zip(methods()) {
            let perplexity = test(&counts, method, corpus)?.perplexity();
            row.push(format!("{perplexity:.2}"));
            if perplexity < best.0 {
                best = (perplexity, method);
            }
        }
        if !setting.demo {
            section.equal(
                &format!("the best method at order {order}"),
                Smoothing::ModifiedKneserNey,
                best.1,
            );
        }
    }
    section.listing(
        "Test perplexity of each method, with its free parameters tuned on held-out text. Words are split at white space.",
        table(["method", "order 2", "order 3", "order 4", "order 5"], rows),
    );
    Ok(())
}

fn by_size(corpus: &Corpus, section: &mut Section) -> Result<()> {
    // One vocabulary for all sizes, so that their entropies are over the same words.
    let trainer = Trainer::new(3).vocabulary(Text::new(&corpus.train).words()?);
    let lines: Vec<_> = corpus.train.split_inclusive('\n').collect();
    // Lidstone would be off the scale.
    let shown = || methods().filter(|method| !matches!(method, Smoothing::Lidstone(_)));
    let mut curves: Vec<_> = shown().map(|_| Vec::new()).collect();
    for step in [1, 3, 9, 27, 81].into_iter().filter(|&step| step == 1 || lines.len() / step >= 20)
    {
        let counts =
            trainer.count(&Text::new(&lines.iter().copied().step_by(step).collect::<String>()))?;
        let bits =
            shown().map(|method| Ok((method, test(&counts, method, corpus)?.bits_per_token())));
        let bits = bits.collect::<Result<Vec<_>>>()?;
        let baseline =
            bits.iter().find(|(method, _)| *method == BASELINE).map_or(0.0, |found| found.1);
        for (curve, (_, bits)) in curves.iter_mut().zip(bits) {
            curve.push((counts.words() as f64, bits - baseline));
        }
    }
    let chart = Chart::new(
        "Trigram models against Jelinek-Mercer",
        "training words",
        "difference in bits for each token",
    );
    let chart = shown()
        .zip(curves)
        .fold(chart.log_x(), |chart, (method, curve)| chart.line(method.name(), curve));
    section.chart("Test entropy beside that of Jelinek-Mercer with one tuned weight an order. Lower is better.", &chart)
}
