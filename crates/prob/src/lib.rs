//! Distributions, products of named distributions, factor graphs and inference.
