//! The limits themselves: what is counted, and how much of it is allowed in a minute.

/// How many uses are allowed in a minute. The limits for an address leave room for an office or a
/// campus behind it.
#[derive(Clone, Copy)]
pub struct Limit {
    /// The limit's name in Redis keys and in statistics.
    pub(super) name: &'static str,
    pub(super) per_address: u32,
    /// This is `None` for a limit that counts only addresses.
    pub(super) per_person: Option<u32>,
    /// The limit for one person from one address. Anyone can try to sign in to any account, and
    /// this stops a single address from locking the owner out by using up `per_person`.
    pub(super) per_person_and_address: Option<u32>,
    /// How many uses one call counts as.
    pub(super) weight: u32,
    /// Whether an instance may let some uses pass before it reports them to Redis.
    pub(super) is_leased: bool,
}

impl Limit {
    pub const REQUEST: Self =
        Self { per_person: Some(1_200), is_leased: true, ..Self::per_address("request", 60_000) };
    /// Customers' sign-in attempts. The "person" is the account that the caller tries to sign in
    /// to.
    pub const SIGN_IN: Self = Self {
        per_person: Some(50),
        per_person_and_address: Some(10),
        ..Self::per_address("sign_in", 300)
    };
    pub const ADMIN_SIGN_IN: Self = Self {
        per_person: Some(50),
        per_person_and_address: Some(10),
        ..Self::per_address("admin_sign_in", 30)
    };
    /// Steps of a staff sign-in that call the identity provider. One sign-in takes two.
    pub const SINGLE_SIGN_ON: Self = Self::per_address("single_sign_on", 60);
    pub const SIGN_UP: Self = Self { per_person: Some(10), ..Self::per_address("sign_up", 120) };
    pub const NEW_GUEST_CART: Self = Self::per_address("new_guest_cart", 600);
    /// Orders that checkout places. They are kept for ever, even if they are cancelled at once.
    pub const NEW_ORDER: Self =
        Self { per_person: Some(60), is_leased: true, ..Self::per_address("checkout", 600) };
    /// Discount codes that a shopper typed, and that are unknown, inactive or not started.
    pub const WRONG_DISCOUNT_CODE: Self =
        Self { per_person: Some(10), ..Self::per_address("wrong_discount_code", 60) };
    pub const UNKNOWN_API_KEY: Self = Self::per_address("unknown_api_key", 1_200);
    pub const SECKILL_BUY: Self =
        Self { per_person: Some(120), is_leased: true, ..Self::per_address("seckill_buy", 12_000) };

    const fn per_address(name: &'static str, uses: u32) -> Self {
        Self {
            name,
            per_address: uses,
            per_person: None,
            per_person_and_address: None,
            weight: 1,
            is_leased: false,
        }
    }

    /// A limit that counts nothing, and that is exceeded as soon as this one is used up.
    pub(super) fn as_probe(self) -> Self {
        Self {
            per_address: self.per_address - 1,
            per_person: self.per_person.map(|uses| uses - 1),
            per_person_and_address: self.per_person_and_address.map(|uses| uses - 1),
            weight: 0,
            ..self
        }
    }

    /// The same limit, for a call that counts as `weight` uses.
    pub fn times(self, weight: u32) -> Self {
        Self { weight, ..self }
    }
}
