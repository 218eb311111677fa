//! A loopback TCP proxy that makes a server seem a network away.
//!
//! Replies wait for the whole round trip and requests not at all, which a client cannot tell from
//! half each way. Bytes keep their order, and pipelined replies wait side by side. It uses threads
//! because Tokio's timer counts in whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use url::Url;

/// Returns the URL by which the same server is `round_trip` further away.
pub fn distant(mut url: Url, round_trip: Duration) -> Url {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let server_port = url.port().unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(&client, server_port, round_trip));
        }
    });
    url
}

fn relay(mut client: &TcpStream, server_port: u16, round_trip: Duration) -> io::Result<()> {
    let mut server = &TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (hold, held) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|scope| {
        scope.spawn(move || {
            read_each(server, |reply| hold.send((Instant::now() + round_trip, reply.to_vec())));
        });
        scope.spawn(move || {
            for (due, reply) in held {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                if client.write_all(&reply).is_err() {
                    break;
                }
            }
            client.shutdown(Shutdown::Both)
        });
        read_each(client, |request| server.write_all(request));
        server.shutdown(Shutdown::Both)
    })
}

/// Ends when the stream does, or when `pass_on` fails.
fn read_each<E>(mut stream: &TcpStream, mut pass_on: impl FnMut(&[u8]) -> Result<(), E>) {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = stream.read(&mut buffer)
        && pass_on(&buffer[..length]).is_ok()
    {}
}

/// Returns the median time in which the Postgres at `url` answers an empty query.
pub async fn measured_round_trip(url: &Url) -> Duration {
    let (postgres, connection) =
        tokio_postgres::connect(url.as_str(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let mut times = Vec::new();
    for _ in 0..101 {
        let began = Instant::now();
        postgres.batch_execute("").await.unwrap();
        times.push(began.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}
