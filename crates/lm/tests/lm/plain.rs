//! Counting and smoothing as the textbooks state them, slowly, to check the library against.

use std::collections::{BTreeMap, BTreeSet};

use lm::Smoothing;

pub struct Plain<'a> {
    pub order: usize,
    pub counts: BTreeMap<Vec<&'a str>, u64>,
    /// The words that can come next.
    pub words: BTreeSet<&'a str>,
}

impl<'a> Plain<'a> {
    pub fn count(text: &'a str, order: usize, markers: bool) -> Self {
        let mut counts = BTreeMap::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let mut words: Vec<_> = line.split_whitespace().collect();
            if markers {
                words = [&["<s>"], &words[..], &["</s>"]].concat();
            }
            for ngram in (1..=order).flat_map(|length| words.windows(length)) {
                *counts.entry(ngram.to_vec()).or_default() += 1;
            }
        }
        let words = counts.keys().map(|ngram| ngram[0]).filter(|&word| word != "<s>");
        Self { order, words: words.chain(["<unk>"]).collect(), counts }
    }

    /// Replaces the lower orders' counts by the number of different words before them.
    pub fn adjusted(mut self) -> Self {
        let mut before = BTreeMap::<Vec<&str>, u64>::new();
        for ngram in self.counts.keys().filter(|ngram| ngram.len() > 1) {
            *before.entry(ngram[1..].to_vec()).or_default() += 1;
        }
        self.counts.extend(before);
        self
    }

    /// Modified Kneser-Ney's three discounts for n-grams of `length`, sound or not.
    pub fn discounts(&self, length: usize) -> [f64; 3] {
        let ngrams = || {
            self.counts.iter().filter(|(ngram, _)| ngram.len() == length && ngram[..] != ["<s>"])
        };
        let t = |k: u64| ngrams().filter(|(_, count)| **count == k).count() as f64;
        let y = t(1) / (t(1) + 2.0 * t(2));
        [1, 2, 3].map(|k| k as f64 - (k + 1) as f64 * y * t(k + 1) / t(k))
    }

    /// The probability of each of `words` after `context`, given each order's `parameters`.
    pub fn next(
        &self,
        method: Smoothing,
        parameters: &[Vec<f64>],
        context: &[&'a str],
    ) -> Vec<f64> {
        let context = &context[context.len().saturating_sub(self.order - 1)..];
        let size = self.words.len() as f64;
        let count =
            |word: &&str| *self.counts.get(&[context, &[word]].concat()).unwrap_or(&0) as f64;
        let counts: Vec<f64> = self.words.iter().map(count).collect();
        let total: f64 = counts.iter().sum();
        let own = &parameters[context.len()];
        let lower = match (method, context) {
            (Smoothing::MaximumLikelihood, _) => {
                return counts.iter().map(|c| c / total.max(1.0)).collect();
            }
            (Smoothing::Lidstone(_), _) => {
                return counts.iter().map(|c| (c + own[0]) / (total + own[0] * size)).collect();
            }
            (_, []) => vec![1.0 / size; counts.len()],
            (_, [_, shorter @ ..]) => self.next(method, parameters, shorter),
        };
        if total == 0.0 {
            return lower;
        }
        let seen = counts.iter().filter(|&&c| c > 0.0).count() as f64;
        let discounted = counts.iter().any(|&c| c > 0.0 && c <= own.len() as f64);
        let kept = |&c: &f64| match method {
            _ if c == 0.0 => 0.0,
            Smoothing::JelinekMercer(_) => own[0] * c / total,
            Smoothing::WittenBell => c / (total + seen),
            Smoothing::Katz if !discounted => c / (total + 1.0),
            Smoothing::Katz => (c - own.get(c as usize - 1).unwrap_or(&0.0)) / total,
            _ => (c - own[(c as usize).min(own.len()) - 1]) / total,
        };
        let kept: Vec<f64> = counts.iter().map(kept).collect();
        let free = 1.0 - kept.iter().sum::<f64>();
        let all = counts.iter().zip(kept).zip(&lower);
        if method == Smoothing::Katz && !context.is_empty() && seen < size {
            let unseen: f64 =
                counts.iter().zip(&lower).filter(|(c, _)| **c == 0.0).map(|(_, p)| p).sum();
            return all
                .map(|((&c, kept), lower)| if c > 0.0 { kept } else { free * lower / unseen })
                .collect();
        }
        all.map(|((_, kept), lower)| kept + free * lower).collect()
    }
}
