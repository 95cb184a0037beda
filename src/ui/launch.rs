//! Opens the native window, or says why there can be none.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::anyhow;

use super::{App, Desktop, theme};

const NO_DISPLAY: &str = "there is no display to open the window on.\n\
    On your own computer, run `traceanalyzer HOST:PATH`; or log in with `ssh -X`, or use a remote desktop.";
const NO_OPENGL: &str = "the window needs OpenGL, which does not work here.\n\
    Install Mesa (Debian: libgl1 libegl1 libgl1-mesa-dri), or try LIBGL_ALWAYS_SOFTWARE=1.";
const NO_WINDOW_SYSTEM: &str = "the window system lacks a library or an extension.\n\
    X11 needs XInput2, XKB and RandR, and (Debian) libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0.";

/// Shows the window, with a tab for each of `traces`, until it is closed.
pub fn run(traces: Vec<PathBuf>, remote_command: Option<&str>) -> anyhow::Result<()> {
    let example = traces.first().map_or("TRACE".into(), |path| quoted(path));
    let advise = |advice: &str| anyhow!("{advice}\nWithout a window: traceanalyzer summary {example}");

    let platform_panic = intercept_platform_panics();
    match panic::catch_unwind(AssertUnwindSafe(|| show(traces, remote_command))) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(eframe::Error::WinitEventLoop(cause))) if !cause.to_string().contains("librar") => {
            Err(advise(NO_DISPLAY))
        }
        Ok(Err(eframe::Error::WinitEventLoop(_) | eframe::Error::Winit(_))) => Err(advise(NO_WINDOW_SYSTEM)),
        Ok(Err(_)) => Err(advise(NO_OPENGL)),
        Err(bug) => match platform_panic.get() {
            Some(advice) => Err(advise(advice)),
            None => panic::resume_unwind(bug),
        },
    }
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map_or("TRACE".into(), Into::into)
}

/// The crates beneath eframe panic over what the machine lacks. Their panics become advice; ours stay bugs.
fn intercept_platform_panics() -> Arc<OnceLock<String>> {
    const CULPRITS: [(&str, &str); 5] = [
        ("glutin", NO_OPENGL),
        ("glow", NO_OPENGL),
        ("winit-", NO_WINDOW_SYSTEM),
        ("xkbcommon", NO_WINDOW_SYSTEM),
        ("wayland-", NO_WINDOW_SYSTEM),
    ];
    let advice = Arc::new(OnceLock::new());
    let (noted, report_bug) = (advice.clone(), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        match CULPRITS.iter().find(|(name, _)| file.contains(name)) {
            Some((_, advice)) => {
                let cause = panic.payload_as_str().and_then(|text| text.lines().next()).unwrap_or("unknown");
                noted.get_or_init(|| format!("{advice}\nCause: {cause}"));
            }
            None => report_bug(panic),
        }
    }));
    advice
}

fn show(traces: Vec<PathBuf>, remote_command: Option<&str>) -> eframe::Result {
    let options = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default()
            .with_app_id("traceanalyzer")
            .with_icon(theme::icon())
            .with_inner_size([1360.0, 860.0])
            .with_min_inner_size([800.0, 560.0]),
        renderer: eframe::Renderer::Glow,
        // Flat colours gain nothing from it, and it defeats the compression of remote desktops.
        dithering: false,
        ..Default::default()
    };
    eframe::run_native(
        "traceanalyzer",
        options,
        Box::new(|creation| {
            theme::install(&creation.egui_ctx);
            follow_desktop(&creation.egui_ctx);
            Ok(Box::new(App::new(&creation.egui_ctx, Desktop::of_user(), traces, remote_command)))
        }),
    )
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _frame: &mut eframe::Frame) {
        self.show(ui);
    }
}

/// winit reports the system's theme on Windows and macOS only. GNOME and KDE keep theirs in GSettings.
fn follow_desktop(context: &egui::Context) {
    if !cfg!(target_os = "linux") {
        return;
    }
    let context = context.clone();
    std::thread::spawn(move || {
        let scheme = std::process::Command::new("gsettings")
            .args(["get", "org.gnome.desktop.interface", "color-scheme"])
            .output();
        if scheme.is_ok_and(|scheme| String::from_utf8_lossy(&scheme.stdout).contains("dark")) {
            context.options_mut(|options| options.fallback_theme = egui::Theme::Dark);
            context.request_repaint();
        }
    });
}
