//! The commands of the binary.

use super::Case;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new().server("serve", "", "listening"),
        Case::new().command("migrate", ""),
        a_login(),
        Case::new().command("admin list", "").gives("admin@shop.example"),
        a_login().command("admin scopes", "$email --scopes catalog"),
        a_login().command_with_input("admin password", "$email", "$fresh"),
        a_linked_login().command("admin unlink", "$email"),
        a_login().command("admin remove", "$email"),
        a_key(),
        a_key().command("key list", "").gives("$unique"),
        a_key().command("key revoke", "$unique"),
        // The benchmark `import` times large files.
        Case::new().command_with_input(
            "import",
            "/dev/stdin",
            "sku,name,price,stock\n$unique,$oldName,10,5\n",
        ),
        Case::new().command("export", "").gives("$oldSku"),
        // It makes all its checks, and objects to the setting that another case needs.
        Case::new().failing_command("check", "").gives("RUSHCART_SANDBOX_PAYMENTS is on"),
        Case::new().command("verify-draw", "$drawnId --url $url --beacon $beacon"),
        Case::new().command("rehearse", "--url $url --shoppers 40 --units 10 --walk-away 0 --yes"),
        // This comes after all that changes the shop, and so also checks what the other cases did.
        Case::new().command("audit", ""),
        Case::new().command("schema", "").gives("type Query").standing_alone(),
        Case::new().server("beacon", "--key-from $unique", "RUSHCART_BEACON_URL").standing_alone(),
        Case::new().server("servers", "--data-dir data", "DATABASE_URL").standing_alone(),
        Case::new().server("dev", "--listen 127.0.0.1:0", "GraphQL").standing_alone(),
    ]
}

/// Creates the login `$email`, whose password is `$unique`.
pub fn a_login() -> Case {
    Case::new().command_with_input("admin create", "$email --scopes read", "$unique")
}

pub fn a_linked_login() -> Case {
    a_login().sql(
        "UPDATE admins SET issuer = 'https://id.example', subject = '$unique' WHERE email = '$email' RETURNING email",
    )
}

/// Creates the key `$unique`.
pub fn a_key() -> Case {
    Case::new().command("key create", "$unique")
}
