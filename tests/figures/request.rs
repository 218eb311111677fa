//! Requests as they go on the wire, each with the answers that are right for it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::net::Ipv4Addr;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::support::*;

pub const STRIPE_SECRET: &str = "whsec_the-key-with-which-stripe-signs";
const WEBHOOK_KEY: &[u8] = b"the key that signs each webhook";

pub fn webhook_secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(WEBHOOK_KEY))
}

pub struct Request {
    pub text: String,
    /// Any one of these bodies is right.
    pub answers: Vec<String>,
}

impl Request {
    /// A GraphQL operation, which a proxy forwards from the caller's own address.
    pub fn new(caller: &Client, query: &str, variables: Value, data: &[&str]) -> Self {
        let token = caller.bearer().unwrap();
        let headers =
            format!("Authorization: Bearer {token}\r\nX-Forwarded-For: {}", address_of(&token));
        let body = json!({ "query": query, "variables": variables }).to_string();
        let answers = data.iter().map(|data| format!(r#"{{"data":{data}}}"#)).collect();
        Self { answers, ..Self::post("/graphql", &headers, &body) }
    }

    /// A provider's signed webhook that pays an order of 10.00.
    pub fn payment(order_id: &str) -> Self {
        let body = format!(
            r#"{{"type":"payment.succeeded","data":{{"orderId":"{order_id}","amount":"10.00","currencyCode":"USD","reference":"for {order_id}"}}}}"#
        );
        let paid = json!({ "recorded": true, "status": "PAID", "refundReason": null });
        Self::webhook(order_id, &body).answered_by(paid.to_string())
    }

    /// A provider's signed webhook. It is good for five minutes.
    pub fn webhook(id: &str, body: &str) -> Self {
        let now = chrono::Utc::now().timestamp();
        let mac = Hmac::<Sha256>::new_from_slice(WEBHOOK_KEY).unwrap();
        let mac = mac.chain_update(format!("{id}.{now}.{body}")).finalize();
        let signature = BASE64_STANDARD.encode(mac.into_bytes());
        let headers = format!(
            "webhook-id: {id}\r\nwebhook-timestamp: {now}\r\nwebhook-signature: v1,{signature}"
        );
        Self::post("/webhooks/payment", &headers, body)
    }

    /// An event as Stripe signs it.
    pub fn stripe(body: &str) -> Self {
        let now = chrono::Utc::now().timestamp();
        let mac = Hmac::<Sha256>::new_from_slice(STRIPE_SECRET.as_bytes()).unwrap();
        let signature =
            hex::encode(mac.chain_update(format!("{now}.{body}")).finalize().into_bytes());
        Self::post("/webhooks/stripe", &format!("stripe-signature: t={now},v1={signature}"), body)
    }

    pub fn answered_by(self, answer: String) -> Self {
        Self { answers: vec![answer], ..self }
    }

    pub fn body(&self) -> &str {
        self.text.split_once("\r\n\r\n").unwrap().1
    }

    pub fn post(path: &str, headers: &str, body: &str) -> Self {
        let text = format!(
            "POST {path} HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\n\
             {headers}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        Self { text, answers: Vec::new() }
    }
}

/// Returns an address in 10.0.0.0/8 that is always the same for one shopper.
pub fn address_of(shopper: &str) -> Ipv4Addr {
    let mut hasher = DefaultHasher::new();
    shopper.hash(&mut hasher);
    let [a, b, c, ..] = hasher.finish().to_le_bytes();
    Ipv4Addr::new(10, a, b, c)
}

/// Makes a customer whose sockets, like their requests, come from an address of their own.
pub fn customer_with_address(app: &TestApp) -> Client {
    let customer = app.customer();
    customer.at_address(&address_of(&customer.bearer().unwrap()).to_string())
}

pub fn content_length(head: &str) -> Option<usize> {
    head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()
}

/// A connection that speaks HTTP by hand, since a full client would take much of the machine from the shop.
pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub async fn open(app: &TestApp) -> Self {
        Self::try_open(&app.instance).await.unwrap()
    }

    /// Connects to an instance that may be gone.
    pub async fn try_open(instance: &Instance) -> io::Result<Self> {
        Ok(Self(BufReader::new(TcpStream::connect(instance.address()).await?)))
    }

    /// Returns the answer's body.
    pub async fn send(&mut self, request: &Request) -> String {
        self.try_send(request).await.unwrap()
    }

    pub async fn try_send(&mut self, request: &Request) -> io::Result<String> {
        self.0.write_all(request.text.as_bytes()).await?;
        let mut head = String::new();
        while self.0.read_line(&mut head).await? > "\r\n".len() {}
        let mut body = vec![0; content_length(&head).ok_or(io::ErrorKind::UnexpectedEof)?];
        self.0.read_exact(&mut body).await?;
        Ok(String::from_utf8(body).unwrap())
    }

    /// Sends the request, and returns its answer as an error if that is wrong.
    pub async fn check(&mut self, request: &Request) -> Result<(), String> {
        let answer = self.send(request).await;
        if request.answers.contains(&answer) { Ok(()) } else { Err(answer) }
    }
}
