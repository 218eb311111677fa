//! Starts the private Redis server.

use anyhow::Result;
use nix::sys::signal::Signal;

use super::{
    Folder, Programs,
    folder::write_private,
    ports,
    process::{self, InheritedFile, ManagedServer},
};

pub const SERVER: ManagedServer = ManagedServer { name: "Redis", stop_signal: Signal::SIGTERM };

/// Starts the server, and returns its URL.
pub async fn start(folder: &Folder, programs: &Programs) -> Result<String> {
    let home = folder.subfolder("redis")?;
    let password = folder.secret("redis")?;
    let port = ports::choose(folder, "redis")?;
    // Guest carts live only here, so every write is logged and no key is evicted.
    let config = format!(
        "bind 127.0.0.1\n\
         port {port}\n\
         requirepass {password}\n\
         appendonly yes\n\
         save \"\"\n\
         maxmemory-policy noeviction\n"
    );
    write_private(&home.join("redis.conf"), &config)?;

    let mut redis = process::command(&programs.redis);
    // Redis reads its config's full path as a glob, and runs on its defaults if nothing matches,
    // as in a folder named `[x]`. The path of an inherited descriptor holds no such characters.
    let config = InheritedFile::open(&home.join("redis.conf"))?;
    redis.current_dir(home).arg(format!("/dev/fd/{}", config.number()));
    let url = format!("redis://:{password}@127.0.0.1:{port}");
    let client = redis::Client::open(url.as_str())?;
    // Redis accepts connections while it loads its data, but refuses PING.
    let ping = async || {
        let mut connection = client.get_multiplexed_async_connection().await?;
        redis::cmd("PING").exec_async(&mut connection).await
    };
    SERVER.spawn(folder, redis)?.wait_until_ready(ping).await?;
    Ok(url)
}
