//! `traceanalyzer render`.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::grouping::Grouping;
use super::narrowing::{Narrowing, wrong_usage};
use super::open::{TraceArgument, open, warn_of_problems, warn_of_problems_with};
use crate::query::{Choices, Comparison, Scope, SkippedFrames};
use crate::ui::{ChartKind, Drawing, Format, RenderError, render};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
    /// The file to write: .png, .svg or .csv
    #[arg(short, long, value_name = "FILE", value_parser = output)]
    output: (PathBuf, Format),
    /// The chart to draw [default: the event timeline]
    #[arg(long)]
    chart: Option<ChartKind>,
    /// Set one of the chart's options; an unknown KEY lists them
    #[arg(long, value_name = "KEY=VALUE", requires = "chart", value_parser = option)]
    set: Vec<(String, Value)>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// What is to stand out, written like a filter
    #[arg(long, value_name = "EXPRESSION", default_value = "", hide_default_value = true)]
    tag: String,
    /// Look past frames in source files or libraries whose path holds this text
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Look past frames that have no source line
    #[arg(long)]
    skip_without_source: bool,
    /// Compare a profile with that of this trace, B
    #[arg(long, value_name = "TRACE", requires = "chart")]
    compare: Option<PathBuf>,
    /// What a comparison shows
    #[arg(long, default_value = "difference", requires = "compare")]
    show: Comparison,
    /// In points
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1200x600", value_parser = size)]
    size: [u32; 2],
    /// Pixels a point, for PNG
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=4))]
    scale: u8,
    /// Use the dark theme
    #[arg(long)]
    dark: bool,
    #[command(flatten)]
    grouping: Grouping,
}

fn output(text: &str) -> Result<(PathBuf, Format), &'static str> {
    Ok((text.into(), Format::of(text.as_ref()).ok_or("the name must end in .png, .svg or .csv")?))
}

fn option(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |text: &str| text.trim().parse().ok().filter(|points| (200..=4000).contains(points));
    let sides =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or("write a size such as 1200x600, each side from 200 to 4000")
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let (path, format) = arguments.output;
    if format == Format::Csv && arguments.chart.is_none() {
        wrong_usage("the event timeline has no table; name a --chart, or use `convert` for single events");
    }
    if arguments.compare.is_some() && arguments.chart.is_none_or(ChartKind::is_on_time_axis) {
        wrong_usage("--compare is for profiles; draw a timeline of each trace instead");
    }
    let (window, trace) = (arguments.narrowing.window(), arguments.trace.open()?);
    warn_of_problems(&trace);
    arguments.narrowing.check_window(trace.catalog())?;
    let other = arguments.compare.as_deref().map(open).transpose()?;
    other.iter().for_each(|other| warn_of_problems_with("in B: ", other));
    let catalogs = [&trace, other.as_ref().unwrap_or(&trace)].map(|it| &**it.catalog());
    let [a, b] = catalogs.map(|catalog| &*catalog.definitions);
    let skipped = SkippedFrames { paths: arguments.skip, without_source: arguments.skip_without_source };
    let mut choices = Choices { tag: arguments.tag, skipped, ..arguments.narrowing.choices() };
    let grouping = arguments.grouping;
    grouping.choose(&[a, b], &mut choices).unwrap_or_else(|error| wrong_usage(error));
    let [scope, others_scope] = Scope::of_both(catalogs, &choices).unwrap_or_else(|error| wrong_usage(error));
    grouping.check(&[(a, &scope), (b, &others_scope)]).unwrap_or_else(|error| wrong_usage(error));
    let other = other.map(|other| (other, others_scope));
    let drawing = Drawing {
        chart: arguments.chart.map(|kind| (kind, Map::from_iter(arguments.set).into())),
        format,
        size: arguments.size,
        pixels_per_point: if format == Format::Png { arguments.scale.into() } else { 1.0 },
        dark: arguments.dark,
        colours: grouping.colours(),
        window,
        comparison: arguments.show,
    };
    match render((trace, scope), other, &drawing) {
        Err(error @ (RenderError::Options(_) | RenderError::UnknownOption { .. })) => wrong_usage(error),
        drawn => Ok(drawn?.save(&path)?),
    }
}

impl clap::ValueEnum for Comparison {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(["a", "b", "difference", "ratio"][*self as usize].into())
    }
}
