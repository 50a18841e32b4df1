//! The area under the ROC curve.

/// The chance that a positive row has a higher score than a negative one, with ties counting half.
///
/// It is `None` without rows of both classes, if a score is NaN, or if the lengths differ.
///
/// ```
/// let auc = prob::roc_auc(&[0.1, 0.4, 0.4, 0.8], &[false, false, true, true]);
/// assert_eq!(auc, Some(0.875));
/// assert_eq!(prob::roc_auc(&[0.1, 0.4], &[true, true]), None);
/// ```
pub fn roc_auc(scores: &[f64], positive: &[bool]) -> Option<f64> {
    let rows = scores.iter().zip(positive).map(|(&score, &positive)| (score, positive, 1.0));
    (scores.len() == positive.len()).then(|| weighted_auc(rows.collect()))?
}

/// The same for rows of a score, whether it is positive, and a weight.
pub(crate) fn weighted_auc(mut rows: Vec<(f64, bool, f64)>) -> Option<f64> {
    if rows.iter().any(|row| row.0.is_nan()) {
        return None;
    }
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut positives, mut negatives) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let weight = |class| tied.iter().filter(|row| row.1 == class).map(|row| row.2).sum::<f64>();
        wins += weight(true) * (negatives + 0.5 * weight(false));
        (positives, negatives) = (positives + weight(true), negatives + weight(false));
    }
    (positives > 0.0 && negatives > 0.0).then(|| wins / (positives * negatives))
}
