//! Bad arguments, servers that are no shop, and a shop that is busy.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::{http::StatusCode, response::IntoResponse};

use super::mock::{Mock, draw, publish};
use crate::support::*;

#[tokio::test]
async fn rate_limits_and_outages_in_the_middle_of_the_list_are_waited_out() {
    let requests = Arc::new(AtomicUsize::new(0));
    let refusal = |code| {
        let error =
            json!({ "message": "No.", "extensions": { "code": code, "retryAfterSeconds": 1 } });
        axum::Json(json!({ "errors": [error] })).into_response()
    };
    let shop = Mock::start(move |variables| match requests.fetch_add(1, Relaxed) {
        0 | 4 => refusal("UNAVAILABLE"),
        3 => refusal("RATE_LIMITED"),
        6 => StatusCode::BAD_GATEWAY.into_response(),
        _ => publish(&draw("seed"), variables).into_response(),
    });

    let output = shop.await.verify(&[]).await;

    assert_eq!(output.stderr, "The shop limits requests. Waiting for 1 s.\n");
    assert!(output.success().contains("The draw is verified"));
}

#[tokio::test]
async fn a_server_that_is_no_shop_is_called_that() {
    let answers = [
        (StatusCode::OK, "<html>Welcome</html>".to_owned(), "200 OK, and not GraphQL"),
        (StatusCode::NOT_FOUND, String::new(), "404 Not Found"),
        (StatusCode::OK, r#"{"data":{}}"#.to_owned(), "lacks what was asked for"),
        (StatusCode::OK, " ".repeat(2 << 20), "longer than 1048576 bytes"),
    ];
    for (status, body, cause) in answers {
        let server = Mock::start(move |_| (status, body.clone())).await;

        let message = server.verify(&[]).await.failure();

        assert!(
            message.contains(&format!("no Rushcart shop answers at {}", server.url)),
            "{message}"
        );
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_bad_argument_is_named() {
    let shop = Mock::start(|variables| publish(&draw("seed"), variables)).await;

    assert!(shop.verify(&["--commitment", "abcd"]).await.failure().contains("64 hex digits"));
    assert!(shop.verify(&["--entry", "mine"]).await.failure().contains("--entry"));
    assert!(super::verify("shop", &["the-sale"]).await.failure().contains("--url"));
}
