//! The order in which the loader searches objects for a symbol, worked out from what each of them needs.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::Mutex;

use super::dynamic::Dynamic;
use super::{Object, for_each_object};
use crate::guest;

/// The names that the program has opened with `RTLD_GLOBAL`, in order.
static MADE_GLOBAL: Mutex<Vec<CString>> = Mutex::new(Vec::new());

crate::watch! {
    dlopen => before_dlopen;
}

fn before_dlopen([name, flags, _]: [usize; 3]) {
    if name != 0 && flags as c_int & libc::RTLD_GLOBAL != 0 {
        // SAFETY: `dlopen` takes a C string.
        let name = CString::from(unsafe { CStr::from_ptr(name as *const c_char) });
        let mut names = guest::lock(&MADE_GLOBAL);
        if !names.contains(&name) {
            names.push(name);
        }
    }
}

struct Links {
    object: Object,
    soname: Option<CString>,
    needed: Vec<CString>,
}

/// All objects, in the order of loading. A scope is a list of their positions.
pub struct Loaded(Vec<Links>);

impl Loaded {
    pub fn now() -> Self {
        let mut all = Vec::new();
        for_each_object(|object| {
            // SAFETY: no object is unloaded while the loader goes through them.
            let dynamic = unsafe { Dynamic::of(&object) };
            let soname = dynamic.as_ref().and_then(Dynamic::soname).map(CString::from);
            let needed = dynamic.iter().flat_map(Dynamic::needed).map(CString::from).collect();
            all.push(Links { object, soname, needed });
        });
        Self(all)
    }

    /// The first definition in `object` or the libraries that it needs.
    pub fn needed_symbol(&self, object: &Object, symbol: &CStr) -> Option<usize> {
        let first = self.0.iter().position(|links| links.object.is(object))?;
        self.find(&self.with_needs(first), symbol)
    }

    /// The first definition that follows the object with this address.
    pub fn symbol_after(&self, address: usize, symbol: &CStr) -> Option<usize> {
        let own = self.0.iter().position(|links| links.object.contains(address))?;
        // A plug-in may have brought it.
        let locals = (0..=own).map(|first| self.with_needs(first));
        let scope = [self.global()].into_iter().chain(locals).find(|scope| scope.contains(&own))?;
        self.find(scope.split(|&position| position == own).nth(1)?, symbol)
    }

    fn find(&self, scope: &[usize], symbol: &CStr) -> Option<usize> {
        scope.iter().find_map(|&position| self.0[position].object.definition(symbol))
    }

    fn global(&self) -> Vec<usize> {
        // Preloaded libraries lie between the executable and those that it needs.
        let (mut scope, mut at_start) = (Vec::new(), 1);
        while scope.len() < at_start {
            at_start = self.needs(scope.len()).fold(at_start, |count, needed| count.max(needed + 1));
            scope.push(scope.len());
        }
        let names = guest::lock(&MADE_GLOBAL).clone();
        for opened in names.iter().filter_map(|name| self.position(name)) {
            extend_uniquely(&mut scope, self.with_needs(opened));
        }
        scope
    }

    /// Breadth first.
    fn with_needs(&self, first: usize) -> Vec<usize> {
        let (mut scope, mut done) = (vec![first], 0);
        while let Some(&next) = scope.get(done) {
            extend_uniquely(&mut scope, self.needs(next));
            done += 1;
        }
        scope
    }

    fn needs(&self, position: usize) -> impl Iterator<Item = usize> {
        self.0[position].needed.iter().filter_map(|name| self.position(name))
    }

    /// Of the object that the loader takes for this name.
    fn position(&self, name: &CStr) -> Option<usize> {
        let wanted = file_name(name);
        let is_named = |it: &Links| *it.object.name == *name || it.soname.as_deref() == Some(name);
        let is_file = |it: &Links| file_name(&it.object.name) == wanted;
        // Such as `libgomp.so`, to a library that was loaded as `libgomp.so.1` before.
        let is_link = |it: &Links| {
            let rest = it.soname.as_ref().and_then(|soname| soname.to_bytes().strip_prefix(wanted));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"."))
        };
        let first = |is_it: &dyn Fn(&Links) -> bool| self.0.iter().position(is_it);
        first(&is_named).or_else(|| first(&is_file)).or_else(|| first(&is_link))
    }
}

fn extend_uniquely(scope: &mut Vec<usize>, positions: impl IntoIterator<Item = usize>) {
    for position in positions {
        if !scope.contains(&position) {
            scope.push(position);
        }
    }
}

fn file_name(path: &CStr) -> &[u8] {
    path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}
