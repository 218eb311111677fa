//! The rehearsal's seckill, and how a shopper asks to take part in it.

use anyhow::{Context, Result, bail};
use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::Header;
use serde_json::{Value, json};

use super::{Rehearsal, api::CallError, products, ticket::Ticket};

const CREATE: &str = "mutation($input: SeckillInput!) { seckillCreate(input: $input) {
    seckill { id draw { commitment } } userErrors { code message } } }";
const END: &str = "mutation($id: ID!) { seckillEnd(id: $id) { userErrors { code message } } }";
/// The sale ends by itself after this long, in case the rehearsal is killed.
const LIFETIME: TimeDelta = TimeDelta::hours(6);
/// When passes are required, one in this many shoppers is the previous shopper's second account.
const SHOPPERS_PER_SECOND_ACCOUNT: usize = 10;

pub struct RehearsedSale<'a> {
    pub rehearsal: &'a Rehearsal,
    pub id: String,
    /// A draw's commitment, as the shop showed it before anybody entered.
    pub commitment: Option<String>,
}

impl<'a> RehearsedSale<'a> {
    /// Creates a sale that is open at once. With `draw_at` it is a draw that takes entries until
    /// then, and otherwise it is first come, first served.
    pub async fn create(rehearsal: &'a Rehearsal, draw_at: Option<DateTime<Utc>>) -> Result<Self> {
        let plan = &rehearsal.plan;
        let item = |item| {
            let sku = products::item_sku(&rehearsal.name, item);
            json!({ "sku": sku, "price": "1", "quantity": plan.units_of(item) })
        };
        // A minute ago is in the past for the shop too, even if its clock differs from ours.
        let opens_at = Utc::now() - TimeDelta::minutes(1);
        let variables = json!({ "input": {
            "items": Vec::from_iter((0..plan.items.into()).map(item)),
            "entriesOpenAt": draw_at.map(|_| opens_at),
            "sealSeconds": draw_at.map(|_| plan.seal_seconds),
            "startsAt": draw_at.unwrap_or(opens_at),
            "endsAt": Utc::now() + LIFETIME,
            "passRequired": plan.passes,
            "paymentWindowSeconds": plan.pay_within,
        } });
        let created =
            rehearsal.api.call("seckillCreate", &rehearsal.admin, CREATE, variables).await;
        let sale = &created.context("cannot create the seckill")?["seckill"];
        let text = |value: &Value| value.as_str().map(String::from);
        let id = text(&sale["id"]).context("the new seckill has no id")?;
        Ok(Self { rehearsal, id, commitment: text(&sale["draw"]["commitment"]) })
    }

    pub async fn end(&self) -> Result<()> {
        let Rehearsal { api, admin, .. } = self.rehearsal;
        let ended = api.call("seckillEnd", admin, END, json!({ "id": self.id })).await;
        ended.map(drop).context("cannot end the seckill")
    }

    /// The position of the item that a shopper wants. People spread evenly over the items.
    pub fn item_of(&self, shopper: usize) -> usize {
        self.person_of(shopper) % usize::from(self.rehearsal.plan.items)
    }

    /// The number of the person behind a shopper's account.
    fn person_of(&self, shopper: usize) -> usize {
        if self.rehearsal.plan.passes {
            shopper - (shopper + 1) / SHOPPERS_PER_SECOND_ACCOUNT
        } else {
            shopper
        }
    }

    /// Calls a mutation that gives a ticket. The inner error is an ordinary refusal, such as
    /// `SOLD_OUT`. The outer one means that the rehearsal itself is set up wrongly.
    pub async fn ask_for_ticket(
        &self,
        mutation: &'static str,
        shopper: usize,
    ) -> Result<Result<Ticket, CallError>> {
        let Rehearsal { api, name, shoppers, .. } = self.rehearsal;
        // The other mutations are safe to repeat without a key.
        let key = if mutation == "seckillBuy" { r#"idempotencyKey: "rush""# } else { "" };
        let document = format!(
            "mutation($id: ID!, $sku: String, $pass: String) {{
                {mutation}(id: $id, sku: $sku, pass: $pass {key}) {{
                    ticket {{ id entryId }} userErrors {{ code message }} }} }}"
        );
        let sku = products::item_sku(name, self.item_of(shopper));
        let variables = json!({ "id": self.id, "sku": sku, "pass": self.pass_for(shopper)? });
        let caller = shoppers.get(shopper).context("there is no such shopper")?;
        match api.call(mutation, caller, &document, variables).await {
            Err(failure) if failure.code == "NOT_ELIGIBLE" => {
                bail!(
                    "RUSHCART_PASS_SECRET must be the shop's own, which refused a pass: {failure}"
                )
            }
            answer => Ok(answer.map(|answer| Ticket {
                shopper,
                id: answer["ticket"]["id"].clone(),
                entry_id: answer["ticket"]["entryId"].as_str().and_then(|id| id.parse().ok()),
            })),
        }
    }

    /// Signs a pass, as the shop's own server would.
    fn pass_for(&self, shopper: usize) -> Result<Option<String>> {
        let Some(key) = &self.rehearsal.pass_key else { return Ok(None) };
        let claims = json!({
            "aud": self.id,
            "sub": (shopper + 1).to_string(),
            "person": self.person_of(shopper).to_string(),
            "exp": (Utc::now() + LIFETIME).timestamp(),
        });
        Ok(Some(jsonwebtoken::encode(&Header::default(), &claims, key)?))
    }
}
