//! Finds settings that suit a rehearsal or a laptop, and would do harm during a drop.

use anyhow::Result;

use crate::{
    app::wiring,
    domain::account::{Scope, api_key, published_keys},
    infra::{db::Db, trace},
    ops::{
        checklist::{Findings, shop::StoredShop},
        instances::Instance,
    },
    settings::{Deployment, Settings},
};

/// Adds a finding for each risky setting. `shop` is `None` if the shop's tables cannot be read.
pub async fn check(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
    shop: Option<&StoredShop<'_>>,
) -> Result<()> {
    if let Err(error) = settings.check_pass_secret(deployment) {
        findings.fix(error.to_string());
    }
    if settings.rate_limits {
        findings.ok("Rate limits are on.");
    } else {
        findings.fix("RUSHCART_RATE_LIMITS is off, so one script can crowd out every shopper.");
    }
    if let Err(error) = settings.trusted_networks() {
        findings.fix(error.to_string());
    }
    if let Err(error) = trace::Settings::from_env() {
        findings.fix(error.to_string());
    }
    if !settings.secure_cookies {
        findings.warn("RUSHCART_SECURE_COOKIES is off, so browsers also send sessions in clear.");
    }
    check_sign_in(findings, deployment, settings).await?;
    check_payments(findings, settings, shop.map(|shop| shop.db)).await?;
    if let Some(shop) = shop {
        let own = wiring::safeguards(deployment, settings);
        check_running_instances(findings, shop, &own.secret_fingerprint);
    }
    Ok(())
}

/// Checks the settings that running instances report, since one may be left over from a rehearsal.
fn check_running_instances(findings: &mut Findings, shop: &StoredShop<'_>, own_fingerprint: &str) {
    for Instance { name, report, .. } in shop.running_instances() {
        if report.safeguards.sandbox_payments {
            findings.fix(format!("Instance {name} has RUSHCART_SANDBOX_PAYMENTS on."));
        }
        if !report.safeguards.rate_limits {
            findings.fix(format!("Instance {name} has RUSHCART_RATE_LIMITS off."));
        }
        if let Some(peer) = report.untrusted_proxy {
            findings.warn(format!(
                "Instance {name} keeps getting X-Forwarded-For from {peer}. If that is your proxy, \
                 add it to RUSHCART_TRUSTED_PROXIES."
            ));
        }
        if report.safeguards.secret_fingerprint != own_fingerprint {
            findings.fix(format!("Instance {name} has another RUSHCART_SECRET than this one."));
        }
    }
}

async fn check_sign_in(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
) -> Result<()> {
    if let Some(url) = &settings.jwks_url {
        let client = deployment.database.ca.trust().http_client(published_keys::FETCH_TIMEOUT)?;
        match published_keys::fetch(&client, url).await {
            Ok(keys) if keys.is_empty() => {
                findings.fix("RUSHCART_JWKS_URL has no RS256, ES256 or EdDSA signing key.");
            }
            Ok(_) => findings.ok("The identity provider publishes its keys."),
            Err(error) => findings.fix(format!("RUSHCART_JWKS_URL cannot be fetched: {error:#}")),
        }
    } else if settings.password_accounts || settings.jwt_secret.is_some() {
        findings.ok("Customers can sign in.");
    } else {
        findings.fix("Nobody can sign in. Set up JWTs, or switch RUSHCART_PASSWORD_ACCOUNTS on.");
    }
    Ok(())
}

async fn check_payments(
    findings: &mut Findings,
    settings: &Settings,
    db: Option<&Db>,
) -> Result<()> {
    if settings.sandbox_payments {
        findings.fix("RUSHCART_SANDBOX_PAYMENTS is on, so customers can pay without money.");
    } else {
        findings.ok("Sandbox payments are off.");
    }

    let has_stripe = settings.stripe_webhook_secret.is_some();
    if has_stripe || settings.payment_webhook_secret.is_some() {
        findings.ok("A payment webhook is switched on.");
    } else if let Some(db) = db {
        if api_key::list(db).await?.iter().any(|key| key.scopes.has(Scope::Orders)) {
            findings
                .ok("No payment webhook is switched on, but an API key may call orderMarkPaid.");
        } else {
            findings.fix(
                "No order can be paid. Set RUSHCART_STRIPE_WEBHOOK_SECRET or \
                 RUSHCART_PAYMENT_WEBHOOK_SECRET, or create an API key with the scope orders.",
            );
        }
    } else {
        findings.unknown("for a way to be paid", "see Postgres above.");
    }

    if has_stripe && !settings.stripe_live {
        findings.fix("RUSHCART_STRIPE_LIVE is off, so Stripe's test cards can pay for orders.");
    }
    Ok(())
}
