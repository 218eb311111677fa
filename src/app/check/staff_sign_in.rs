//! Checks that staff can sign in, and that no instance offers them another way than the others do.

use anyhow::Result;

use crate::{
    app::wiring,
    domain::account::admin::Logins,
    infra::openid::Provider,
    ops::{
        checklist::{Findings, shop::StoredShop},
        instances::{Instance, Role},
    },
    settings::{Deployment, Settings},
};

/// `shop` is `None` if the shop's tables cannot be read.
pub async fn check(
    findings: &mut Findings,
    deployment: &Deployment,
    settings: &Settings,
    shop: Option<&StoredShop<'_>>,
) -> Result<()> {
    if let Some(config) = wiring::openid_config(settings) {
        let provider = Provider::new(config, &deployment.database.ca.trust())?;
        check_provider(findings, &provider).await;
        if let Some(shop) = shop
            && Logins::load(shop.db).await?.0.is_empty()
        {
            findings.warn("There is no login. Run `rushcart admin create EMAIL --no-password`.");
        }
    }
    if let Some(shop) = shop.filter(|_| settings.role != Role::Workers) {
        check_instances(findings, shop, settings.oidc_issuer.as_ref().map(|url| url.as_str()));
    }
    Ok(())
}

async fn check_provider(findings: &mut Findings, provider: &Provider) {
    match provider.probe().await {
        Ok(()) => findings.ok(format!(
            "Staff sign in through {}, which must allow the redirect URI {}.",
            provider.config.issuer.as_str(),
            provider.config.redirect_url
        )),
        Err(error) => {
            findings.fix(format!("Staff cannot sign in through the identity provider: {error:#}"));
        }
    }
}

/// One instance without the provider would let a password get round the provider's second factor.
fn check_instances(findings: &mut Findings, shop: &StoredShop<'_>, own_issuer: Option<&str>) {
    for Instance { name, report, .. } in shop.running_instances() {
        let issuer = report.safeguards.staff_issuer.as_deref();
        if report.role != Role::Workers && issuer != own_issuer {
            let way = issuer.map_or("with passwords".into(), |issuer| format!("through {issuer}"));
            findings.fix(format!(
                "Instance {name} signs staff in {way}, unlike this RUSHCART_OIDC_ISSUER."
            ));
        }
    }
}
