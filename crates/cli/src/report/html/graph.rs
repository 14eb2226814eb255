//! The states that one call of `Context::state` has named, in columns by their distance from the start.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use eventfuzz::internal::escape;
use eventfuzz::worker::protocol::{Described, Transition};
use indicatif::HumanCount;
use maud::{Markup, html};

use crate::output::counted;

/// More are listed, but would not be legible as a drawing.
const MOST_DRAWN: usize = 24;
const MOST_LISTED: usize = 500;
/// With more arrows than this, their events show only under the pointer.
const MOST_LABELLED: usize = 12;
const LONGEST_LABEL: usize = 34;

const CHARACTER: f64 = 7.3;
const BOX_HEIGHT: f64 = 26.0;
const ROW: f64 = 52.0;
const GAP: f64 = 110.0;

#[derive(Default)]
pub(super) struct Machine {
    visits: BTreeMap<String, u64>,
    /// How often each kind of event led from one state, or from the start, to another.
    moves: BTreeMap<(Option<String>, String), BTreeMap<String, u64>>,
}

struct Node {
    column: usize,
    /// Of its left edge, and of its middle.
    x: f64,
    y: f64,
    width: f64,
}

impl Machine {
    pub fn add(
        &mut self,
        Transition { from, kind, to, count, .. }: Transition,
        kinds: &[Described],
    ) {
        let outside = if from.is_none() { "new" } else { "finish" };
        let kind = kind.map_or(outside, |kind| &kinds[kind].name).to_owned();
        *self.visits.entry(escape(&to)).or_default() += count;
        let ends = (from.as_deref().map(escape), escape(&to));
        *self.moves.entry(ends).or_default().entry(kind).or_default() += count;
    }

    pub fn transitions(&self) -> usize {
        self.moves.len()
    }

    pub fn draw(&self, site: &str) -> Markup {
        let nodes = self.layout();
        let arrows = self.moves.iter().filter_map(|((from, to), kinds)| {
            let (from, to) = (from.as_deref(), to.as_str());
            Some((nodes.get(&from)?, nodes.get(&Some(to))?, kinds)).filter(|_| from != Some(to))
        });
        let arrows: Vec<_> = arrows.collect();
        let width = nodes.values().map(|it| it.x + it.width).fold(0.0, f64::max) + GAP / 2.0;
        let height = nodes.values().map(|it| it.y).fold(0.0, f64::max) + ROW / 2.0 + 6.0;
        let mut listed: Vec<_> = self.moves.iter().collect();
        listed.sort_by_key(|(_, kinds)| Reverse(kinds.values().sum::<u64>()));
        html! {
            figure.graph {
                figcaption {
                    code { (escape(site)) }
                    span.faint {
                        " " (counted(self.visits.len(), "state")) ", " (counted(self.transitions(), "transition"))
                        @if nodes.len() <= self.visits.len() { "; " (nodes.len() - 1) " of the most visited are drawn" }
                    }
                }
                .scrolls {
                    svg viewBox={ "0 0 " (width) " " (height) } style={ "max-width:" (width) "px;min-width:" (width * 0.6) "px" } role="img" aria-label="States and transitions" {
                        @for &(from, to, kinds) in &arrows { (arrow(from, to, kinds, arrows.len() <= MOST_LABELLED)) }
                        @for (name, node) in &nodes {
                            g.node.first[name.is_none()] {
                                @if let Some(name) = name { title { (name) ": " (HumanCount(self.visits[*name])) " visits" } }
                                rect x=(node.x) y=(node.y - BOX_HEIGHT / 2.0) width=(node.width) height=(BOX_HEIGHT) rx="6" {}
                                text x=(node.x + node.width / 2.0) y=(node.y + 4.0) text-anchor="middle" { (label(*name, LONGEST_LABEL)) }
                            }
                        }
                    }
                }
                details {
                    summary { "Transitions" @if listed.len() > MOST_LISTED { ": the " (MOST_LISTED) " most taken" } }
                    table {
                        @for ((from, to), kinds) in listed.into_iter().take(MOST_LISTED) {
                            tr {
                                td { code { (label(from.as_deref(), 200)) } } td { "→" } td { code { (label(Some(to), 200)) } }
                                td { (events(kinds)) } td.number { (HumanCount(kinds.values().sum())) }
                            }
                        }
                    }
                }
            }
        }
    }

    /// The start is `None`.
    fn layout(&self) -> BTreeMap<Option<&str>, Node> {
        let mut next = BTreeMap::<_, Vec<_>>::new();
        self.moves
            .keys()
            .for_each(|(from, to)| next.entry(from.as_deref()).or_default().push(Some(&**to)));
        // The most visited among those that can be reached from what is drawn already.
        let mut drawn = vec![None];
        while drawn.len() <= MOST_DRAWN
            && let Some(&state) = (drawn.iter().flat_map(|it| next.get(it)).flatten())
                .filter(|it| !drawn.contains(it))
                .max_by_key(|it| it.map(|name| self.visits[name]))
        {
            drawn.push(state);
        }
        let (mut columns, mut unplaced) = (Vec::<Vec<_>>::new(), VecDeque::from([(None, 0)]));
        while let Some((state, column)) = unplaced.pop_front() {
            let Some(index) = drawn.iter().position(|it| *it == state) else { continue };
            columns.resize_with(columns.len().max(column + 1), Vec::new);
            columns[column].push(drawn.swap_remove(index));
            unplaced.extend(next.get(&state).into_iter().flatten().map(|&it| (it, column + 1)));
        }

        let (rows, mut x) = (columns.iter().map(Vec::len).max().unwrap_or(0), 4.0);
        let mut nodes = BTreeMap::new();
        for (column, states) in columns.into_iter().enumerate() {
            let longest = states.iter().map(|it| label(*it, LONGEST_LABEL).chars().count()).max();
            let width = (20.0 + CHARACTER * longest.unwrap_or(0) as f64).round();
            let top = 6.0 + ROW * (1 + rows - states.len()) as f64 / 2.0;
            let node = |row| Node { column, x, y: top + ROW * row as f64, width };
            nodes.extend(states.into_iter().enumerate().map(|(row, state)| (state, node(row))));
            x += width + GAP;
        }
        nodes
    }
}

/// Forward arrows leave and arrive above the middle of a box, and others below.
fn arrow(from: &Node, to: &Node, kinds: &BTreeMap<String, u64>, is_labelled: bool) -> Markup {
    let (is_forward, is_back) = (from.column < to.column, from.column > to.column);
    let (x1, x2) = (
        from.x + if is_back { 0.0 } else { from.width },
        to.x + if is_forward { 0.0 } else { to.width },
    );
    let shift = if is_forward || !is_back && from.y < to.y { -5.0 } else { 5.0 };
    let (y1, y2) = (from.y + shift, to.y + shift);
    let reach = if is_forward || is_back { GAP / 2.0 } else { GAP / 3.0 + 2.0 * shift };
    let (out, back) =
        (if is_back { -reach } else { reach }, if is_forward { -reach } else { reach });
    // An arrow over several columns dips, to pass under the boxes between.
    let dip = if from.column.abs_diff(to.column) > 1 { ROW * 0.6 } else { 0.0 };
    let head = x2 + 7.0 * back.signum();
    let middle = ((x1 + x2) / 2.0 + 0.375 * (out + back), (y1 + y2) / 2.0 + 0.75 * dip);
    html! {
        g.arrow.back[!is_forward] {
            title { (events(kinds)) }
            path d=(format!("M{x1} {y1}C{:.1} {:.1} {:.1} {:.1} {head} {y2}", x1 + out, y1 + dip, x2 + back, y2 + dip)) {}
            polygon points=(format!("{x2},{y2} {head},{} {head},{}", y2 - 3.5, y2 + 3.5)) {}
            @if is_labelled {
                text x=(middle.0.round()) y=((middle.1 + if is_forward { -4.0 } else { 12.0 }).round()) text-anchor="middle" { (label(Some(&events(kinds)), 17)) }
            }
        }
    }
}

/// The most frequent first.
fn events(kinds: &BTreeMap<String, u64>) -> String {
    let mut kinds: Vec<_> = kinds.iter().collect();
    kinds.sort_by_key(|(_, count)| Reverse(**count));
    kinds.into_iter().map(|(kind, _)| escape(kind)).collect::<Vec<_>>().join(", ")
}

fn label(name: Option<&str>, longest: usize) -> String {
    let name = name.unwrap_or("start");
    match name.char_indices().nth(longest - 1).filter(|_| name.chars().count() > longest) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}
