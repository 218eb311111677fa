//! Short ways to read GraphQL answers. Each fails the test, and shows the value, if that has
//! another shape.

use serde_json::Value;

pub trait Json {
    fn text(&self) -> &str;
    fn int(&self) -> i64;
    fn list(&self) -> &[Value];
    /// Returns the object's `id`.
    fn id(&self) -> &str;
    /// Returns the codes of a payload's `userErrors`.
    fn user_error_codes(&self) -> Vec<&str>;
    /// Asserts that a payload has no `userErrors`.
    fn accepted(self) -> Self;
    /// Returns the SKU and quantity of each line of a cart or an order.
    fn quantities(&self) -> Vec<(&str, i64)>;
}

impl Json for Value {
    #[track_caller]
    fn text(&self) -> &str {
        assert!(self.is_string(), "not a string: {self}");
        self.as_str().unwrap()
    }

    #[track_caller]
    fn int(&self) -> i64 {
        assert!(self.is_i64(), "not an integer: {self}");
        self.as_i64().unwrap()
    }

    #[track_caller]
    fn list(&self) -> &[Value] {
        assert!(self.is_array(), "not a list: {self}");
        self.as_array().unwrap()
    }

    #[track_caller]
    fn id(&self) -> &str {
        assert!(self["id"].is_string(), "no id in {self}");
        self["id"].text()
    }

    #[track_caller]
    fn user_error_codes(&self) -> Vec<&str> {
        let errors = self["userErrors"].list();
        errors.iter().map(|error| error["code"].text()).collect()
    }

    #[track_caller]
    fn accepted(self) -> Self {
        let errors = &self["userErrors"];
        assert!(errors.list().is_empty(), "refused: {errors}");
        self
    }

    #[track_caller]
    fn quantities(&self) -> Vec<(&str, i64)> {
        (self["lines"].list().iter())
            .map(|line| (line["sku"].text(), line["quantity"].int()))
            .collect()
    }
}
