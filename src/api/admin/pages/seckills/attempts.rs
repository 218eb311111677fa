//! Attempts to take part in one sale or in all, and why some were refused.

use strum::VariantArray;

use crate::{
    api::admin::{format::share, prelude::*},
    domain::seckill::Verdict,
    infra::stats::{History, Series},
};

/// The attempts that one metric counts, by verdict.
pub struct Attempts<'a> {
    pub history: &'a History,
    pub metric: Metric,
}

/// One row of the table of refusals.
pub struct RefusalCount {
    pub reason: &'static str,
    pub count: i64,
    /// The count as a share of the most common reason's.
    pub relative_size: Option<f64>,
}

impl Attempts<'_> {
    pub fn all(&self) -> Series {
        self.history.sum_of(&[self.metric], Verdict::VARIANTS)
    }

    pub fn rate(&self) -> f64 {
        self.history.latest_rate(&self.all())
    }

    pub fn admitted(&self) -> Series {
        self.history.sum_of(&[self.metric], &[Verdict::Admitted])
    }

    /// Counts the refused attempts by reason, leaving out reasons with a count of zero.
    pub fn refusals(&self) -> Vec<RefusalCount> {
        let mut refusals = Vec::new();
        for &verdict in Verdict::VARIANTS {
            let Some(reason) = refusal_reason(verdict) else { continue };
            let count = self.history.total(self.metric, verdict);
            if count > 0 {
                refusals.push(RefusalCount { reason, count, relative_size: None });
            }
        }
        let highest = refusals.iter().map(|refusal| refusal.count).max().unwrap_or_default();
        for refusal in &mut refusals {
            refusal.relative_size = share(refusal.count, highest);
        }
        refusals
    }

    pub fn chart(&self, request: &AdminRequest) -> Chart {
        Chart::new(request, self.history, "Attempts", Unit::Rate)
            .with_rate("Attempts", Color::Accent, self.history, &self.all())
            .with_rate("Admitted", Color::Good, self.history, &self.admitted())
    }
}

/// Why an attempt got no ticket, or `None` if it got one.
fn refusal_reason(verdict: Verdict) -> Option<&'static str> {
    Some(match verdict {
        Verdict::Admitted | Verdict::Waitlisted | Verdict::Entered | Verdict::Repeated => {
            return None;
        }
        Verdict::SoldOut => "Sold out",
        Verdict::AlreadyParticipated => "Already took part",
        Verdict::NotEligible => "No valid pass, or disqualified",
        Verdict::UnknownItem => "No such item",
        Verdict::Unpriced => "No price in that currency",
        Verdict::Hidden => "Not visible yet",
        Verdict::NotStarted => "Not started",
        Verdict::Paused => "Paused",
        Verdict::Ended => "Ended",
        Verdict::LimitExceeded => "Over the customer's limit",
        Verdict::InsufficientStock => "More than was left",
        Verdict::WaitlistFull => "Waitlist full",
    })
}
