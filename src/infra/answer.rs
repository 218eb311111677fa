//! Reads the answer of an HTTP server that is not trusted to keep it short.

use anyhow::{Result, ensure};

/// Returns the whole body. An error leaves out the URL, which may hold a secret.
pub async fn read_at_most(mut response: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= max_bytes, "its answer is longer than {max_bytes} bytes");
    }
    Ok(body)
}
