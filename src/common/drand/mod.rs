//! [drand](https://drand.love), the public beacon from which a draw takes its randomness.
//!
//! A [`Chain`] signs one [`Round`] in each period. Nobody can know a round's signature before it is
//! due, and each round has exactly one, which anybody can check with the chain's public key.
//!
//! Only quicknet's scheme is supported: BLS on BLS12-381, with signatures in G1 that do not depend
//! on earlier rounds.

mod chain;
mod round;
#[cfg(test)]
mod tests;

pub use self::{
    chain::Chain,
    round::{Round, sign},
};
