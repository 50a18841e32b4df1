//! Model files: safetensors, with a description and a checksum in the header.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use ndarray::ArrayD;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Writes `tensors` under their names, with a `description` of the `kind` of model that
/// they make up. An older file is replaced only once the new one is whole.
pub fn save(
    path: &Path,
    kind: &str,
    description: &impl Serialize,
    tensors: impl IntoIterator<Item = (String, ArrayD<f32>)>,
) -> Result<()> {
    let fault = |error: &dyn Display| credence_files::Error::format(path, error.to_string());
    let mut arrays = BTreeMap::new();
    for (name, tensor) in tensors {
        let values = tensor.as_standard_layout().as_slice().unwrap_or_default().to_vec();
        arrays.insert(name, Array { shape: tensor.shape().into(), values });
    }
    let description = serde_json::to_value(description).map_err(|error| fault(&error))?;
    let mut header = Header { format: FORMAT, kind: kind.into(), description, crc32: 0 };
    header.crc32 = checksum(&header, &arrays);
    let header = serde_json::to_string(&header).map_err(|error| fault(&error))?;
    let bytes = safetensors::serialize(&arrays, Some(HashMap::from([(KEY.into(), header)])));
    Ok(credence_files::write(path, bytes.map_err(|error| fault(&error))?)?)
}

/// The content of a safetensors file, ours or another program's.
#[derive(Debug)]
pub struct Stored {
    path: PathBuf,
    header: Option<Header>,
    arrays: BTreeMap<String, Array>,
}

impl Stored {
    /// Reads a file. One of ours is checked against its format version and checksum.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of_bytes(path, &credence_files::read(path)?)
    }

    /// [`read`](Self::read) for a file's `bytes`. Errors name `path`.
    pub fn of_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut stored = Self { path: path.into(), header: None, arrays: BTreeMap::new() };
        let unreadable = |error| {
            let problem = format!("this is no model file, or is damaged or cut short ({error})");
            credence_files::Error::format(path, problem)
        };
        for (name, view) in SafeTensors::deserialize(bytes).map_err(unreadable)?.iter() {
            let values = match view.dtype() {
                Dtype::F32 => decode(view.data(), f32::from_le_bytes),
                Dtype::F64 => decode(view.data(), |bytes| f64::from_le_bytes(bytes) as f32),
                Dtype::F16 => decode(view.data(), |bytes| f16::from_le_bytes(bytes).into()),
                Dtype::BF16 => decode(view.data(), |bytes| bf16::from_le_bytes(bytes).into()),
                other => return Err(stored.fault(format!("`{name}` holds {other:?}, not floats"))),
            };
            stored.arrays.insert(name.into(), Array { shape: view.shape().into(), values });
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        if let Some(text) = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY)) {
            let header: Header = serde_json::from_str(text)
                .map_err(|error| stored.fault(format!("the header is damaged ({error})")))?;
            if header.format != FORMAT {
                let problem = format!("its format is {}, not {FORMAT}; upgrade", header.format);
                return Err(stored.fault(problem));
            }
            if header.crc32 != checksum(&header, &stored.arrays) {
                return Err(stored.fault("the file is damaged: its checksum does not match"));
            }
            stored.header = Some(header);
        }
        Ok(stored)
    }

    /// The description that [`save`] stored, provided that the model is of this `kind`.
    pub fn description<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        match &self.header {
            Some(header) if header.kind == kind => T::deserialize(&header.description)
                .map_err(|error| self.fault(format!("its description is wrong ({error})"))),
            Some(header) => Err(self.fault(format!("it holds `{}`, not `{kind}`", header.kind))),
            None => Err(self.fault("it holds weights only; `MlpBuilder::load` takes those")),
        }
    }

    /// Takes out the tensor `name`, which must have this `shape`.
    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<ArrayD<f32>> {
        let Some(Array { shape: found, values }) = self.arrays.remove(name) else {
            return Err(self.fault(format!("it has no tensor `{name}`")));
        };
        if found != shape {
            return Err(self.fault(format!("`{name}` has shape {found:?}, not {shape:?}")));
        }
        if !values.iter().all(|value| value.is_finite()) {
            return Err(self.fault(format!("`{name}` holds a number that is not finite")));
        }
        Ok(ArrayD::from_shape_vec(shape, values).expect("safetensors has checked its length"))
    }

    /// Fails if a tensor was not taken, since the model built is then not the one stored.
    pub fn finish(self) -> Result<()> {
        let unused = |name| Err(self.fault(format!("the model has no place for `{name}`")));
        self.arrays.keys().next().map_or(Ok(()), unused)
    }

    /// An error that names this file.
    pub fn fault(&self, problem: impl Into<String>) -> Error {
        credence_files::Error::format(&self.path, problem).into()
    }
}

const KEY: &str = "credence";
const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
struct Header {
    format: u32,
    kind: String,
    description: serde_json::Value,
    crc32: u32,
}

#[derive(Debug)]
struct Array {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl safetensors::View for &Array {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        bytemuck::cast_slice(&self.values).into()
    }

    fn data_len(&self) -> usize {
        size_of_val(&self.values[..])
    }
}

fn decode<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(number).collect()
}

fn checksum(header: &Header, arrays: &BTreeMap<String, Array>) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(format!("{}{}", header.kind, header.description).as_bytes());
    for (name, array) in arrays {
        crc.update(name.as_bytes());
        crc.update(bytemuck::cast_slice(&array.values));
    }
    crc.finalize()
}
