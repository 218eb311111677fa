//! Chooses an operation's [`Lane`] by its root fields.

use async_graphql::parser::types::OperationType;

use crate::infra::gate::Lane;

/// A mutation gets the first lane only if all that it does is change orders, so a checkout cannot
/// ride along with such a field. No query gets it, since a crowd that polls would fill the lane.
pub fn of<'a>(kind: OperationType, root_fields: impl Iterator<Item = &'a str>) -> Lane {
    let mut fields = root_fields.filter(|field| *field != "__typename");
    if kind != OperationType::Mutation {
        Lane::Reads
    } else if fields.all(|field| field.starts_with("order")) {
        Lane::Orders
    } else {
        Lane::Buys
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_to_orders_that_exist_get_the_first_lane() {
        let mutation = |fields: &str| of(OperationType::Mutation, fields.split(' '));
        assert_eq!(mutation("orderShippingAddressSet orderPaymentBegin __typename"), Lane::Orders);
        assert_eq!(mutation("orderCancel checkout"), Lane::Buys);
        assert_eq!(of(OperationType::Query, ["order"].into_iter()), Lane::Reads);
    }
}
