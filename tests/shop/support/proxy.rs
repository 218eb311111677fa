//! A loopback TCP proxy, with which one test simulates an outage of a server that other tests
//! share.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// What the proxy does at present. Every connection watches it.
#[derive(Clone, Copy, Default)]
struct State {
    server_port: u16,
    reply_delay: Duration,
    refusing: bool,
    holding_requests: bool,
    holding_replies: bool,
    losing_replies_to: Option<&'static str>,
    /// The number of cuts so far. A counter lets a connection notice a cut that was restored at
    /// once.
    cuts: u32,
}

pub struct Proxy {
    port: u16,
    state: watch::Sender<State>,
    _listener: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (state, watcher) = watch::channel(State { server_port, ..State::default() });
        let accept = async move {
            while let Ok((client, _)) = listener.accept().await {
                let at_accept = *watcher.borrow();
                if !at_accept.refusing {
                    tokio::spawn(relay(client, at_accept, watcher.clone()));
                }
            }
        };
        Self { port, state, _listener: AbortOnDropHandle::new(tokio::spawn(accept)) }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Acts like a crash. Open connections close and lose what was held, and new ones close at once.
    pub fn cut(&self) {
        self.state.send_modify(|state| {
            state.refusing = true;
            state.cuts += 1;
        });
    }

    /// Acts like a hung server. Connections stay open, and nothing passes until [`Self::restore`].
    pub fn freeze(&self) {
        self.hold_replies();
        self.state.send_modify(|state| state.holding_requests = true);
    }

    /// Commands still run, but their replies wait. A [`Self::cut`] then loses them.
    pub fn hold_replies(&self) {
        self.state.send_modify(|state| state.holding_replies = true);
    }

    /// Loses the reply to one in four commands that contain `text`, or whose reply does: the server
    /// runs the command, and the proxy closes the connection instead of forwarding the reply.
    ///
    /// A prepared statement is sent without its text, but Postgres names its command in the reply.
    pub fn lose_replies_to(&self, text: &'static str) {
        self.state.send_modify(|state| state.losing_replies_to = Some(text));
    }

    pub fn delay_replies(&self, delay: Duration) {
        self.state.send_modify(|state| state.reply_delay = delay);
    }

    /// Acts like a DNS change: new connections go to this port, and open ones stay where they are.
    pub fn point_to(&self, server_port: u16) {
        self.state.send_modify(|state| state.server_port = server_port);
    }

    /// Ends every simulated fault, but does not undo [`Self::point_to`].
    pub fn restore(&self) {
        self.state.send_modify(|state| {
            *state = State { server_port: state.server_port, cuts: state.cuts, ..State::default() }
        });
    }
}

/// Carries one connection's bytes both ways, until either side closes it or the proxy is cut.
async fn relay(
    mut client: TcpStream,
    at_accept: State,
    state: watch::Receiver<State>,
) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, at_accept.server_port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();

    let loses_next_reply = AtomicBool::new(false);
    let is_unlucky = |bytes: &[u8]| {
        let is_in_bytes = |text| String::from_utf8_lossy(bytes).contains(text);
        state.borrow().losing_replies_to.is_some_and(is_in_bytes) && rand::random_ratio(1, 4)
    };
    let judge_request = |bytes: &[u8]| {
        if is_unlucky(bytes) {
            loses_next_reply.store(true, Relaxed);
        }
        Verdict::Pass { delay: Duration::ZERO }
    };
    let judge_reply = |bytes: &[u8]| {
        if loses_next_reply.load(Relaxed) || is_unlucky(bytes) {
            Verdict::Close
        } else {
            Verdict::Pass { delay: state.borrow().reply_delay }
        }
    };
    let holds_requests = |state: &State| state.holding_requests;
    let holds_replies = |state: &State| state.holding_replies;
    let requests = pump(from_client, to_server, state.clone(), holds_requests, judge_request);
    let replies = pump(from_server, to_client, state.clone(), holds_replies, judge_reply);

    let mut cut_watcher = state.clone();
    tokio::select! {
        biased;
        _ = cut_watcher.wait_for(|state| state.cuts != at_accept.cuts) => Ok(()),
        outcome = requests => outcome,
        outcome = replies => outcome,
    }
}

/// What becomes of some bytes that the proxy has read.
enum Verdict {
    Pass { delay: Duration },
    Close,
}

/// Carries the bytes of one direction.
async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut state: watch::Receiver<State>,
    is_held: fn(&State) -> bool,
    judge: impl Fn(&[u8]) -> Verdict,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let length = from.read(&mut buffer).await?;
        let proxy_is_gone = state.wait_for(|state| !is_held(state)).await.is_err();
        if proxy_is_gone || length == 0 {
            return Ok(());
        }
        match judge(&buffer[..length]) {
            Verdict::Close => return Ok(()),
            Verdict::Pass { delay: Duration::ZERO } => {}
            Verdict::Pass { delay } => tokio::time::sleep(delay).await,
        }
        to.write_all(&buffer[..length]).await?;
    }
}
