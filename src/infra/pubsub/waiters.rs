//! A list of tasks that wait for something to happen. Unlike those who wait on one of tokio's
//! channels, they can be handed to somebody else, who wakes them a few at a time.

use tokio::sync::oneshot;

/// Completes once its waiter has been woken, whether or not it was being awaited at that moment.
/// Dropping it gives up the wait.
pub type WakeUp = oneshot::Receiver<()>;

/// The waiters, in the order in which they came.
#[derive(Default)]
pub struct Waiters(Vec<oneshot::Sender<()>>);

impl Waiters {
    pub fn add(&mut self) -> WakeUp {
        // Those who gave up are cleared out before the list grows. Leaving as much room as is used
        // keeps the cost of that constant for each waiter.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|waiter| !waiter.is_closed());
            self.0.reserve(self.0.len());
        }
        let (waiter, wake_up) = oneshot::channel();
        self.0.push(waiter);
        wake_up
    }

    pub fn append(&mut self, mut others: Self) {
        if self.is_empty() {
            *self = others;
        } else {
            self.0.append(&mut others.0);
        }
    }

    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn wake_all(self) {
        for waiter in self.0 {
            waiter.send(()).ok();
        }
    }

    /// Splits those who still wait into lists of `size`. The last may be shorter.
    pub fn into_slices(self, size: usize) -> impl Iterator<Item = Self> {
        let mut waiting = self.0.into_iter().filter(|waiter| !waiter.is_closed());
        std::iter::from_fn(move || {
            let slice = Self(waiting.by_ref().take(size).collect());
            (!slice.is_empty()).then_some(slice)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_who_give_up_do_not_pile_up() {
        let mut waiters = Waiters::default();
        let mut patient = waiters.add();
        for _ in 0..10_000 {
            drop(waiters.add());
        }
        assert!(waiters.0.len() < 10);
        waiters.wake_all();
        assert_eq!(patient.try_recv(), Ok(()));
    }

    #[test]
    fn slices_keep_the_order_and_leave_out_those_who_gave_up() {
        let mut waiters = Waiters::default();
        let mut wake_ups = Vec::from_iter((0..4).map(|_| waiters.add()));
        wake_ups.remove(0);
        let mut slices = waiters.into_slices(2);

        slices.next().unwrap().wake_all();

        let are_woken = Vec::from_iter(wake_ups.iter_mut().map(|one| one.try_recv().is_ok()));
        assert_eq!(are_woken, [true, true, false]);
        assert_eq!(slices.count(), 1);
    }
}
