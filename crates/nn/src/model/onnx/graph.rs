//! Building an ONNX graph, one operator at a time. A value is known by its name.

use std::collections::HashSet;

use bytemuck::Pod;
use prost::Message;

use super::proto::{self, Attribute, Dimension, Type, ValueInfo};

const ML: &str = "ai.onnx.ml";

#[derive(Default)]
pub(super) struct Graph {
    graph: proto::Graph,
    pub metadata: Vec<proto::Entry>,
    names: HashSet<String>,
}

impl Graph {
    /// A graph in which no other value takes one of the names of the `inputs`.
    pub fn new(inputs: Vec<&str>) -> Self {
        Self { names: inputs.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// An input of rows that each have this `shape`.
    pub fn input(&mut self, name: &str, element: Type, shape: &[usize]) -> String {
        self.graph.input.push(rows(name.into(), element, shape));
        name.into()
    }

    /// Makes `value` an output. Its name gets underscores where an input has it already.
    pub fn output(&mut self, name: String, value: &str, element: Type, shape: &[usize]) {
        let name = self.unique(name);
        self.add("Identity", &[value], Vec::new(), &name);
        self.graph.output.push(rows(name, element, shape));
    }

    pub fn op(&mut self, op: &str, inputs: &[&str]) -> String {
        self.op_with(op, inputs, &[])
    }

    pub fn op_with(&mut self, op: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = self.fresh();
        self.add(op, inputs, attributes.iter().map(integer).collect(), &name);
        name
    }

    /// An operator on `value` and some doubles.
    pub fn arithmetic(&mut self, op: &str, value: &str, numbers: &[f64]) -> String {
        let numbers = numbers.iter().map(|&number| self.constant(Type::Double, &[], &[number]));
        let inputs = Vec::from_iter([value.into()].into_iter().chain(numbers));
        self.op(op, &Vec::from_iter(inputs.iter().map(String::as_str)))
    }

    pub fn cast(&mut self, value: &str, to: Type) -> String {
        self.op_with("Cast", &[value], &[("to", to as i64)])
    }

    /// Gives each row of `value` this `shape`.
    pub fn reshape(&mut self, value: &str, shape: &[usize]) -> String {
        let shape = Vec::from_iter([-1].into_iter().chain(shape.iter().map(|&size| size as i64)));
        let shape = self.constant(Type::Integer, &[shape.len()], &shape);
        self.op("Reshape", &[value, &shape])
    }

    /// These `columns` of a matrix.
    pub fn columns(&mut self, value: &str, columns: impl IntoIterator<Item = usize>) -> String {
        let columns = Vec::from_iter(columns.into_iter().map(|column| column as i64));
        let columns = self.constant(Type::Integer, &[columns.len()], &columns);
        self.op_with("Gather", &[value, &columns], &[("axis", 1)])
    }

    /// The matrices side by side.
    pub fn join(&mut self, values: &[String]) -> String {
        self.op_with("Concat", &Vec::from_iter(values.iter().map(String::as_str)), &[("axis", 1)])
    }

    /// For a column of doubles, the piecewise-linear function that has these `values` at the rising
    /// `knots`, and is constant beyond them. It is a sum of ramps, one for each segment.
    pub fn interpolate(&mut self, column: &str, knots: &[f64], values: &[f64]) -> String {
        // One more, flat segment keeps the arrays from being empty.
        let steps = |all: &[f64], last| {
            Vec::from_iter(all.array_windows().map(|[a, b]| b - a).chain([last]))
        };
        let starts = self.constant(Type::Double, &[knots.len()], knots);
        let lengths = self.constant(Type::Double, &[knots.len()], &steps(knots, 1.0));
        let rises = self.constant(Type::Double, &[knots.len(), 1], &steps(values, 0.0));
        let distances = self.op("Sub", &[column, &starts]);
        let shares = self.op("Div", &[&distances, &lengths]);
        let ramps = self.arithmetic("Clip", &shares, &[0.0, 1.0]);
        let sum = self.op("MatMul", &[&ramps, &rises]);
        self.arithmetic("Add", &sum, &[values[0]])
    }

    /// The index of each of the `texts` among the `keys`, or else their count.
    pub fn look_up(&mut self, texts: &str, keys: Vec<String>) -> String {
        let (name, count) = (self.fresh(), keys.len() as i64);
        let list = |name: &str, kind| Attribute { name: name.into(), kind, ..Attribute::default() };
        let attributes = vec![
            Attribute { strings: keys, ..list("keys_strings", 8) },
            Attribute { integers: (0..count).collect(), ..list("values_int64s", 7) },
            integer(&("default_int64", count)),
        ];
        self.add("LabelEncoder", &[texts], attributes, &name).domain = ML.into();
        name
    }

    pub fn constant<T: Pod>(&mut self, element: Type, shape: &[usize], values: &[T]) -> String {
        let raw_data = bytemuck::cast_slice(values).into();
        self.tensor(element, shape, proto::Tensor { raw_data, ..Default::default() })
    }

    pub fn texts(&mut self, texts: &[String]) -> String {
        let tensor = proto::Tensor { string_data: texts.into(), ..Default::default() };
        self.tensor(Type::Text, &[texts.len()], tensor)
    }

    /// The bytes of its file.
    pub fn encode(self) -> Vec<u8> {
        let set =
            |(domain, version): (&str, i64)| proto::OperatorSet { domain: domain.into(), version };
        let model = proto::Model {
            ir_version: 9,
            producer_name: "credence".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: proto::Graph { name: "model".into(), ..self.graph },
            opset_import: [("", 20), (ML, 3)].map(set).into(),
            metadata_props: self.metadata,
        };
        model.encode_to_vec()
    }

    fn tensor(&mut self, element: Type, shape: &[usize], values: proto::Tensor) -> String {
        let (name, dims) = (self.fresh(), shape.iter().map(|&size| size as i64).collect());
        let data_type = element as i32;
        self.graph.initializer.push(proto::Tensor {
            name: name.clone(),
            dims,
            data_type,
            ..values
        });
        name
    }

    fn add(
        &mut self,
        op: &str,
        inputs: &[&str],
        attribute: Vec<Attribute>,
        output: &str,
    ) -> &mut proto::Node {
        let (input, output) =
            (inputs.iter().map(|&name| name.into()).collect(), vec![output.into()]);
        let node =
            proto::Node { input, output, op_type: op.into(), attribute, domain: String::new() };
        self.graph.node.push_mut(node)
    }

    fn fresh(&mut self) -> String {
        self.unique(format!("/{}", self.names.len()))
    }

    fn unique(&mut self, mut name: String) -> String {
        while !self.names.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

fn integer(&(name, value): &(&str, i64)) -> Attribute {
    Attribute { name: name.into(), integer: Some(value), kind: 2, ..Attribute::default() }
}

fn rows(name: String, element: Type, shape: &[usize]) -> ValueInfo {
    let mut info = ValueInfo { name, ..ValueInfo::default() };
    let tensor = &mut info.value_type.tensor_type;
    tensor.elem_type = element as i32;
    tensor.shape.dim.push(Dimension { value: None, name: Some("rows".into()) });
    tensor
        .shape
        .dim
        .extend(shape.iter().map(|&size| Dimension { value: Some(size as i64), name: None }));
    info
}
