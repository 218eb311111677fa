//! How each fault is injected and healed. Faults of an instance strike the first one.

use std::fs;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::fault::Fault::{self, *};
use super::replica::{Replica, ask_redis};
use super::standby::Standby;
use super::traffic::Traffic;
use crate::deployment::{clocks::wrong_clock, full_queue};
use crate::support::Server::{Postgres, RabbitMq, Redis};
use crate::support::*;

/// How late the replies of a slow server come.
const LATENCY: Duration = Duration::from_millis(20);

/// Injects and heals faults, and holds everything that they act on.
pub struct Injector<'a> {
    pub servers: &'a OwnServers,
    pub app: &'a TestApp,
    pub traffic: &'a Traffic<'a>,
}

/// A fault that is ready to strike, with the second server that a failover needs.
pub struct PreparedFault {
    fault: Fault,
    standby: Option<Standby>,
    replica: Option<Replica>,
}

impl Injector<'_> {
    /// Does the set-up that is slow or needs every server up, so that [`Self::inject`] is quick.
    pub async fn prepare(&self, fault: Fault) -> PreparedFault {
        let Self { servers, app, traffic } = *self;
        let mut prepared = PreparedFault { fault, standby: None, replica: None };
        match fault {
            InstanceClockAhead => self.restart_with_wrong_clock("+60s").await,
            InstanceClockBehind => self.restart_with_wrong_clock("-60s").await,
            PostgresSwitchover => {
                prepared.standby =
                    Some(traffic.throttle_during(Standby::start(servers, app)).await);
            }
            RedisReplicaPromoted => prepared.replica = Some(Replica::start(app).await),
            _ => {}
        }
        prepared
    }

    pub async fn inject(&self, prepared: &PreparedFault) {
        let Self { servers, app, traffic } = *self;
        if let Some(effect) = prepared.fault.effect() {
            traffic.note_fault(effect);
        }
        match prepared.fault {
            InstanceClockAhead | InstanceClockBehind => {}
            InstanceKilled => app.instance.kill().await,
            InstanceStopped => self.stop_instance().await,

            PostgresCrashes => servers.kill(Postgres).await,
            PostgresSilent => app.proxy(Postgres).freeze(),
            PostgresConnectionsCut => {
                let cut = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                           WHERE application_name = 'rushcart'";
                assert!(app.count(cut).await > 0);
            }
            PostgresRepliesLost => app.proxy(Postgres).lose_replies_to("COMMIT"),
            PostgresSlow => app.proxy(Postgres).delay_replies(LATENCY),
            PostgresSwitchover => Standby::demote_primary(app).await,
            PostgresStandbyLost => Standby::require_missing_standby(app).await,

            RabbitMqKilled => servers.kill(RabbitMq).await,
            RabbitMqAlarm => self.set_rabbitmq_memory_limit("0").await,
            RabbitMqLosesData => {
                servers.kill(RabbitMq).await;
                fs::remove_dir_all(servers.home(RabbitMq).join("data")).unwrap();
            }
            // Every work message has the field `version`.
            RabbitMqRepliesLost => app.proxy(RabbitMq).lose_replies_to("version"),
            RabbitMqSlow => app.proxy(RabbitMq).delay_replies(LATENCY),
            GarbageInEachQueue => self.publish_garbage().await,
            EventQueueFull => full_queue::bind(app).await,

            RedisFrozen => servers.signal(Redis, Signal::SIGSTOP),
            RedisFull => self.set_redis_memory_limit("1").await,
            RedisRepliesLost => app.proxy(Redis).lose_replies_to("EVALSHA"),
            RedisSlow => app.proxy(Redis).delay_replies(LATENCY),
            RedisKilled => servers.kill(Redis).await,
            RedisFlushed => {
                ask_redis(app, &["FLUSHALL"]).await;
            }
            RedisFromOldSnapshot => self.kill_redis_and_put_old_files_back().await,
            RedisReplicaPromoted => {
                let replica = prepared.replica.as_ref().unwrap();
                replica.stop_replicating().await;
                traffic.wait_for_more_answers().await;
                replica.take_over(app);
            }
        }
    }

    pub async fn heal(&self, prepared: PreparedFault) {
        let Self { servers, app, traffic } = *self;
        match prepared.fault {
            InstanceKilled | InstanceStopped | InstanceClockAhead | InstanceClockBehind => {
                app.instance.restart().await;
            }

            PostgresCrashes => self.revive_postgres().await,
            PostgresSilent | PostgresRepliesLost | PostgresSlow => app.proxy(Postgres).restore(),
            PostgresConnectionsCut => {}
            PostgresSwitchover => {
                let standby = prepared.standby.unwrap();
                standby.promote(app).await;
                traffic.write_through_each_instance().await;
                standby.fail_back(servers, app).await;
                self.revive_postgres().await;
            }
            PostgresStandbyLost => Standby::require_no_standby(app).await,

            RabbitMqKilled | RabbitMqLosesData => {
                traffic.throttle_during(servers.revive(RabbitMq)).await
            }
            RabbitMqAlarm => self.set_rabbitmq_memory_limit("0.4").await,
            RabbitMqRepliesLost | RabbitMqSlow => app.proxy(RabbitMq).restore(),
            GarbageInEachQueue => {
                let queues = app.queues().await.len() as i64;
                let dead_letters =
                    "SELECT count(DISTINCT queue) FROM dead_letters WHERE body = 'garbage'";
                eventually_eq(async || app.count(dead_letters).await, queues).await;
            }
            EventQueueFull => full_queue::delete(app).await,

            RedisFrozen => servers.signal(Redis, Signal::SIGCONT),
            RedisFull => self.set_redis_memory_limit("0").await,
            RedisRepliesLost | RedisSlow => app.proxy(Redis).restore(),
            RedisKilled | RedisFromOldSnapshot => {
                servers.revive(Redis).await;
                app.add_restricted_redis_user().await;
            }
            RedisFlushed => {}
            RedisReplicaPromoted => prepared.replica.unwrap().fail_back(app).await,
        }
    }

    async fn restart_with_wrong_clock(&self, offset: &str) {
        self.app.instance.restart_with(wrong_clock(offset).await).await;
        self.traffic.wait_for_visits_per_shopper(1).await;
    }

    /// Stops the instance with SIGTERM, and counts the requests that break during its shutdown.
    async fn stop_instance(&self) {
        let caller = &self.traffic.caller;
        let broken_before = caller.broken.get();
        assert!(self.app.instance.terminate().await.success());
        let broken = caller.broken.get() - broken_before;
        caller.broken_during_shutdown.update(|count| count + broken);
    }

    async fn revive_postgres(&self) {
        self.servers.revive(Postgres).await;
        // Postgres listens while it recovers, and refuses every statement until it has.
        let migrates = async || self.app.run(&["migrate"]).await.status.success();
        eventually("Postgres to recover", migrates).await;
    }

    /// RabbitMQ blocks publishers while it uses more than this share of the machine's memory.
    async fn set_rabbitmq_memory_limit(&self, share: &str) {
        self.traffic
            .throttle_during(self.servers.rabbitmqctl(&["set_vm_memory_high_watermark", share]))
            .await;
    }

    async fn publish_garbage(&self) {
        let connection = self.app.rabbitmq().await;
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        for queue in self.app.queues().await {
            let publish = channel.basic_publish(
                "".into(),
                queue.into(),
                Default::default(),
                b"garbage",
                Default::default(),
            );
            let confirmation = publish.await.unwrap();
            confirmation.await.unwrap();
        }
    }

    /// Sets Redis's `maxmemory`, where 0 means no limit.
    async fn set_redis_memory_limit(&self, bytes: &str) {
        ask_redis(self.app, &["CONFIG", "SET", "maxmemory", bytes]).await;
    }

    /// Simulates a restore from an old snapshot: copies Redis's files, lets it take more writes,
    /// kills it, and puts the copy back.
    async fn kill_redis_and_put_old_files_back(&self) {
        let home = self.servers.home(Redis);
        let snapshot = home.with_extension("old");
        self.servers.signal(Redis, Signal::SIGSTOP);
        let copied = Command::new("cp").arg("-R").args([&home, &snapshot]).status().unwrap();
        assert!(copied.success());
        self.servers.signal(Redis, Signal::SIGCONT);

        self.traffic.wait_for_more_answers().await;

        self.servers.kill(Redis).await;
        fs::remove_dir_all(&home).unwrap();
        fs::rename(snapshot, home).unwrap();
    }
}
