//! The kinds of work that compete for an instance, in the order in which they are served.

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Lane {
    /// Changes to orders that exist, and all that the shop's own servers ask for.
    Orders,
    /// Checkouts, buys and every other mutation.
    Buys,
    /// Queries.
    Reads,
    /// Updates for an audience, and the start of sockets and subscriptions.
    Pushes,
}

impl Lane {
    /// How many turns the lane gets in one round, for each of the runtime's threads. Every lane
    /// gets some, so that none can starve another.
    pub(super) fn turns_per_round(self) -> usize {
        match self {
            Self::Orders => 16,
            Self::Buys => 8,
            Self::Reads => 4,
            Self::Pushes => 2,
        }
    }
}
