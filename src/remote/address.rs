//! `host:path`, as `scp` writes it.

use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Possibly with `user@` in front. An IPv6 address has lost its brackets.
    pub host: String,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the file does not exist, and `{0}` is not the name of a host")]
pub struct BadHost(String);

impl Address {
    /// `None` for the name of a local file.
    pub fn of(name: &Path) -> Option<Self> {
        Self::parse(name.to_str()?).filter(|_| name.symlink_metadata().is_err())
    }

    fn parse(name: &str) -> Option<Self> {
        let bracketed = name.split_once("]:").and_then(|(host, path)| {
            let (user, address) = host.split_once('[')?;
            (user.is_empty() || user.ends_with('@')).then(|| (format!("{user}{address}"), path))
        });
        let (host, path) =
            bracketed.or_else(|| name.split_once(':').map(|(host, path)| (host.into(), path)))?;
        let is_drive = host.len() == 1;
        let is_host = !(host.is_empty() || is_drive || host.contains(['/', '\\']));
        is_host.then(|| Self { host, path: path.into() })
    }

    /// The user's ssh configuration may put the host and the user into a shell command, through `%h` and `%r`.
    pub(super) fn checked_host(&self) -> Result<&str, BadHost> {
        let is_plain = |c: char| c.is_alphanumeric() || "._-+@:%".contains(c);
        let is_fine = self.host.chars().all(is_plain)
            && self.host.split('@').all(|part| !part.is_empty() && !part.starts_with('-'));
        if is_fine { Ok(&self.host) } else { Err(BadHost(self.host.clone())) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_comes_before_any_folder_and_is_no_drive() {
        for (name, host, path) in [
            ("login:run/app.stf", "login", "run/app.stf"),
            ("me@login.example:/a:b.stf", "me@login.example", "/a:b.stf"),
            ("me@[::1]:~/a.stf", "me@::1", "~/a.stf"),
            ("login:runs[1]:a.stf", "login", "runs[1]:a.stf"),
        ] {
            let address = Address::parse(name).unwrap();
            assert_eq!((address.checked_host(), &*address.path), (Ok(host), path));
        }
        for local in
            [r"C:\runs\a.stf", "c:/a.stf", "C:a.stf", r"\\?\C:\a.stf", "./12:30.stf", "/a:b", ":a", "a.stf"]
        {
            assert_eq!(Address::parse(local), None, "{local}");
        }
    }

    #[test]
    fn a_host_is_neither_an_option_nor_shell_code() {
        for name in ["-oProxyCommand=x:a", "me@-F:a", "$(x):a", "a b:c", "a;b:c", "`x`:a", "a\nb:c", "me@:a"]
        {
            assert!(Address::parse(name).unwrap().checked_host().is_err(), "{name}");
        }
    }
}
