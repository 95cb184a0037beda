//! The ways to install, and the platforms to compile for.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

mod extras;
mod from_git;
mod packages;
mod platforms;
mod setting_up;
mod site;
