pub(super) mod buffer;
pub(super) mod events;
pub(super) mod news;
pub(super) mod place;
