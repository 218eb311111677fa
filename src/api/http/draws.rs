//! `/draws/{id}.txt` and `/draws/{id}/winners.txt`: a draw's sealed list, and its winners.
//!
//! They are public and never change, so any cache may keep them, and any site's script may read
//! them.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Path, State},
    http::{
        StatusCode,
        header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::TryStreamExt;

use crate::{
    api::state::AppState,
    domain::seckill::draw::{Download, DrawFile},
};

pub fn routes() -> Router<Arc<AppState>> {
    // The router cannot match a suffix, so `list` takes `.txt` off the id.
    Router::new().route("/draws/{id}", get(list)).route("/draws/{id}/winners.txt", get(winners))
}

async fn list(State(app): State<Arc<AppState>>, Path(name): Path<String>) -> Response {
    serve(&app, name.strip_suffix(".txt").unwrap_or_default(), DrawFile::List).await
}

async fn winners(State(app): State<Arc<AppState>>, Path(id): Path<String>) -> Response {
    serve(&app, &id, DrawFile::Winners).await
}

async fn serve(app: &AppState, id: &str, file: DrawFile) -> Response {
    let download = match id.parse() {
        Ok(id) => app.seckills.download(id, file).await,
        Err(_) => Ok(None),
    };
    let response = match download {
        Ok(Some(download)) => send(download),
        Ok(None) => refuse(StatusCode::NOT_FOUND, "No draw has published this file.".into()),
        Err(error) if error.is_unavailable() => {
            refuse(StatusCode::SERVICE_UNAVAILABLE, error.public_message())
        }
        Err(error) => {
            tracing::error!(%error, "a draw's file cannot be read");
            refuse(StatusCode::INTERNAL_SERVER_ERROR, error.public_message())
        }
    };
    ([(ACCESS_CONTROL_ALLOW_ORIGIN, "*")], response).into_response()
}

/// The length lets a cache tell a whole file from one that an outage has cut short.
fn send(Download { length, parts }: Download) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
        (CONTENT_LENGTH, length.to_string()),
        (CACHE_CONTROL, "public, max-age=31536000, immutable".to_owned()),
    ];
    let parts = parts
        .map_ok(Bytes::from_owner)
        .inspect_err(|error| tracing::warn!(%error, "a draw's file was cut short"));
    (headers, Body::from_stream(parts)).into_response()
}

fn refuse(status: StatusCode, message: String) -> Response {
    (status, [(CACHE_CONTROL, "no-store")], message + "\n").into_response()
}
