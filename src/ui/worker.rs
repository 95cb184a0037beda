//! Work that happens off the thread that paints. A finished job asks for a repaint, so nothing polls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::scans::Scans;
use crate::model::Progress;
use crate::query::Pools;
use crate::remote::Size;

/// The job panicked. The panic has been printed; the window lives on.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("traceanalyzer met a bug of its own; the details are in the terminal")]
pub struct Crashed;

#[derive(Clone)]
pub struct Workers {
    context: egui::Context,
    running: Arc<AtomicUsize>,
    started: Arc<AtomicUsize>,
    pub scans: Scans,
    pub pools: Arc<Pools>,
}

impl Workers {
    pub fn new(context: &egui::Context) -> Self {
        Self {
            context: context.clone(),
            running: Arc::default(),
            started: Arc::default(),
            scans: Scans::default(),
            pools: Arc::default(),
        }
    }

    /// The same workers, with scans that are shown and cancelled apart from all others.
    pub fn with_own_scans(&self) -> Self {
        Self { scans: Scans::default(), ..self.clone() }
    }

    /// Each job has a thread of its own, so a slow one never holds up a quick one.
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        let (sender, receiver) = mpsc::channel();
        let Self { context, running, .. } = self.clone();
        running.fetch_add(1, SeqCst);
        self.started.fetch_add(1, SeqCst);
        std::thread::spawn(move || {
            if sender.send(catch_unwind(AssertUnwindSafe(work)).map_err(|_| Crashed)).is_ok() {
                context.request_repaint();
            }
            running.fetch_sub(1, SeqCst);
        });
        Job(receiver)
    }

    /// How many jobs there have been.
    pub fn started(&self) -> usize {
        self.started.load(SeqCst)
    }

    pub fn are_idle(&self) -> bool {
        self.running.load(SeqCst) == 0
    }
}

/// Dropping a job discards its result.
pub struct Job<T>(mpsc::Receiver<Result<T, Crashed>>);

impl<T> Job<T> {
    pub fn finished(&self) -> Option<Result<T, Crashed>> {
        self.0.try_recv().ok()
    }
}

/// One try at answering a question.
#[derive(Clone)]
pub struct Attempt {
    pub progress: Arc<Progress>,
    pub size: Size,
    /// Where the user can cancel or resume it.
    pub scans: Scans,
}

/// The answer to a question that keeps changing. One job runs at a time; when it ends, the newest question
/// is the next, and those in between are never asked. A scan for an outdated question is cut short.
pub struct Latest<Q, A> {
    answered: Option<(Q, A)>,
    asked: Option<Q>,
    running: Option<Running<A>>,
    /// What the job for `asked` was allowed, if it was cut short.
    cut_short: Option<Size>,
    size: Size,
    /// That of the last job, if the user cancelled it or its answer was too large. [`Scans`] offers Resume while it is kept.
    cancelled: Option<Arc<Progress>>,
}

struct Running<A> {
    job: Job<Option<A>>,
    progress: Arc<Progress>,
    size: Size,
    started: Instant,
    is_outdated: bool,
}

impl<Q, A> Default for Latest<Q, A> {
    fn default() -> Self {
        Self { answered: None, asked: None, running: None, cut_short: None, size: Size::Any, cancelled: None }
    }
}

impl<A> Drop for Running<A> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl<Q: Clone + PartialEq + Send + 'static, A: Send + 'static> Latest<Q, A> {
    /// Call this each frame. A question that `work` fails to answer is not asked again.
    pub fn ask(
        &mut self,
        workers: &Workers,
        question: &Q,
        work: impl FnOnce(&Q, Attempt) -> Option<A> + Send + 'static,
    ) -> &Self {
        /// Shorter scans are left to finish, so that a pan shows something on its way.
        const PATIENCE: Duration = Duration::from_millis(100);
        if let Some(running) = &mut self.running {
            if let Some(outcome) = running.job.finished() {
                let answer = outcome.ok().flatten();
                if answer.is_none() && running.is_outdated {
                    self.cut_short = Some(running.size);
                } else {
                    let was_cancelled = answer.is_none() && running.progress.check().is_err();
                    self.cancelled = was_cancelled.then(|| running.progress.clone());
                    self.answered = self.asked.clone().zip(answer);
                }
                self.running = None;
            } else if self.asked.as_ref() != Some(question) && running.started.elapsed() > PATIENCE {
                running.is_outdated = true;
                running.progress.cancel();
            }
        }
        let is_resumed = self.cancelled.as_ref().is_some_and(|progress| !workers.scans.holds_back(progress));
        if self.running.is_none()
            && (self.asked.as_ref() != Some(question) || self.cut_short.is_some() || is_resumed)
        {
            let size = if is_resumed {
                Size::Any
            } else {
                self.cut_short.filter(|&it| it == Size::Any).unwrap_or(self.size)
            };
            (self.asked, self.cancelled, self.cut_short) = (Some(question.clone()), None, None);
            let (question, progress) = (question.clone(), workers.scans.add());
            let attempt = Attempt { progress: progress.clone(), size, scans: workers.scans.clone() };
            let job = workers.start(move || work(&question, attempt));
            self.running = Some(Running { job, progress, size, started: Instant::now(), is_outdated: false });
        }
        self
    }

    /// A long list of a remote trace waits for the user, if the next question is the last one but for its window.
    pub fn spare_the_link(&mut self, is_only_moved: impl FnOnce(&Q) -> bool) -> &mut Self {
        self.size =
            if self.asked.as_ref().is_some_and(is_only_moved) { Size::WithinBudget } else { Size::Any };
        self
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.is_some()
    }

    /// The last answer with its question, which may be an earlier one.
    pub fn last(&self) -> Option<(&Q, &A)> {
        self.answered.as_ref().map(|(question, answer)| (question, answer))
    }

    pub fn answer_to(&self, question: &Q) -> Option<&A> {
        self.last().filter(|(answered, _)| *answered == question).map(|(_, answer)| answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_question_wins_and_nobody_waits() {
        let workers = Workers::new(&egui::Context::default());
        let mut latest = Latest::<u32, u32>::default();
        let (release, gate) = mpsc::channel::<()>();
        latest.ask(&workers, &1, move |_, _| gate.recv().ok().map(|()| 10));
        latest.ask(&workers, &2, |_, _| unreachable!("2 is superseded before 1 is answered"));
        assert_eq!(latest.last(), None);

        release.send(()).unwrap();
        let mut seen = Vec::new();
        while latest.answer_to(&3).is_none() {
            seen.extend(latest.ask(&workers, &3, |_, _| Some(30)).last().map(|(_, answer)| *answer));
            seen.dedup();
            std::thread::yield_now();
        }
        assert_eq!(seen, [10, 30]);
    }
}
