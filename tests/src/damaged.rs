//! Model files whose description is wrong although their checksum is right. The fuzzer uses it too.

use std::path::{Path, PathBuf};

use cnp::ndarray::{Array2, array};
use cnp::{Cnp, Device, Rng};
use nn::store::{self, Stored};
use nn::{Adam, Cell, Dataset, Loss, Mlp, Model, Trainer};
use safetensors::SafeTensors;
use serde_json::Value;

/// The crate, name and kind of each stored test file that has a description.
pub const FILES: [[&str; 3]; 8] = [
    ["nn", "mlp", "mlp"],
    ["nn", "model", "model"],
    ["nn", "ensemble", "model"],
    ["nn", "checkpoint", "checkpoint"],
    ["cnp", "plain", "cnp"],
    ["cnp", "attentive", "cnp"],
    ["cnp", "convolutional", "cnp"],
    ["cnp", "transformer", "cnp"],
];

/// Where one of [`FILES`] is.
pub fn path([owner, name, _]: [&str; 3]) -> PathBuf {
    let relative = format!("../crates/{owner}/tests/{owner}/format-1/{name}.safetensors");
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The description of one of [`FILES`].
pub fn description(file: [&str; 3]) -> Value {
    Stored::read(&path(file)).unwrap().description(file[2]).unwrap()
}

/// Writes the tensors of one of [`FILES`] to `to`, under another description.
pub fn rewrite(file: [&str; 3], description: &Value, to: &Path) {
    let (bytes, mut stored) =
        (std::fs::read(path(file)).unwrap(), Stored::read(&path(file)).unwrap());
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
    let arrays =
        tensors.map(|(name, view)| (name.clone(), stored.take(&name, view.shape()).unwrap()));
    store::save(to, file[2], description, arrays).unwrap();
}

/// Opens a file as this `kind` and uses it. Whatever it holds, that may fail but never panic.
pub fn open_and_use(kind: &str, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    match kind {
        "mlp" => {
            let mlp = Mlp::load(path, Device::Cpu)?;
            mlp.predict(&Array2::ones((2, mlp.inputs())))?;
        }
        "model" => {
            let model = Model::load(path, Device::Cpu)?;
            for (area, side) in [(30.0.into(), "north"), (1e9.into(), ""), (Cell::Missing, "new")] {
                let cells = [("area", area), ("side", side.into()), ("day", "2021-06-05".into())];
                model.targets()[0].interval(&model.predict_row(&cells)?, 0.5);
            }
            model.export_onnx(path.with_extension("onnx"), 0.5)?;
            model.coefficients()?;
        }
        "checkpoint" => {
            let data = Dataset::values(&array![[0.0], [1.0], [2.0]], &array![[1.0], [0.0], [3.0]])?;
            let mut mlp = Mlp::builder([1, 3, 1]).dropout(0.2).device(Device::Cpu).build()?;
            let trainer = Trainer::new(Adam::new(0.05)).batch_size(2).epochs(3).checkpoint(path);
            let trainer = trainer.validation(data.clone()).early_stopping(9);
            trainer.fit(&mut mlp, Loss::SquaredError, &data)?;
        }
        _ => {
            let model = Cnp::load(path, Device::Cpu)?;
            let x = Array2::from_elem((2, model.inputs()), 1.7095e9);
            let context = model.condition(&x, &Array2::ones((2, model.outputs())))?;
            context.predict(&x)?.interval(0.9)?;
            context.sample(&x, 1, &mut Rng::new(0))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The JSON pointer of every part of `value`.
    fn pointers(value: &Value, own: String) -> Vec<String> {
        let parts: Vec<(String, &Value)> = match value {
            Value::Array(all) => all.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
            Value::Object(all) => all.iter().map(|(key, value)| (key.clone(), value)).collect(),
            _ => Vec::new(),
        };
        let inner =
            parts.into_iter().flat_map(|(key, part)| pointers(part, format!("{own}/{key}")));
        inner.chain([own.clone()]).collect()
    }

    fn replacements(old: &Value) -> Value {
        match old {
            Value::Number(number) if number.is_f64() => json!([0, -1, 1e-44, 1e38, -1e300, 1e300]),
            Value::Number(_) => json!([0, 1, 3, 1u64 << 31, 1u64 << 62, u64::MAX]),
            Value::Array(all) => json!([[], ([&all[..], all].concat()), vec![0.5; 99]]),
            Value::Bool(flag) => json!([!flag]),
            Value::Null => json!([1, [1, 1]]),
            _ => json!(["", null]),
        }
    }

    #[test]
    fn no_part_of_a_description_can_cause_a_panic() {
        let folder = tempfile::tempdir().unwrap();
        let (to, mut panics) = (folder.path().join("file"), Vec::new());
        for file in FILES {
            let whole = description(file);
            rewrite(file, &whole, &to);
            open_and_use(file[2], &to).unwrap();
            for pointer in pointers(&whole, String::new()) {
                for new in replacements(whole.pointer(&pointer).unwrap()).as_array().unwrap() {
                    let mut changed = whole.clone();
                    *changed.pointer_mut(&pointer).unwrap() = new.clone();
                    rewrite(file, &changed, &to);
                    if std::panic::catch_unwind(|| drop(open_and_use(file[2], &to))).is_err() {
                        panics.push(format!("{}: {pointer} = {:.40}", file[1], new.to_string()));
                    }
                }
            }
        }
        assert_eq!(panics, [""; 0]);
    }
}
