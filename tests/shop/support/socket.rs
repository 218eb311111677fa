//! A small `graphql-transport-ws` client.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::client::only_field;
use super::{Client, Json, in_time};

const CLOSED_WITHOUT_CODE: u16 = 1005;
const CLOSED_ABNORMALLY: u16 = 1006;

impl Client {
    /// Starts a subscription on a socket of its own.
    pub async fn subscribe(&self, document: &str, variables: Value) -> Subscription {
        self.socket().await.subscribe(document, variables).await
    }

    /// Opens a socket on which the shop has acknowledged this caller.
    pub async fn socket(&self) -> Socket {
        let mut socket = self.upgrade().await.unwrap();
        socket.send(self.connection_init()).await;
        assert_eq!(socket.receive().await.unwrap()["type"], "connection_ack");
        socket
    }

    /// Opens a socket on which nothing has been said yet.
    pub async fn upgrade(&self) -> Result<Socket, Error> {
        let mut url = self.url("/graphql");
        let mut headers = self.headers(&url);
        let protocol = "graphql-transport-ws".parse().unwrap();
        headers.insert("sec-websocket-protocol", protocol);
        url.set_scheme("ws").unwrap();
        let mut request = url.as_str().into_client_request()?;
        request.headers_mut().extend(headers);
        // The default buffer is too large for a crowd.
        let config = WebSocketConfig::default().read_buffer_size(1024);
        let connect = tokio_tungstenite::connect_async_with_config(request, Some(config), true);
        let (stream, _) = in_time("the upgrade", connect).await?;
        Ok(Socket { stream })
    }

    pub fn connection_init(&self) -> Value {
        let mut payload = json!({});
        if let Some(token) = self.bearer() {
            payload["authorization"] = format!("Bearer {token}").into();
        }
        if let Some(token) = self.guest_token() {
            payload["guestToken"] = token.into();
        }
        json!({ "type": "connection_init", "payload": payload })
    }
}

pub struct Socket {
    pub stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
}

impl Socket {
    pub async fn subscribe(mut self, document: &str, variables: Value) -> Subscription {
        let payload = json!({ "query": document, "variables": variables });
        self.send(json!({ "type": "subscribe", "id": "1", "payload": payload })).await;
        Subscription { socket: self }
    }

    pub async fn send(&mut self, message: Value) {
        let message = Message::text(message.to_string());
        self.stream.send(message).await.unwrap();
    }

    /// Returns the next message other than a ping, or else the code with which the socket closed.
    pub async fn receive(&mut self) -> Result<Value, u16> {
        in_time("a message on the socket", async {
            loop {
                let message: Value = match self.stream.next().await {
                    Some(Ok(Message::Text(text))) => serde_json::from_str(&text).unwrap(),
                    Some(Ok(Message::Close(frame))) => {
                        return Err(frame.map_or(CLOSED_WITHOUT_CODE, |frame| frame.code.into()));
                    }
                    Some(Ok(_)) => continue,
                    Some(Err(_)) | None => return Err(CLOSED_ABNORMALLY),
                };
                if message["type"] != "ping" {
                    return Ok(message);
                }
                self.send(json!({ "type": "pong" })).await;
            }
        })
        .await
    }
}

pub struct Subscription {
    pub socket: Socket,
}

impl Subscription {
    /// Returns the root field of the next event, or `None` on completion. An error fails the test.
    pub async fn next(&mut self) -> Option<Value> {
        let mut message = self.socket.receive().await.expect("the socket stays open");
        match message["type"].text() {
            "next" => Some(only_field(message["payload"].take())),
            "complete" => None,
            _ => panic!("the subscription failed: {message}"),
        }
    }

    /// Skips events up to the first that is `wanted`, and returns that one.
    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        in_time("the wanted event", async {
            loop {
                let event = self.next().await.expect("the wanted event comes first");
                if wanted(&event) {
                    return event;
                }
            }
        })
        .await
    }

    /// Returns all events from here to completion.
    pub async fn rest(&mut self) -> Vec<Value> {
        in_time("the subscription to complete", async {
            let mut events = Vec::new();
            while let Some(event) = self.next().await {
                events.push(event);
            }
            events
        })
        .await
    }

    /// Asserts that the next message reports a GraphQL error, and returns its code.
    pub async fn error_code(&mut self) -> String {
        let message = self.socket.receive().await.expect("the socket stays open");
        let errors = match message["type"].text() {
            "error" => &message["payload"],
            _ => &message["payload"]["errors"],
        };
        assert!(errors.is_array(), "not an error: {message}");
        errors[0]["extensions"]["code"].text().to_owned()
    }
}
