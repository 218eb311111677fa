//! What an edit does to a field that may be left out.

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Patch<T> {
    /// The field stays as it is.
    #[default]
    Keep,
    /// The field becomes what it is on a new product.
    Clear,
    Set(T),
}

impl<T> Patch<T> {
    pub fn set_or_clear(value: Option<T>) -> Self {
        value.map_or(Self::Clear, Self::Set)
    }

    /// The new value, if there is one.
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Set(value) => Some(value),
            Self::Keep | Self::Clear => None,
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Patch<U> {
        match self {
            Self::Keep => Patch::Keep,
            Self::Clear => Patch::Clear,
            Self::Set(value) => Patch::Set(convert(value)),
        }
    }

    pub(super) fn apply_to(self, field: &mut Option<T>) {
        self.map(Some).apply_or(None, field);
    }

    /// Changes a field that always has a value, which is `cleared` on a new product.
    pub(super) fn apply_or(self, cleared: T, field: &mut T) {
        match self {
            Self::Keep => {}
            Self::Clear => *field = cleared,
            Self::Set(value) => *field = value,
        }
    }
}
