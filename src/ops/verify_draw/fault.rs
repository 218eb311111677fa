//! How a check says that a draw breaks the rules.

/// A sentence about the first thing that contradicts the rules. The check stops there, because
/// nothing after it would prove anything.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// Returns a [`Fault`] with the formatted sentence, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($sentence:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(Fault(format!($($sentence)+)));
        }
    };
}
pub(super) use require;
