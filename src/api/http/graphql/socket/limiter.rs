//! Bounds the sockets that are open at once, and their subscriptions, in all and from one address.

use std::{collections::HashMap, net::IpAddr, sync::Arc};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use crate::{
    api::state::AppState,
    infra::{
        rate_limit::network_of,
        stats::{Counter, Metric, WatcherCap},
    },
};

/// One address may hold the instance's maximum divided by this.
const PER_ADDRESS_DIVISOR: usize = 10;
/// An instance runs this many subscriptions for each socket that it may hold.
const SUBSCRIPTIONS_PER_SOCKET: usize = 5;

pub struct Limiters {
    pub sockets: Arc<Limiter>,
    pub subscriptions: Arc<Limiter>,
}

pub struct Limiter {
    max_total: usize,
    max_per_address: usize,
    held: Mutex<Held>,
    gauge: Gauge,
    refused_for_instance: Counter,
    refused_for_address: Counter,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// Who has no room for another.
pub enum Full {
    Instance,
    Address { held: usize },
}

/// The right to keep one socket or subscription open. It is released when dropped.
pub struct Permit {
    address: IpAddr,
    limiter: Arc<Limiter>,
}

impl Limiters {
    pub fn new(app: &AppState) -> Self {
        let stats = &app.stats;
        let limiter = |max_total: usize, gauge: &Gauge, refusals: Metric| {
            let divisor = if app.config.rate_limits { PER_ADDRESS_DIVISOR } else { 1 };
            Arc::new(Limiter {
                max_total,
                max_per_address: max_total.div_ceil(divisor),
                held: Mutex::default(),
                gauge: gauge.clone(),
                refused_for_instance: stats.counter(refusals, WatcherCap::InstanceFull),
                refused_for_address: stats.counter(refusals, WatcherCap::AddressFull),
            })
        };
        let max_sockets = app.config.max_sockets;
        Self {
            sockets: limiter(max_sockets, &stats.open_sockets, Metric::SocketsRefused),
            subscriptions: limiter(
                max_sockets.saturating_mul(SUBSCRIPTIONS_PER_SOCKET),
                &stats.open_subscriptions,
                Metric::SubscriptionsRefused,
            ),
        }
    }
}

impl Limiter {
    pub fn acquire(self: &Arc<Self>, address: IpAddr) -> Result<Permit, Full> {
        let address = network_of(address);
        let mut held = self.held.lock();
        if held.total >= self.max_total {
            self.refused_for_instance.add(1);
            return Err(Full::Instance);
        }
        let by_address = held.by_address.entry(address).or_default();
        if *by_address >= self.max_per_address {
            self.refused_for_address.add(1);
            return Err(Full::Address { held: *by_address });
        }
        *by_address += 1;
        held.total += 1;
        self.gauge.inc();
        Ok(Permit { address, limiter: self.clone() })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut held = self.limiter.held.lock();
        held.total -= 1;
        self.limiter.gauge.dec();
        let by_address = held.by_address.remove(&self.address).unwrap_or(0);
        if by_address > 1 {
            held.by_address.insert(self.address, by_address - 1);
        }
    }
}
