//! Work that happens off the thread that paints. A finished job asks for a repaint, so nothing polls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

/// The job panicked. The panic has been printed; the window lives on.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("traceanalyzer met a bug of its own; the details are in the terminal")]
pub struct Crashed;

#[derive(Clone)]
pub struct Workers {
    context: egui::Context,
    running: Arc<AtomicUsize>,
}

impl Workers {
    pub fn new(context: &egui::Context) -> Self {
        Self { context: context.clone(), running: Arc::default() }
    }

    /// Each job has a thread of its own, so a slow one never holds up a quick one.
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        let (sender, receiver) = mpsc::channel();
        let Self { context, running } = self.clone();
        running.fetch_add(1, SeqCst);
        std::thread::spawn(move || {
            if sender.send(catch_unwind(AssertUnwindSafe(work)).map_err(|_| Crashed)).is_ok() {
                context.request_repaint();
            }
            running.fetch_sub(1, SeqCst);
        });
        Job(receiver)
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

/// The answer to a question that keeps changing. One job runs at a time; when it ends, the newest question
/// is the next, and those in between are never asked.
pub struct Latest<Q, A> {
    answered: Option<(Q, A)>,
    asked: Option<Q>,
    job: Option<Job<Option<A>>>,
}

impl<Q, A> Default for Latest<Q, A> {
    fn default() -> Self {
        Self { answered: None, asked: None, job: None }
    }
}

impl<Q: Clone + PartialEq + Send + 'static, A: Send + 'static> Latest<Q, A> {
    /// Call this each frame. A question that `work` fails to answer is not asked again.
    pub fn ask(
        &mut self,
        workers: &Workers,
        question: &Q,
        work: impl FnOnce(&Q) -> Option<A> + Send + 'static,
    ) -> &Self {
        if let Some(outcome) = self.job.as_ref().and_then(Job::finished) {
            self.job = None;
            self.answered = self.asked.clone().zip(outcome.ok().flatten());
        }
        if self.job.is_none() && self.asked.as_ref() != Some(question) {
            self.asked = Some(question.clone());
            let question = question.clone();
            self.job = Some(workers.start(move || work(&question)));
        }
        self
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
        latest.ask(&workers, &1, move |_| gate.recv().ok().map(|()| 10));
        latest.ask(&workers, &2, |_| unreachable!("2 is superseded before 1 is answered"));
        assert_eq!(latest.last(), None);

        release.send(()).unwrap();
        let mut seen = Vec::new();
        while latest.answer_to(&3).is_none() {
            seen.extend(latest.ask(&workers, &3, |_| Some(30)).last().map(|(_, answer)| *answer));
            seen.dedup();
            std::thread::yield_now();
        }
        assert_eq!(seen, [10, 30]);
    }
}
