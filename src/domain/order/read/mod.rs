pub(super) mod filter;
pub(super) mod list;
pub(super) mod load;
pub(super) mod overview;
