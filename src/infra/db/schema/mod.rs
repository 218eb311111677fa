//! The tables of `migrations/`, as diesel sees them, and the joins between them.

mod account;
mod audit;
mod cart;
mod catalog;
mod deployment;
mod discount;
mod event;
mod messages;
mod order;
mod payment;
mod seckill;

pub use self::{
    account::*, audit::*, cart::*, catalog::*, deployment::*, discount::*, event::*, messages::*,
    order::*, payment::*, seckill::*,
};

diesel::joinable!(sessions -> customers (customer_id));
diesel::joinable!(seckill_wins -> customers (customer_id));
diesel::joinable!(carts -> customers (customer_id));
diesel::joinable!(orders -> customers (customer_id));
diesel::joinable!(order_lines -> orders (order_id));
diesel::joinable!(product_search -> products (sku));

diesel::allow_tables_to_appear_in_same_query!(
    customers,
    sessions,
    orders,
    order_lines,
    seckill_wins,
    payments,
    refunds,
    disputes
);
diesel::allow_tables_to_appear_in_same_query!(carts, customers);
diesel::allow_tables_to_appear_in_same_query!(products, product_search);
diesel::joinable!(admin_sessions -> admins (email));
diesel::allow_tables_to_appear_in_same_query!(admins, admin_sessions);
