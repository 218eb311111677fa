//! Chooses an operation's [`Lane`] by its root fields.

use async_graphql::parser::types::OperationType;

use crate::infra::gate::Lane;

/// These cost nothing, and a client often adds them to another field.
const FREE_FIELDS: [&str; 2] = ["__typename", "serverTime"];

/// An operation gets the first lane only if all that it does is about one order at a time, so a
/// checkout cannot ride along with such a field.
pub fn of<'a>(kind: OperationType, root_fields: impl Iterator<Item = &'a str>) -> Lane {
    let mut fields = root_fields.filter(|field| !FREE_FIELDS.contains(field)).peekable();
    if fields.peek().is_some() && fields.all(is_about_one_order) {
        Lane::Orders
    } else if kind == OperationType::Mutation {
        Lane::Buys
    } else {
        Lane::Reads
    }
}

/// This is true of `order` and of fields such as `orderCancel`, but not of the list `orders`.
fn is_about_one_order(field: &str) -> bool {
    field.strip_prefix("order").is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_on_orders_that_exist_gets_the_first_lane() {
        let query = |fields: &str| of(OperationType::Query, fields.split(' '));
        let mutation = |fields: &str| of(OperationType::Mutation, fields.split(' '));
        assert_eq!(query("order serverTime __typename"), Lane::Orders);
        assert_eq!(mutation("orderShippingAddressSet orderPaymentBegin"), Lane::Orders);
        assert_eq!(mutation("orderCancel checkout"), Lane::Buys);
        assert_eq!(query("orders"), Lane::Reads);
        assert_eq!(query("serverTime"), Lane::Reads);
    }
}
