//! The plots that show where a model errs.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use credence_cli::Chart;
use nn::Sample;

use super::scores::Scores;

/// A picture of more classes, or of more points, is no clearer.
const MOST_CLASSES: usize = 7;
const MOST_POINTS: usize = 1500;
const BINS: usize = 10;

/// Draws two charts for each target.
pub fn save(all: &[Scores], path: &Path) -> Result<()> {
    let charts = all.iter().flat_map(|scores| match scores.classes {
        [] => of_number(scores.target, &scores.evaluation.sample),
        _ => of_classes(scores),
    });
    Chart::save_all(&Vec::from_iter(charts), path)
}

fn of_number(target: &str, sample: &Sample) -> [Chart; 2] {
    let pairs = sample.predicted.iter().copied().zip(sample.actual.iter().copied());
    let pairs = Vec::from_iter(pairs.step_by(sample.actual.len().div_ceil(MOST_POINTS)));
    let ends = [f64::min, f64::max].map(|end| pairs.iter().map(|it| it.0).fold(pairs[0].0, end));
    let residuals = pairs.iter().map(|(predicted, actual)| (*predicted, actual - predicted));
    [
        Chart::new(target, "predicted", "actual")
            .points("", pairs.clone())
            .line("", ends.map(|x| (x, x))),
        Chart::new("Residuals", "predicted", "actual less predicted")
            .points("", residuals)
            .line("", ends.map(|x| (x, 0.0))),
    ]
}

fn of_classes(scores: &Scores) -> [Chart; 2] {
    let (sample, counts) = (&scores.evaluation.sample, scores.evaluation.class_scores());
    let mut classes =
        Vec::from_iter((0..counts.len()).filter(|&class| counts[class].auc.is_some()));
    classes.sort_by_key(|&class| Reverse(counts[class].rows));
    // Two classes' curves mirror each other, and the rarer one is usually what matters.
    classes.drain(..usize::from(classes.len() == 2));
    let title = format!("ROC curve of {}", scores.target);
    let mut roc = Chart::new(&title, "false positive rate", "true positive rate");
    let mut calibration = Chart::new("Calibration", "predicted probability", "observed share");
    for &class in classes.iter().take(MOST_CLASSES) {
        let rows = sample.predicted.column(class).into_iter().zip(&sample.actual);
        let mut rows =
            Vec::from_iter(rows.map(|(&p, &actual)| (p, f64::from(actual == class as f64))));
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let sums =
            |rows: &[(f64, f64)]| rows.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        let (positives, mut curve) = (sums(&rows).1, vec![(0.0, 0.0)]);
        let (negatives, mut passed) = (rows.len() as f64 - positives, (0.0, 0.0));
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            passed = (passed.0 + tied.len() as f64 - sums(tied).1, passed.1 + sums(tied).1);
            curve.push((passed.0 / negatives, passed.1 / positives));
        }
        let stride = curve.len().div_ceil(MOST_POINTS);
        roc =
            roc.line(&scores.classes[class], curve.into_iter().step_by(stride).chain([(1.0, 1.0)]));
        let bins = rows.chunks(rows.len().div_ceil(BINS));
        let means =
            bins.map(|bin| (sums(bin).0 / bin.len() as f64, sums(bin).1 / bin.len() as f64));
        calibration = calibration.line(&scores.classes[class], means);
    }
    [roc, calibration].map(|chart| chart.faint_line([(0.0, 0.0), (1.0, 1.0)]))
}
