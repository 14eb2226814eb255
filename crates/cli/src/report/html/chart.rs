//! Coverage and speed, over the campaigns laid end to end.

use maud::{Markup, html};

use super::dossier::Campaign;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 190.0;
/// The corners of the plot inside that.
const LEFT: f64 = 52.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 24.0;

/// Seconds into its campaign, and a value.
type Point = (f64, f64);

pub(super) fn coverage(campaigns: &[Campaign]) -> Markup {
    let edges =
        |it: &Campaign| it.timeline.iter().map(|at| (at.seconds, at.edges as f64)).collect();
    plot("Edges reached", campaigns, edges)
}

pub(super) fn speed(campaigns: &[Campaign]) -> Markup {
    plot("Runs per second", campaigns, |campaign| {
        let (mut since, mut points) = ((0.0, 0), Vec::new());
        // Over stretches long enough not to be noise.
        for at in &campaign.timeline {
            if at.seconds - since.0 > campaign.seconds / 40.0 {
                let runs = at.executions.saturating_sub(since.1);
                points.push((at.seconds, runs as f64 / (at.seconds - since.0)));
                since = (at.seconds, at.executions);
            }
        }
        points
    })
}

fn plot(title: &str, campaigns: &[Campaign], series: impl Fn(&Campaign) -> Vec<Point>) -> Markup {
    let mut end = 0.0;
    let after_the_last = |it: &Campaign| {
        end += it.seconds;
        (end - it.seconds, series(it))
    };
    let lines: Vec<_> = campaigns.iter().map(after_the_last).collect();
    let highest =
        lines.iter().flat_map(|(_, points)| points).map(|point| point.1).fold(1.0, f64::max);
    let rise = round_step(highest);
    let top = (highest / rise).ceil() * rise;
    let (unit, seconds) = [("h", 3600.0), ("min", 60.0)]
        .into_iter()
        .find(|it| end >= 3.0 * it.1)
        .unwrap_or(("s", 1.0));
    let (end, run) = (end.max(0.01), round_step(end.max(0.01) / seconds));
    let x = |time: f64| format!("{:.1}", LEFT + (RIGHT - LEFT) * time / end);
    let y = |value: f64| format!("{:.1}", BOTTOM - (BOTTOM - TOP) * value / top);
    let ticks = |step: f64, last: f64| {
        (0..10).map(move |n| f64::from(n) * step).take_while(move |&it| it <= last * 1.001)
    };
    html! {
        figure {
            figcaption { (title) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
                @for value in ticks(rise, top) {
                    path.grid d={ "M" (LEFT) " " (y(value)) "H" (RIGHT) } {}
                    text x=(LEFT - 6.0) y=(y(value)) dy="4" text-anchor="end" { (short(value)) }
                }
                @for time in ticks(run, end / seconds) {
                    text x=(x(time * seconds)) y=(BOTTOM + 17.0) text-anchor="middle" { (short(time)) " " (unit) }
                }
                @for (start, points) in &lines {
                    path.grid.dashed d={ "M" (x(*start)) " " (TOP) "V" (BOTTOM) } {}
                    // The first point twice, so that a lone one shows as a dot.
                    polyline.series points={
                        @for &(time, value) in points.first().into_iter().chain(points) { (x(start + time)) "," (y(value)) " " }
                    } {}
                }
            }
        }
    }
}

/// 1, 2 or 5 times a power of ten, of which `span` takes at most five.
fn round_step(span: f64) -> f64 {
    let power = 10_f64.powf((span / 5.0).log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|step| 5.0 * step * power >= span).unwrap_or(10.0) * power
}

fn short(value: f64) -> String {
    let (suffix, size) =
        [("M", 1e6), ("k", 1e3)].into_iter().find(|it| value >= it.1).unwrap_or(("", 1.0));
    format!("{}{suffix}", (value / size * 1000.0).round() / 1000.0)
}
