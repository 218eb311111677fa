//! Runs `rushcart audit`, and complains of each of its findings that no fault explains.
//!
//! The audit is right to report an old copy in Redis that a fault left there. So each such finding is
//! traced to the write that should have replaced the copy, and `damage` judges that write.

use std::time::{Duration, Instant};

use super::Traffic;
use super::guests::GuestVisit;
use crate::faults::damage::CopyWrite;

const SUBJECT_OF_CUSTOMER: &str = "SELECT subject FROM customers WHERE id::text = $1";
const AGE_OF_PRODUCT: &str =
    "SELECT extract(epoch FROM clock_timestamp() - updated_at)::float8 AS seconds
     FROM products WHERE sku = $1";

impl Traffic<'_> {
    pub(super) async fn check_audit(&self, guests: &[GuestVisit]) {
        let audit = self.app.run(&["audit"]).await;
        if audit.status.success() {
            return;
        }
        if audit.stdout.is_empty() {
            self.complaints.add(format!("audit: {}", audit.stderr));
        }
        for finding in audit.stdout.lines() {
            if self.is_explained(finding, guests).await {
                println!("  a fault explains {finding}");
            } else {
                self.complaints.add(format!("audit: {finding}"));
            }
        }
    }

    /// Whether a fault explains an audit finding, which reads like `product-copy: product MUG: …`.
    async fn is_explained(&self, finding: &str, guests: &[GuestVisit]) -> bool {
        let name_after = |start| finding.strip_prefix(start)?.split(": ").next();
        if let Some(order_id) = name_after("guest-cart: order ") {
            let guest = guests.iter().find(|guest| guest.has_order(order_id));
            guest.is_some_and(|guest| self.may_keep_ordered_lines(guest))
        } else if let Some(customer_id) = name_after("cart-copy: customer ") {
            self.may_keep_old_cart(customer_id).await
        } else if let Some(sku) = name_after("product-copy: product ") {
            self.may_keep_old_product(sku).await
        } else {
            false
        }
    }

    async fn may_keep_old_cart(&self, customer_id: &str) -> bool {
        let postgres = self.app.postgres().await;
        let row = postgres.query_one(SUBJECT_OF_CUSTOMER, &[&customer_id]).await.unwrap();
        let subject: Option<&str> = row.get("subject");
        let changes = self.last_cart_changes.borrow();
        let change = subject.and_then(|subject| changes.get(subject));
        println!("  the last recorded change to the cart of {subject:?} is {change:?}");
        let Some(change) = change else { return false };
        let damage = self.damage.borrow();
        damage.explains_old_copy(damage.copy_write_of(change))
    }

    /// Whether a fault explains a stale cached product. Orders and their expiry change products,
    /// and a worker then updates the cache. Clients see neither step, so the time of the last
    /// change comes from the product's row.
    async fn may_keep_old_product(&self, sku: &str) -> bool {
        let postgres = self.app.postgres().await;
        let asked_at = Instant::now();
        let row = postgres.query_one(AGE_OF_PRODUCT, &[&sku]).await.unwrap();
        let changed_at = asked_at - Duration::from_secs_f64(row.get("seconds"));
        self.damage.borrow().explains_old_copy(CopyWrite::LeftToWorker { since: changed_at })
    }
}
