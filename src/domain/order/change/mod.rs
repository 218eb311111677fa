pub(super) mod amend;
pub(super) mod attempt;
pub(super) mod job;
pub(super) mod mark_paid;
pub(super) mod pay;
