//! Calls by the source line that they were made from.

use std::collections::HashMap;

use super::gather::Gathering;
use super::nodes::Shape;
use super::rows::{Profile, ProfileRow, Subject};
use crate::model::{Cancelled, SiteId};
use crate::source::StackFrame;

impl Gathering<'_> {
    fn caller_at(&self, site: SiteId) -> Option<StackFrame> {
        let stack = self.trace.sources().stack(site);
        let caller = self.scope.choices.skipped.caller(&stack);
        stack.into_iter().nth(caller)
    }

    pub(super) fn by_line(&self) -> Result<Profile, Cancelled> {
        // The first site of a line stands for it, so that its row is the same in every window.
        let mut firsts = HashMap::new();
        let first_of_line = |site| {
            // Without a line, the calling function is the closest that one can get.
            let line = self.caller_at(site).map(|StackFrame { function, module, location }| {
                location.map_err(|_| (function, module.map(|module| module.path)))
            });
            *firsts.entry(line).or_insert(site)
        };
        let sites = (0..self.trace.catalog.definitions.sites.len() as u32).map(SiteId);
        let sites: Vec<SiteId> = sites.map(first_of_line).collect();

        let mut profile =
            Gathering { shape: Shape::Sites(&sites), ..*self }.profile(ProfileRow::is_worth_listing)?;
        for row in &profile.rows {
            if let Subject::Site(_, site) = row.subject
                && !profile.frames.contains_key(&site)
            {
                profile.frames.extend(self.caller_at(site).map(|frame| (site, frame)));
            }
        }
        Ok(profile)
    }
}
