//! Tables that are estimated for prediction.
//!
//! Naive Bayes counts correlated attributes twice, and believes the noise in its counts. So the table
//! of each child of the target is mixed with the same table without the target. The shares of the
//! mixtures maximise the leave-one-out likelihood of the class, much as in attribute-weighted naive
//! Bayes (N. Zaidi and others, 2013). A mixture is still a distribution, so any query may be asked.

use crate::model::{Origin, UNKNOWN, strides};
use crate::{Data, Factor, FactorGraph, Result, VarId};

/// The most numbers that the shares are fitted to: about that many rows times attributes times classes.
const MOST_NUMBERS: usize = 1 << 18;
const SWEEPS: usize = 5;

/// The precision of a Normal prior that draws each share to a half.
const PULL: f64 = 5.0;

/// `graph`, with new tables for the children of `target`. Counts are spread over neighbouring bins by
/// a Gaussian kernel, whose standard deviation is `bandwidth` times the number of bins.
pub(super) fn shrunk(
    graph: &FactorGraph,
    data: &Data,
    target: VarId,
    bandwidth: f64,
) -> Result<FactorGraph> {
    let tables = graph.children(target).filter_map(|child| graph.conditional(child));
    let attributes =
        Vec::from_iter(tables.map(|table| Attribute::new(table, data, target, bandwidth)));
    let shares = shares(graph, data, target, &attributes);
    let mut mixed = vec![None; graph.variables().len()];
    for (attribute, share) in attributes.iter().zip(shares) {
        let entry = |at| {
            let (own, pooled) = attribute.estimates(at, None);
            share * own + (1.0 - share) * pooled
        };
        mixed[attribute.child.index()] =
            Some(Vec::from_iter((0..attribute.counts.len()).map(entry)));
    }
    let mut shrunk = FactorGraph::over(graph.shared_variables().clone());
    shrunk.learnt.clone_from(&graph.learnt);
    for (child, table) in graph.factors().iter().filter_map(|table| Some((table.child()?, table))) {
        let values = mixed[child.index()].take().unwrap_or_else(|| table.values().into());
        shrunk.add_conditional(child, table.parents().iter().copied(), values)?;
    }
    Ok(shrunk)
}

/// The counts of one child of the target, laid out like its table.
struct Attribute<'a> {
    table: &'a Factor,
    child: VarId,
    width: usize,
    classes: usize,
    /// How far apart the classes lie in the table.
    stride: usize,
    counts: Vec<f64>,
    row_totals: Vec<f64>,
    /// The same two, summed over the classes, in the places of the first class.
    pooled: Vec<f64>,
    pooled_totals: Vec<f64>,
    /// The share of a case that the kernel leaves in its own state.
    kept: Vec<f64>,
}

impl<'a> Attribute<'a> {
    fn new(table: &'a Factor, data: &Data, target: VarId, bandwidth: f64) -> Self {
        let (scope, child) = (table.variables(), table.child().expect("it is a child's"));
        let variable = &data.variables()[child.index()];
        let (width, axis) =
            (variable.len(), scope.iter().position(|&id| id == target).expect("a parent"));
        let (classes, stride) = (usize::from(table.lens()[axis]), strides(table.lens())[axis]);
        let (mut counts, mut kept) = (vec![0.0; table.values().len()], vec![1.0; width]);
        data.count_known(scope, &mut counts);
        if bandwidth > 0.0 && matches!(variable.origin(), Origin::Bins(_)) {
            let raw = std::mem::replace(&mut counts, vec![0.0; table.values().len()]);
            for (state, kept) in kept.iter_mut().enumerate() {
                let bell = |at: usize| {
                    (-0.5 * ((at as f64 - state as f64) / (bandwidth * width as f64)).powi(2)).exp()
                };
                let kernel = Vec::from_iter((0..width).map(bell));
                *kept = kernel.iter().sum::<f64>().recip();
                for (row, raw) in
                    counts.chunks_mut(width).zip(raw.chunks(width)).filter(|it| it.1[state] > 0.0)
                {
                    row.iter_mut()
                        .zip(&kernel)
                        .for_each(|(count, bell)| *count += raw[state] * bell * *kept);
                }
            }
        }
        let mut pooled = vec![0.0; counts.len()];
        (0..counts.len()).for_each(|at| pooled[at - at / stride % classes * stride] += counts[at]);
        let [row_totals, pooled_totals] =
            [&counts, &pooled].map(|all| all.chunks(width).map(|row| row.iter().sum()).collect());
        Self {
            table,
            child,
            width,
            classes,
            stride,
            counts,
            row_totals,
            pooled,
            pooled_totals,
            kept,
        }
    }

    /// An entry given the class, and given only the other parents. The second is the mean of the
    /// first one's prior, which weighs a case for each state. A case of some class and weight may be `left_out` of that state.
    fn estimates(&self, at: usize, left_out: Option<(usize, f64)>) -> (f64, f64) {
        let (class, width) = (at / self.stride % self.classes, self.width as f64);
        let (first, (own_class, weight)) = (at - class * self.stride, left_out.unwrap_or_default());
        let kept = self.kept[at % self.width];
        let pooled = (self.pooled[first] - weight * kept + 0.5)
            / (self.pooled_totals[first / self.width] - weight + 0.5 * width);
        let weight = if class == own_class { weight } else { 0.0 };
        (
            (self.counts[at] - weight * kept + width * pooled)
                / (self.row_totals[at / self.width] - weight + width),
            pooled,
        )
    }
}

/// Each attribute's share of its own table, by coordinate ascent with Gauss-Newton steps.
fn shares(graph: &FactorGraph, data: &Data, target: VarId, attributes: &[Attribute]) -> Vec<f64> {
    let classes = graph.len_of(target);
    let mut rows =
        Vec::from_iter((0..data.rows()).filter(|&row| data.column(target)[row] != UNKNOWN));
    let (all, kept) = (rows.len(), (MOST_NUMBERS / (attributes.len() * classes).max(1)).max(2000));
    if all > kept {
        // A stride of the golden ratio falls in with no period of the rows.
        rows = (0..kept)
            .map(|at| {
                rows[((at as f64 * std::f64::consts::GOLDEN_RATIO).fract() * all as f64) as usize]
            })
            .collect();
    }
    // Where the row's entry for the first class lies, if the rest of the table's variables are known.
    let position = |table: &Factor, row: usize| {
        let is_known = table.variables().iter().all(|&id| data.column(id)[row] != UNKNOWN);
        is_known.then(|| {
            table.position(|id| if id == target { 0 } else { data.column(id)[row].into() })
        })
    };
    let (own, mut frequencies) =
        (graph.conditional(target).expect("a Bayesian network"), vec![1e-9; classes]);
    data.count_known(&[target], &mut frequencies);
    let total: f64 = frequencies.iter().sum();
    frequencies.iter_mut().for_each(|count| *count /= total);
    let prior = |&row: &usize| {
        position(own, row).map_or(&frequencies[..], |at| &own.values()[at..][..classes])
    };
    let mut posteriors = Vec::from_iter(rows.iter().flat_map(prior).copied());

    // With the share `s`, a class's weight is multiplied by `1 + s * lift`.
    let lifts = |attribute: &Attribute| {
        let each = rows.iter().flat_map(|&row| {
            let (first, left_out) = (
                position(attribute.table, row),
                (data.column(target)[row].into(), data.weight(row).min(1.0)),
            );
            (0..classes).map(move |class| {
                let estimates = first
                    .map(|at| attribute.estimates(at + class * attribute.stride, Some(left_out)));
                estimates.map_or(0.0, |(own, pooled)| (own / pooled).max(1e-12) - 1.0)
            })
        });
        Vec::from_iter(each)
    };
    let (lifts, mut shares) =
        (Vec::from_iter(attributes.iter().map(lifts)), vec![0.0; attributes.len()]);
    for _ in 0..SWEEPS {
        for (lifts, share) in lifts.iter().zip(&mut shares) {
            let (mut slope, mut curvature) = (PULL * (0.5 - *share), PULL);
            for ((&row, posterior), lifts) in
                rows.iter().zip(posteriors.chunks(classes)).zip(lifts.chunks(classes))
            {
                let score = |class: usize| lifts[class] / (1.0 + *share * lifts[class]);
                let (mean, square) =
                    posterior.iter().enumerate().fold((0.0, 0.0), |(mean, square), (class, p)| {
                        (mean + p * score(class), square + p * score(class).powi(2))
                    });
                slope += data.weight(row) * (score(data.column(target)[row].into()) - mean);
                curvature += data.weight(row) * (square - mean * mean);
            }
            // Near a share of 1 the likelihood is far from quadratic, so no step goes the whole way.
            let next = (*share + slope / curvature)
                .clamp((*share - 0.5).max(0.0), 1.0 - 0.25 * (1.0 - *share));
            for (posterior, lifts) in posteriors.chunks_mut(classes).zip(lifts.chunks(classes)) {
                posterior.iter_mut().zip(lifts).for_each(|(p, lift)| {
                    *p = (*p * (1.0 + next * lift) / (1.0 + *share * lift)).max(1e-300)
                });
                let total: f64 = posterior.iter().sum();
                posterior.iter_mut().for_each(|p| *p /= total);
            }
            *share = next;
        }
    }
    shares
}
