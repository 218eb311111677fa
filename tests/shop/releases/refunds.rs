//! An upgrade judges failed refunds as a running shop does. No recorded shop has these histories,
//! so the test adds them in 0.2's tables.

use super::{fixture::Fixture, upgraded::Upgraded};
use crate::payment_issues::open_issues;

/// Four payments of 100. Each refund has the minute of its last report.
const HISTORIES: &str = "
    INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status,
                          flag, received_at, marked_refunded_at)
    SELECT gen_random_uuid(), 'stripe', 'old_marked', NULL, '', '100.00', 'USD', 'REFUND_DUE',
           'UNKNOWN_ORDER', '2020-01-01Z', '2020-01-01Z';

    WITH paid AS (
        SELECT id, row_number() OVER (ORDER BY id)::int AS place FROM payments
        WHERE status = 'PAID' AND NOT EXISTS (SELECT FROM refunds WHERE payment_id = payments.id)
                              AND NOT EXISTS (SELECT FROM disputes WHERE payment_id = payments.id)
    )
    UPDATE payments
    SET provider = 'stripe', amount = '100.00',
        reference = (ARRAY ['old_disputed', 'old_twice', 'old_chain'])[place]
    FROM paid WHERE paid.id = payments.id AND place <= 3;

    INSERT INTO disputes
    SELECT provider, 'old_dp', reference, id, amount, currency, 'LOST', now(), now()
    FROM payments WHERE reference = 'old_disputed';

    INSERT INTO refunds
    SELECT gen_random_uuid(), provider, refund, reference, id, '30.00', currency, outcome, false, '[]', at, at
    FROM (VALUES
        ('old_disputed', 'old_repaid_by_bank', 'FAILED', 1),
        ('old_twice', 'old_first_of_two', 'FAILED', 2),
        ('old_twice', 'old_second_of_two', 'FAILED', 3),
        ('old_twice', 'old_only_one_again', 'SUCCEEDED', 4),
        ('old_chain', 'old_replaced', 'FAILED', 5),
        ('old_chain', 'old_replacement', 'SUCCEEDED', 6),
        ('old_marked', 'old_in_mark', 'FAILED', 7),
        ('old_marked', 'old_on_top', 'SUCCEEDED', 8)
    ) AS history (reference, refund, outcome, minute)
    JOIN payments USING (reference),
    LATERAL (SELECT timestamptz '2020-01-01Z' + minute * interval '1 minute' AS at) AS reported;

    -- Both were made before either failed.
    UPDATE refunds SET created_at = '2020-01-01Z' WHERE reference LIKE 'old_%_of_two'";

#[tokio::test]
async fn an_upgrade_lists_only_the_failures_that_are_owed_and_settles_a_mark_that_was_made_good() {
    let fixture = Fixture::of("0.2");
    let shop = fixture.restore_all().await;
    shop.run_sql(HISTORIES).await;

    let shop = Upgraded::start(fixture, shop, &[]).await;

    assert_eq!(shop.count("SELECT count(*) FROM refunds WHERE reference ^@ 'old_'").await, 8);
    let mut open = open_issues(&shop.caller("admin")).await;
    open.retain(|issue| issue.contains("old_"));
    assert_eq!(open, ["FAILED_REFUND old_first_of_two 30.00"]);
    let settled =
        "SELECT count(*) FROM payments WHERE reference = 'old_marked' AND status = 'REFUNDED'";
    assert_eq!(shop.count(settled).await, 1);
}
