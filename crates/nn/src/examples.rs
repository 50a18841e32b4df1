//! A data set read as an MLP's inputs, targets and row weights.

use ndarray::{Array2, ArrayView2, Axis};

use crate::dataset::{Field, check_classes};
use crate::loss::Target;
use crate::{Architecture, Dataset, Error, Loss, Result, Score};

/// The rows of a data set that has been through [`prepare`].
#[derive(Clone, Copy)]
pub(crate) struct Examples<'a> {
    pub inputs: ArrayView2<'a, f32>,
    /// One of these two holds the targets.
    classes: &'a [i64],
    values: &'a [f32],
    weights: Option<&'a [f32]>,
}

impl<'a> Examples<'a> {
    pub fn of(data: &'a Dataset) -> Self {
        let inputs = data.array(0).and_then(|all| all.into_dimensionality().ok());
        let targets = &data.fields[1];
        Self {
            inputs: inputs.expect("the data was prepared"),
            classes: targets.integers().unwrap_or_default(),
            values: targets.floats().unwrap_or_default(),
            weights: data.fields.get(2).and_then(Field::floats),
        }
    }

    /// A row's target, and its weight.
    #[inline(always)]
    pub fn target(self, row: usize) -> (Target<'a>, f32) {
        let width = self.values.len() / self.inputs.nrows();
        let target = match self.classes.get(row) {
            Some(&class) => Target::Class(class as usize),
            None => Target::Values(&self.values[row * width..][..width]),
        };
        (target, self.weights.map_or(1.0, |weights| weights[row]))
    }
}

/// Checks that `data` suits this network and `loss`, and gives it the types that both expect.
pub(crate) fn prepare(data: &Dataset, network: &Architecture, loss: Loss) -> Result<Dataset> {
    let (inputs, targets, weights) = match &data.fields[..] {
        [inputs, targets] => (inputs, targets, None),
        [inputs, targets, weights] => (inputs, targets, Some(weights)),
        [_] => return Err(Error::Data("the data has inputs but no targets".into())),
        _ => return Err(Error::Data("the data has more than inputs, targets and weights".into())),
    };
    let (rows, outputs) = (data.rows(), network.sizes[network.sizes.len() - 1]);
    // Classes serve as the targets of a single output too.
    let mut columns = targets.clone();
    columns.shape.resize(columns.shape.len().max(2), 1);
    let targets = match loss {
        Loss::CrossEntropy => {
            let whole = targets.shape.len() == 1 && !targets.is_floating_point();
            if !whole {
                return Err(Error::Data("cross-entropy needs one whole class for each row".into()));
            }
            check_classes(targets, outputs)?
        }
        Loss::GaussianLikelihood => {
            Error::check(outputs % 2 == 0, "the output count", outputs, "twice the targets")?;
            finite("targets", &columns, &[rows, outputs / 2])?
        }
        Loss::SquaredError => finite("targets", &columns, &[rows, outputs])?,
        Loss::BinaryCrossEntropy => {
            let targets = finite("targets", &columns, &[rows, outputs])?;
            let mut all = targets.floats().into_iter().flatten();
            if let Some(odd) = all.find(|target| !(0.0..=1.0).contains(*target)) {
                Error::check(false, "a binary target", odd, "in [0, 1]")?;
            }
            targets
        }
    };
    let inputs = finite("inputs", inputs, &[rows, network.sizes[0]])?;
    let weights = weights.map(|weights| finite("weights", weights, &[rows])).transpose()?;
    Dataset::of_fields([inputs, targets].into_iter().chain(weights).collect())
}

/// The loss and accuracy, on prepared `data`, of the network whose outputs `predict` gives.
pub(crate) fn score(
    data: &Dataset,
    loss: Loss,
    predict: impl Fn(ArrayView2<f32>) -> Result<Array2<f32>>,
) -> Result<Score> {
    const CHUNK: usize = 4096;
    let (examples, mut total, mut right) = (Examples::of(data), 0.0, 0);
    for (chunk, inputs) in examples.inputs.axis_chunks_iter(Axis(0), CHUNK).enumerate() {
        let outputs = predict(inputs)?;
        let mut unused = vec![0.0; outputs.ncols()];
        for (row, outputs) in (chunk * CHUNK..).zip(outputs.rows()) {
            let outputs = outputs.to_slice().expect("a new array is contiguous");
            let (target, weight) = examples.target(row);
            total += f64::from(loss.with_gradient(outputs, target, weight, &mut unused));
            right += match target {
                Target::Class(class) => {
                    let top = outputs.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                    usize::from(outputs.iter().position(|&x| x == top) == Some(class))
                }
                Target::Values(all) => {
                    outputs.iter().zip(all).filter(|&(&x, &y)| (x > 0.0) == (y > 0.5)).count()
                }
            };
        }
    }
    let classifies = matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy);
    let targets = examples.classes.len() + examples.values.len();
    let accuracy = classifies.then(|| right as f64 / targets as f64);
    Ok(Score { loss: total / data.rows() as f64, accuracy })
}

/// `field` as f32, provided that it has this `shape` and is finite.
fn finite(what: &str, field: &Field, shape: &[usize]) -> Result<Field> {
    if field.shape != shape {
        let what = format!("the array of {what}");
        return Err(Error::wrong_shape(what, &field.shape, format!("{shape:?}")));
    }
    let field = field.to_floats()?;
    let mut rows = field.floats().unwrap_or_default().chunks(shape[1..].iter().product());
    // A fold has no early exit, so the compiler vectorises it.
    match rows.position(|row| row.iter().fold(false, |odd, x| odd | !x.is_finite())) {
        None => Ok(field),
        Some(row) => Err(Error::Data(format!(
            "row {} of the {what} is not finite; fill it in or drop it",
            row + 1
        ))),
    }
}
