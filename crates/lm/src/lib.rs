//! N-gram language models: tokenizers, counts, smoothing and scoring.
