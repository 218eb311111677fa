//! A shop's own services, behind certificates from a private CA.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::{authority::Authority, check::assert_must_fix};
use crate::{rehearse::report_of, support::*};

/// This one body serves as a key set, as a GraphQL answer, and as the answer to a webhook.
const ANSWER: &str = r#"{ "keys": [], "data": { "seckill": null } }"#;

fn server_config(authority: &Authority) -> Arc<ServerConfig> {
    let (certificate, key) = authority.issue();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config =
        config.unwrap().with_no_client_auth().with_single_cert(vec![certificate.into()], key);
    Arc::new(config.unwrap())
}

/// Returns the URL of a server that lasts as long as the tests.
fn serve(authority: &Authority) -> String {
    let config = server_config(authority);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            answer(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket)).ok();
        }
    });
    url
}

fn answer(mut stream: StreamOwned<ServerConnection, TcpStream>) -> io::Result<()> {
    let mut request = BufReader::new(&mut stream);
    let mut line = String::new();
    let mut length = 0;
    while request.read_line(&mut line)? > "\r\n".len() {
        length =
            line.strip_prefix("content-length:").map_or(length, |it| it.trim().parse().unwrap());
        line.clear();
    }
    request.read_exact(&mut vec![0; length])?;
    let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}", ANSWER.len());
    stream.write_all(format!("{head}\r\n\r\n{ANSWER}").as_bytes())?;
    stream.flush()
}

#[tokio::test]
async fn a_private_ca_is_trusted_beside_the_systems_for_keys_events_and_commands() {
    let public = Authority::new();
    let private = Authority::new();
    let public_url = serve(&public);
    let private_url = serve(&private);
    let app = TestApp::builder()
        .set("SSL_CERT_FILE", &public.file())
        .set("RUSHCART_CA_FILE", &private.file())
        .set("RUSHCART_EVENT_WEBHOOK_URL", &private_url)
        .set("RUSHCART_EVENT_WEBHOOK_SECRET", "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5")
        .start()
        .await;

    app.admin().await.create_product("MUG", "1", 1).await;
    app.customer().place_order(&[("MUG", 1)]).await;
    eventually_eq(async || app.count("SELECT count(*) FROM webhook_deliveries").await, 0).await;

    let unknown_url = serve(&Authority::new());
    for (url, of_keys, of_draw) in [
        (public_url, "has no RS256", "has no sale"),
        (private_url, "has no RS256", "has no sale"),
        (unknown_url, "certificate", "certificate"),
    ] {
        let mut check =
            app.command(&["check", "--jwks-url", &url, "--jwt-issuer=id", "--jwt-clients=app"]);
        let check = Process::spawn(check.env_remove("RUSHCART_JWT_SECRET"));
        assert_must_fix(&check.output().await, &[of_keys]);
        let refusal = app.run(&["verify-draw", "--url", &url, "sale"]).await.failure();
        assert!(refusal.contains(of_draw), "{refusal}");
    }
}

/// Returns the URL of a proxy that ends TLS in front of the instance, until the test ends.
async fn behind_tls(instance: &Instance, authority: &Authority) -> String {
    let acceptor = TlsAcceptor::from(server_config(authority));
    let address = instance.address();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                let mut client = handshake.await?;
                let mut server = tokio::net::TcpStream::connect(address).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    url
}

#[tokio::test]
async fn a_rehearsals_watchers_trust_the_private_ca() {
    let private = Authority::new();
    let app = TestApp::builder().set("RUSHCART_CA_FILE", &private.file()).start().await;
    let url = behind_tls(&app.instance, &private).await;

    let plan = "--shoppers 3 --watchers 3 --units 1 --walk-away 0 --pay-within 600";
    let mut command = app.command(&["rehearse", "--yes", "--json", "--url", &url]);
    let report = report_of(Process::spawn(command.args(plan.split(' ')))).await;

    assert_eq!(report["seckill"]["watchers"]["connected"], 3, "{report}");
}
