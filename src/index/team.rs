//! The processes that build one index together. Mostly that is one process alone.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Every member must make the same calls in the same order. A member that fails must end the others.
pub trait Team {
    fn size(&self) -> usize;

    /// This member's number. Member 0 leads.
    fn number(&self) -> usize;

    /// Sends `parcels[n]` to member `n`, and returns what each member sent to this one.
    fn exchange(&self, parcels: Vec<Vec<u8>>) -> Vec<Vec<u8>>;

    /// Returns the leader's `bytes` on every member.
    fn broadcast(&self, bytes: Vec<u8>) -> Vec<u8>;
}

pub struct Alone;

impl Team for Alone {
    fn size(&self) -> usize {
        1
    }

    fn number(&self) -> usize {
        0
    }

    fn exchange(&self, parcels: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        parcels
    }

    fn broadcast(&self, bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data always encodes")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("all members run the same program")
}

impl dyn Team + '_ {
    pub fn leads(&self) -> bool {
        self.number() == 0
    }

    /// Every member's value on the leader, and nothing on the others.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        let mut parcels = vec![Vec::new(); self.size()];
        if !self.leads() {
            parcels[0] = encode(&value);
            self.exchange(parcels);
            return Vec::new();
        }
        [value].into_iter().chain(self.exchange(parcels)[1..].iter().map(|bytes| decode(bytes))).collect()
    }

    /// The leader gives a value for each member, and the others give none.
    pub fn scatter<T: Serialize + DeserializeOwned>(&self, values: Vec<T>) -> T {
        let mut parcels: Vec<_> = values.iter().map(encode).collect();
        parcels.resize(self.size(), Vec::new());
        decode(&self.exchange(parcels)[0])
    }

    /// The leader's value on every member.
    pub fn announce<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        if self.leads() {
            self.broadcast(encode(&value));
            return value;
        }
        decode(&self.broadcast(Vec::new()))
    }

    /// Every member's value on every member.
    pub fn pool<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        self.announce(self.gather(value))
    }
}
