//! Line charts, drawn as SVG. Positions are percentages, so a chart fits any width while its
//! text keeps its size.

use askama::{Template, filters::HtmlSafe};
use chrono::{DateTime, TimeDelta, Timelike};
use chrono_tz::Tz;

use super::{
    format::{Brief, Grouped, Percent},
    request::AdminRequest,
};
use crate::infra::stats::{History, Label, Metric, Range, Series};

const GRID_STEPS: usize = 4;

/// What a chart's values measure.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Events in a second, a minute or an hour, whichever suits the range.
    Rate,
    Seconds,
    /// A share from 0 to 1, which is shown as a percentage.
    Share,
}

/// The colour of a line. It displays as the name of a class in the style sheet.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Color {
    Accent,
    Good,
    Warn,
    Bad,
    Muted,
}

/// A line that shows how often a metric was counted under one of its labels.
pub struct RateLine<L> {
    pub label: L,
    pub name: &'static str,
    pub color: Color,
}

#[derive(Template)]
#[template(path = "admin/chart.html")]
pub struct Chart {
    title: String,
    unit: Unit,
    range: Range,
    start: DateTime<Tz>,
    lines: Vec<Line>,
}

impl HtmlSafe for Chart {}

struct Line {
    name: &'static str,
    color: Color,
    /// One value for each point of the range. `None` leaves a gap in the line.
    values: Vec<Option<f64>>,
    /// The figure that the legend gives for the whole range.
    overall: String,
}

/// The length of time that a rate is given for.
struct RatePeriod {
    seconds: f64,
    symbol: &'static str,
}

/// A label on one of the axes.
struct Tick {
    /// The distance from the top for a value, or from the left for a time.
    offset_percent: f64,
    label: String,
}

/// An invisible column around one point, which shows that point's values under the pointer.
struct HoverColumn {
    left_percent: f64,
    tooltip: String,
}

/// These methods build a chart.
impl Chart {
    pub fn new(request: &AdminRequest, history: &History, title: &str, unit: Unit) -> Self {
        let start = history.start.with_timezone(&request.zone());
        Self { title: title.into(), unit, range: history.range, start, lines: Vec::new() }
    }

    /// A chart of a histogram's median and 99th percentile.
    pub fn of_durations(
        request: &AdminRequest,
        history: &History,
        title: &str,
        histogram: Metric,
    ) -> Self {
        let with_percentile = |chart: Self, name, color, quantile| {
            let values = history.percentiles(histogram, quantile);
            chart.with_line(name, color, values, history.percentile(histogram, quantile))
        };
        let chart = Self::new(request, history, title, Unit::Seconds);
        let chart = with_percentile(chart, "p50", Color::Accent, 0.5);
        with_percentile(chart, "p99", Color::Warn, 0.99)
    }

    /// A chart of one metric's rates, with a line for each of some labels.
    pub fn of_rate_lines(
        request: &AdminRequest,
        history: &History,
        title: &str,
        metric: Metric,
        lines: &[RateLine<impl Label>],
    ) -> Self {
        let mut chart = Self::new(request, history, title, Unit::Rate);
        for line in lines {
            let counts = history.sum_of(&[metric], &[line.label]);
            chart = chart.with_rate(line.name, line.color, history, &counts);
        }
        chart
    }

    /// Adds a line through `values`. The legend shows `overall` beside its name.
    pub fn with_line(
        mut self,
        name: &'static str,
        color: Color,
        values: Vec<Option<f64>>,
        overall: Option<f64>,
    ) -> Self {
        let overall = self.format_value(overall);
        self.lines.push(Line { name, color, values, overall });
        self
    }

    /// Adds a line for the rate of `counts`. The legend shows their total beside its name.
    pub fn with_rate(
        mut self,
        name: &'static str,
        color: Color,
        history: &History,
        counts: &Series,
    ) -> Self {
        let period = self.rate_period();
        let per_second = history.per_second(counts).into_iter();
        let values = per_second.map(|rate| Some(rate? * period.seconds)).collect();
        self.lines.push(Line { name, color, values, overall: counts.total().grouped() });
        self
    }

    /// Picks the period that rates are shown in: a second, a minute or an hour. Longer ranges use
    /// longer periods, so that a single event does not round to a rate of zero.
    fn rate_period(&self) -> RatePeriod {
        match self.range.step.num_minutes() {
            0 => RatePeriod { seconds: 1.0, symbol: "s" },
            1..60 => RatePeriod { seconds: 60.0, symbol: "min" },
            _ => RatePeriod { seconds: 3_600.0, symbol: "h" },
        }
    }
}

/// The template calls these methods to draw the chart.
impl Chart {
    fn format_value(&self, value: Option<f64>) -> String {
        match self.unit {
            Unit::Rate => {
                format!("{}/{}", value.unwrap_or_default().grouped(), self.rate_period().symbol)
            }
            Unit::Seconds => value.brief(),
            Unit::Share => value.percent(),
        }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.lines.iter().flat_map(|line| &line.values).flatten().copied()
    }

    /// Whether there is nothing to draw. A share of zero is worth drawing, unlike a rate of zero.
    fn is_empty(&self) -> bool {
        !self.values().any(|value| value > 0.0 || self.unit == Unit::Share)
    }

    fn peak(&self) -> f64 {
        self.values().fold(0.0, f64::max)
    }

    /// The value at the top of the chart: the least round number that reaches the peak, and whose
    /// quarters are round too.
    fn top(&self) -> f64 {
        let peak = self.peak();
        if self.unit == Unit::Share || peak == 0.0 {
            return 1.0;
        }
        let power_of_ten = 10_f64.powf(peak.log10().floor());
        let candidates = [1.0, 1.2, 1.6, 2.0, 4.0, 6.0, 8.0].map(|factor| factor * power_of_ten);
        candidates.into_iter().find(|top| *top >= peak).unwrap_or(10.0 * power_of_ten)
    }

    /// The distance between two neighbouring points.
    fn step_percent(&self) -> f64 {
        self.x_percent(1)
    }

    fn x_percent(&self, point: usize) -> f64 {
        100.0 * point as f64 / (self.range.points() - 1) as f64
    }

    /// The labels of the value axis, one for each horizontal grid line.
    fn value_ticks(&self) -> Vec<Tick> {
        let tick = |step| {
            let value = self.top() * step as f64 / GRID_STEPS as f64;
            Tick {
                offset_percent: (100 - 100 * step / GRID_STEPS) as f64,
                label: if step == 0 { "0".into() } else { self.format_value(Some(value)) },
            }
        };
        (0..=GRID_STEPS).map(tick).collect()
    }

    /// The labels of the time axis, which fall on round times in the dashboard's zone.
    fn time_ticks(&self) -> Vec<Tick> {
        let interval = match self.range.length.num_minutes() {
            ..=5 => TimeDelta::minutes(1),
            6..=60 => TimeDelta::minutes(3),
            61..=1_440 => TimeDelta::hours(6),
            _ => TimeDelta::days(1),
        };
        let pattern = if interval < TimeDelta::days(1) { "%R" } else { "%a" };
        let width = self.range.length - self.range.step;
        let seconds_since_round_time =
            i64::from(self.start.num_seconds_from_midnight()) % interval.num_seconds();
        (1..)
            .map(|nth| interval * nth - TimeDelta::seconds(seconds_since_round_time))
            .take_while(|offset| *offset <= width)
            .map(|offset| Tick {
                offset_percent: 100.0 * offset.as_seconds_f64() / width.as_seconds_f64(),
                label: (self.start + offset).format(pattern).to_string(),
            })
            .collect()
    }

    /// The line as an SVG path in a box of 100 by 100.
    fn path(&self, line: &Line) -> String {
        let top = self.top();
        let has_value = |point: usize| line.values.get(point).is_some_and(Option::is_some);
        let mut path = String::new();
        for (point, value) in line.values.iter().enumerate() {
            let Some(value) = value else { continue };
            let position =
                format!("{:.1} {:.1}", self.x_percent(point), 100.0 - 100.0 * value / top);
            let command = if point > 0 && has_value(point - 1) {
                format!("L{position}")
            } else if has_value(point + 1) {
                format!("M{position}")
            } else {
                // A point between two gaps would be invisible, so it gets a short stroke.
                format!("M{position}h.8")
            };
            path += &command;
        }
        path
    }

    fn hover_columns(&self) -> Vec<HoverColumn> {
        let column = |point: usize| {
            let at = self.start + self.range.step * point as i32;
            let mut tooltip = at.format("%a %T %Z").to_string();
            for Line { name, values, .. } in &self.lines {
                tooltip += &format!("\n{name}: {}", self.format_value(values[point]));
            }
            HoverColumn { left_percent: self.x_percent(point) - self.step_percent() / 2.0, tooltip }
        };
        (0..self.range.points()).map(column).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_point_between_two_gaps_is_drawn_as_a_stroke() {
        let range = Range::FIVE_MINUTES;
        let start = DateTime::UNIX_EPOCH.with_timezone(&Tz::UTC);
        let chart = Chart { title: String::new(), unit: Unit::Share, range, start, lines: vec![] };
        let values = vec![Some(0.5), Some(0.5), None, Some(0.5)];
        let chart = chart.with_line("Hits", Color::Good, values, None);

        let path = chart.path(&chart.lines[0]);

        assert_eq!(String::from_iter(path.matches(char::is_alphabetic)), "MLMh");
    }
}
