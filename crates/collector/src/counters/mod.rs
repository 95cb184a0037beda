//! The operating system's counters, which one thread on each node samples.

mod totals;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use totals::Totals;
use trace_format::{Definition, Event};

use crate::session::{self, Session};
use crate::settings::Settings;
use crate::thread::Held;
use crate::{guest, output};

/// Names and units, in the order of [`Totals::rates_since`].
const SYSTEM: [(&str, &str); 5] =
    [("cpu_usr", "%"), ("cpu_sys", "%"), ("cpu_idle", "%"), ("disk_io", "KB/s"), ("net_io", "KB/s")];

/// Gives a counter, the system's or the program's, its number in the trace.
pub fn define(name: &str, unit: &str) -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let id = COUNT.fetch_add(1, Relaxed);
    output::define(Definition::Counter { id, name: name.into(), unit: unit.into() });
    id
}

pub fn are_wanted(settings: &Settings) -> bool {
    SYSTEM.iter().any(|(name, _)| settings.wants_counter(name) == Some(true))
}

pub fn start_sampling(session: &'static Session) {
    if let Err(error) = guest::spawn("traceanalyzer", || _ = sample(session)) {
        guest::say(format_args!("rank {} cannot start a thread for COUNTER: {error}", session.rank));
    }
}

/// Ends with the recording.
fn sample(Session { settings, plan, .. }: &Session) -> Option<()> {
    let ids =
        SYSTEM.map(|(name, unit)| (settings.wants_counter(name) == Some(true)).then(|| define(name, unit)));
    let mut thread = Held::take()?;
    output::define(Definition::Thread { id: thread.events.number(), name: "System counters".into() });
    let mut before = Totals::read();
    loop {
        std::thread::sleep(settings.counter_period);
        session::is_recording().then_some(())?;
        let (now, ticks) = (Totals::read(), thread.events.read_clock());
        // Past the gate, whose marks for gaps would make this look like one of the program's threads.
        if plan.records_at(ticks) {
            for (counter, value) in
                ids.iter().zip(now.rates_since(&before)).filter_map(|(id, rate)| id.zip(rate))
            {
                thread.events.timed(ticks, Event::Sample { counter, value });
            }
        }
        before = now;
    }
}
