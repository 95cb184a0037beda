//! What the window remembers between runs, as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::panel_sizes::PanelSizes;
use super::theme::OwnColours;
use crate::disk::write_atomically;
use crate::query::{OwnFunctionGroup, ProcessGrouping, SkippedFrames};
use crate::remote::DEFAULT_COMMAND;
use crate::source::SourceMapping;

/// Raised only when a key changes its meaning. New keys need no new version: unknown ones are kept.
const VERSION: u64 = 1;
const MOST_RECENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThemeChoice {
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u64,
    pub theme: ThemeChoice,
    pub scale_percent: u32,
    pub show_summary: bool,
    /// A larger trace is analysed only when the user asks, since that takes more than a few seconds and much disk.
    pub diagnose_up_to_events: u64,
    /// Newest first.
    pub recent: Vec<PathBuf>,
    /// Newest first.
    pub source_mappings: Vec<SourceMapping>,
    pub function_groups: Vec<OwnFunctionGroup>,
    pub colours: OwnColours,
    pub skipped_frames: SkippedFrames,
    /// Newest first.
    pub groups: Vec<TraceGroups>,
    pub layout: Layout,
    /// By host, what starts traceanalyzer there.
    remote_commands: BTreeMap<String, String>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            theme: ThemeChoice::System,
            scale_percent: 100,
            show_summary: true,
            diagnose_up_to_events: 50_000_000,
            recent: Vec::new(),
            source_mappings: Vec::new(),
            function_groups: Vec::new(),
            colours: OwnColours::new(),
            skipped_frames: SkippedFrames::default(),
            groups: Vec::new(),
            layout: Layout::default(),
            remote_commands: BTreeMap::new(),
            unknown: Default::default(),
        }
    }
}

/// How one trace was last grouped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TraceGroups {
    pub trace: PathBuf,
    pub processes: ProcessGrouping,
    pub collapsed: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// The kind and options of each open chart. They stay loose, so that one which this version cannot use does
    /// not make the whole file count as damaged.
    pub charts: Vec<(serde_json::Value, serde_json::Value)>,
    pub sizes: PanelSizes,
}

impl Default for Layout {
    fn default() -> Self {
        Self { charts: vec![("functions".into(), serde_json::json!({}))], sizes: PanelSizes::default() }
    }
}

impl Settings {
    pub fn remember_groups(&mut self, groups: &TraceGroups) {
        self.groups.retain(|known| known.trace != groups.trace);
        if *groups != (TraceGroups { trace: groups.trace.clone(), ..TraceGroups::default() }) {
            self.groups.insert(0, groups.clone());
        }
    }

    pub fn remember_trace(&mut self, path: &Path) {
        self.recent.retain(|known| known != path);
        self.recent.insert(0, path.to_owned());
        self.recent.truncate(MOST_RECENT);
    }

    pub fn remote_command(&self, host: &str) -> &str {
        self.remote_commands.get(host).map_or(DEFAULT_COMMAND, String::as_str)
    }

    /// An empty command brings back the default.
    pub fn remember_remote_command(&mut self, host: &str, command: &str) {
        match command.trim() {
            "" | DEFAULT_COMMAND => self.remote_commands.remove(host),
            command => self.remote_commands.insert(host.into(), command.into()),
        };
    }

    pub fn remember_mapping(&mut self, mapping: &SourceMapping) {
        self.source_mappings.retain(|known| known != mapping);
        self.source_mappings.insert(0, mapping.clone());
    }
}

pub struct SettingsFile {
    /// `None` once the file must be left alone.
    path: Option<PathBuf>,
    current: Settings,
    /// What the user should know about the file.
    pub notice: Option<String>,
}

impl SettingsFile {
    pub fn open(folder: Option<&Path>) -> Self {
        let path = folder.map(|folder| folder.join("settings.json"));
        let mut file = Self { path, current: Settings::default(), notice: None };
        file.current = file.read().unwrap_or_default();
        file
    }

    pub fn get(&self) -> &Settings {
        &self.current
    }

    /// Makes the change here, and to the file as it is now, so that two windows keep each other's changes.
    pub fn change(&mut self, change: impl Fn(&mut Settings)) {
        let mut stored = self.read().unwrap_or_else(|| self.current.clone());
        change(&mut self.current);
        change(&mut stored);
        // JSON holds only Unicode, so other paths last until the window closes.
        stored.recent.retain(|path| path.to_str().is_some());
        stored.groups.retain(|groups| groups.trace.to_str().is_some());
        stored.source_mappings.retain(|mapping| mapping.to.to_str().is_some());
        if let Some(path) = &self.path
            && let Err(cause) = write(path, &stored)
        {
            self.leave_alone(&format!("cannot be written ({cause})"));
        }
    }

    fn read(&mut self) -> Option<Settings> {
        let path = self.path.clone()?;
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return None,
            Err(cause) => {
                self.leave_alone(&format!("cannot be read ({cause})"));
                return None;
            }
        };
        let json = serde_json::from_slice::<serde_json::Value>(
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
        );
        if json.as_ref().is_ok_and(|json| json["version"].as_u64() > Some(VERSION)) {
            self.leave_alone("was written by a newer traceanalyzer");
            return None;
        }
        json.and_then(serde_json::from_value).inspect_err(|cause| self.set_aside(&path, cause)).ok()
    }

    fn set_aside(&mut self, path: &Path, damage: &serde_json::Error) {
        let mut names = (1..).map(|number| path.with_file_name(format!("settings.damaged-{number}.json")));
        let aside = names.find(|name| !name.exists()).expect("the numbers do not end");
        match fs::rename(path, &aside) {
            Ok(()) => {
                self.notice = Some(format!(
                    "The settings were damaged ({damage}), and are kept as {}.",
                    aside.display()
                ));
            }
            Err(_) => self.leave_alone(&format!("is damaged ({damage})")),
        }
    }

    fn leave_alone(&mut self, why: &str) {
        if let Some(path) = self.path.take() {
            self.notice =
                Some(format!("{} {why}, so changes to settings will not be saved.", path.display()));
        }
    }
}

fn write(path: &Path, settings: &Settings) -> io::Result<()> {
    // A file that is a link into someone's collection of dot files stays one.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    write_atomically(&path, &serde_json::to_vec_pretty(settings)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(text: &str) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, text).unwrap();
        (folder, path)
    }

    #[test]
    fn version_1_opens_whole_and_unknown_keys_survive() {
        let (folder, path) = folder_with(
            "\u{feff}{\"version\": 1, \"theme\": \"dark\", \"scale_percent\": 150, \"show_summary\": false,\r\n\
             \"recent\": [\"/a.stf\"], \"source_mappings\": [{\"from\": \"/x\", \"to\": \"/y\"}], \"later\": [7]}",
        );
        SettingsFile::open(Some(folder.path()))
            .change(|settings| settings.remember_trace(Path::new("/b.stf")));
        let settings = SettingsFile::open(Some(folder.path())).current;
        assert_eq!(
            (settings.theme, settings.scale_percent, settings.show_summary),
            (ThemeChoice::Dark, 150, false)
        );
        assert_eq!(settings.recent, [Path::new("/b.stf"), Path::new("/a.stf")]);
        assert_eq!(settings.source_mappings, [SourceMapping { from: "/x".into(), to: "/y".into() }]);
        assert!(fs::read_to_string(path).unwrap().contains("later"));
    }

    #[test]
    fn each_damaged_file_is_set_aside() {
        let (folder, path) = folder_with("");
        for (number, damaged) in [(1, "{\"theme\": \"da"), (2, "{\"recent\": 3}")] {
            fs::write(&path, damaged).unwrap();
            let mut file = SettingsFile::open(Some(folder.path()));
            file.change(|settings| settings.show_summary = false);
            assert!(file.notice.unwrap().contains("damaged"));
            let aside = folder.path().join(format!("settings.damaged-{number}.json"));
            assert_eq!(fs::read_to_string(aside).unwrap(), damaged);
        }
        assert!(!SettingsFile::open(Some(folder.path())).get().show_summary);
    }

    #[test]
    fn a_newer_file_is_left_alone() {
        let newer = "{\"version\": 2, \"theme\": {\"name\": \"dusk\"}}";
        let (folder, path) = folder_with(newer);
        let mut file = SettingsFile::open(Some(folder.path()));
        file.change(|settings| settings.theme = ThemeChoice::Dark);
        assert_eq!(file.get().theme, ThemeChoice::Dark);
        assert!(file.notice.unwrap().contains("newer"));
        assert_eq!(fs::read_to_string(path).unwrap(), newer);
    }

    #[test]
    fn two_windows_keep_each_others_changes() {
        let (folder, _) = folder_with("{}");
        let [mut first, mut second] = [(); 2].map(|()| SettingsFile::open(Some(folder.path())));
        first.change(|settings| settings.theme = ThemeChoice::Dark);
        second.change(|settings| settings.show_summary = false);
        let both = SettingsFile::open(Some(folder.path())).current;
        assert_eq!((both.theme, both.show_summary), (ThemeChoice::Dark, false));
    }
}
