//! Values that are each worked out by the first thread that asks, while the others wait.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

pub struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Clone + Eq + Hash, V: Clone> Once<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().expect("nothing panics under the lock").entry(key.clone()).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
