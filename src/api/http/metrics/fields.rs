//! The series by GraphQL root field.

use std::fmt;

use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter},
};

use super::totals::{Totals, encode_histogram};
use crate::infra::stats::Metric;

/// A field that nobody has called on this instance is left out, since most never are, and each has
/// a series for every bucket.
pub fn encode_times(totals: &Totals, out: &mut DescriptorEncoder) -> fmt::Result {
    let help = "Time to resolve a root field of a query or a mutation.";
    let mut times = out.encode_descriptor("field_seconds", help, None, MetricType::Histogram)?;
    for (metric, by_label) in totals {
        if let Metric::FieldTime(field) = metric
            && by_label.values().any(|total| *total > 0)
        {
            encode_histogram(times.encode_family(&[("field", *field)])?, by_label)?;
        }
    }
    Ok(())
}

pub fn encode_errors(totals: &Totals, out: &mut DescriptorEncoder) -> fmt::Result {
    let help = "Calls of a root field that had a GraphQL error, by the code of the first.";
    let mut errors = out.encode_descriptor("field_errors", help, None, MetricType::Counter)?;
    for (metric, by_code) in totals {
        let Metric::FieldErrors(field) = metric else { continue };
        for (code, total) in by_code {
            let labels = [("field", *field), ("code", *code)];
            ConstCounter::new(*total).encode(errors.encode_family(&labels)?)?;
        }
    }
    Ok(())
}
