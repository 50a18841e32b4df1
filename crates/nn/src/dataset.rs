//! Rows to train or score on.

use std::sync::Arc;

use credence_files::LabelledImages;
use ndarray::{ArrayD, ArrayRef2, ArrayViewD};

use crate::torch::ElementType;
use crate::{Error, Result};

/// Arrays whose first dimension runs over the same rows. For an [`Mlp`](crate::Mlp) they are the
/// inputs, the targets and, optionally, a weight for each row. A clone shares the values.
#[derive(Debug, Clone)]
pub struct Dataset {
    pub(crate) fields: Vec<Field>,
}

/// One of a data set's arrays, with the last dimension fastest.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub shape: Vec<usize>,
    pub values: Arc<Values>,
}

#[derive(Debug)]
pub(crate) enum Values {
    Floats(Vec<f32>),
    Integers(Vec<i64>),
    /// The bytes of a tensor of any other type.
    Other(Vec<u8>, ElementType),
}

impl Dataset {
    /// Any arrays. Fails unless they have the same number of rows, and some.
    pub fn from_arrays(arrays: impl IntoIterator<Item = ArrayD<f32>>) -> Result<Self> {
        Self::of_fields(arrays.into_iter().map(Field::of_array).collect())
    }

    /// Inputs `[rows, inputs]`, with the class of each row, counted from 0.
    pub fn classes(inputs: &ArrayRef2<f32>, classes: &[usize]) -> Result<Self> {
        let inputs = Field::of_array(inputs.to_owned().into_dyn());
        Self::of_fields(vec![inputs, Field::of_classes(classes.iter().map(|&class| class as i64))])
    }

    /// Inputs `[rows, inputs]`, with numbers `[rows, targets]` to predict.
    pub fn values(inputs: &ArrayRef2<f32>, targets: &ArrayRef2<f32>) -> Result<Self> {
        Self::from_arrays([inputs, targets].map(|array| array.to_owned().into_dyn()))
    }

    /// Each image as a row of pixels divided by 255, with its label as the class.
    pub fn images(images: &LabelledImages) -> Result<Self> {
        let shape = vec![images.labels.len(), images.height * images.width];
        let (count, expected) = (images.pixels.len(), shape[0] * shape[1]);
        Error::check(count == expected, "the pixel count", count, &expected.to_string())?;
        let pixels = images.pixels.iter().map(|&pixel| f32::from(pixel) / 255.0).collect();
        let labels = Field::of_classes(images.labels.iter().map(|&label| label.into()));
        Self::of_fields(vec![Field::new(shape, Values::Floats(pixels)), labels])
    }

    /// Weighs each row's loss by its class. The weights are scaled to a mean of 1 over the rows,
    /// so the loss is their weighted mean, and the learning rate keeps its meaning.
    pub fn with_class_weights(mut self, weights: &[f64]) -> Result<Self> {
        let valid = weights.iter().all(|weight| weight.is_finite() && *weight > 0.0);
        Error::check(valid, "the list of class weights", format!("{weights:?}"), "above 0")?;
        let Some(classes) = self.fields.get(1) else {
            return Err(Error::Data("the data has no classes to weigh".into()));
        };
        let classes = check_classes(classes, weights.len())?;
        let of_row = classes.integers().unwrap_or_default().iter().map(|&at| weights[at as usize]);
        let mean = of_row.clone().sum::<f64>() / of_row.len() as f64;
        let of_row = Vec::from_iter(of_row.map(|weight| (weight / mean) as f32));
        self.fields.truncate(2);
        self.fields.push(Field::new(vec![of_row.len()], Values::Floats(of_row)));
        Self::of_fields(self.fields)
    }

    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.fields[0].shape[0]
    }

    /// The array with this index, if there is one and it holds f32.
    pub fn array(&self, index: usize) -> Option<ArrayViewD<'_, f32>> {
        let field = self.fields.get(index)?;
        ArrayViewD::from_shape(&field.shape[..], field.floats()?).ok()
    }

    /// A copy of the given rows, in that order.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.rows()) {
            Error::check(false, "a row's index", row, &format!("below {}", self.rows()))?;
        }
        Self::of_fields(self.fields.iter().map(|field| field.select(rows)).collect())
    }

    /// Its rows in order, at most `size` at a time.
    pub(crate) fn batches(&self, size: usize) -> impl Iterator<Item = Result<Self>> {
        let rows = move |first: usize| Vec::from_iter(first..self.rows().min(first + size));
        (0..self.rows()).step_by(size).map(move |first| self.select(&rows(first)))
    }

    /// The CRC-32 of its values, by which a checkpoint knows its data.
    pub(crate) fn checksum(&self) -> u32 {
        let mut crc = crc32fast::Hasher::new();
        self.fields.iter().for_each(|field| crc.update(field.bytes()));
        crc.finalize()
    }

    pub(crate) fn of_fields(fields: Vec<Field>) -> Result<Self> {
        let rows = |field: &Field| field.shape.first().copied();
        let Some(expected @ 1..) = fields.first().and_then(rows) else {
            return Err(Error::Data("the data has no rows".into()));
        };
        if let Some(odd) = fields.iter().position(|field| rows(field) != Some(expected)) {
            let what = format!("array {} of the data", odd + 1);
            return Err(Error::wrong_shape(what, &fields[odd].shape, format!("[{expected}, ...]")));
        }
        Ok(Self { fields })
    }
}

impl Field {
    pub fn new(shape: Vec<usize>, values: Values) -> Self {
        Self { shape, values: Arc::new(values) }
    }

    pub fn floats(&self) -> Option<&[f32]> {
        if let Values::Floats(floats) = &*self.values { Some(floats) } else { None }
    }

    pub fn integers(&self) -> Option<&[i64]> {
        if let Values::Integers(integers) = &*self.values { Some(integers) } else { None }
    }

    pub fn bytes(&self) -> &[u8] {
        match &*self.values {
            Values::Floats(floats) => bytemuck::cast_slice(floats),
            Values::Integers(integers) => bytemuck::cast_slice(integers),
            Values::Other(bytes, _) => bytes,
        }
    }

    pub fn is_floating_point(&self) -> bool {
        match &*self.values {
            Values::Other(_, element) => element.is_floating_point(),
            _ => self.floats().is_some(),
        }
    }

    pub fn to_floats(&self) -> Result<Self> {
        let floats = match &*self.values {
            Values::Floats(_) => return Ok(self.clone()),
            Values::Integers(integers) => integers.iter().map(|&n| n as f32).collect(),
            Values::Other(bytes, element) => element.convert(bytes)?,
        };
        Ok(Self::new(self.shape.clone(), Values::Floats(floats)))
    }

    fn of_array(array: ArrayD<f32>) -> Self {
        let (shape, length) = (array.shape().to_vec(), array.len());
        let array = if array.is_standard_layout() {
            array
        } else {
            array.as_standard_layout().into_owned()
        };
        // An array that was sliced in place has more memory than elements.
        let (mut floats, first) = array.into_raw_vec_and_offset();
        floats.drain(..first.unwrap_or(0));
        floats.truncate(length);
        Self::new(shape, Values::Floats(floats))
    }

    fn of_classes(classes: impl ExactSizeIterator<Item = i64>) -> Self {
        Self::new(vec![classes.len()], Values::Integers(classes.collect()))
    }

    fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(all: &[T], count: usize, rows: &[usize]) -> Vec<T> {
            let width = all.len() / count;
            Vec::from_iter(rows.iter().map(|row| &all[row * width..][..width])).concat()
        }
        let count = self.shape[0];
        let values = match &*self.values {
            Values::Floats(all) => Values::Floats(pick(all, count, rows)),
            Values::Integers(all) => Values::Integers(pick(all, count, rows)),
            Values::Other(all, element) => Values::Other(pick(all, count, rows), *element),
        };
        Self::new([&[rows.len()], &self.shape[1..]].concat(), values)
    }
}

/// `classes` as integers, provided that each is below `count`.
pub(crate) fn check_classes(classes: &Field, count: usize) -> Result<Field> {
    let integers = match &*classes.values {
        Values::Floats(floats) => floats.iter().map(|&x| x as i64).collect(),
        Values::Integers(integers) => integers.clone(),
        Values::Other(bytes, element) => element.convert(bytes)?,
    };
    if let Some(odd) = integers.iter().find(|class| !(0..count as i64).contains(*class)) {
        Error::check(false, "a class", odd, &format!("at least 0 and below {count}"))?;
    }
    Ok(Field::of_classes(integers.into_iter()))
}
