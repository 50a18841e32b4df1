//! The default model of a table: a deep ensemble of MLPs on embeddings of the columns.
//!
//! The piecewise-linear embeddings are those of Gorishniy et al. (2022), and the robust scaling,
//! smooth clipping and learnt input scales are RealMLP's (Holzmüller et al., 2024).

mod embeddings;
mod head;
mod learner;

use std::fmt;

use credence_kernels::ops::{EMBEDDING, Linear, Ops, Rows, Span, Tape, Vector};
use ndarray::{Array2, ArrayD, ArrayView2, Axis};
use rayon::prelude::*;

pub(crate) use embeddings::Slot;
pub(crate) use learner::Learner;

use crate::store::Stored;
use crate::{Architecture, Device, Mlp, MlpBuilder, Result};

/// Members of one shape, whose outputs are averaged.
#[derive(Debug)]
pub(crate) struct Ensemble {
    pub spans: Vec<Span>,
    pub members: Vec<Member>,
}

#[derive(Debug)]
pub(crate) struct Member {
    /// Every slot's vectors, and a spare one.
    pub table: Vec<Vector>,
    pub mlp: Mlp,
}

/// How many networks are trained.
pub(crate) const MEMBERS: usize = 5;
/// How many rows go through a member at a time, so that its layers' values stay in the cache.
const CHUNK: usize = 240;

impl Ensemble {
    /// The shape of each member's MLP.
    pub fn architecture(&self) -> &Architecture {
        self.members[0].mlp.architecture()
    }

    /// The mean of the members' outputs for rows of positions in their slots.
    pub fn predict(&self, positions: ArrayView2<f32>) -> Array2<f32> {
        let (rows, outputs) = (rows_of(positions), self.members[0].mlp.outputs());
        let mut means = Array2::zeros((rows.len(), outputs));
        let chunks =
            Vec::from_iter(rows.chunks(CHUNK).zip(means.axis_chunks_iter_mut(Axis(0), CHUNK)));
        let (layers, share) = (layers(self.architecture()), (self.members.len() as f32).recip());
        chunks.into_par_iter().for_each(|(rows, mut means)| {
            for Member { table, mlp } in &self.members {
                let found = infer(mlp.weights.floats(), table, &self.spans, &layers, rows);
                means.scaled_add(share, &found.matrix.view(0..rows.len(), 0..outputs));
            }
        });
        means
    }

    /// Each member's table and layers, under the names that they have in a file.
    pub fn named_weights(&self) -> Result<Vec<(String, ArrayD<f32>)>> {
        let mut all = Vec::new();
        for (index, Member { table, mlp }) in self.members.iter().enumerate() {
            all.push((format!("{index}.embeddings"), ndarray::aview2(table).to_owned().into_dyn()));
            let layers = mlp.named_weights()?.into_iter();
            all.extend(layers.map(|(name, array)| (format!("{index}.mlp.{name}"), array)));
        }
        Ok(all)
    }

    /// Takes what [`named_weights`](Self::named_weights) gave, for slots with these counts of
    /// vectors and these widths.
    pub fn take_from(
        stored: &mut Stored,
        architecture: &Architecture,
        members: usize,
        slots: &[[usize; 2]],
    ) -> Result<Self> {
        let widths = || slots.iter().map(|&[_, width]| width);
        let fits = widths().all(|width| (1..=EMBEDDING).contains(&width))
            && architecture.sizes.first() == Some(&widths().sum());
        if members == 0 || !fits || *architecture != shape(architecture.sizes.clone()) {
            return Err(stored.fault("its embeddings do not fit its networks"));
        }
        let (spans, vectors) = embeddings::spans(slots.iter().copied());
        let member = |index| {
            let table = stored.take(&format!("{index}.embeddings"), &[vectors, EMBEDDING])?;
            let table = table.as_slice().expect("a new array is contiguous").as_chunks().0.into();
            let mlp = MlpBuilder::from(architecture.clone()).device(Device::Cpu);
            Ok(Member { table, mlp: mlp.take_from(stored, &format!("{index}.mlp."))? })
        };
        Ok(Self { spans, members: (0..members).map(member).collect::<Result<_>>()? })
    }
}

impl fmt::Display for Ensemble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an ensemble of {} networks, each {}", self.members.len(), self.architecture())
    }
}

/// A member's MLP, which has biases and ReLUs and nothing else.
fn shape(sizes: Vec<usize>) -> Architecture {
    let activation = crate::Activation::Relu;
    Architecture { sizes, activation, bias: true, layer_norm: false, dropout: 0.0 }
}

fn layers(architecture: &Architecture) -> Vec<Linear> {
    let layers = architecture.layers().into_iter().enumerate();
    Vec::from_iter(layers.map(|(index, layer)| Linear {
        index,
        offset: layer.weights.start,
        inputs: layer.inputs,
        outputs: layer.outputs,
        reads: layer.inputs,
        relu: layer.activation.is_some(),
    }))
}

/// One member's outputs, with no dropout.
fn infer(
    weights: &[f32],
    table: &[Vector],
    spans: &[Span],
    layers: &[Linear],
    rows: &[&[f32]],
) -> Rows {
    let mut tape = Tape::new(weights, false);
    let inputs = tape.embed(table, 0, spans, rows);
    layers.iter().fold(inputs, |values, &layer| tape.linear(&values, layer))
}

fn rows_of(array: ArrayView2<'_, f32>) -> Vec<&[f32]> {
    array.to_slice().expect("the rows are contiguous").chunks_exact(array.ncols()).collect()
}
