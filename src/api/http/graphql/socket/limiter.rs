//! Bounds the sockets that are open at once, in all and from one address.

use std::{collections::HashMap, net::IpAddr, sync::Arc};

use axum::http::StatusCode;
use parking_lot::Mutex;

use crate::{
    api::{http::graphql::reply::RequestFailure, state::Config},
    infra::rate_limit::network_of,
};

/// One address may hold at most `max_sockets` divided by this.
const PER_ADDRESS_DIVISOR: usize = 10;

pub struct SocketLimiter {
    max_total: usize,
    max_per_address: usize,
    open: Arc<Mutex<OpenSockets>>,
}

#[derive(Default)]
struct OpenSockets {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// The right to keep one socket open. It is released when dropped.
pub struct SocketPermit {
    address: IpAddr,
    open: Arc<Mutex<OpenSockets>>,
}

impl SocketLimiter {
    pub fn new(config: &Config) -> Self {
        let max_total = config.max_sockets;
        let max_per_address =
            if config.rate_limits { max_total.div_ceil(PER_ADDRESS_DIVISOR) } else { max_total };
        Self { max_total, max_per_address, open: Arc::default() }
    }

    pub fn acquire(&self, address: IpAddr) -> Result<SocketPermit, RequestFailure> {
        let address = network_of(address);
        let mut open = self.open.lock();
        if open.total >= self.max_total {
            let message = "This server has no room for another socket.";
            return Err(RequestFailure::http(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        let held = open.by_address.entry(address).or_default();
        if *held >= self.max_per_address {
            let message = format!("This address already has {held} sockets open.");
            return Err(RequestFailure::http(StatusCode::TOO_MANY_REQUESTS, message));
        }
        *held += 1;
        open.total += 1;
        Ok(SocketPermit { address, open: self.open.clone() })
    }
}

impl Drop for SocketPermit {
    fn drop(&mut self) {
        let mut open = self.open.lock();
        open.total -= 1;
        let held = open.by_address.remove(&self.address).unwrap_or(0);
        if held > 1 {
            open.by_address.insert(self.address, held - 1);
        }
    }
}
