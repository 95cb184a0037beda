//! The real program, with a real X server and without one.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{Running, Scratch, TRACEANALYZER, wait_until};
use crate::made_up;
use crate::sshd::Cluster;

struct Display {
    name: String,
    _server: Running,
}

impl Display {
    fn start(scratch: &Scratch, options: &[&str]) -> Self {
        let common = ["-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"];
        let mut server = scratch.start(Command::new("Xvfb").args(common).args(options));
        server.wait_for_output("\n");
        Self { name: format!(":{}", server.stdout().trim()), _server: server }
    }

    fn xdotool(&self, scratch: &Scratch, arguments: &[&str]) -> String {
        scratch
            .run(Command::new("xdotool").env("DISPLAY", &self.name).args(arguments))
            .stdout
            .trim()
            .to_owned()
    }

    fn wait_for_window(&self, scratch: &Scratch, viewer: &mut Running, title: &str) -> String {
        let mut window = String::new();
        wait_until(&format!("a window is called {title}"), || {
            assert!(!viewer.has_ended(), "{}", viewer.stderr());
            window = self.xdotool(scratch, &["search", "--onlyvisible", "--name", title]);
            !window.is_empty()
        });
        window
    }
}

/// As on a login node: no desktop, no portal and no zenity.
fn viewer(display: Option<&Display>) -> Command {
    let mut command = Command::new(TRACEANALYZER);
    command.env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET").env_remove("DISPLAY");
    command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").env("PATH", "/nonexistent");
    command.envs(display.map(|display| ("DISPLAY", &display.name)));
    command
}

#[track_caller]
fn expect_advice(scratch: &Scratch, viewer: &mut Command, advice: &str) {
    let stderr = scratch.run(viewer.arg("my run.stf")).exited_with(1).stderr;
    assert!(stderr.contains(advice) && stderr.contains("traceanalyzer summary 'my run.stf'"), "{stderr}");
    assert!(!stderr.contains("panicked"), "{stderr}");
}

#[test]
fn the_real_window_opens_traces_and_quits() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    made_up::chatty(&scratch);
    let display = Display::start(&scratch, &[]);
    let mut viewer = scratch.start(viewer(Some(&display)).args(["./", "exchange.stf"]));
    let window = display.wait_for_window(&scratch, &mut viewer, "^exchange.stf");
    let settings = scratch.user_folder("config/traceanalyzer/settings.json");
    let has_opened = |name| std::fs::read_to_string(&settings).is_ok_and(|recent| recent.contains(name));
    wait_until("the first trace has opened", || has_opened("exchange.stf"));

    // Open falls back to our picker. Typing may come before that does, so it is repeated; it does no harm.
    // Ctrl+Alt+Q opens a chart, and must not pass for Quit.
    display
        .xdotool(&scratch, &["windowfocus", "--sync", &window, "key", "ctrl+alt+e", "ctrl+alt+q", "ctrl+o"]);
    wait_until("the second trace has opened", || {
        display.xdotool(&scratch, &["key", "ctrl+a", "type", "chatty.stf"]);
        display.xdotool(&scratch, &["key", "Return", "sleep", "0.5"]);
        has_opened("chatty.stf")
    });
    display.wait_for_window(&scratch, &mut viewer, "^chatty.stf");
    display.xdotool(&scratch, &["key", "ctrl+q"]);
    viewer.finish().succeeded();
}

#[test]
fn the_desktops_dialog_is_used_where_there_is_one() {
    let scratch = Scratch::new();
    let trace = made_up::exchange(&scratch);
    let zenity = scratch.write("bin/zenity", format!("#!/bin/sh\necho '{}'\n", trace.display()));
    std::fs::set_permissions(zenity, std::fs::Permissions::from_mode(0o755)).unwrap();
    let display = Display::start(&scratch, &[]);
    let mut viewer =
        scratch.start(viewer(Some(&display)).env("PATH", scratch.join("bin")).arg("missing.stf"));
    let window = display.wait_for_window(&scratch, &mut viewer, "^missing.stf");
    display.xdotool(&scratch, &["windowfocus", "--sync", &window, "key", "ctrl+o"]);
    display.wait_for_window(&scratch, &mut viewer, "^exchange.stf");
}

#[test]
fn the_real_window_reaches_a_cluster_that_asks_for_a_passphrase() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    let (_cluster, display) = (Cluster::start(&scratch), Display::start(&scratch, &[]));
    let lock_the_key = "ssh-keygen -q -p -P '' -N 'open sesame' -f user_key && sed -i /BatchMode/d ssh_config && \
        printf '#!/bin/sh\necho open sesame\n' >askpass && chmod +x askpass";
    scratch.run(Command::new("sh").args(["-c", lock_the_key])).succeeded();
    let mut viewer = viewer(Some(&display));
    viewer
        .env("PATH", scratch.path())
        .env("SSH_ASKPASS", scratch.join("askpass"))
        .env("SSH_ASKPASS_REQUIRE", "force");
    let trace = format!("cluster:{}", scratch.join("exchange.stf").display());
    let viewer = scratch.start(viewer.args(["--remote-command", "touch ~/loaded && traceanalyzer", &trace]));
    let settings = scratch.user_folder("config/traceanalyzer/settings.json");
    let remembers = |text| std::fs::read_to_string(&settings).is_ok_and(|all| all.contains(text));
    wait_until("the trace has opened", || remembers(&*trace));
    assert!(remembers("touch ~/loaded") && scratch.join("loaded").exists(), "{}", viewer.stderr());
}

#[test]
fn no_display_gives_advice() {
    expect_advice(&Scratch::new(), &mut viewer(None), "no display");
}

#[test]
fn no_opengl_gives_advice() {
    let scratch = Scratch::new();
    let display = Display::start(&scratch, &["-extension", "GLX"]);
    let mut viewer = viewer(Some(&display));
    expect_advice(&scratch, viewer.env("__EGL_VENDOR_LIBRARY_DIRS", scratch.path()), "needs OpenGL");
}

#[test]
fn a_missing_library_or_extension_gives_advice() {
    let scratch = Scratch::new();
    let display = Display::start(&scratch, &["-extension", "RANDR"]);
    expect_advice(&scratch, &mut viewer(Some(&display)), "lacks a library or an extension");

    // An empty file that is found first hides the real library.
    let display = Display::start(&scratch, &[]);
    for library in ["libxkbcommon-x11.so", "libXcursor.so"] {
        for version in ["", ".0", ".1"] {
            scratch.write(format!("{library}.d/{library}{version}"), "");
        }
        let mut viewer = viewer(Some(&display));
        viewer.env("LD_LIBRARY_PATH", scratch.join(format!("{library}.d")));
        expect_advice(&scratch, &mut viewer, "lacks a library or an extension");
    }
}
