//! Servers that are set up otherwise than the shared ones. They take long to start, so
//! one test covers them all.

mod ssl_modes;

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use super::{authority::Authority, check::assert_must_fix};
use crate::support::*;

#[tokio::test]
async fn tls_is_verified_to_all_three_servers_and_risky_settings_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let certificates = tempfile::tempdir().unwrap();
    let authority = Authority::new();
    let (certificate, key) = authority.issue();
    let [cert, key] = [("server.crt", certificate.pem()), ("server.key", key.serialize_pem())].map(
        |(name, pem)| {
            let file = certificates.path().join(name);
            fs::write(&file, pem).unwrap();
            file.display().to_string()
        },
    );
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [amqps_port, rediss_port] =
        listeners.each_ref().map(|free| free.local_addr().unwrap().port());
    let [for_rabbitmq, for_redis] = listeners;

    let conf = folder.path().join("rabbitmq/conf.d");
    fs::create_dir_all(&conf).unwrap();
    let listen = format!(
        "listeners.ssl.1 = 127.0.0.1:{amqps_port}\nssl_options.verify = verify_none\n\
         ssl_options.certfile = {cert}\nssl_options.keyfile = {key}\n"
    );
    fs::write(conf.join("tls.conf"), listen).unwrap();
    drop(for_rabbitmq);
    let servers = OwnServers::start_in(folder);
    let app = TestApp::builder().on(&servers).start().await;
    assert!(!app.instance.log().contains("WARN"), "{}", app.instance.log());
    app.admin().await.create_product("MUG", "1", 10).await;
    let sale = app.admin().await.create_seckill("MUG", 2).await;
    app.instance.kill().await;
    ssl_modes::assert_outcome(&app, "127.0.0.1", "sslmode=require", "does not support TLS").await;

    drop(for_redis);
    let mut configure = redis::cmd("CONFIG");
    configure.arg(&["SET", "tls-cert-file", &cert, "tls-key-file", &key, "tls-auth-clients", "no"]);
    configure.arg(("tls-port", rediss_port));
    configure.arg(&["maxmemory", "1gb", "maxmemory-policy", "volatile-lru", "appendonly", "no"]);
    configure.exec_async(&mut app.redis().await).await.unwrap();
    give_to_postgres(certificates.path(), &servers.home(Server::Postgres).join("data"));
    let postgres = app.postgres().await;
    for step in
        ["ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"]
    {
        postgres.batch_execute(step).await.unwrap();
    }
    eventually_eq(
        async || app.count("SELECT count(*) WHERE current_setting('ssl')::bool").await,
        1,
    )
    .await;

    let secure = |server, port: u16| {
        let mut url = app.url(server);
        url.set_port(Some(port)).unwrap();
        url.as_str().replacen("://", "s://", 1)
    };
    let settings = [
        ("RUSHCART_CA_FILE", authority.file()),
        ("DATABASE_URL", format!("{}?sslmode=verify-full", app.url(Server::Postgres))),
        ("REDIS_URL", secure(Server::Redis, rediss_port)),
        // A slash at the end means the default vhost.
        (
            "AMQP_URL",
            secure(Server::RabbitMq, amqps_port).trim_end_matches("/%2f").to_owned() + "/",
        ),
    ];
    let settings = settings.each_ref().map(|(name, value)| (*name, value.as_str()));
    // These are the permissions that docs/servers.md gives.
    let own = format!("^{}[.].*", app.namespace);
    let write = format!("{own}|^amq[.]default$");
    servers.rabbitmqctl(&["set_permissions", "rushcart", &own, &write, &own]).await;
    let instance = app.start_instance_with(&settings).await;
    app.customer().on(&instance).win(sale.id()).await;
    let in_clear = "SELECT count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                    WHERE application_name = 'rushcart' AND NOT ssl";
    assert_eq!(app.count(in_clear).await, 0);
    for warning in ["fsync off", "maxmemory-policy", "appendonly off"] {
        eventually(warning, async || instance.log().contains(warning)).await;
    }

    instance.kill().await;

    // The private CA is added to the system's roots, for which SSL_CERT_FILE stands in.
    let stranger = Authority::new();
    let urls = &settings[1..];
    let check = async |system: &Authority, private: &Authority| {
        let mut check = app.command(&["check", "--ca-file", &private.file()]);
        check.env("SSL_CERT_FILE", system.file()).envs(urls.iter().copied());
        Process::spawn(&mut check).output().await
    };
    for report in [check(&authority, &stranger).await, check(&stranger, &authority).await] {
        assert!(!report.stdout.contains("certificate"), "{}", report.stdout);
        assert_must_fix(&report, &["fsync off", "maxmemory-policy", "appendonly off"]);
    }
    assert_must_fix(&check(&stranger, &stranger).await, &Server::ALL.map(Server::setting));

    servers.rabbitmqctl(&["set_permissions", "rushcart", &own, &own, &own]).await;
    assert_must_fix(&app.run(&["check"]).await, &["write permission on amq.default"]);
    servers.rabbitmqctl(&["set_permissions", "rushcart", &own, &write, &own]).await;

    let mut fill = redis::cmd("CONFIG");
    fill.arg(&["SET", "maxmemory-policy", "noeviction", "maxmemory", "1"]);
    fill.exec_async(&mut app.redis().await).await.unwrap();
    servers.rabbitmqctl(&["set_vm_memory_high_watermark", "0"]).await;
    let report = eventually_some("the alarm", async || {
        Some(app.run(&["check"]).await).filter(|report| report.stdout.contains("alarm blocks"))
    });
    assert_must_fix(&report.await, &["Raise maxmemory", "refuses a script", "alarm blocks"]);

    ssl_modes::follow_libpq(&app, &servers, &authority).await;
}

/// Postgres looks for these names in its data folder, and wants the key to be its own alone.
fn give_to_postgres(certificates: &Path, data: &Path) {
    for file in ["server.crt", "server.key"] {
        fs::copy(certificates.join(file), data.join(file)).unwrap();
        fs::set_permissions(data.join(file), fs::Permissions::from_mode(0o600)).unwrap();
        chown(data.join(file), Some(data.metadata().unwrap().uid()), None).unwrap();
    }
}
