//! Flash sales, their waitlists and draws.

use super::Caller::{self, Admin, Customer, Guest};
use super::Case;

const SALE_PAGE: &str = "id name startsAt endsAt perCustomerLimit price { amount }
    product { sku name price { amount } } stock { state total available }";
const WITH_TICKET: &str = "id name startsAt endsAt perCustomerLimit price { amount }
    product { sku name price { amount } } stock { state total available } myTicket { id status }";
const LIST: &str = "nodes { id name startsAt endsAt price { amount } product { sku name } stock { state available } }
    pageInfo { hasNextPage endCursor }";

pub fn cases() -> Vec<Case> {
    vec![
        sale_page(Guest).named("guest"),
        sale_page(Customer).named("customer"),
        a_win()
            .query(Customer, "seckill(id: $saleId)", WITH_TICKET)
            .gives("$ticketId")
            .named("ticket"),
        list(Guest).named("guest"),
        list(Customer).named("customer"),
        a_ticket(),
    ]
}

/// Makes more than a page of live sales, of which `$saleId` has units for everybody.
pub fn scenery(case: Case) -> Case {
    let create = r#"seckillCreate(input: {
        name: $fresh, sku: $saleSku, price: "1", quantity: 10000, startsAt: $pastAt, endsAt: $tomorrowAt })"#;
    (0..21).fold(case, |case, _| {
        case.mutation(Admin, create, "seckill { id }").keep("saleId", "/seckill/id")
    })
}

fn sale_page(caller: Caller) -> Case {
    Case::new().query(caller, "seckill(id: $saleId)", SALE_PAGE).gives("LIVE")
}

fn list(caller: Caller) -> Case {
    Case::new().query(caller, "seckills(first: 20)", LIST).gives(r#""hasNextPage":true"#)
}

fn a_ticket() -> Case {
    Case::new()
        .mutation(Customer, "seckillBuy(id: $saleId)", "ticket { id status }")
        .keep("ticketId", "/ticket/id")
}

fn a_win() -> Case {
    a_ticket().query(Customer, "seckillTicket(id: $ticketId)", "status").until("CONFIRMED")
}
