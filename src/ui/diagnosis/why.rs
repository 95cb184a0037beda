//! "Why is this waiting?" in the details of an MPI call.

use egui::{Label, RichText, Ui};

use super::{line_of, phase_name};
use crate::analysis::{Chain, Phase, WhyWaiting};
use crate::model::{Count, Nanos, TimeClass, TimeSpan};
use crate::query::{Call, SkippedFrames};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Waiting;
use crate::ui::{theme, widgets};

/// The middle of a longer chain is left out of the text.
const MOST_TOLD: usize = 8;

#[derive(Clone)]
pub struct Explained {
    pub question: WhyWaiting,
    pub chain: Option<Chain>,
    sentences: Vec<String>,
}

fn work_out(trace: &Waiting, &(question, ref skipped): &(WhyWaiting, SkippedFrames)) -> Option<Explained> {
    let Some(chain) = trace.wait_for(&question)?.ok()? else {
        let sentence = "This call does not wait for any other that the trace holds. Its time is MPI's own.";
        return Some(Explained { question, chain: None, sentences: vec![sentence.into()] });
    };
    let lower = |thread| trace.thread_name(thread).replacen('R', "r", 1);
    let told = chain.waits.iter().map(|(thread, wait)| {
        let kind = wait.kind.label();
        format!(
            "{} waits {} for {} ({kind}).",
            trace.thread_name(*thread),
            wait.span.length(),
            lower(wait.latecomer)
        )
    });
    let mut sentences: Vec<_> = told.collect();
    if sentences.len() > MOST_TOLD {
        let gap = format!(
            "… and so on, through {} …",
            Count((sentences.len() - MOST_TOLD + 1) as u64).of("more wait")
        );
        sentences.splice(MOST_TOLD - 3..sentences.len() - 2, [gap]);
    }
    let (who, [own, others]) = (trace.thread_name(chain.thread), chain.times);
    let line = Some(line_of(trace, chain.phase.site, skipped))
        .filter(|it| !it.is_empty())
        .map(|it| format!(" at {it}"));
    let what = phase_name(trace, chain.phase).replacen("Code ", "code ", 1) + &line.unwrap_or_default();
    sentences.push(match () {
        () if chain.is_cut => "The chain goes further back than this.".into(),
        () if chain.phase == Phase::UNKNOWN => {
            format!("What {} did meanwhile was not recorded.", lower(chain.thread))
        }
        () if others == Nanos::ZERO => format!("{who} spends {own} in {what}."),
        () => {
            format!("{who} spends {own} in {what}, {} longer than the one that waits for it.", own - others)
        }
    });
    Some(Explained { question, chain: Some(chain), sentences })
}

/// The explanation stays while other calls are selected, so that the chain can be looked along.
pub fn explain(ui: &mut Ui, call: Call, focus: &mut Focus) {
    let question = WhyWaiting { thread: call.thread, span: call.span };
    let is_mpi = focus.trace.catalog.definitions[call.function].class == TimeClass::Mpi;
    if is_mpi
        && focus.diagnosing.why != Some(question)
        && widgets::secondary_button(ui, "Why is this waiting?").clicked()
    {
        focus.diagnosing.why = Some(question);
    }
    let Some(question) = focus.diagnosing.why else { return };
    ui.add(egui::Separator::default().spacing(14.0));
    let title = |ui: &mut Ui| ui.label(RichText::new("Why it waits").font(theme::bold(13.0)));
    if egui::Sides::new().show(ui, title, |ui| widgets::close_button(ui, "Close the explanation")).1.clicked()
    {
        focus.diagnosing.why = None;
        ui.ctx().request_repaint();
    }
    if !focus.await_analysis(ui) {
        return;
    }
    let asked = (question, focus.scope.choices.skipped.clone());
    let Some(explained) = focus.trace.derive(&mut focus.diagnosing.chain, &asked, work_out).answer_to(&asked)
    else {
        return;
    };
    if focus.diagnosing.explained.as_ref().is_none_or(|known| known.question != question) {
        let spans = explained
            .chain
            .iter()
            .flat_map(|chain| chain.waits.iter().map(|(_, wait)| wait.span).chain([chain.span]));
        let all = spans.fold(question.span, TimeSpan::hull);
        if all.clip(focus.window.span()) != all {
            let margin = Nanos(all.length().0 / 8);
            focus.window.go_to(TimeSpan::new(all.start - margin, all.end + margin));
        }
        focus.diagnosing.explained = Some(explained.clone());
        ui.ctx().request_repaint();
    }
    explained.sentences.iter().for_each(|sentence| _ = ui.add(Label::new(sentence).wrap().selectable(true)));
    if let Some(site) =
        explained.chain.as_ref().map(|chain| chain.phase).filter(|&it| it != Phase::UNKNOWN).map(|it| it.site)
        && widgets::primary_button(ui, "Show source of the cause").clicked()
    {
        focus.show_source(site);
    }
}
