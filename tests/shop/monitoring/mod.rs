//! What whoever is on call relies on: figures by root field, traces and alerts.

mod alerts;
mod collector;
mod exporting;
mod fields;
mod traces;
