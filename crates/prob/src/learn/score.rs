//! How well some parents explain a variable.

use super::counts::unit;
use crate::check::Check;
use crate::{Data, Result};

/// What the search for a structure maximises.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Score {
    /// The log likelihood, less `ln(cases) / 2` for each free parameter.
    #[default]
    Bic,
    /// The log marginal likelihood under the BDeu prior, with this equivalent sample size.
    Bdeu(f64),
}

pub(super) struct Scorer {
    score: Score,
    ln_cases: f64,
    /// How many cases one count stands for.
    unit: f64,
    /// `n ln n` for the counts that come up most.
    n_ln_n: Vec<f64>,
}

impl Scorer {
    pub fn new(score: Score, data: &Data) -> Result<Self> {
        if let Score::Bdeu(size) = score {
            Check("BDeu").that(
                (1e-9..=1e9).contains(&size),
                "the equivalent sample size",
                size,
                "from 1e-9 to 1e9",
            )?;
        }
        let n_ln_n = (0..=data.cases().min(4096.0) as u32).map(n_ln_n).collect();
        Ok(Self { score, ln_cases: data.cases().ln(), unit: unit(data), n_ln_n })
    }

    /// The score of a family's counts, in rows of `width`.
    pub fn of(&self, counts: &[u32], width: usize) -> f64 {
        let rows =
            counts.chunks(width).map(|row| (row, row.iter().sum::<u32>())).filter(|row| row.1 > 0);
        match self.score {
            Score::Bic => {
                let term =
                    |n: u32| self.n_ln_n.get(n as usize).copied().unwrap_or_else(|| n_ln_n(n));
                let fit: f64 = rows
                    .map(|(row, total)| row.iter().map(|&n| term(n)).sum::<f64>() - term(total))
                    .sum();
                self.unit * fit + self.ceiling(counts.len(), width)
            }
            Score::Bdeu(size) => {
                let per_cell = size / counts.len() as f64;
                let [cell, row] = [per_cell, per_cell * width as f64].map(|prior| {
                    let ln_gamma = libm::lgamma(prior);
                    move |n: u32| {
                        if n == 0 {
                            0.0
                        } else {
                            libm::lgamma(prior + self.unit * f64::from(n)) - ln_gamma
                        }
                    }
                });
                rows.map(|(cells, total)| cells.iter().map(|&n| cell(n)).sum::<f64>() - row(total))
                    .sum()
            }
        }
    }

    /// The most that a table of `size` cells can score, whatever the data.
    pub fn ceiling(&self, size: usize, width: usize) -> f64 {
        match self.score {
            Score::Bic => -0.5 * self.ln_cases * (size / width * (width - 1)) as f64,
            Score::Bdeu(_) => 0.0,
        }
    }
}

fn n_ln_n(n: u32) -> f64 {
    f64::from(n) * f64::from(n.max(1)).ln()
}
