//! How well a network predicts rows that it was not learnt from.

use rayon::prelude::*;

use super::Learner;
use super::folds::Folds;
use crate::auc::weighted_auc;
use crate::check::Check;
use crate::infer::argmax;
use crate::model::{Origin, UNKNOWN};
use crate::{Data, Error, FactorGraph, Fit, Result, VarId, VariableKey};

/// The scores of held-out rows. Rows count by their weights.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows.
    pub rows: usize,
    /// The number of cases that they stand for: the sum of their weights.
    pub cases: f64,
    /// The natural logarithm of the probability of all cells that are observed, summed over the rows.
    pub ln_likelihood: f64,
    /// The cells that hold a state which training never saw, and which count as unobserved.
    pub unseen: usize,
    /// With a target, how well the other cells of each row predict it.
    pub classification: Option<Classification>,
}

/// The scores of the rows whose class is known. One that the network finds impossible counts as wrong.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Classification {
    /// The number of such rows.
    pub rows: usize,
    /// The share in which the likeliest class is the true one.
    pub accuracy: f64,
    /// The mean of minus the natural logarithm of the true class's probability.
    pub log_loss: f64,
    /// The area under the ROC curve, if the target has two classes and both occur.
    pub auc: Option<f64>,
}

impl FactorGraph {
    /// Scores this Bayesian network on `data`, such as [`Cases::into_test_data`](crate::Cases::into_test_data)
    /// gives. With a `target`, it also predicts that from the rest of each row.
    pub fn evaluate(&self, data: &Data, target: Option<&str>) -> Result<Evaluation> {
        let mut tally = Tally::default();
        tally.add(self, data, target.map(|name| self.id(name)).transpose()?)?;
        tally.finish(target)
    }
}

impl Learner {
    /// Scores each of `count` folds of `data` under a network that is [learnt](Self::learn) from the
    /// others, with every choice of a classifier made anew. With a [target](Self::target), each fold
    /// has its share of each class.
    ///
    /// ```
    /// # let mut truth = prob::FactorGraph::new();
    /// # let rain = truth.add_variable("rain", ["no", "yes"])?;
    /// # let grass = truth.add_variable("grass", ["dry", "wet"])?;
    /// # truth.add_conditional(rain, [], [0.5, 0.5])?;
    /// # truth.add_conditional(grass, [rain], [0.9, 0.1, 0.1, 0.9])?;
    /// let data = truth.query().sample(1000, 1)?;
    /// let scores = prob::Learner::new().target("rain").cross_validate(&data, 5)?;
    /// assert!((scores.classification.unwrap().accuracy - 0.9).abs() < 0.03);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn cross_validate(&self, data: &Data, count: usize) -> Result<Evaluation> {
        self.validate(data, count, |train| self.learn(train))
    }

    /// The same with the arcs of `graph`, whose tables alone are [fitted](Self::fit) for each fold.
    /// The scores flatter arcs that were learnt from these same rows.
    pub fn cross_validate_fit(
        &self,
        graph: &FactorGraph,
        data: &Data,
        count: usize,
    ) -> Result<Evaluation> {
        self.validate(data, count, |train| self.fit(graph, train))
    }

    fn validate(
        &self,
        data: &Data,
        count: usize,
        learn: impl Fn(&Data) -> Result<Fit> + Sync,
    ) -> Result<Evaluation> {
        let is_in_range =
            count >= 2 && count as f64 <= data.cases().max(data.rows() as f64).min(1e6);
        Check("cross-validation").that(
            is_in_range,
            "folds",
            count as f64,
            "from 2 to the number of rows",
        )?;
        let target =
            self.target.as_ref().map(|name| name.id_in(data.shared_variables())).transpose()?;
        let (folds, mut tally) = (Folds::new(data, target, count, self.seed), Tally::default());
        let score = |fold: usize| {
            let ([train, test], mut tally) = (folds.split(fold), Tally::default());
            let graph = learn(&train)?.graph;
            let test = test.binned_like(graph.variables()).without_unseen(&train);
            tally.add(&graph, &test, target).map(|()| tally)
        };
        for part in (0..count).into_par_iter().map(score).collect::<Result<Vec<_>>>()? {
            tally.merge(part);
        }
        // A row of many cases has been in several folds.
        let is_known = |id| data.column(id).iter().filter(|&&class| class != UNKNOWN).count();
        (tally.rows, tally.labelled) = (data.rows(), target.map_or(0, is_known));
        tally.finish(self.target.as_deref())
    }
}

impl Data {
    /// The same rows, with each category that `train` lacks unobserved.
    fn without_unseen(mut self, train: &Self) -> Self {
        for id in (0..train.variables().len()).map(VarId::at) {
            let variable = &train.variables()[id.index()];
            if variable.origin() == Origin::Categories {
                let mut counts = vec![0.0; variable.len()];
                train.count_known(&[id], &mut counts);
                let is_unseen = |state: &&mut u16| counts.get(usize::from(**state)) == Some(&0.0);
                let cells = self.column_mut(id).iter_mut().filter(is_unseen);
                self.unseen += cells.map(|state| *state = UNKNOWN).count();
            }
        }
        self
    }
}

/// Sums over rows.
#[derive(Default)]
pub(super) struct Tally {
    rows: usize,
    cases: f64,
    ln_likelihood: f64,
    unseen: usize,
    labelled: usize,
    weight: f64,
    hits: f64,
    pub loss: f64,
    /// With two classes: the log odds of the second, whether that is the true one, and the weight.
    ranking: Vec<(f64, bool, f64)>,
}

impl Tally {
    /// Adds the rows of `data` whose `target` is known.
    pub fn add_predictions(
        &mut self,
        graph: &FactorGraph,
        data: &Data,
        target: VarId,
    ) -> Result<()> {
        const ROWS_AT_ONCE: usize = 4096;
        let (classes, query) = (data.column(target), graph.query().targets([target]));
        let rows = Vec::from_iter((0..data.rows()).filter(|&row| classes[row] != UNKNOWN));
        let tables = graph.factors_of(target).iter().map(|&at| &graph.factors()[at]);
        let tables = Vec::from_iter(tables.map(|it| {
            (it, it.child().filter(|&id| id != target && graph.children(id).next().is_none()))
        }));
        let has_tables_only = graph.noisy_children().next().is_none();
        // Where the Markov blanket is known but for childless variables, the posterior is a product.
        let product = |row: usize| {
            let mut sums = vec![0.0; graph.len_of(target)];
            let state = |id: VarId| data.column(id)[row];
            for (table, _) in
                tables.iter().filter(|(_, leaf)| leaf.is_none_or(|id| state(id) != UNKNOWN))
            {
                table.variables().iter().all(|&id| state(id) != UNKNOWN).then_some(())?;
                for (class, sum) in sums.iter_mut().enumerate() {
                    *sum += table.values()
                        [table.position(|id| if id == target { class } else { state(id).into() })]
                    .ln();
                }
            }
            Some(sums)
        };
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let quick = Vec::from_iter(
                rows.iter().map(|&row| has_tables_only.then(|| product(row)).flatten()),
            );
            let evidence = |row: usize| {
                let cells =
                    graph.ids().filter(|&id| id != target).map(|id| (id, data.column(id)[row]));
                Vec::from_iter(
                    cells
                        .filter(|cell| cell.1 != UNKNOWN)
                        .map(|(id, state)| (id, usize::from(state))),
                )
            };
            let open =
                rows.iter().zip(&quick).filter(|row| row.1.is_none()).map(|row| evidence(*row.0));
            let mut answers = query.batch(&Vec::from_iter(open)).into_iter();
            for (&row, quick) in rows.iter().zip(quick) {
                let ln_weights = match quick
                    .ok_or_else(|| answers.next().expect("each open row has one"))
                {
                    Ok(ln_weights) => ln_weights,
                    Err(Ok(posterior)) => posterior.of(target)?.iter().map(|p| p.ln()).collect(),
                    Err(Err(Error::Impossible { .. })) => {
                        vec![f64::NEG_INFINITY; graph.len_of(target)]
                    }
                    Err(Err(error)) => return Err(error),
                };
                self.add_row(&ln_weights, classes[row].into(), data.weight(row));
            }
        }
        Ok(())
    }

    fn add(&mut self, graph: &FactorGraph, data: &Data, target: Option<VarId>) -> Result<()> {
        self.cases = data.cases();
        (self.rows, self.unseen, self.ln_likelihood) =
            (data.rows(), data.unseen, graph.ln_likelihood(data)?);
        target.map_or(Ok(()), |target| self.add_predictions(graph, data, target))
    }

    fn add_row(&mut self, ln_weights: &[f64], class: usize, weight: f64) {
        let best = argmax(ln_weights);
        let is_possible = ln_weights[class].is_finite();
        let ln_sum = ln_weights.iter().map(|it| (it - ln_weights[best]).exp()).sum::<f64>().ln();
        let loss = if is_possible {
            ln_sum + (ln_weights[best] - ln_weights[class])
        } else {
            f64::INFINITY
        };
        (self.labelled, self.weight) = (self.labelled + 1, self.weight + weight);
        self.hits += if is_possible && best == class { weight } else { 0.0 };
        self.loss += if weight > 0.0 { weight * loss } else { 0.0 };
        if let [first, second] = *ln_weights {
            self.ranking.push((
                if first == second { 0.0 } else { second - first },
                class == 1,
                weight,
            ));
        }
    }

    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.cases += other.cases;
        self.ln_likelihood += other.ln_likelihood;
        self.unseen += other.unseen;
        self.labelled += other.labelled;
        self.weight += other.weight;
        self.hits += other.hits;
        self.loss += other.loss;
        self.ranking.extend(other.ranking);
    }

    fn finish(self, target: Option<&str>) -> Result<Evaluation> {
        let Self { rows, cases, ln_likelihood, unseen, labelled, weight, hits, loss, ranking } =
            self;
        if rows == 0 {
            return Err(Error::data("the data have no rows"));
        } else if let Some(name) = target.filter(|_| weight == 0.0) {
            return Err(Error::data(format!("no row has a known class of the target `{name}`")));
        }
        let classification = target.map(|_| Classification {
            rows: labelled,
            accuracy: hits / weight,
            log_loss: loss / weight,
            auc: weighted_auc(ranking),
        });
        Ok(Evaluation { rows, cases, ln_likelihood, unseen, classification })
    }
}
