//! Five times as many checkouts at once as an instance takes on, from clients that wait after a
//! refusal, and from clients that do not.

use std::iter::repeat_n;

use tokio::time::Instant;

use crate::cases::sku;
use crate::checkouts::about_to_check_out;
use crate::deployment::{Deployment, conclude};
use crate::load;
use crate::machine::peak_mebibytes;
use crate::size::scaled;

/// This is five times the default of `RUSHCART_MAX_REQUESTS`.
const CONNECTIONS: usize = 5 * 2_048;
const SHOPPERS: usize = 200_000;
const SECONDS: u64 = 12;

pub async fn five_times_capacity() {
    for is_polite in [true, false] {
        let Deployment { app, .. } = Deployment::on_loopback().await;
        let checkouts = about_to_check_out(&app, repeat_n(sku(0), scaled(SHOPPERS))).await;

        let outcome = if is_polite {
            load::politely(&app, &checkouts, CONNECTIONS, SECONDS).await
        } else {
            load::once_within(&app, &checkouts, CONNECTIONS, SECONDS).await
        };

        let ended = Instant::now();
        app.customer().place_order(&[(&sku(0), 1)]).await;
        println!("a new shopper had an order {:.0?} after the load ended", ended.elapsed());
        println!("polite: {is_polite}; {:.0} orders/s; {}", outcome.rate(), outcome.waits());
        println!("{} MiB at the peak", peak_mebibytes(app.instance.process().pid()));
        assert_eq!(outcome.unanswered, 0);
        conclude(&app).await;
    }
}
