//! A scope travels as its choices, since its tables grow with the trace. The other end makes them anew.

use std::cell::RefCell;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Choices, Scope};
use crate::query::Catalog;

thread_local! {
    /// Serde has no other way to hand a value to a field deep within a request.
    static READING_FOR: RefCell<Option<Arc<Catalog>>> = const { RefCell::new(None) };
}

impl Scope {
    /// Scopes that `read` deserialises apply to the trace of `catalog`.
    pub fn reading_for<T>(catalog: &Arc<Catalog>, read: impl FnOnce() -> T) -> T {
        READING_FOR.set(Some(catalog.clone()));
        let value = read();
        READING_FOR.set(None);
        value
    }
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.choices.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let catalog =
            READING_FOR.with_borrow(Clone::clone).ok_or_else(|| D::Error::custom("there is no trace"))?;
        Self::borrowed(&catalog, Choices::deserialize(deserializer)?)
            .map(Arc::unwrap_or_clone)
            .map_err(D::Error::custom)
    }
}
