//! A model as an ONNX graph, from the columns as they stand to the predictions.

mod graph;
mod proto;

use std::path::Path;

use credence_files::MISSING;
use credence_kernels::ops::EMBEDDING;

use super::feature::{Cell, Encoding, Feature};
use super::knots::Knots;
use super::target::Kind;
use super::{Inputs, Model, Network, Target};
use crate::architecture::Role;
use crate::ensemble::{Ensemble, Member};
use crate::{Activation, Error, Loss, Mlp, Result};
use graph::Graph;
use proto::Type;

impl Model {
    /// Writes an ONNX model of opset 20, with the preprocessing inside.
    ///
    /// It has a vector input for each column: doubles with NaN for a missing number, a time's
    /// seconds since 1970 or midnight, or strings for categories. Images are one input of bytes.
    /// Its outputs are `prediction`, and whichever of `probabilities`, `expected`, `std_dev`, and
    /// `low` and `high` at this `level` the target has, [named](Self::result_name) as results are.
    pub fn export_onnx(&self, path: impl AsRef<Path>, level: f64) -> Result<()> {
        Error::check(level > 0.0 && level < 1.0, "the level", level, "in (0, 1)")?;
        let mut graph = Graph::new(self.columns());
        let inputs = match &self.inputs {
            Inputs::Pixels(size) => {
                let images = graph.input("images", Type::Byte, size);
                let pixels = graph.cast(&images, Type::Float);
                let brightest = graph.constant(Type::Float, &[], &[255_f32]);
                let scaled = graph.op("Div", &[&pixels, &brightest]);
                graph.reshape(&scaled, &[self.inputs.width()])
            }
            Inputs::Columns(features) => {
                let columns = Vec::from_iter(features.iter().map(|it| column(&mut graph, it)));
                graph.join(&columns)
            }
        };
        let outputs = match &self.network {
            Network::Plain(network) => mlp(&mut graph, network, inputs)?,
            Network::Ensemble(members) => ensemble(&mut graph, members, &inputs)?,
        };
        for (target, at) in self.heads() {
            let outputs = graph.columns(&outputs, at);
            self.export_target(&mut graph, target, &outputs, level);
        }
        Ok(credence_files::write(path, graph.encode())?)
    }

    fn export_target(&self, graph: &mut Graph, target: &Target, outputs: &str, level: f64) {
        let name = |what| self.result_name(target, what);
        let give = |graph: &mut Graph, what, column: &str| {
            let vector = graph.reshape(column, &[]);
            graph.output(name(what), &vector, Type::Double, &[]);
        };
        let (mean, mut std_dev);
        match &target.kind {
            Kind::Number { scale, .. } => {
                let outputs = |graph: &mut Graph, index| graph.columns(outputs, [index]);
                let unscale = |graph: &mut Graph, column: &str, centre| {
                    let column = graph.cast(column, Type::Double);
                    let spread = graph.arithmetic("Mul", &column, &[scale.spread]);
                    graph.arithmetic("Add", &spread, &[centre])
                };
                let standardised = outputs(graph, 0);
                let unlimited = unscale(graph, &standardised, scale.centre);
                mean = graph.arithmetic(
                    "Clip",
                    &unlimited,
                    &target.limits.unwrap_or([f64::MIN, f64::MAX]),
                );
                give(graph, "prediction", &mean);
                std_dev = None;
                if target.loss == Loss::GaussianLikelihood {
                    let raw = outputs(graph, 1);
                    let positive = graph.op("Softplus", &[&raw]);
                    let found = unscale(graph, &positive, scale.spread * Loss::MIN_STD_DEV);
                    give(graph, "std_dev", &found);
                    std_dev = Some(found);
                }
            }
            Kind::Classes { classes, .. } => {
                let mut logits = outputs.to_owned();
                if target.outputs() == 1 {
                    let both = graph.constant(Type::Float, &[2], &[0_f32, 1.0]);
                    logits = graph.op("Mul", &[&logits, &both]);
                }
                let probabilities = graph.op("Softmax", &[&logits]);
                let mut merits = probabilities.clone();
                if !target.balance.is_empty() {
                    let balance = graph.constant(Type::Float, &[classes.len()], &target.balance);
                    merits = graph.op("Mul", &[&merits, &balance]);
                }
                let index = graph.op_with("ArgMax", &[&merits], &[("axis", 1), ("keepdims", 0)]);
                let names = graph.texts(classes);
                let chosen = graph.op("Gather", &[&names, &index]);
                graph.output(name("prediction"), &chosen, Type::Text, &[]);
                graph.output(name("probabilities"), &probabilities, Type::Float, &[classes.len()]);
                let value = serde_json::json!(classes).to_string();
                graph.metadata.push(proto::Entry { key: name("classes"), value });
                if target.ratings.is_empty() {
                    return;
                }
                let ratings = graph.constant(Type::Double, &[classes.len(), 1], &target.ratings);
                let probabilities = graph.cast(&probabilities, Type::Double);
                (mean, std_dev) = (graph.op("MatMul", &[&probabilities, &ratings]), None);
                give(graph, "expected", &mean);
            }
        }
        if let Some(intervals) = &target.intervals
            && let Some(factor) = intervals.factor(level)
        {
            let spread = std_dev.unwrap_or_else(|| {
                graph.interpolate(&mean, &intervals.centres, &intervals.spreads)
            });
            let half = graph.arithmetic("Mul", &spread, &[factor]);
            for (what, op) in [("low", "Sub"), ("high", "Add")] {
                let end = graph.op(op, &[&mean, &half]);
                let end = graph.arithmetic("Clip", &end, &target.bounds());
                give(graph, what, &end);
            }
        }
    }
}

/// Adds a column's input, and gives what [`Feature::encode`] makes of it.
fn column(graph: &mut Graph, feature: &Feature) -> String {
    let encode = |cells: &[Cell]| {
        let mut inputs = Vec::new();
        for &cell in cells {
            feature.encode(cell, &mut inputs).expect("only a number or a time can be refused");
        }
        inputs
    };
    let numbers = |graph: &mut Graph| {
        let vector = graph.input(&feature.name, Type::Double, &[]);
        graph.reshape(&vector, &[1])
    };
    let position = |graph: &mut Graph, column: &str, knots: &Knots| {
        graph.interpolate(
            column,
            &knots.at,
            &Vec::from_iter((0..knots.at.len()).map(|at| at as f64)),
        )
    };
    let (cells, known) = match &feature.encoding {
        Encoding::Category(all) | Encoding::Embedding(all) => {
            let missing = MISSING.into_iter().filter(|text| all.exactly(text).is_none());
            let keys = Vec::from_iter(all.known.iter().map(|it| it.0.as_str()).chain(missing));
            // No table gives a text that starts with a space, so this one is unknown.
            let cells = Vec::from_iter(keys.iter().chain(&[" \0 "]).map(|&key| Cell::Text(key)));
            let table =
                graph.constant(Type::Float, &[cells.len(), feature.width()], &encode(&cells));
            let texts = graph.input(&feature.name, Type::Text, &[]);
            let rows = graph.look_up(&texts, keys.into_iter().map(Into::into).collect());
            return graph.op("Gather", &[&table, &rows]);
        }
        Encoding::Number(scale) => {
            let cells = numbers(graph);
            let kept =
                graph.arithmetic("Clip", &cells, &feature.limits.unwrap_or([f64::MIN, f64::MAX]));
            let centred = graph.arithmetic("Sub", &kept, &[scale.centre]);
            let mut inputs = vec![graph.arithmetic("Div", &centred, &[scale.spread])];
            inputs.extend(feature.flags_missing.then(|| graph.arithmetic("Mul", &kept, &[0.0])));
            (cells, inputs)
        }
        Encoding::Knots(_, knots) => {
            let cells = numbers(graph);
            let mut inputs = vec![position(graph, &cells, knots)];
            for (cycle, knots) in &feature.cycles {
                let [unit, length, start] = cycle.period();
                let units = graph.arithmetic("Div", &cells, &[unit]);
                let units = graph.op("Floor", &[&units]);
                let units = graph.arithmetic("Add", &units, &[start]);
                let turns = graph.arithmetic("Div", &units, &[length]);
                let turns = graph.op("Floor", &[&turns]);
                let passed = graph.arithmetic("Mul", &turns, &[length]);
                let phase = graph.op("Sub", &[&units, &passed]);
                inputs.push(position(graph, &phase, knots));
            }
            (cells, inputs)
        }
    };
    let (is_missing, known) = (graph.op("IsNaN", &[&cells]), graph.join(&known));
    let known = graph.cast(&known, Type::Float);
    let missing = graph.constant(Type::Float, &[feature.width()], &encode(&[Cell::Missing]));
    graph.op("Where", &[&is_missing, &missing, &known])
}

fn ensemble(graph: &mut Graph, ensemble: &Ensemble, positions: &str) -> Result<String> {
    let slots = ensemble.spans.len();
    let whole = graph.op("Floor", &[positions]);
    let shares = graph.op("Sub", &[positions, &whole]);
    let (shares, whole) = (graph.reshape(&shares, &[slots, 1]), graph.cast(&whole, Type::Integer));
    let neighbours = [0, 1].map(|next| {
        let firsts = Vec::from_iter(ensemble.spans.iter().map(|span| (span.first + next) as i64));
        let firsts = graph.constant(Type::Integer, &[slots], &firsts);
        graph.op("Add", &[&whole, &firsts])
    });
    let mut outputs = Vec::new();
    for Member { table, mlp: network } in &ensemble.members {
        let table = graph.constant(Type::Float, &[table.len(), EMBEDDING], table);
        let [low, high] = neighbours.each_ref().map(|rows| graph.op("Gather", &[&table, rows]));
        let rise = graph.op("Sub", &[&high, &low]);
        let rise = graph.op("Mul", &[&shares, &rise]);
        let vectors = graph.op("Add", &[&low, &rise]);
        let vectors = graph.reshape(&vectors, &[slots * EMBEDDING]);
        let spans = ensemble.spans.iter().zip((0..).step_by(EMBEDDING));
        let used =
            graph.columns(&vectors, spans.flat_map(|(span, first)| first..first + span.width));
        outputs.push(mlp(graph, network, used)?);
    }
    Ok(graph.op("Mean", &Vec::from_iter(outputs.iter().map(String::as_str))))
}

fn mlp(graph: &mut Graph, mlp: &Mlp, mut values: String) -> Result<String> {
    let architecture = mlp.architecture();
    let roles = architecture.parameters().into_iter().map(|(_, role, _)| role);
    let mut gains = String::new();
    for (index, (role, (_, array))) in roles.zip(mlp.named_weights()?).enumerate() {
        let parameter =
            graph.constant(Type::Float, array.shape(), &Vec::from_iter(array.iter().copied()));
        match role {
            Role::Weight { .. } => {
                if index > 0 {
                    values = activate(graph, architecture.activation, &values);
                }
                values = graph.op_with("Gemm", &[&values, &parameter], &[("transB", 1)]);
            }
            Role::Bias { .. } => values = graph.op("Add", &[&values, &parameter]),
            Role::Gain => gains = parameter,
            // Its default epsilon is ours.
            Role::Shift => values = graph.op("LayerNormalization", &[&values, &gains, &parameter]),
        }
    }
    Ok(values)
}

fn activate(graph: &mut Graph, activation: Activation, values: &str) -> String {
    match activation {
        Activation::Sigmoid => graph.op("Sigmoid", &[values]),
        Activation::Tanh => graph.op("Tanh", &[values]),
        Activation::Relu => graph.op("Relu", &[values]),
        Activation::Gelu => graph.op("Gelu", &[values]),
        Activation::Silu => {
            let gates = graph.op("Sigmoid", &[values]);
            graph.op("Mul", &[values, &gates])
        }
    }
}
