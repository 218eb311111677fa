//! Flash sales, their waitlists and draws.

use super::Caller::{self, Admin, Customer, Guest};
use super::Case;

const SALE_PAGE: &str = "id name startsAt endsAt perCustomerLimit price { amount }
    product { sku name price { amount } } stock { state total available }";
const WITH_TICKET: &str = "id name startsAt endsAt perCustomerLimit price { amount }
    product { sku name price { amount } } stock { state total available } myTicket { id status }";
const LIST: &str = "nodes { id name startsAt endsAt price { amount } product { sku name } stock { state available } }
    pageInfo { hasNextPage endCursor }";
const TICKET: &str = "id status quantity order { id status }";
const TICKETS: &str = "nodes { id status customer { email } }";
const STATUS: &str = "ticket { status }";
const STOCK: &str = "seckill { stock { state total } }";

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
        Case::new()
            .query(Admin, "seckills(first: 20, states: [ENDED])", LIST)
            .gives("ENDED")
            .named("ended"),
        Case::new()
            .query(Admin, "seckills(states: [SOLD_OUT])", LIST)
            .gives("$soldOutId")
            .named("sold-out"),
        Case::new()
            .query(
                Guest,
                "seckill(id: $drawnId)",
                "draw { drawnAt entries { nodes { entryId won } } }",
            )
            .gives(r#""won":true"#)
            .named("drawn"),
        a_win().query(Customer, "mySeckills", LIST).gives("$saleId"),
        a_win().query(Customer, "seckillTicket(id: $ticketId)", TICKET).gives("PENDING_PAYMENT"),
        Case::new()
            .query(Admin, "seckillTickets(id: $drawId, first: 100)", TICKETS)
            .gives("ENTERED"),
        a_win()
            .query(Admin, "seckillTickets(id: $saleId, first: 100)", TICKETS)
            .gives("CONFIRMED")
            .named("first-come"),
        a_waiter(),
        a_waiter()
            .mutation(Customer, "seckillWaitlistLeave(id: $soldOutId)", STATUS)
            .gives("REJECTED"),
        an_entry(),
        an_entry().mutation(Customer, "seckillWithdraw(id: $drawId)", STATUS).gives("REJECTED"),
        an_entry().mutation(
            Admin,
            r#"seckillDisqualify(id: $drawId, ticketIds: [$ticketId], reason: "A bot")"#,
            "seckill { draw { disqualifiedCount } }",
        ),
        a_sale(),
        a_sale()
            .mutation(
                Admin,
                "seckillUpdate(id: $ownSaleId, input: { name: $unique })",
                "seckill { name }",
            )
            .gives("$unique"),
        a_paused_sale(),
        a_paused_sale().mutation(Admin, "seckillResume(id: $ownSaleId)", STOCK).gives("LIVE"),
        a_sale().mutation(Admin, "seckillEnd(id: $ownSaleId)", STOCK).gives("ENDED"),
        a_sale()
            .mutation(Admin, "seckillAddStock(id: $ownSaleId, quantity: 5)", STOCK)
            .gives(r#""total":15"#),
        Case::new()
            .subscription(Guest, "seckillStock(id: $saleId)", "state available")
            .gives("LIVE"),
        a_win().subscription(Customer, "seckillMyTicket(id: $saleId)", TICKET).gives("CONFIRMED"),
        a_win().subscription(Customer, "seckillTicket(id: $ticketId)", TICKET).gives("CONFIRMED"),
        Case::new().fetch(Guest, "/draws/$drawnId.txt").gives("$entryId"),
        Case::new().fetch(Guest, "/draws/$drawnId/winners.txt").gives("$entryId"),
    ]
}

/// Makes a draw that has been made, one that takes entries, and a sale that is sold out.
pub fn other_kinds(case: Case) -> Case {
    let drawn = r#"seckillCreate(input: { sku: $saleSku, price: "1", quantity: 1, entriesOpenAt: $pastAt,
        startsAt: $soonAt, sealSeconds: 3, endsAt: $tomorrowAt })"#;
    let draw = r#"seckillCreate(input: { sku: $saleSku, price: "1", quantity: 100, entriesOpenAt: $pastAt,
        startsAt: $tomorrowAt, endsAt: $nextWeekAt })"#;
    let sold_out = r#"seckillCreate(input: { sku: $saleSku, price: "1", quantity: 1, paymentWindowSeconds: 7200,
        startsAt: $pastAt, endsAt: $tomorrowAt })"#;
    case.mutation(Admin, drawn, "seckill { id }")
        .keep("drawnId", "/seckill/id")
        .mutation(Customer, "seckillEnter(id: $drawnId)", "ticket { entryId }")
        .keep("entryId", "/ticket/entryId")
        .mutation(Admin, draw, "seckill { id }")
        .keep("drawId", "/seckill/id")
        .mutation(Admin, sold_out, "seckill { id }")
        .keep("soldOutId", "/seckill/id")
        .mutation(Customer, "seckillBuy(id: $soldOutId)", STATUS)
        .query(Customer, "seckill(id: $drawnId)", "myTicket { status }")
        .until("CONFIRMED")
}

/// Creates the live sale `$ownSaleId`, with ten units.
pub fn a_sale() -> Case {
    let create = r#"seckillCreate(input: {
        sku: $saleSku, price: "1", quantity: 10, startsAt: $pastAt, endsAt: $tomorrowAt })"#;
    Case::new().mutation(Admin, create, "seckill { id }").keep("ownSaleId", "/seckill/id")
}

pub fn a_paused_sale() -> Case {
    a_sale().mutation(Admin, "seckillPause(id: $ownSaleId)", STOCK).gives("PAUSED")
}

fn a_waiter() -> Case {
    Case::new()
        .mutation(Customer, "seckillWaitlistJoin(id: $soldOutId)", STATUS)
        .gives("WAITLISTED")
}

pub fn an_entry() -> Case {
    Case::new()
        .mutation(Customer, "seckillEnter(id: $drawId)", "ticket { id status }")
        .gives("ENTERED")
        .keep("ticketId", "/ticket/id")
}

/// Makes more than a page of live sales, of which `$saleId` has units for everybody.
pub fn live_sales(case: Case) -> Case {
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
