//! How a case is written: as the steps of one visit, of which the last is measured.
//!
//! Any text of a step can name a value, as `$sku`. A value comes from an earlier step's
//! [`Case::keep`], from [`Case::with`], or from the list in `visit/mod.rs`. In GraphQL it is sent as a
//! variable, which is an `ID` if its name ends in `Id`, a `DateTime` for `At`, a `Decimal` for
//! `Amount`, and otherwise a `String`.

type Text = &'static str;
/// A form's fields, each with its name and its value.
pub type Fields = &'static [(Text, Text)];

#[derive(Clone, Default)]
pub struct Case {
    variant: Option<Text>,
    pub values: Vec<Value>,
    pub steps: Vec<Step>,
    /// The case does not use the shop, so one size is enough.
    pub stands_alone: bool,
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
    Webhook {
        event: Text,
        data: Text,
    },
    Stripe {
        event: Text,
        object: Text,
    },
    /// Gets a path that needs no login.
    Fetch {
        caller: Caller,
        path: Text,
    },
    Dashboard {
        path: Text,
        deed: Deed,
    },
    Command(Command),
    /// Keeps each column of the first row under its name. No case measures this.
    Sql(Text),
}

/// What a member of staff does at a path of the dashboard.
#[derive(Clone)]
pub enum Deed {
    Open,
    /// Opens the dialog, sends it with these fields changed, and loads the page that follows.
    FillIn(Fields),
    /// Posts as a button does, and loads the page that follows.
    Press(Fields),
    /// Posts, and reads the whole file.
    Download(Fields),
    Upload {
        file: Text,
    },
    /// Sends the form that this selector finds in the last step's page.
    Confirm {
        form: Text,
        fields: Fields,
    },
    /// Signs `$email` in. The visit goes on with that session.
    SignIn,
}

#[derive(Clone)]
pub struct Command {
    /// The subcommand, such as `key create`.
    pub name: Text,
    pub arguments: Text,
    pub input: Text,
    pub ending: Ending,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Success,
    Failure,
    /// The command serves, and is stopped once it has printed this.
    StoppedAt(Text),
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

    /// Opens a socket, subscribes, and takes the first event.
    pub fn subscription(self, caller: Caller, field: Text, selection: Text) -> Self {
        self.graphql(Operation::Subscription, caller, field, selection)
    }

    fn graphql(self, operation: Operation, caller: Caller, field: Text, selection: Text) -> Self {
        self.then(Action::Graphql(Graphql { operation, caller, field, selection }))
    }

    /// Posts a signed event to `/webhooks/payment`.
    pub fn webhook(self, event: Text, data: Text) -> Self {
        self.then(Action::Webhook { event, data }).gives(r#""recorded":true"#)
    }

    /// Posts a signed event to `/webhooks/stripe`.
    pub fn stripe(self, event: Text, object: Text) -> Self {
        self.then(Action::Stripe { event, object })
    }

    pub fn fetch(self, caller: Caller, path: Text) -> Self {
        self.then(Action::Fetch { caller, path })
    }

    pub fn open(self, path: Text) -> Self {
        self.on_dashboard(path, Deed::Open)
    }

    pub fn fill_in(self, path: Text, fields: Fields) -> Self {
        self.on_dashboard(path, Deed::FillIn(fields))
    }

    pub fn press(self, path: Text, fields: Fields) -> Self {
        self.on_dashboard(path, Deed::Press(fields))
    }

    pub fn download(self, path: Text, fields: Fields) -> Self {
        self.on_dashboard(path, Deed::Download(fields))
    }

    pub fn on_dashboard(self, path: Text, deed: Deed) -> Self {
        self.then(Action::Dashboard { path, deed })
    }

    pub fn command(self, name: Text, arguments: Text) -> Self {
        self.command_with_input(name, arguments, "")
    }

    pub fn command_with_input(self, name: Text, arguments: Text, input: Text) -> Self {
        self.then(Action::Command(Command { name, arguments, input, ending: Ending::Success }))
    }

    pub fn failing_command(self, name: Text, arguments: Text) -> Self {
        self.then(Action::Command(Command { name, arguments, input: "", ending: Ending::Failure }))
    }

    /// Starts a command that serves, and waits until it prints `ready_at`.
    pub fn server(self, name: Text, arguments: Text, ready_at: Text) -> Self {
        self.then(Action::Command(Command {
            name,
            arguments,
            input: "",
            ending: Ending::StoppedAt(ready_at),
        }))
    }

    pub fn sql(self, statement: Text) -> Self {
        self.then(Action::Sql(statement))
    }

    /// The case's command gets none of the shop's settings.
    pub fn standing_alone(self) -> Self {
        Self { stands_alone: true, ..self }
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

    /// What the case measures, such as `query product`, `/admin/orders/{id}` or `rushcart audit`.
    pub fn subject(&self) -> String {
        match &self.measured().action {
            Action::Graphql(graphql) => format!("{} {}", graphql.operation, graphql.root_field()),
            Action::Webhook { .. } => "/webhooks/payment".into(),
            Action::Stripe { .. } => "/webhooks/stripe".into(),
            Action::Fetch { path, .. } | Action::Dashboard { path, .. } => route_of(path),
            Action::Command(command) => format!("rushcart {}", command.name),
            Action::Sql(statement) => panic!("a case ends with {statement}"),
        }
    }

    /// Such as `product:guest`.
    pub fn name(&self) -> String {
        let short = match &self.measured().action {
            Action::Graphql(graphql) if graphql.operation != Operation::Subscription => {
                graphql.root_field().into()
            }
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

/// Drops the query, and writes `{id}` for each part that is a value or a parameter.
pub fn route_of(path: &str) -> String {
    let parts = path.split('?').next().unwrap().split('/');
    let parts = parts.map(|part| if part.starts_with(['$', '{']) { "{id}" } else { part });
    Vec::from_iter(parts).join("/")
}
