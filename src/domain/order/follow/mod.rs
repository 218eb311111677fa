pub(super) mod countdown;
pub(super) mod current;
