//! Signing up, in and out.

use serde_json::{Value, json};

use super::{MERGE, USER_ERRORS};
use crate::support::{Client, Json, PASSWORD};

impl Client {
    pub async fn sign_up(&self, email: &str) -> Value {
        self.authenticate("signUp", email, PASSWORD).await
    }

    pub async fn sign_in(&self, email: &str) -> Value {
        self.authenticate("signIn", email, PASSWORD).await
    }

    /// Runs `mutation`, which is `signUp` or `signIn`.
    pub async fn authenticate(&self, mutation: &str, email: &str, password: &str) -> Value {
        let document = format!(
            "mutation($email: String!, $password: String!) {{
                {mutation}(email: $email, password: $password) {{
                    customer {{ id email }} accessToken accessTokenExpiresAt
                    cartMerge {{ {MERGE} }} {USER_ERRORS} }} }}"
        );
        let variables = json!({ "email": email, "password": password });
        self.call(&document, variables).await
    }

    /// Signs out. The client goes on as a guest, with any guest token that it had.
    pub async fn sign_out(&self) {
        let document = format!("mutation {{ signOut {{ {USER_ERRORS} }} }}");
        self.call(&document, json!({})).await.accepted();
        self.forget_bearer();
    }

    pub async fn viewer(&self) -> Value {
        self.call("{ viewer { id email } }", json!({})).await
    }
}
