//! What a draw's entry holds of a person.

use super::traces::traces;
use super::*;
use crate::audit::{assert_clean, complaints};
use crate::drops::{TestSale, draw_terms};
use crate::entrants::details_of;

#[tokio::test]
async fn an_entrys_details_and_the_reason_against_it_are_exported_and_then_erased() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (honest, cheat) = (sale.enter_as("Honoria").await, sale.enter_as("Chester").await);
    sale.disqualify(&[cheat.entry.id()], "Chester has six accounts").await.accepted();
    let honests_id = honest.client.viewer().await["id"].take();
    let cheats_id = cheat.client.viewer().await["id"].take();

    let entry = export(&sale.admin, honests_id.text()).await["tickets"][0].take();
    let disqualified = export(&sale.admin, cheats_id.text()).await["tickets"][0].take();

    assert_eq!(entry["shippingAddress"]["name"], "Honoria");
    assert_eq!(entry["attributes"], details_of("Honoria")["attributes"]);
    assert_eq!(disqualified["kind"], "DISQUALIFIED");
    assert_eq!(disqualified["reason"], "Chester has six accounts");
    assert_eq!(disqualified["shippingAddress"]["name"], "Chester");
    // Erasing would lift the ban, so it waits for the end of the sale.
    assert_eq!(erase(&sale.admin, cheats_id.text()).await.user_error_codes(), ["INVALID_STATE"]);

    sale.manage("seckillEnd").await;
    for id in [&honests_id, &cheats_id] {
        erase_once_possible(&sale.admin, id.text()).await;
    }

    let names = ["Honoria", "Chester", "High St"];
    eventually_eq(async || Vec::from_iter(traces(&sale.app, &names).await), [""; 0]).await;
    assert_eq!(sale.read("draw { disqualifiedCount }").await["draw"]["disqualifiedCount"], 1);
    assert_clean(&sale.app).await;
    sale.app.run_sql("UPDATE seckill_disqualifications SET reason = 'Chester'").await;
    assert_eq!(complaints(&sale.app).await.0, "erased");
}
