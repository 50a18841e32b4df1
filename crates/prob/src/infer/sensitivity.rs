//! How a posterior depends on every parameter of a network.
//!
//! The posterior is a ratio of two totals, each of which is linear in any one row of a table. So one
//! backward pass for each total gives the whole sensitivity function of every parameter (U. Kjærulff
//! and L. van der Gaag, "Making sensitivity analysis computationally efficient", 2000).

use super::Query;
use super::domains::Domains;
use super::engine::Workspace;
use super::problem::Sliced;
use crate::check::Check;
use crate::contract::Goal;
use crate::model::UNKNOWN;
use crate::{Factor, FactorGraph, NoisyMax, Result, StateKey, VarId, VariableKey};

/// The share by which a parameter is usually varied, for [`Sensitivity::ranked`].
pub const DEFAULT_SPREAD: f64 = 0.1;

/// The derivatives of one posterior by all parameters, from [`Query::sensitivity`].
#[derive(Debug, Clone)]
pub struct Sensitivity<'a> {
    /// The posterior.
    pub probability: f64,
    model: &'a FactorGraph,
    target: (VarId, usize),
    has_zeros: bool,
    tables: Vec<Rows<'a>>,
}

/// One entry of a conditional table or of a noisy-MAX, and how the posterior depends on it. As it
/// changes, the others in its row keep their proportions.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// The variable whose distribution holds it.
    pub variable: VarId,
    /// The index of that variable's state.
    pub state: usize,
    /// The parents of its row, each with the index of its state. A row of a noisy-MAX has one
    /// parent, and the leak has none.
    pub given: Vec<(VarId, usize)>,
    /// Its value.
    pub value: f64,
    /// The derivative of the posterior by it.
    pub derivative: f64,
    posterior: f64,
    /// The derivative of the logarithm of the probability of the evidence.
    evidence_slope: f64,
}

/// Some rows of parameters, and the derivatives by each entry, if it alone changed.
#[derive(Debug, Clone)]
struct Rows<'a> {
    child: VarId,
    parents: &'a [VarId],
    values: &'a [f64],
    slopes: Slopes,
}

/// The derivatives by those entries of a table that agree with the evidence. All others are 0.
#[derive(Debug, Clone, Default)]
struct Slopes {
    positions: Vec<u32>,
    /// Those of the posterior, and of the logarithm of the probability of the evidence.
    values: [Vec<f64>; 2],
}

impl<'a> Query<'a> {
    /// The sensitivity of `P(variable = state)`, given the evidence, to every parameter at once.
    ///
    /// Entries that are 0 or 1 are taken for logical rules and held fixed, which lets inference make
    /// use of them. [`sensitivity_with_zeros`](Self::sensitivity_with_zeros) varies them too.
    ///
    /// ```
    /// # let mut graph = prob::FactorGraph::new();
    /// # let pump = graph.add_variable("pump", ["sound", "worn"])?;
    /// # let noise = graph.add_variable("noise", ["quiet", "loud"])?;
    /// # graph.add_conditional(pump, [], [0.8, 0.2])?;
    /// # graph.add_conditional(noise, [pump], [0.9, 0.1, 0.1, 0.9])?;
    /// let found = graph.query().observe(noise, "loud").sensitivity(pump, "worn")?;
    /// let first = &found.ranked(prob::DEFAULT_SPREAD, 1)?[0];
    /// assert_eq!(first.name(&graph), "P(pump=sound)");
    /// assert!((first.posterior_at(0.5) - 0.9).abs() < 1e-12);
    /// # Ok::<(), prob::Error>(())
    /// ```
    pub fn sensitivity(
        &self,
        variable: impl VariableKey,
        state: impl StateKey,
    ) -> Result<Sensitivity<'a>> {
        self.differentiate(variable, state, false)
    }

    /// The same with the entries that are 0 or 1. A network with many of them then takes far longer.
    pub fn sensitivity_with_zeros(
        &self,
        variable: impl VariableKey,
        state: impl StateKey,
    ) -> Result<Sensitivity<'a>> {
        self.differentiate(variable, state, true)
    }

    fn differentiate(
        &self,
        variable: impl VariableKey,
        state: impl StateKey,
        has_zeros: bool,
    ) -> Result<Sensitivity<'a>> {
        let (model, target) = (self.model, self.model.id(variable)?);
        let state = model[target].state(state)?;
        // In a chain, each table is linear in the parameters of one parent.
        let chains = model.noisy_children().next().map(|_| model.expanded(0));
        let mut query: Query = self.clone().soft_evidence(target, vec![1.0; model.len_of(target)]);
        query.graph = chains.as_ref().unwrap_or(model);
        query.states.truncate(model.variables().len());
        query.states.resize(query.graph.variables().len(), UNKNOWN);
        let (probability, mut slopes) = query
            .answer(&[target], |workspace| query.slopes(workspace, target, state, has_zeros))?;

        let mut take = |index: usize| std::mem::take(&mut slopes[index]);
        let mut tables = Vec::new();
        for (index, factor) in model.factors().iter().enumerate() {
            let (parents, values) = (factor.parents(), factor.values());
            tables.extend(factor.child().map(|child| Rows {
                child,
                parents,
                values,
                slopes: take(index),
            }));
        }
        let mut links = model.factors().len()..;
        for (child, noisy) in model.noisy_children() {
            let mut next = || take(links.next().expect("it has no end"));
            tables.push(Rows { child, parents: &[], values: &noisy.leak, slopes: next() });
            for (parents, values) in noisy.parents.chunks(1).zip(&noisy.effects) {
                let slopes = by_effect(noisy, values.len(), next());
                tables.push(Rows { child, parents, values, slopes });
            }
        }
        tables.retain(|rows| !rows.slopes.positions.is_empty());
        Ok(Sensitivity { probability, model, target: (target, state), has_zeros, tables })
    }

    /// The posterior, and the slopes for each table. The query's last one is of ones over `target`.
    fn slopes(
        &self,
        workspace: &mut Workspace,
        target: VarId,
        state: usize,
        has_zeros: bool,
    ) -> Result<(f64, Vec<Slopes>)> {
        let factors = self.relevant(&[target]);
        let domains = Domains::new(self, if has_zeros { &[] } else { &factors })?;
        let mut problem = self.problem(&domains, &factors);
        let plan = self.plan(workspace, &problem, Goal::Derivatives)?;
        let (sliced, mut all) =
            (Sliced(&problem, &domains.states), vec![Slopes::default(); self.factor_count()]);
        self.run(workspace, &plan, &sliced)?;
        let mut outputs = problem.leaves.iter().enumerate().peekable();
        for (index, factor) in factors.iter().map(|&index| (index, self.factor(index))) {
            let output = outputs.next_if(|(_, leaf)| leaf.0 == index).map(|(output, _)| output);
            let open = output.map(|output| plan.output_variables(output)).unwrap_or_default();
            let positions = sliced.position_list(factor, &open);
            let slopes =
                output.map_or(vec![1.0], |output| workspace.memory.output(&plan, output).collect());
            let values = [vec![0.0; positions.len()], of_logarithm(slopes, factor, &positions)];
            all[index] = Slopes { positions, values };
        }
        let Slopes { positions, values: [_, marginal] } = &all[self.factor_count() - 1];
        let mut shares = [0.0; 2];
        positions
            .iter()
            .zip(marginal)
            .for_each(|(&at, p)| shares[usize::from(at as usize == state)] += p);
        let [others, probability] = shares;
        if !domains.is_free(target) {
            return Ok((probability, all));
        }

        // The less likely side keeps more digits, unless it is impossible and so has no logarithm.
        let is_itself = (probability > 0.0 && probability <= others) || others == 0.0;
        let (share, len) =
            (if is_itself { probability } else { -others }, self.model.len_of(target));
        let weights = (0..len).map(|at| f64::from((at == state) == is_itself)).collect();
        let indicator = Factor::new(&[target], &[len], weights, false);
        problem.leaves.last_mut().expect("the target is open").1 = &indicator;
        self.run(workspace, &plan, &Sliced(&problem, &domains.states))?;
        for (output, &(index, factor)) in problem.leaves.iter().enumerate() {
            let Slopes { positions, values: [posterior, evidence] } = &mut all[index];
            *posterior =
                of_logarithm(workspace.memory.output(&plan, output).collect(), factor, positions);
            posterior
                .iter_mut()
                .zip(evidence)
                .for_each(|(slope, all)| *slope = share * (*slope - *all));
        }
        Ok((probability, all))
    }
}

/// The derivatives of a total's logarithm, from `slopes` that are in proportion to them. The total is
/// the sum of any one table's entries times their derivatives.
fn of_logarithm(mut slopes: Vec<f64>, factor: &Factor, positions: &[u32]) -> Vec<f64> {
    let terms =
        slopes.iter().zip(positions).map(|(slope, &at)| slope * factor.values()[at as usize]);
    let total: f64 = terms.sum();
    slopes.iter_mut().for_each(|slope| *slope /= total);
    slopes
}

/// The derivatives by one parent's `size` parameters, from those by its `link` in the chain.
fn by_effect(noisy: &NoisyMax, size: usize, link: Slopes) -> Slopes {
    let width = noisy.leak.len();
    let positions = Vec::from_iter(0..if link.positions.is_empty() { 0 } else { size as u32 });
    let values = link.spread(size * width).map(|link| {
        let by = |at: usize, before| {
            link[before * size + at - at % width + noisy.higher(before, at % width)]
        };
        (0..positions.len()).map(|at| (0..width).map(|before| by(at, before)).sum()).collect()
    });
    Slopes { positions, values }
}

impl Slopes {
    /// Both, for every entry of a table of this size.
    fn spread(&self, size: usize) -> [Vec<f64>; 2] {
        self.values.each_ref().map(|values| {
            let mut all = vec![0.0; size];
            self.positions.iter().zip(values).for_each(|(&at, &slope)| all[at as usize] = slope);
            all
        })
    }
}

impl Sensitivity<'_> {
    /// The posterior's name, such as `P(pump=worn)`.
    pub fn name(&self) -> String {
        let (variable, state) = (&self.model[self.target.0], self.target.1);
        format!("P({}={})", variable.name(), variable.states()[state])
    }

    /// The parameters of each variable that the target or the evidence descends from. The posterior
    /// depends on no others.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut all = Vec::new();
        self.each(|_| true, |rows, at, parameter| all.push(self.located(rows, at, parameter)));
        all
    }

    /// Up to `count` parameters that move the posterior, with the greatest swing over their
    /// [`range`](Parameter::range) first: the bars of a tornado plot. The two entries of a row of two
    /// mirror each other, so only the first is listed. `spread` lies in (0, 1].
    pub fn ranked(&self, spread: f64, count: usize) -> Result<Vec<Parameter>> {
        Check("the sensitivity").that(
            0.0 < spread && spread <= 1.0,
            "the spread",
            spread,
            "above 0 and at most 1",
        )?;
        // Less than this is the rounding of a derivative that is 0.
        let mut least = 1e-13 * spread * self.probability.min(1.0 - self.probability);
        let mut best = Vec::<(f64, Parameter)>::new();
        let keep_best = |best: &mut Vec<(f64, Parameter)>| {
            best.sort_by(|a, b| b.0.total_cmp(&a.0));
            best.truncate(count);
        };
        self.each(
            |slopes| slopes.iter().any(|&slope| slope != 0.0),
            |rows, at, parameter| {
                let [low, high] = parameter.posteriors(spread);
                if (high - low).abs() > least && (self.model.len_of(rows.child) > 2 || at % 2 == 0)
                {
                    best.push(((high - low).abs(), self.located(rows, at, parameter)));
                }
                if best.len() / 2 > count {
                    keep_best(&mut best);
                    least = best.last().map_or(f64::INFINITY, |last| last.0);
                }
            },
        );
        keep_best(&mut best);
        Ok(best.into_iter().map(|(_, parameter)| parameter).collect())
    }

    /// Visits each parameter, as yet without its parents, with its rows and its position in them. A row
    /// is passed over unless its slopes of the posterior are `wanted`.
    fn each(
        &self,
        wanted: impl Fn(&[f64]) -> bool,
        mut visit: impl FnMut(&Rows, usize, Parameter),
    ) {
        for rows in self.tables.iter().filter(|rows| self.model.len_of(rows.child) > 1) {
            let (width, all) =
                (self.model.len_of(rows.child), rows.slopes.spread(rows.values.len()));
            for start in
                (0..rows.values.len()).step_by(width).filter(|&at| wanted(&all[0][at..][..width]))
            {
                let (row, slopes) = (
                    &rows.values[start..][..width],
                    all.each_ref().map(|all| &all[start..][..width]),
                );
                let sums =
                    slopes.map(|slopes| row.iter().zip(slopes).map(|(p, slope)| p * slope).sum());
                for state in
                    (0..width).filter(|&at| self.has_zeros || (0.0 < row[at] && row[at] < 1.0))
                {
                    let [derivative, evidence_slope] =
                        [0, 1].map(|it| covaried(row, slopes[it], sums[it], state));
                    let (variable, value, posterior, given) =
                        (rows.child, row[state], self.probability, Vec::new());
                    visit(
                        rows,
                        start + state,
                        Parameter {
                            variable,
                            state,
                            given,
                            value,
                            derivative,
                            posterior,
                            evidence_slope,
                        },
                    );
                }
            }
        }
    }

    fn located(&self, rows: &Rows, at: usize, parameter: Parameter) -> Parameter {
        let mut rest = at / self.model.len_of(rows.child);
        let mut given = Vec::from_iter(rows.parents.iter().rev().map(|&id| {
            let state = rest % self.model.len_of(id);
            rest /= self.model.len_of(id);
            (id, state)
        }));
        given.reverse();
        Parameter { given, ..parameter }
    }
}

/// The derivative by one entry of `row`, when the others make up for it in proportion, or evenly if
/// they are all 0. `sum` is that of the entries times their `slopes`.
fn covaried(row: &[f64], slopes: &[f64], sum: f64, state: usize) -> f64 {
    if row[state] <= 0.5 {
        return slopes[state] - (sum - row[state] * slopes[state]) / (1.0 - row[state]);
    }
    let others = || (0..row.len()).filter(|&at| at != state);
    let is_certain = others().all(|at| row[at] == 0.0);
    let weight = |at: usize| if is_certain { 1.0 } else { row[at] };
    slopes[state]
        - others().map(|at| weight(at) * slopes[at]).sum::<f64>()
            / others().map(weight).sum::<f64>()
}

impl Parameter {
    /// The posterior if the parameter had this value. That is exact, for any value from 0 to 1 under
    /// which the evidence stays possible.
    pub fn posterior_at(&self, value: f64) -> f64 {
        let step = value - self.value;
        let evidence = (1.0 + self.evidence_slope * step).max(f64::EPSILON);
        (self.posterior + self.derivative * step / evidence).clamp(0.0, 1.0)
    }

    /// Its value, less and more `spread` times its distance from 0 or from 1, whichever is nearer.
    /// An entry that is 0 or 1 moves inwards by a tenth of `spread`.
    pub fn range(&self, spread: f64) -> [f64; 2] {
        let distance = self.value.min(1.0 - self.value);
        let step = spread * if distance > 0.0 { distance } else { 0.1 };
        [(self.value - step).max(0.0), (self.value + step).min(1.0)]
    }

    /// The posterior at each end of that range.
    pub fn posteriors(&self, spread: f64) -> [f64; 2] {
        self.range(spread).map(|value| self.posterior_at(value))
    }

    /// Its name in `graph`, such as `P(loud=yes | worn=no)`.
    pub fn name(&self, graph: &FactorGraph) -> String {
        let text = |&(id, state): &(VarId, usize)| {
            format!("{}={}", graph[id].name(), graph[id].states()[state])
        };
        let given = Vec::from_iter(self.given.iter().map(text)).join(", ");
        let own = text(&(self.variable, self.state));
        match (graph.noisy_max(self.variable), given.is_empty()) {
            (None, true) => format!("P({own})"),
            (None, false) => format!("P({own} | {given})"),
            (Some(_), true) => format!("P({own} | leak)"),
            (Some(_), false) => format!("P({own} | only {given})"),
        }
    }
}
