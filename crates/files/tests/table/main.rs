//! Tables, through the public interface.

#[cfg(all(feature = "parquet", feature = "xlsx"))]
mod formats;
mod reading;
mod typing;
