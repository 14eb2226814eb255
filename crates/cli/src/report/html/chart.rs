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

/// Times from the history are held within these, in seconds, so that any can be drawn.
const SHORTEST: f64 = 0.001;
const LONGEST: f64 = 1e9;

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
            if at.seconds - since.0 > (campaign.seconds / 40.0).max(SHORTEST) {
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
        let start = end;
        end += it.seconds.clamp(0.0, LONGEST);
        (start, series(it))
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
    let x = |time: f64| format!("{:.1}", LEFT + (RIGHT - LEFT) * (time / end).clamp(0.0, 1.0));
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Seconds, and then the seconds, runs and edges of each sample.
    type Numbers = (f64, Vec<(f64, u64, usize)>);

    /// Asserts that every point lies in the plot.
    fn draw(history: &[Numbers]) {
        let campaign = |(seconds, samples): &Numbers| {
            let sample = |&(seconds, executions, edges)| json!({ "seconds": seconds, "executions": executions, "edges": edges, "states": 0, "corpus": 0 });
            let timeline: Vec<_> = samples.iter().map(sample).collect();
            serde_json::from_value(json!({ "seconds": seconds, "timeline": timeline })).ok()
        };
        let campaigns: Vec<_> = history.iter().filter_map(campaign).collect();
        let svg = coverage(&campaigns).into_string() + &speed(&campaigns).into_string();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        let lines = svg.split("points=\"").skip(1).filter_map(|rest| rest.split('"').next());
        for point in lines.flat_map(str::split_whitespace) {
            let (x, y) = point.split_once(',').unwrap();
            assert!((LEFT..=RIGHT).contains(&x.parse().unwrap()), "{point}");
            assert!((TOP..=BOTTOM).contains(&y.parse().unwrap()), "{point}");
        }
    }

    #[test]
    fn odd_times_stay_in_the_plot() {
        let samples = vec![(0.0, 9, 9), (5e-324, u64::MAX, usize::MAX), (7.0, 1, 1), (-1.0, 0, 0)];
        for seconds in [0.0, -1.0, f64::MAX] {
            draw(&[(seconds, samples.clone()), (seconds, samples.clone())]);
        }
    }

    #[test]
    fn survives_fuzzing() {
        eventfuzz::function! {
            History = |history: &Vec<Numbers>| draw(history),
            seeds = [vec![(2.0, vec![(1.0, 500, 10), (2.0, 900, 12)])]],
        }
        self_fuzz::check::<History>(3000);
    }
}
