//! Whether heavy work on some products holds up checkouts, payments and expiry of the others.

use std::iter::repeat_n;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::time::sleep;

use crate::cases::sku;
use crate::checkouts::{about_to_check_out, assert_stored};
use crate::deployment::{Deployment, conclude};
use crate::import;
use crate::load;
use crate::payments::about_to_pay;
use crate::request::Request;
use crate::size::scaled;
use crate::support::*;

/// So many bystanders of each kind arrive in a second.
const RATE: u32 = 10;
/// Requests that arrive at a steady rate are prepared for a run of this length.
const LONGEST_RUN_SECONDS: u32 = 20;

/// Checkouts of one product and payments for another, which the heavy work does not touch.
struct Bystanders {
    checkouts: Vec<Request>,
    payments: Vec<Request>,
}

impl Bystanders {
    async fn prepare(app: &TestApp) -> Self {
        let count = (RATE * LONGEST_RUN_SECONDS) as usize;
        Self {
            checkouts: about_to_check_out(app, repeat_n(sku(1), count)).await,
            payments: about_to_pay(app, &sku(2), count).await,
        }
    }

    async fn arrive_during(&self, app: &TestApp, work: impl Future + Clone) {
        let (checkouts, payments) = tokio::join!(
            load::steadily(app, &self.checkouts, RATE, work.clone()),
            load::steadily(app, &self.payments, RATE, work),
        );
        println!("checkouts of another product: {}", checkouts.waits());
        println!("payment webhooks: {}", payments.waits());
        assert_stored(&checkouts, orders_of(app, &sku(1)).await);
        assert_stored(&payments, app.count("SELECT count(*) FROM payments").await);
    }
}

pub async fn five_hundred_clients_on_one_product() {
    let Deployment { app, .. } =
        Deployment::away_from(&[Server::Postgres], Duration::from_millis(1)).await;
    let crowd = about_to_check_out(&app, repeat_n(sku(0), scaled(25_000))).await;
    let bystanders = Bystanders::prepare(&app).await;
    place_orders_that_expire_soon(&app).await;

    let rush = load::once_within(&app, &crowd, 500, 5).shared();
    let (crowd, (), lag) =
        tokio::join!(rush.clone(), bystanders.arrive_during(&app, rush), worst_expiry_lag(&app));

    println!("expiry lagged by at most {lag:.2?}");
    println!("the crowd, for {:.1} s: {crowd}", crowd.seconds);
    assert_stored(&crowd, orders_of(&app, &sku(0)).await);
    conclude(&app).await;
}

pub async fn a_repricing_beside_checkouts() {
    const REPRICED_RATE: u32 = 50;
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let rows = scaled(import::ROWS);
    let file = tempfile::NamedTempFile::new().unwrap();
    let run_import = async || app.run(&["import", file.path().to_str().unwrap()]).await.success();
    std::fs::write(&file, import::catalog(rows, "9.50")).unwrap();
    run_import().await;
    let skus =
        (0..REPRICED_RATE * LONGEST_RUN_SECONDS).map(|_| import::sku(rand::random_range(0..rows)));
    let repriced = about_to_check_out(&app, skus).await;
    let bystanders = Bystanders::prepare(&app).await;
    std::fs::write(&file, import::catalog(rows, "8.50")).unwrap();

    let began = Instant::now();
    let repricing = run_import().map(|_| began.elapsed()).shared();
    let (took, repriced, ()) = tokio::join!(
        repricing.clone(),
        load::steadily(&app, &repriced, REPRICED_RATE, repricing.clone()),
        bystanders.arrive_during(&app, repricing),
    );

    println!("checkouts of repriced products: {}", repriced.waits());
    println!("{rows} rows were repriced in {took:.1?}");
    assert_eq!(app.count("SELECT count(*) FROM products WHERE price = 850").await, rows as i64);
    conclude(&app).await;
}

async fn orders_of(app: &TestApp, sku: &str) -> i64 {
    app.count(&format!("SELECT count(*) FROM order_lines WHERE sku = '{sku}'")).await
}

/// The orders' deadlines fall between one and four seconds after this returns. An instance of their own
/// places them, so that all other orders keep the default time to pay.
async fn place_orders_that_expire_soon(app: &TestApp) {
    let brief = [("RUSHCART_ORDER_TTL", "4s"), ("RUSHCART_ROLE", "api")];
    let instance = app.start_instance_with(&brief).await;
    let line = [(&*sku(3), 1)];
    for _ in 0..10 {
        let customer = app.customer().on(&instance);
        tokio::join!(customer.place_order(&line), sleep(Duration::from_millis(300)));
    }
    instance.terminate().await;
}

/// Looks every 50 ms until those orders have expired, and returns the longest that one was overdue.
async fn worst_expiry_lag(app: &TestApp) -> Duration {
    let overdue = "SELECT extract(epoch FROM now() - min(expires_at))::float8 FROM orders
                   WHERE status = 'PENDING_PAYMENT' AND expires_at < now() + interval '1 minute'";
    let postgres = app.postgres().await;
    let mut worst = 0.0;
    in_time("the orders to expire", async {
        while let Some(seconds) = postgres.query_one(overdue, &[]).await.unwrap().get(0) {
            worst = f64::max(worst, seconds);
            sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
    Duration::from_secs_f64(worst)
}
