//! Customers' accounts, and their personal data.

use super::Caller::{Admin, Customer, Guest};
use super::Case;
use super::orders::{a_paid_order, an_old_order};

pub fn cases() -> Vec<Case> {
    vec![
        an_account(),
        an_account()
            .mutation(Guest, "signIn(email: $email, password: $unique)", "customer { email }")
            .gives("$email"),
        an_account().mutation(Customer, "signOut", ""),
        an_account().mutation(
            Customer,
            "passwordChange(currentPassword: $unique, newPassword: $fresh)",
            "",
        ),
        an_account().query(Customer, "viewer", "id email").gives("$email"),
        an_old_order().query(Admin, "customers(email: $oldEmail)", "id email").gives("$customerId"),
        an_old_order().query(Admin, "customerExport(id: $customerId)", "").gives("$orderId"),
        a_buyer().mutation(Admin, "customerErase(id: $customerId)", ""),
    ]
}

fn an_account() -> Case {
    Case::new()
        .mutation(Guest, "signUp(email: $email, password: $unique)", "accessToken")
        .keep("accessToken", "/accessToken")
}

/// Makes the customer `$customerId`, whose only order is paid, sent and announced.
pub fn a_buyer() -> Case {
    let ship = "fulfillmentRecord(input: { orderId: $orderId, reference: $unique })";
    a_paid_order()
        .mutation(Admin, ship, "order { customer { id } }")
        .keep("customerId", "/order/customer/id")
        .sql("SELECT count(*) || ' undelivered' FROM events WHERE order_id = '$orderId'
              AND id IN (SELECT event_id FROM webhook_deliveries UNION SELECT event_id FROM outbox)")
        .until("0 undelivered")
}
