//! One download, with a progress bar.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};

/// Several times the largest file of the catalogue.
const MAX_BYTES: u64 = 200 << 20;

/// Fetches `url` into a temporary file in `folder`.
pub fn download(url: &str, folder: &Path) -> Result<NamedTempFile> {
    // ring builds in seconds, where ureq's default provider takes minutes.
    #[expect(deprecated, reason = "public, checksummed files need no post-quantum secrecy")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    let agent = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_secs(30 * 60)))
        .build()
        .new_agent();
    let body = agent.get(url).call()?.into_body();
    let size = body.content_length();
    let megabytes = size.map(|size| format!(" ({:.1} MB)", size as f64 / 1e6));
    eprintln!("Downloading {url}{}", megabytes.unwrap_or_default());
    let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}, {bytes_per_sec}")?);
    let mut file = NamedTempFile::new_in(folder)?;
    std::io::copy(
        &mut bar.wrap_read(body.into_with_config().limit(MAX_BYTES).reader()),
        &mut file,
    )?;
    bar.finish_and_clear();
    Ok(file)
}
