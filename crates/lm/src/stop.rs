//! Cancelling long work from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// The user's stop flag, if there is one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stop(pub Option<Arc<AtomicBool>>);

impl Stop {
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}
