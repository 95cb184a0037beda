//! The end beside the window.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::address::Address;
use super::questions::Question;
use super::ssh::{Route, Ssh};
use super::wire::{self, Failure, Order, Parcel, Reply, Size, Ticket};
use crate::model::{Progress, printable};
use crate::query::Catalog;

/// A server at work reports several times a second.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// For the answers to a move. That leaves room for the requests, and for what ssh adds.
const BYTES_OF_A_MOVE: usize = 180_000;

/// Dropping it ends the server, whose input then ends.
pub struct RemoteTrace {
    catalog: Arc<Catalog>,
    connection: Connection,
    percent_of_budgets: AtomicU8,
}

impl RemoteTrace {
    /// `name` is what the user calls the trace.
    pub fn open(name: &Path, address: &Address, route: &Route, progress: &Progress) -> Result<Self, Failure> {
        progress.begin("Connecting; ssh may be asking something in the terminal", 0.0..0.0, 0);
        let connection = Connection::start(address, route)?;
        let catalog: Catalog =
            connection.exchange(Order::Open { path: address.path.clone() }, progress)?.open()?;
        Ok(Self {
            catalog: Arc::new(Catalog { path: name.to_owned(), ..catalog }),
            connection,
            percent_of_budgets: 100.into(),
        })
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// `budgets` is the sum of those of the questions that a move asks.
    pub fn share_among(&self, budgets: usize) {
        self.percent_of_budgets.store((100 * BYTES_OF_A_MOVE / budgets.max(BYTES_OF_A_MOVE)) as u8, Relaxed);
    }

    pub fn ask<Q: Question>(
        &self,
        request: &Q,
        size: Size,
        progress: &Progress,
    ) -> Result<Q::Answer, Failure> {
        let (request, percent) = (Parcel::of(request)?, self.percent_of_budgets.load(Relaxed));
        self.connection
            .exchange(Order::Ask { kind: Q::KIND.into(), request, size, percent }, progress)?
            .open()
    }
}

struct Connection {
    link: Arc<Link>,
    /// To a thread that writes them, so that a link that has stalled holds up nobody.
    orders: Sender<(Ticket, Order)>,
    tickets: AtomicU64,
}

struct Link {
    host: String,
    ssh: Ssh,
    /// `None` once the link is down.
    waiting: Mutex<Option<HashMap<Ticket, Sender<Reply>>>>,
    why_down: OnceLock<String>,
    is_greeted: AtomicBool,
    bytes_heard: AtomicU64,
}

impl Connection {
    fn start(address: &Address, route: &Route) -> Result<Self, Failure> {
        let (ssh, input, output) = Ssh::start(route, address)?;
        let link = Arc::new(Link {
            host: address.host.clone(),
            ssh,
            waiting: Mutex::new(Some(HashMap::new())),
            why_down: OnceLock::new(),
            is_greeted: false.into(),
            bytes_heard: 0.into(),
        });
        let (orders, to_write) = mpsc::channel();
        let writing = link.clone();
        thread::spawn(move || writing.write_orders(input, to_write));
        let (listening, command) = (link.clone(), route.command.clone());
        thread::spawn(move || {
            listening.go_down(listening.listen(output, &command));
            listening.ssh.reap();
        });
        Ok(Self { link, orders, tickets: 0.into() })
    }

    fn exchange(&self, order: Order, progress: &Progress) -> Result<Parcel, Failure> {
        let (link, ticket) = (&*self.link, Ticket(self.tickets.fetch_add(1, Relaxed)));
        let (sender, replies) = mpsc::channel();
        // On a link that is down the sender is dropped here, which ends the wait below.
        link.waiting.lock().unwrap().as_mut().map(move |waiting| waiting.insert(ticket, sender));
        let _ = self.orders.send((ticket, order));
        let mut heard = (link.bytes_heard.load(Relaxed), Instant::now());
        loop {
            match replies.recv_timeout(Duration::from_millis(20)) {
                Ok(Reply::Done(outcome)) => return outcome,
                Ok(Reply::Progress { stage, fraction }) => {
                    progress.begin(printable(&stage).into_owned(), fraction..fraction, 0);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::of(link.why_down.get().expect("it is set first")));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if progress.check().is_err() {
                let _ = self.orders.send((ticket, Order::Cancel));
                return Err(Failure::Cancelled);
            }
            let bytes = link.bytes_heard.load(Relaxed);
            // Before the greeting, the user may be looking for their second factor.
            if bytes != heard.0 || !link.is_greeted.load(Relaxed) {
                heard = (bytes, Instant::now());
            } else if heard.1.elapsed() > LONGEST_SILENCE {
                let seconds = LONGEST_SILENCE.as_secs();
                link.go_down(format!("the connection to {} has been silent for {seconds} s", link.host));
                link.ssh.stop();
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // It may be waiting for a password, and would not notice that its input ends.
        if !self.link.is_greeted.load(Relaxed) {
            self.link.ssh.stop();
        }
    }
}

impl Link {
    fn write_orders(&self, mut input: ChildStdin, orders: mpsc::Receiver<(Ticket, Order)>) {
        // The listener tells why it fails.
        let _ = orders.into_iter().try_for_each(|(ticket, order)| wire::send(&mut input, ticket, &order));
        drop(input);
        // The server ends with its input, unless the link has stalled.
        thread::sleep(LONGEST_SILENCE);
        if self.why_down.get().is_none() {
            self.ssh.stop();
        }
    }

    /// Hands out replies for as long as there are any, and returns why there are no more.
    fn listen(&self, output: ChildStdout, command: &str) -> String {
        let (host, mut output) = (&self.host, BufReader::new(Counted(output, &self.bytes_heard)));
        match wire::await_greeting(&mut output) {
            Some(version) if version == wire::VERSION => self.is_greeted.store(true, Relaxed),
            Some(version) => {
                let ours = wire::VERSION;
                return format!(
                    "the traceanalyzer on {host} is version {version}, and this one {ours}; they must be alike"
                );
            }
            None => return self.why_ungreeted(command),
        }
        loop {
            match wire::receive(&mut output) {
                Ok((ticket, reply)) => self.deliver(ticket, reply),
                Err(error) if error.kind() == ErrorKind::InvalidData => return error.to_string(),
                Err(_) => return format!("the connection to {host} was lost.{}", self.ssh.last_words().1),
            }
        }
    }

    fn deliver(&self, ticket: Ticket, reply: Reply) {
        let mut waiting = self.waiting.lock().unwrap();
        let Some(waiting) = waiting.as_mut() else { return };
        let is_last = matches!(reply, Reply::Done(_));
        if waiting.get(&ticket).is_some_and(|asker| asker.send(reply).is_err() || is_last) {
            waiting.remove(&ticket);
        }
    }

    fn why_ungreeted(&self, command: &str) -> String {
        /// The exit code of `ssh` for a failure of its own.
        const NOT_CONNECTED: i32 = 255;
        let (host, (code, words)) = (&self.host, self.ssh.last_words());
        match code {
            Some(NOT_CONNECTED) => format!("cannot connect to {host}.{words}"),
            _ => format!(
                "cannot start traceanalyzer on {host} with `{command}`: it is missing there or too old, or login \
                 scripts print over 1 MiB. Install it, \
                 or give another command, such as `module load traceanalyzer && traceanalyzer`.{words}"
            ),
        }
    }

    fn go_down(&self, why: String) {
        self.why_down.get_or_init(|| why);
        *self.waiting.lock().unwrap() = None;
    }
}

/// A long answer on a slow link is no silence.
struct Counted<'a>(ChildStdout, &'a AtomicU64);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Relaxed))
    }
}
