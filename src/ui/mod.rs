//! The window. It asks [`crate::query`] on worker threads and paints the answers; it never reads a trace.

mod app;
mod charts;
mod chooser;
mod command;
mod details;
mod figures;
mod focus;
mod launch;
mod menu;
mod next_step;
mod open_trace;
mod picker;
mod rank_span;
mod raster;
mod samples;
mod scans;
mod selection;
mod settings;
mod side;
mod source;
mod start;
mod summary;
mod tab;
mod theme;
mod time_window;
mod timeline;
mod view;
mod widgets;
mod worker;

pub use app::{App, Desktop};
pub use launch::run;
pub use theme::install as install_theme;
