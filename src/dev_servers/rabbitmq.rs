//! Starts the private RabbitMQ node, and the Erlang port mapper (epmd) that it needs.

use std::{env, iter, net::Ipv4Addr, path::Path};

use anyhow::Result;
use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use super::{
    Folder, Programs,
    folder::write_private,
    ports,
    process::{self, ManagedServer},
};

pub const SERVER: ManagedServer = ManagedServer { name: "RabbitMQ", stop_signal: Signal::SIGTERM };

pub const EPMD: ManagedServer = ManagedServer { name: "epmd", stop_signal: Signal::SIGTERM };

const ENVIRONMENT: &[(&str, &str)] = &[
    // The data is tied to this name. It need not be unique, since the port mapper is ours alone.
    ("RABBITMQ_NODENAME", "rushcart@localhost"),
    // These flags make Erlang listen only on loopback, and stop it from starting its own epmd. They
    // are in `ERL_FLAGS` so that they also apply to the short-lived node that RabbitMQ runs just to
    // start epmd.
    ("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"),
    // Erlang shares the machine, so its schedulers are not pinned to cores and do not spin.
    ("RABBITMQ_SERVER_ERL_ARGS", "+sbwt none +sbwtdcpu none +sbwtdio none"),
    // File names stay plain bytes, as RabbitMQ 3 crashes on a decoded path that is not Latin-1.
    ("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "+fnl"),
    // This makes the start script `exec` the Erlang VM, so that our signals reach the VM directly.
    ("RABBITMQ_ALLOW_INPUT", "true"),
    ("RABBITMQ_LOGS", "-"),
];

/// Each of these would otherwise point into the machine's own `/etc` or `/var`.
const PATHS: &[(&str, &str)] = &[
    ("RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf"),
    ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
    ("RABBITMQ_CONFIG_FILES", "conf.d"),
    ("RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config"),
    ("RABBITMQ_ENABLED_PLUGINS_FILE", "enabled_plugins"),
    ("RABBITMQ_MNESIA_BASE", "data"),
    ("RABBITMQ_LOG_BASE", "log"),
];

/// Whether to run RabbitMQ's HTTP API. It can list queues, which AMQP cannot, but adds five
/// seconds to RabbitMQ 3's shutdown.
#[derive(Clone, Copy, PartialEq)]
pub enum RabbitMqApi {
    On,
    Off,
}

pub struct RabbitMqUrls {
    pub amqp: String,
    pub api: Option<String>,
}

pub async fn start(folder: &Folder, programs: &Programs, api: RabbitMqApi) -> Result<RabbitMqUrls> {
    let epmd_port = start_epmd(folder, programs).await?;
    let home = folder.subfolder("rabbitmq")?;
    let password = folder.secret("rabbitmq")?;
    let amqp_port = ports::choose(folder, "amqp")?;
    let api_port =
        (api == RabbitMqApi::On).then(|| ports::choose(folder, "rabbitmq-api")).transpose()?;
    let mut config = format!(
        "listeners.tcp.1 = 127.0.0.1:{amqp_port}\n\
         log.console.level = warning\n\
         default_user = rushcart\n\
         default_pass = {password}\n"
    );
    let mut plugins = "[].\n";
    if let Some(port) = api_port {
        plugins = "[rabbitmq_management].\n";
        config += &format!(
            "management.tcp.ip = 127.0.0.1\n\
             management.tcp.port = {port}\n\
             management_agent.disable_metrics_collector = true\n"
        );
    }
    write_private(&home.join("rabbitmq.conf"), &config)?;
    write_private(&home.join("enabled_plugins"), plugins)?;
    write_private(&home.join(".erlang.cookie"), &folder.secret("erlang")?)?;

    // RabbitMQ hangs at boot if its folder's path has special characters, as in `shop's [x]`. On
    // Linux we avoid that by naming the folder `/proc/self/cwd`.
    let alias = if cfg!(target_os = "linux") { Path::new("/proc/self/cwd") } else { &home };
    // The script looks for `erl` on PATH, and `erl` lies beside `epmd`.
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::split_paths(&path).chain(iter::once(programs.epmd.with_file_name("")));
    let mut rabbitmq = process::command(&programs.rabbitmq);
    rabbitmq
        .arg("-noinput")
        .current_dir(&home)
        .envs(ENVIRONMENT.iter().copied())
        .envs(PATHS.iter().map(|(name, file)| (name, alias.join(file))))
        .env("HOME", alias)
        .env("PATH", env::join_paths(path)?)
        .env("ERL_EPMD_PORT", epmd_port.to_string())
        .env("RABBITMQ_DIST_PORT", ports::choose(folder, "erlang")?.to_string());
    // Opening the AMQP port is the last step of the boot.
    let connect = async || TcpStream::connect((Ipv4Addr::LOCALHOST, amqp_port)).await;
    SERVER.spawn(folder, rabbitmq)?.wait_until_ready(connect).await?;

    Ok(RabbitMqUrls {
        amqp: format!("amqp://rushcart:{password}@127.0.0.1:{amqp_port}/%2f"),
        api: api_port.map(|port| format!("http://rushcart:{password}@127.0.0.1:{port}/api")),
    })
}

/// Starts epmd, and returns its port. If Erlang started it, it would be a daemon that listens on
/// every interface and outlives the node.
async fn start_epmd(folder: &Folder, programs: &Programs) -> Result<u16> {
    // The last epmd is still running if RabbitMQ has crashed.
    EPMD.stop(folder).await?;
    let port = ports::choose(folder, "epmd")?;
    let mut epmd = process::command(&programs.epmd);
    epmd.args(["-address", "127.0.0.1", "-port", &port.to_string()]);
    let connect = async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await;
    EPMD.spawn(folder, epmd)?.wait_until_ready(connect).await?;
    Ok(port)
}
