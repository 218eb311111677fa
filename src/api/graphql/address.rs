//! An address, which goes in and comes out in the same shape.

use async_graphql::{InputObject, SimpleObject};

use crate::domain::order;

/// Where an order goes. Blank optional fields and blank lines are dropped.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "AddressInput")]
pub struct Address {
    name: String,
    /// The street address, in one to five lines.
    lines: Vec<String>,
    /// May be empty where addresses have no city: AE, GI, HK, JP, KY, MC, MO, NR, SG and VA.
    city: String,
    region: Option<String>,
    postal_code: Option<String>,
    /// The ISO 3166-1 alpha-2 code, such as "US".
    country_code: String,
    phone: Option<String>,
}

impl From<Address> for order::Address {
    fn from(address: Address) -> Self {
        let Address { name, lines, city, region, postal_code, country_code, phone } = address;
        Self { name, lines, city, region, postal_code, country_code, phone }
    }
}

impl From<order::Address> for Address {
    fn from(address: order::Address) -> Self {
        let order::Address { name, lines, city, region, postal_code, country_code, phone } =
            address;
        Self { name, lines, city, region, postal_code, country_code, phone }
    }
}
