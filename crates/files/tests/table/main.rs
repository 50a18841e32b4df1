//! Tables, through the public interface.

mod reading;
mod typing;
