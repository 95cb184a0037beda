//! The end beside the trace: `traceanalyzer --serve`.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use super::questions;
use super::wire::{self, Failure, Order, Parcel, Reply, Ticket};
use crate::model::Progress;
use crate::query::{Catalog, Pools, Trace};

const PROGRESS_PERIOD: Duration = Duration::from_millis(200);

struct Server<W> {
    out: Mutex<W>,
    running: Mutex<HashMap<Ticket, Arc<Progress>>>,
    trace: OnceLock<Trace>,
    pools: Pools,
}

/// Answers the orders in `input` until that ends, and then gives up what is under way.
pub fn serve(mut input: impl Read, mut out: impl Write + Send) -> io::Result<()> {
    wire::greet(&mut out)?;
    let server = &Server {
        out: Mutex::new(out),
        running: Mutex::default(),
        trace: OnceLock::new(),
        pools: Pools::default(),
    };
    thread::scope(|scope| {
        let (_listening, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(PROGRESS_PERIOD) == Err(RecvTimeoutError::Timeout) {
                server.report_progress();
            }
        });
        let end = loop {
            match wire::receive(&mut input) {
                Ok((ticket, Order::Cancel)) => {
                    server.running.lock().unwrap().get(&ticket).into_iter().for_each(|it| it.cancel());
                }
                Ok((ticket, order)) => {
                    let progress = server.running.lock().unwrap().entry(ticket).or_default().clone();
                    let work = move || server.carry_out(ticket, &order, &progress);
                    if let Err(cause) = thread::Builder::new().spawn_scoped(scope, work) {
                        server.finish(
                            ticket,
                            Err(Failure::of(format!("the host allows no more threads: {cause}"))),
                        );
                    }
                }
                Err(error) => break error,
            }
        };
        server.running.lock().unwrap().values().for_each(|progress| progress.cancel());
        if end.kind() == ErrorKind::UnexpectedEof { Ok(()) } else { Err(end) }
    })
}

impl<W: Write + Send> Server<W> {
    fn carry_out(&self, ticket: Ticket, order: &Order, progress: &Progress) {
        let work = || match (order, self.trace.get()) {
            (Order::Open { path }, None) => self.open(path, progress),
            (Order::Ask { kind, request, size, percent }, Some(trace)) => {
                questions::answer(trace, kind, (request, *size, *percent), progress)
            }
            _ => Err(Failure::of("the connection serves one trace, which must be opened first")),
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| self.pools.run(work))).unwrap_or_else(|_| {
            Err(Failure::of("the remote traceanalyzer met a bug; the details are in the terminal"))
        });
        self.finish(ticket, outcome);
        if let (Order::Open { .. }, Some(trace)) =
            (order, self.trace.get().filter(|it| it.is_newly_indexed()))
        {
            crate::write::keep_new_sources(trace);
        }
    }

    fn finish(&self, ticket: Ticket, outcome: Result<Parcel, Failure>) {
        self.running.lock().unwrap().remove(&ticket);
        self.reply(ticket, &Reply::Done(outcome));
    }

    fn open(&self, path: &str, progress: &Progress) -> Result<Parcel, Failure> {
        // No shell has seen the path.
        let at_home = path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let trace = Trace::open(&at_home.unwrap_or_else(|| path.into()), progress).map_err(Failure::of)?;
        // The other end has its own name for it, and may be unable to hold ours.
        Parcel::of(&Catalog {
            path: PathBuf::new(),
            ..Catalog::clone(self.trace.get_or_init(|| trace).catalog())
        })
    }

    fn report_progress(&self) {
        let running = self.running.lock().unwrap().clone();
        for (ticket, progress) in running {
            let (stage, fraction) = progress.state();
            self.reply(ticket, &Reply::Progress { stage: stage.into(), fraction });
        }
    }

    /// If nobody listens any more, the input ends too.
    fn reply(&self, ticket: Ticket, reply: &Reply) {
        let _ = wire::send(&mut *self.out.lock().unwrap(), ticket, reply);
    }
}
