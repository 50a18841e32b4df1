//! The CPU numerics of `nn` and `cnp`, in f32, for whichever SIMD instructions the CPU has.
//!
//! ```
//! use credence_kernels::{Matrix, Product, Start};
//!
//! let (left, mut result) = (ndarray::array![[1.0, 2.0]], Matrix::zeros(1, 1));
//! let right = Matrix::from_rows([&[3.0][..], &[4.0]], 1);
//! let (right, columns) = (right.floats(), right.columns());
//! Product { left: left.view(), right, stride: columns, columns, start: Start::Zero, relu: false }
//!     .write(result.floats_mut(), columns);
//! assert_eq!(result.row(0)[0], 11.0);
//! ```

pub mod activation;
mod dense;
pub mod layer_norm;
pub mod loss;
mod math;
mod matrix;
pub mod ops;
mod product;
mod simd;
mod sparse;
mod sparse_product;
mod transpose;

pub use dense::{Product, Start};
pub use math::{exp, sigmoid, softplus};
pub use matrix::{LANES, Line, Matrix, padded};
pub use product::{Left, Targets, multiply};
pub use simd::vectorised;
pub use sparse::Sparse;
pub use transpose::transpose;
