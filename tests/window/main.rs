//! The window, driven as a user would: headless by label, and for real under Xvfb.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod comparing;
mod details;
mod diagnosis;
mod driver;
mod functions;
mod made_up;
mod matrices;
mod merged;
mod native;
mod navigate;
mod odd_traces;
mod opening;
mod remote;
mod rows;
mod saving;
mod scans;
mod scope;
mod scoped_timeline;
mod source;
mod sshd;
mod strips;
mod timeline;
mod wrappers;
