//! Measures a guest's product read beside two servers that answer it from a constant: Mercurius with
//! graphql-jit, and nginx. They show what a GraphQL layer and HTTP alone cost on this machine.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Child, Command};
use std::{env, fs};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::net::TcpStream;

use crate::crowd::{READERS, READING_CONNECTIONS};
use crate::deployment::Deployment;
use crate::load::{self, SECONDS};
use crate::machine::output;
use crate::request::{Request, address_of};
use crate::rounds::against_the_floor;
use crate::support::*;

const QUERY: &str =
    "query($sku: String!) { product(sku: $sku) { sku name price { amount } available } }";
const ANSWER: &str = r#"{"data":{"product":{"sku":"SKU-0","name":"Product SKU-0","price":{"amount":"10.00"},"available":1000000}}}"#;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/figures/peer/mercurius");
/// This folder is kept between runs, since it holds Mercurius's packages.
const WORK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/mercurius");
/// With no lock file, a cut-off date holds indirect dependencies still.
const INSTALL: &str =
    "install --before=2026-12-20 --no-package-lock --ignore-scripts --no-audit --no-fund";

#[derive(Clone, Copy, Debug)]
enum Contender {
    Rushcart,
    Mercurius,
    Nginx,
}

pub async fn against_mercurius_and_nginx() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let [mercurius_port, nginx_port] = free_ports();
    let mercurius = start_mercurius(mercurius_port).await;
    let folder = tempfile::tempdir().unwrap();
    let nginx = start_nginx(nginx_port, folder.path()).await;

    let body = json!({ "query": QUERY, "variables": { "sku": "SKU-0" } }).to_string();
    let read = |guest: usize| {
        let headers = format!("X-Forwarded-For: {}", address_of(&guest.to_string()));
        Request::post("/graphql", &headers, &body).answered_by(ANSWER.into())
    };
    let reads = Vec::from_iter((0..READERS).map(read));
    let run = async |contender| {
        let address = match contender {
            Contender::Rushcart => app.instance.address(),
            Contender::Mercurius => mercurius.address,
            Contender::Nginx => nginx.address,
        };
        load::repeatedly_to(address, &reads, READING_CONNECTIONS, SECONDS).await
    };
    // Node compiles its hot code in the first seconds of load.
    run(Contender::Mercurius).await;
    against_the_floor(&app, &[Contender::Rushcart, Contender::Mercurius, Contender::Nginx], run)
        .await;
}

async fn start_mercurius(port: u16) -> Peer {
    fs::create_dir_all(WORK).unwrap();
    for name in ["package.json", "server.js"] {
        fs::copy(format!("{SOURCE}/{name}"), format!("{WORK}/{name}")).unwrap();
    }
    output(tokio::process::Command::new("npm").current_dir(WORK).args(INSTALL.split(' '))).await;
    let mut node = Command::new("node");
    node.current_dir(WORK).env("NODE_ENV", "production").args(["server.js", &port.to_string()]);
    Peer::start(&mut node, port).await
}

async fn start_nginx(port: u16, folder: &Path) -> Peer {
    let settings = format!(
        "daemon off; worker_processes auto; pid nginx.pid; events {{}}
         http {{
             access_log off; keepalive_requests 1000000; default_type application/json;
             client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
             server {{ listen 127.0.0.1:{port}; return 200 '{ANSWER}'; }}
         }}"
    );
    fs::write(folder.join("nginx.conf"), settings).unwrap();
    let mut nginx = Command::new("nginx");
    // Debian installs nginx where only root's PATH looks.
    nginx.env("PATH", env::var("PATH").unwrap() + ":/usr/sbin");
    nginx.args(["-c", "nginx.conf", "-e", "stderr", "-p"]).arg(folder);
    Peer::start(&mut nginx, port).await
}

/// A server that gets SIGTERM when it is dropped, since SIGKILL would leave nginx's workers running.
struct Peer {
    process: Child,
    address: SocketAddr,
}

impl Peer {
    async fn start(command: &mut Command, port: u16) -> Self {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let peer = Self { process: command.spawn().unwrap(), address };
        eventually("the peer to listen", async || TcpStream::connect(address).await.is_ok()).await;
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.process.id() as i32), Signal::SIGTERM).unwrap();
        self.process.wait().unwrap();
    }
}
