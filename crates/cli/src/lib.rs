//! The programs prob, lm, nn and cnp.
