//! `rushcart dev` and its private servers. Starting them takes seconds, so one test tells a long
//! story where several short ones would be clearer.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

/// A running `rushcart dev`. It is stopped with SIGTERM when dropped, since SIGKILL would leave its
/// servers running.
struct Dev(Process);

impl Dev {
    fn spawn(folder: &Path, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut command = rushcart(&["dev", "--data-dir"]);
        command.arg(folder).env("RUSHCART_LISTEN", "127.0.0.1:0");
        // The servers start beside the instance, on a machine that other tests keep busy.
        command.env("RUSHCART_SERVER_TIMEOUT", "10s");
        Self(Process::spawn(adjust(&mut command)))
    }

    /// Returns the last word of the line that starts with `label`, once it is printed.
    async fn printed(&self, label: &str) -> String {
        let find = |process: &Process| {
            let output = process.stdout();
            let line = output.lines().find(|line| line.trim().starts_with(label))?;
            line.split_whitespace().last().map(str::to_owned)
        };
        self.0.wait_for(label, find).await
    }

    async fn guest(&self) -> Client {
        let url: url::Url = self.printed("GraphQL").await.parse().unwrap();
        Client::at(url.authority().parse().unwrap())
    }

    async fn failure(self) -> String {
        self.0.output().await.failure()
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.0.signal(Signal::SIGTERM);
        while self.0.status().is_none() {
            thread::sleep(Duration::from_millis(20));
        }
    }
}

fn server_pids(folder: &Path) -> Vec<Pid> {
    let read = |name| fs::read_to_string(folder.join(format!("run/{name}.pid"))).ok();
    let pids = ["postgres", "redis", "rabbitmq", "epmd"].into_iter().filter_map(read);
    pids.map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
}

async fn assert_gone(pids: &[Pid]) {
    let gone = async || pids.iter().all(|&pid| kill(pid, None).is_err());
    eventually("the servers to be gone", gone).await;
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Seckill {
    state: String,
    id: String,
}

/// Returns the seckills of one item that have not ended, with the live ones first.
async fn open_seckills(client: &Client) -> Vec<Seckill> {
    let document =
        "{ seckills(states: [LIVE, SCHEDULED]) { nodes { id items { sku } stock { state } } } }";
    let sales = client.call(document, json!({})).await;
    let mut open: Vec<_> = (sales["nodes"].list().iter())
        .filter(|sale| sale["items"].list().len() == 1)
        .map(|sale| Seckill { state: sale["stock"]["state"].text().into(), id: sale.id().into() })
        .collect();
    open.sort();
    open
}

#[tokio::test]
async fn dev_serves_a_demo_shop_and_finds_it_again_after_being_killed() {
    // Like /root, the parent is closed to other users.
    let parent = tempfile::tempdir().unwrap();
    fs::set_permissions(&parent, fs::Permissions::from_mode(0o700)).unwrap();
    let folder = parent.path().join(format!("the shop's 商店 [1] {}", "long".repeat(30)));
    let machine_settings = [("PGPORT", "none"), ("RABBITMQ_NODE_PORT", "none")];
    let first = Dev::spawn(&folder, |dev| dev.envs(machine_settings));

    let shopper = first.guest().await;
    let products = shopper.call("{ products(first: 100) { nodes { sku } } }", json!({})).await;
    assert_eq!(products["nodes"].list().len(), 26);
    let sku = products["nodes"][0]["sku"].text();
    let sales = open_seckills(&shopper).await;
    let [live, scheduled] = &sales[..] else {
        panic!("expected two seckills: {sales:?}");
    };
    assert_eq!([&live.state, &scheduled.state], ["LIVE", "SCHEDULED"]);
    shopper.sign_up("shopper@example.com").await.accepted();
    let order = shopper.win(&live.id).await["order"].take();
    shopper.order_pay_sandbox(order.id()).await.accepted();
    let guest = first.guest().await;
    guest.fill_cart(&[(sku, 2)]).await;
    let key = first.printed("API key").await;
    let admin = first.guest().await.with_bearer(&key);
    admin.act_on("seckillEnd", &live.id, "").await.accepted();

    for (host, status) in [("localhost:3000", 200), ("rebound.example", 403)] {
        let response = guest.with_header("host", host).get("/graphiql").await;
        assert_eq!(response.status(), status, "{host}");
    }
    for secret in fs::read_dir(folder.join("secrets")).unwrap() {
        let mode = secret.unwrap().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    let refused = Dev::spawn(&folder, |dev| dev).failure().await;
    assert!(refused.contains("another rushcart is using"), "{refused}");

    let first_password = first.printed("Password").await;
    assert_eq!(first_password, fs::read_to_string(folder.join("secrets/admin")).unwrap().trim());
    let mut reset = rushcart(&["admin", "password", "admin@example.com", "--data-dir"]);
    Process::spawn_with_input(reset.arg(&folder), PASSWORD).output().await.success();

    let left_behind = server_pids(&folder);
    assert_eq!(left_behind.len(), 4);
    first.0.signal(Signal::SIGKILL);
    first.0.output().await;
    let second = Dev::spawn(&folder, |dev| dev);

    let client = second.guest().await;
    assert_gone(&left_behind).await;
    let shopper = client.with_bearer(&shopper.bearer().unwrap());
    assert_eq!(shopper.order(order.id()).await["status"], "PAID");
    let guest = client.with_guest_token(&guest.guest_token().unwrap());
    assert_eq!(guest.cart().await.quantities(), [(sku, 2)]);
    assert!(client.with_bearer(&key).stock_level(sku).await.is_object());
    assert_eq!(second.printed("API key").await, key);
    let printed = second.0.stdout();
    assert!(
        printed.contains("as you changed it") && !printed.contains(&first_password),
        "{printed}"
    );
    let sales_now = open_seckills(&client).await;
    assert_eq!(sales_now.len(), 2);
    assert_eq!(sales_now[0].state, "LIVE", "the sale that ended is replaced");
    assert_eq!(sales_now[1], sales[1], "the upcoming sale is kept");

    second.0.signal(Signal::SIGINT);
    second.0.output().await.success();
    assert_gone(&server_pids(&folder)).await;
}

#[tokio::test]
async fn dev_without_the_demo_starts_an_empty_shop_that_other_commands_find() {
    let folder = tempfile::tempdir().unwrap();
    let dev = Dev::spawn(folder.path(), |dev| dev.arg("--no-demo"));

    let admin = dev.guest().await.with_bearer(&dev.printed("API key").await);

    let products = admin.call("{ products { nodes { sku } } }", json!({})).await;
    assert_eq!(products["nodes"], json!([]));

    // Other commands find this shop by its folder, and take none of the environment's servers.
    let run = async |args: &[&str]| {
        let mut command = rushcart(args);
        command.arg("--data-dir").arg(folder.path()).env("RUSHCART_NAMESPACE", "another");
        Process::spawn(command.env("RUSHCART_SERVER_TIMEOUT", "10s")).output().await
    };
    let small = ["rehearse", "--shoppers", "10", "--units", "2", "--walk-away", "0"];
    let report = run(&[&small[..], &["--pay-within", "60", "--passes"]].concat()).await.success();
    assert!(report.contains("2 of 2 units were sold"), "{report}");
    assert_eq!(run(&["audit"]).await.success(), "The audit is clean.\n");
    assert!(run(&["key", "list"]).await.success().contains("dev "));
    drop(dev);
    assert!(run(&["audit"]).await.failure().contains("DATABASE_URL"));
}

#[tokio::test]
async fn a_server_that_fails_to_start_shows_its_log_and_takes_only_its_fellows_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for subfolder in ["redis", "run"] {
        fs::create_dir(folder.join(subfolder)).unwrap();
    }
    fs::write(folder.join("redis/appendonly.aof"), "damaged\n").unwrap();
    // As after a reboot, an old pid file names a process that is not ours.
    let bystander = Process::spawn(Command::new("sleep").arg("600").process_group(0));
    fs::write(folder.join("run/redis.pid"), bystander.pid().to_string()).unwrap();

    let message = Dev::spawn(folder, |dev| dev).failure().await;

    assert!(message.contains("Redis failed to start"), "{message}");
    assert!(message.contains("Bad file format"), "{message}");
    assert_gone(&server_pids(folder)).await;
    assert_eq!(bystander.status(), None);
}

#[tokio::test]
async fn a_missing_server_is_named_with_the_command_that_installs_it() {
    let folder = tempfile::tempdir().unwrap();

    let dev = Dev::spawn(folder.path(), |dev| dev.env("PATH", folder.path()));

    let message = dev.failure().await;
    assert!(message.contains(" is not installed"), "{message}");
    assert!(message.contains("scripts/install-servers"), "{message}");
}

#[tokio::test]
async fn dev_listens_beyond_loopback_only_when_told_to() {
    let folder = tempfile::tempdir().unwrap();

    let dev = Dev::spawn(folder.path(), |dev| dev.args(["--listen", "0.0.0.0:0"]));

    let message = dev.failure().await;
    assert!(message.contains("--allow-remote"), "{message}");
}

/// The tests' servers are started as those of `dev` are.
#[tokio::test]
async fn the_private_servers_listen_on_loopback_and_each_needs_its_own_password() {
    let shop = TestApp::builder().without_instance().await;
    let on_loopback = "SELECT count(*) FROM pg_settings WHERE name = 'listen_addresses' AND setting = '127.0.0.1'";
    assert_eq!(shop.count(on_loopback).await, 1);
    let mut redis = shop.redis().await;
    let bind = redis::cmd("CONFIG").arg(&["GET", "bind"]).query_async(&mut redis).await;
    assert_eq!(bind, Ok(["bind", "127.0.0.1"].map(String::from)));

    let [mut postgres, mut redis, mut rabbitmq] = Server::ALL.map(|server| shop.url(server));
    let passwords = [&postgres, &redis, &rabbitmq].map(|url| url.password().unwrap().to_owned());
    postgres.set_password(Some(&passwords[1])).unwrap();
    redis.set_password(Some(&passwords[2])).unwrap();
    rabbitmq.set_password(Some(&passwords[0])).unwrap();

    assert!(tokio_postgres::connect(postgres.as_str(), tokio_postgres::NoTls).await.is_err());
    let redis = redis::Client::open(redis.as_str()).unwrap();
    assert!(redis.get_multiplexed_async_connection().await.is_err());
    assert!(lapin::Connection::connect(rabbitmq.as_str(), Default::default()).await.is_err());
}
