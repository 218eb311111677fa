//! How a case is written: as the steps of one visit, of which the last is measured.
//!
//! Any text of a step can name a value, as `$sku`. A value comes from an earlier step's
//! [`Case::keep`], from [`Case::with`], or from the list in `visit.rs`. In GraphQL it is sent as a
//! variable, which is an `ID` if its name ends in `Id`, a `DateTime` for `At`, a `Decimal` for
//! `Amount`, and otherwise a `String`.

type Text = &'static str;

#[derive(Clone, Default)]
pub struct Case {
    variant: Option<Text>,
    pub values: Vec<Value>,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Value {
    pub name: Text,
    pub text: Text,
}

/// A step fails on an error, a user error or a null, and if its answer lacks an expected text.
#[derive(Clone)]
pub struct Step {
    pub action: Action,
    pub expected: Vec<Text>,
    pub kept: Vec<Kept>,
    /// The step is repeated until its answer is right, since a worker has to make it so.
    pub waits: bool,
}

#[derive(Clone)]
pub struct Kept {
    pub name: Text,
    /// A JSON pointer into the root field.
    pub pointer: Text,
}

#[derive(Clone)]
pub enum Action {
    Graphql(Graphql),
    Webhook { event: Text, data: Text },
}

#[derive(Clone)]
pub struct Graphql {
    pub operation: Operation,
    pub caller: Caller,
    /// A root field with its arguments.
    pub field: Text,
    pub selection: Text,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Query,
    Mutation,
    Subscription,
}

/// A guest and a customer also send `$guestToken`, once the visit has one.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Guest,
    /// Sends `$accessToken` if the visit has one, and otherwise a JWT for `$subject`.
    Customer,
    Admin,
}

impl Case {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn query(self, caller: Caller, field: Text, selection: Text) -> Self {
        self.graphql(Operation::Query, caller, field, selection)
    }

    /// `userErrors` is added to the selection.
    pub fn mutation(self, caller: Caller, field: Text, selection: Text) -> Self {
        self.graphql(Operation::Mutation, caller, field, selection)
    }

    fn graphql(self, operation: Operation, caller: Caller, field: Text, selection: Text) -> Self {
        self.then(Action::Graphql(Graphql { operation, caller, field, selection }))
    }

    /// Posts a signed event to `/webhooks/payment`.
    pub fn webhook(self, event: Text, data: Text) -> Self {
        self.then(Action::Webhook { event, data }).gives(r#""recorded":true"#)
    }

    fn then(mut self, action: Action) -> Self {
        self.steps.push(Step { action, expected: Vec::new(), kept: Vec::new(), waits: false });
        self
    }

    /// The last step's answer must contain this text.
    pub fn gives(mut self, text: Text) -> Self {
        self.last_step().expected.push(text);
        self
    }

    /// Repeats the last step until its answer contains this text.
    pub fn until(mut self, text: Text) -> Self {
        self.last_step().waits = true;
        self.gives(text)
    }

    /// Names a part of the last step's answer, for later steps.
    pub fn keep(mut self, name: Text, pointer: Text) -> Self {
        self.last_step().kept.push(Kept { name, pointer });
        self
    }

    /// Sets a value before the first step.
    pub fn with(mut self, name: Text, text: Text) -> Self {
        self.values.push(Value { name, text });
        self
    }

    /// Tells this case from others with the same subject.
    pub fn named(self, variant: Text) -> Self {
        Self { variant: Some(variant), ..self }
    }

    fn last_step(&mut self) -> &mut Step {
        self.steps.last_mut().unwrap()
    }

    /// The steps that set the scene for the measured one.
    pub fn preparation(&self) -> &[Step] {
        &self.steps[..self.steps.len() - 1]
    }

    pub fn measured(&self) -> &Step {
        self.steps.last().unwrap()
    }

    /// What the case measures, such as `query product`.
    pub fn subject(&self) -> String {
        match &self.measured().action {
            Action::Graphql(graphql) => format!("{} {}", graphql.operation, graphql.root_field()),
            Action::Webhook { .. } => "/webhooks/payment".into(),
        }
    }

    /// Such as `product:guest`.
    pub fn name(&self) -> String {
        let short = match &self.measured().action {
            Action::Graphql(graphql) => graphql.root_field().into(),
            _ => self.subject(),
        };
        match self.variant {
            Some(variant) => format!("{short}:{variant}"),
            None => short,
        }
    }
}

impl Graphql {
    pub fn root_field(&self) -> Text {
        self.field.split('(').next().unwrap()
    }
}
