//! The dashboard while a server is down.

use super::PAGES;
use crate::support::*;

#[tokio::test]
async fn every_page_loads_without_redis_or_rabbitmq_and_says_which_is_missing() {
    let app = TestApp::builder().proxy(Server::Redis).proxy(Server::RabbitMq).start().await;
    let dashboard = app.dashboard().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let sale = format!("/admin/seckills/{}", admin.create_seckill("MUG", 2).await.id());
    let down = async |path| dashboard.open(path).await.texts(".banner.bad strong");

    for (server, name) in [(Server::Redis, "Redis"), (Server::RabbitMq, "RabbitMQ")] {
        app.proxy(server).cut();
        let banner = [format!("{name} is not answering.")];
        eventually_eq(async || down("/admin").await, banner.clone()).await;
        for page in PAGES.into_iter().chain([sale.as_str()]) {
            assert_eq!(down(page).await, banner, "{page}");
        }

        let overview = dashboard.open("/admin").await;
        assert_eq!(overview.text("#attention li"), format!("Urgent {name} is down. See servers"));
        if server == Server::Redis {
            let page = dashboard.open(&sale).await;
            let paused = dashboard.submit(&page, "form[action$=pause]", &[]).await;
            assert!(paused.text("#notice.warn").contains("None of them gets an order"));
        }

        app.proxy(server).restore();
        eventually("the banner to go", async || down("/admin").await.is_empty()).await;
    }
}

#[tokio::test]
async fn without_postgres_every_page_says_so_plainly() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    let dashboard = app.dashboard().await;
    let cache = dashboard.open("/admin/cache").await;

    app.proxy(Server::Postgres).cut();

    for path in PAGES {
        let page = dashboard.open(path).await;
        assert_eq!(page.status.as_u16(), 503);
        assert_eq!(&*page.text("h1"), "Postgres is not answering.");
    }
    assert_eq!(dashboard.sign_in(PASSWORD).await.text(".banner"), "Postgres is not answering.");
    for (form, outcome) in [
        ("form.account", "You are still signed in."),
        ("form[action$=warm]", "The form was not acted on."),
    ] {
        assert_eq!(dashboard.submit(&cache, form, &[]).await.text("#not-done"), outcome);
    }

    app.proxy(Server::Postgres).restore();
    // A browser that reloads the failed button's address must not be stuck there.
    eventually_eq(async || dashboard.open("/admin/cache/warm").await.text("h1"), "Overview").await;
}
