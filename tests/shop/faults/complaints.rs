//! What the checker has found wrong. A run goes on after a complaint, so that it reports them all.

use std::cell::RefCell;
use std::fmt::Debug;

#[derive(Default)]
pub struct Complaints(RefCell<Vec<String>>);

impl Complaints {
    pub fn add(&self, complaint: String) {
        self.0.borrow_mut().push(complaint);
    }

    /// Complains unless the two values are equal. `what` names them.
    pub fn compare<T: PartialEq + Debug>(&self, what: &str, expected: T, found: T) {
        if expected != found {
            self.add(format!("{what}: expected {expected:?}, found {found:?}"));
        }
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}
