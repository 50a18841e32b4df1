//! The four networks. Each encodes a context into some rows, and decodes targets from those.

mod attention;
mod attentive;
mod convolutional;
mod layout;
mod plain;
mod transformer;

use std::fmt;
use std::str::FromStr;

use credence_kernels::Matrix;
use credence_kernels::ops::{HEAD, Lattice, Linear, Ops};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};
pub(crate) use attention::frequencies;
pub(crate) use layout::Layout;

/// Which neural process a model is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// The CNP (Garnelo et al., 2018), which keeps only a mean of the context. It costs O(n + m)
    /// for n context points and m targets, and underfits.
    Plain,
    /// The attentive CNP (Kim et al., 2019), in which each target looks at the context once.
    Attentive,
    /// The convolutional CNP (Gordon et al., 2020), for one input, or two as an image has.
    Convolutional,
    /// The transformer TNP-D (Nguyen and Grover, 2022), in which every layer looks at the context.
    Transformer,
}

impl Kind {
    /// All of them.
    pub const ALL: [Self; 4] =
        [Self::Plain, Self::Attentive, Self::Convolutional, Self::Transformer];

    pub(crate) fn attends(self) -> bool {
        matches!(self, Self::Attentive | Self::Transformer)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = Self::ALL.map(|kind| kind.to_string());
        let found = credence_files::find_name(text, &names);
        let allowed = format!("one of {}", names.join(", "));
        nn::Error::check(found.is_some(), "the kind of model", format!("`{text}`"), &allowed)?;
        Ok(Self::ALL[found.unwrap_or_default()])
    }
}

/// The sizes of a [`Network`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub kind: Kind,
    pub inputs: usize,
    pub outputs: usize,
    pub width: usize,
    pub layers: usize,
}

impl Shape {
    /// The length of a point's row.
    pub fn point(&self) -> usize {
        self.inputs + 2 * self.outputs
    }

    fn check(&self) -> nn::Result<()> {
        let Self { kind, inputs, outputs, width, layers } = *self;
        let check = nn::Error::check;
        check((1..=256).contains(&inputs), "the number of inputs", inputs, "1 to 256")?;
        check((1..=256).contains(&outputs), "the number of outputs", outputs, "1 to 256")?;
        let fits = kind != Kind::Convolutional || inputs <= 2;
        check(fits, "the number of inputs", inputs, "1 or 2 for the convolutional model")?;
        let fits = (1..=1024).contains(&width) && width.is_multiple_of(HEAD);
        check(fits, "the width", width, "a multiple of 16, up to 1024")?;
        check((2..=32).contains(&layers), "the number of layers", layers, "2 to 32")
    }
}

/// What a network knows of where the points lie.
#[derive(Debug, Clone)]
pub(crate) struct Space {
    /// For attention: a row for each input, with the frequency of each column.
    pub frequencies: Matrix,
    /// For attention: what brings the mean y of a context to about the size of 1.
    pub shrink: f32,
    /// For convolution.
    pub lattice: Lattice,
}

/// The layers of a model, without their weights.
#[derive(Debug, Clone)]
pub(crate) struct Network {
    pub shape: Shape,
    pub layout: Layout,
    body: Body,
    /// From the body's rows to each output's mean, and then what gives its standard deviation.
    head: Linear,
}

#[derive(Debug, Clone)]
enum Body {
    Plain(plain::Plain),
    Attentive(Box<attentive::Attentive>),
    Convolutional(convolutional::Convolutional),
    Transformer(transformer::Transformer),
}

impl Network {
    pub fn new(shape: Shape) -> Result<Self> {
        shape.check()?;
        let mut layout = Layout::default();
        let body = match shape.kind {
            Kind::Plain => Body::Plain(plain::Plain::new(shape, &mut layout)),
            Kind::Attentive => {
                Body::Attentive(attentive::Attentive::new(shape, &mut layout).into())
            }
            Kind::Convolutional => {
                Body::Convolutional(convolutional::Convolutional::new(shape, &mut layout))
            }
            Kind::Transformer => {
                Body::Transformer(transformer::Transformer::new(shape, &mut layout))
            }
        };
        let head = layout.linear("head".into(), [shape.width, 2 * shape.outputs], 0.3);
        Ok(Self { shape, layout, body, head })
    }

    /// All that the targets need of the `context`.
    pub fn encode<O: Ops>(&self, ops: &mut O, space: &Space, context: &O::Rows) -> Vec<O::Rows> {
        match &self.body {
            Body::Plain(body) => body.encode(ops, context),
            Body::Attentive(body) => body.encode(ops, space, context),
            Body::Convolutional(body) => body.encode(ops, space, context),
            Body::Transformer(body) => body.encode(ops, space, context),
        }
    }

    /// A row for each of the `targets`, of which only the x is read.
    pub fn decode<O: Ops>(
        &self,
        ops: &mut O,
        space: &Space,
        encoded: &[O::Rows],
        targets: &O::Rows,
    ) -> O::Rows {
        let rows = match &self.body {
            Body::Plain(body) => body.decode(ops, encoded, targets),
            Body::Attentive(body) => body.decode(ops, space, encoded, targets),
            Body::Convolutional(body) => body.decode(ops, space, encoded, targets),
            Body::Transformer(body) => body.decode(ops, space, encoded, targets),
        };
        let outputs = ops.linear(&rows, self.head);
        match self.shape.kind.attends() {
            true => ops.add_shared(&outputs, &encoded[0], false),
            false => outputs,
        }
    }
}

/// Layers that each end in a ReLU, named `NAME.0` and so on, from `inputs` to `width` columns.
fn rectified(
    layout: &mut Layout,
    name: &str,
    inputs: usize,
    width: usize,
    count: usize,
) -> Vec<Linear> {
    let sizes = |index| [if index == 0 { inputs } else { width }, width];
    (0..count).map(|index| layout.rectified(format!("{name}.{index}"), sizes(index))).collect()
}

fn through<O: Ops>(ops: &mut O, rows: &O::Rows, layers: &[Linear]) -> O::Rows {
    layers.iter().fold(rows.clone(), |rows, &layer| ops.linear(&rows, layer))
}
