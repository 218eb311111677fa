//! The shop's own webhook, to which Rushcart delivers events.
//!
//! It speaks HTTP by hand on threads of its own, so that it takes little of the machine and never
//! waits for the code that measures.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::support::*;

const TAKEN: &str = "HTTP/1.1 204 No Content\r\n\r\n";
const REFUSED: &str = "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n";

#[derive(Clone, Copy, Default)]
pub enum Behaviour {
    #[default]
    TakesAll,
    /// Answers one request in so many only after a while.
    Slow {
        one_in: usize,
        by: Duration,
    },
    RefusesAllButPayments,
}

#[derive(Default)]
struct Log {
    behaviour: Behaviour,
    requests: usize,
    taken: usize,
    /// When each `order.paid` was first taken, by its body, which every delivery of it shares.
    paid: HashMap<String, SystemTime>,
}

pub struct Receiver {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let receiver = Self { url, log: Arc::default() };
        let log = receiver.log.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let log = log.clone();
                thread::spawn(move || serve(&stream, &log));
            }
        });
        receiver
    }

    /// Sets how the receiver answers, and forgets all that it has received.
    pub fn reset(&self, behaviour: Behaviour) {
        *self.log.lock() = Log { behaviour, ..Log::default() };
    }

    /// How many deliveries have begun.
    pub fn requests(&self) -> usize {
        self.log.lock().requests
    }

    /// How many deliveries it has answered with success.
    pub fn taken(&self) -> usize {
        self.log.lock().taken
    }

    /// Waits for this many `order.paid` events, and returns when each came, by its order's id.
    pub async fn paid_orders(&self, count: usize) -> HashMap<String, SystemTime> {
        eventually("each order.paid", async || self.log.lock().paid.len() >= count).await;
        let events = self.log.lock().paid.clone();
        let by_order = HashMap::from_iter(events.iter().map(|(body, at)| {
            let event: Value = serde_json::from_str(body).unwrap();
            (event["data"]["order"].id().to_owned(), *at)
        }));
        assert_eq!(by_order.len(), events.len(), "an order was paid by two events");
        by_order
    }
}

fn serve(mut stream: &TcpStream, log: &Mutex<Log>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    while let Some(body) = read_request(&mut reader)? {
        let is_payment = body.contains(r#""order.paid""#);
        let (behaviour, number) = {
            let mut log = log.lock();
            log.requests += 1;
            (log.behaviour, log.requests)
        };
        match behaviour {
            Behaviour::Slow { one_in, by } if number % one_in == 0 => thread::sleep(by),
            Behaviour::RefusesAllButPayments if !is_payment => {
                stream.write_all(REFUSED.as_bytes())?;
                continue;
            }
            _ => {}
        }
        stream.write_all(TAKEN.as_bytes())?;
        let mut log = log.lock();
        log.taken += 1;
        if is_payment {
            log.paid.entry(body).or_insert_with(SystemTime::now);
        }
    }
    Ok(())
}

/// Returns the next request's body, or `None` once the connection has closed.
fn read_request(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let Some(length) = crate::request::content_length(&head) else { return Ok(None) };
    io::read_to_string(reader.take(length as u64)).map(Some)
}
