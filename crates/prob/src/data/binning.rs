//! Cutting measurements into bins: by quantiles, or by what they say about a target.

use std::sync::Arc;

use super::Data;
use crate::dist::special::x_ln_y;
use crate::model::{Origin, UNKNOWN, bins};
use crate::number::rounded;
use crate::{VarId, Variable};

/// How a classifier may cut a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Binning {
    /// So many bins of about equal counts.
    Quantiles(usize),
    /// Cuts that lower the entropy of the target, for as long as they pay their description length
    /// (U. Fayyad and K. Irani, "Multi-interval discretization of continuous-valued attributes for
    /// classification learning", 1993).
    Mdl,
}

impl Data {
    /// Whether a column other than `target` may be cut again.
    pub(crate) fn has_measurements_for(&self, target: VarId) -> bool {
        self.measurements.iter().any(|column| column.0 != target)
    }

    /// The same rows, with each column of measurements but the `target` cut anew.
    pub(crate) fn rebinned(&self, binning: Binning, target: VarId) -> Self {
        let weights = self.weights().unwrap_or_default();
        self.cut(|id, numbers| match binning {
            _ if id == target => None,
            Binning::Quantiles(count) => Some(quantile_cuts(numbers, weights, count)),
            Binning::Mdl => Some(self.mdl_cuts(numbers, target)),
        })
    }

    /// The same rows, with the bins of `variables`, which come from other rows of the same table.
    pub(crate) fn binned_like(&self, variables: &[Variable]) -> Self {
        self.cut(|id, _| Some(bins::cuts(variables[id.index()].states())))
    }

    fn cut(&self, cuts_of: impl Fn(VarId, &[f64]) -> Option<Vec<f64>>) -> Self {
        let mut data = self.clone();
        for (id, numbers) in &self.measurements {
            let Some(cuts) = cuts_of(*id, numbers) else { continue };
            let (old, (states, codes, origin)) =
                (&self.variables()[id.index()], binned(numbers, &cuts));
            let variable =
                Variable::new(old.name(), states).expect("the cuts are few, and all differ");
            Arc::make_mut(&mut data.variables).replace(*id, variable.with_origin(origin));
            data.columns[id.index()] = codes;
        }
        data
    }

    fn mdl_cuts(&self, numbers: &[f64], target: VarId) -> Vec<f64> {
        let classes = self.column(target);
        let rows = (0..self.rows).filter(|&row| !numbers[row].is_nan() && classes[row] != UNKNOWN);
        let mut rows = Vec::from_iter(
            rows.map(|row| (numbers[row], usize::from(classes[row]), self.weight(row))),
        );
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut cuts, mut open) = (Vec::new(), vec![&rows[..]]);
        while let Some(part) = open.pop().filter(|_| cuts.len() + 1 < super::MAX_CATEGORIES) {
            if let Some(at) = mdl_split(part, self.variables.len_of(target)) {
                cuts.push(between(part[at - 1].0, part[at].0));
                open.extend(<[_; 2]>::from(part.split_at(at)));
            }
        }
        cuts.sort_by(f64::total_cmp);
        cuts
    }
}

/// The names of the bins between `cuts`, the bin of each of `numbers`, and their range.
pub(super) fn binned(numbers: &[f64], cuts: &[f64]) -> (Vec<String>, Vec<u16>, Origin) {
    let bin =
        |&x: &f64| if x.is_nan() { UNKNOWN } else { cuts.partition_point(|&cut| cut <= x) as u16 };
    let range = [f64::min, f64::max].map(|pick| numbers.iter().copied().fold(f64::NAN, pick));
    let origin = if range[0].is_nan() { Origin::Declared } else { Origin::Bins(range) };
    (bins::names(cuts), numbers.iter().map(bin).collect(), origin)
}

/// Where sorted rows of a number, a class and a weight are best cut, if that is worth it.
fn mdl_split(rows: &[(f64, usize, f64)], classes: usize) -> Option<usize> {
    let n_ln_n = |count: f64| x_ln_y(count.max(0.0), count);
    let mut all = vec![0.0; classes];
    rows.iter().for_each(|row| all[row.1] += row.2);
    let cases: f64 = all.iter().sum();
    // The sum of `n ln n` over the classes of both sides is kept up as each row changes sides.
    let (mut left, mut left_cases, mut best) = (vec![0.0; classes], 0.0, (f64::INFINITY, 0));
    let mut sum: f64 = all.iter().copied().map(n_ln_n).sum();
    for (at, pair) in (1..).zip(rows.windows(2)) {
        let (_, class, weight) = pair[0];
        let both = |count: f64| n_ln_n(count) + n_ln_n(all[class] - count);
        sum += both(left[class] + weight) - both(left[class]);
        (left[class], left_cases) = (left[class] + weight, left_cases + weight);
        let cost = n_ln_n(left_cases) + n_ln_n(cases - left_cases) - sum;
        if pair[0].0 < pair[1].0 && cost < best.0 {
            best = (cost, at);
        }
    }
    // The classes that occur, and their entropy.
    let summary = |rows: &[(f64, usize, f64)]| {
        let mut counts = vec![0.0; classes];
        rows.iter().for_each(|row| counts[row.1] += row.2);
        let (total, present) =
            (counts.iter().sum::<f64>(), counts.iter().filter(|&&n| n > 0.0).count());
        (present as f64, (n_ln_n(total) - counts.into_iter().map(n_ln_n).sum::<f64>()) / total)
    };
    let [whole, low, high] = [rows, &rows[..best.1], &rows[best.1..]].map(summary);
    let ln_partitions = whole.0 * 3_f64.ln() + (-2.0 / 3_f64.powf(whole.0)).ln_1p();
    let price = (cases - 1.0).max(1.0).ln() + ln_partitions - whole.0 * whole.1
        + low.0 * low.1
        + high.0 * high.1;
    (whole.0 > 1.0 && cases * whole.1 - best.0 > price).then_some(best.1)
}

/// Any number between two neighbours makes the same cut, so this takes a short one.
fn between(below: f64, above: f64) -> f64 {
    let mut short = (1..17).map(|digits| rounded(above, digits).0);
    short.find(|&cut| below < cut && cut <= above).unwrap_or(above)
}

/// Where to cut numbers. Each bin takes its share of the
/// cases that are left, so that one very common value does not use up the bins. Without `weights`,
/// each number is one case.
pub(super) fn quantile_cuts(numbers: &[f64], weights: &[f64], bins: usize) -> Vec<f64> {
    let mut sorted: Vec<_> = numbers.iter().copied().filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut weighted: Vec<_> = numbers.iter().zip(weights).filter(|row| !row.0.is_nan()).collect();
    weighted.sort_by(|a, b| a.0.total_cmp(b.0));
    let mut totals = vec![0.0];
    weighted.iter().for_each(|row| totals.push(totals[totals.len() - 1] + row.1));
    let cases_before = |at: usize| totals.get(at).copied().unwrap_or(at as f64);

    let (mut rest, mut cuts) = (&sorted[..], Vec::new());
    for left in (2..=bins).rev().filter(|_| !sorted.is_empty()) {
        let start = sorted.len() - rest.len();
        let cases = |end: usize| cases_before(start + end) - cases_before(start);
        let share = cases(rest.len()) / left as f64;
        let share = if share >= 1.0 || weights.is_empty() { share.floor() } else { share };
        let middle = rest[(1..rest.len()).take_while(|&end| cases(end) <= share).count()];
        let ends = [rest.partition_point(|&x| x < middle), rest.partition_point(|&x| x <= middle)];
        let ends = ends.into_iter().filter(|end| (1..rest.len()).contains(end));
        let miss = |&end: &usize| (cases(end) - share).abs();
        let Some(end) = ends.min_by(|a, b| miss(a).total_cmp(&miss(b))) else { break };
        cuts.push(between(rest[end - 1], rest[end]));
        rest = &rest[end..];
    }
    cuts
}
