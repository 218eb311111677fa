//! An admin stops a sale while Redis does not answer.

use super::*;
use crate::audit::assert_clean;

#[tokio::test]
async fn no_buy_that_comes_after_the_admins_answer_gets_an_order() {
    for (mutation, refusal) in [("seckillEnd", "ENDED"), ("seckillPause", "PAUSED")] {
        let app = TestApp::builder().proxy(Server::Redis).set("RUSHCART_ROLE", "api").start().await;
        let url = app.url(Server::Redis);
        let direct = ("REDIS_URL", url.as_str());
        // This instance still reaches Redis, and so admits buyers on the old terms.
        let other = app.start_instance_with(&[direct]).await;
        let admin = app.admin().await;
        let sale = create_sale(&admin, 100, json!({})).await;
        app.proxy(Server::Redis).cut();

        admin.act_on(mutation, &sale, "").await.accepted();

        let late = app.customer().on(&other);
        let admitted = late.seckill_buy(&sale).await.accepted()["ticket"].take();
        app.proxy(Server::Redis).restore();
        let _workers = app.start_instance_with(&[direct, ("RUSHCART_ROLE", "workers")]).await;
        assert_eq!(late.settled_ticket(admitted.id()).await["status"], "REJECTED");
        assert_eq!(late.seckill_buy(&sale).await.user_error_codes(), [refusal]);
        assert_clean(&app).await;
        assert_eq!(app.count("SELECT count(*) FROM orders").await, 0);
    }
}
