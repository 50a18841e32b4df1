//! Small neural networks and their training, on libtorch.
