//! Where the shapes go: in rows, with each edge running down through the gaps between them.
//!
//! This is the layered layout of Sugiyama, Tagawa and Toda (1981). An edge gets a waypoint in each
//! row that it crosses, so it never passes behind a shape and seems to end there.

use super::scene::{Edge, Scene};
use crate::structure::topological_order;
use crate::{Error, Result};

/// The most nodes, edges and waypoints that are laid out.
const MAX_PLACES: usize = 200_000;

const SORTING_SWEEPS: usize = 24;
const SMOOTHING_SWEEPS: usize = 60;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

pub(super) struct Placement {
    /// The nodes, and then the waypoints.
    pub places: Vec<Place>,
    /// The places that each edge passes, from the top down.
    pub routes: Vec<Vec<usize>>,
}

#[derive(Clone, Default)]
pub(super) struct Place {
    pub centre: Point,
    /// Half the height of its row.
    pub reach: f64,
    /// The room that it needs on its left, and on its right.
    room: [f64; 2],
    /// The places that edges join it to, above and below.
    pub links: [Vec<usize>; 2],
}

/// `sizes` gives each node's size, and the room that it needs on its right.
pub(super) fn place(scene: &Scene, sizes: &[(Point, f64)]) -> Result<Placement> {
    let mut depths = depths(scene);
    let spans = scene.edges.iter().map(|edge| depths[edge.from].abs_diff(depths[edge.to]));
    if spans.sum::<usize>() + sizes.len() > MAX_PLACES {
        return Err(Error::model(format!(
            "the picture has over {MAX_PLACES} nodes and pieces of edges, which is the limit for \
             SVG; write DOT and give it to Graphviz"
        )));
    }
    let node = |&(size, margin): &(Point, f64)| Place {
        reach: 0.5 * size.y,
        room: [0.5 * size.x + 10.0, 0.5 * size.x + 10.0 + margin],
        ..Place::default()
    };
    let mut places: Vec<_> = sizes.iter().map(node).collect();
    let route = |&Edge { from, to, .. }: &Edge| {
        let (top, bottom) = if depths[from] < depths[to] { (from, to) } else { (to, from) };
        let first = places.len();
        depths.extend(depths[top] + 1..depths[bottom]);
        places.resize(depths.len(), Place { room: [5.0; 2], ..Place::default() });
        let route: Vec<_> = [top].into_iter().chain(first..places.len()).chain([bottom]).collect();
        for pair in route.windows(2) {
            places[pair[0]].links[1].push(pair[1]);
            places[pair[1]].links[0].push(pair[0]);
        }
        route
    };
    let routes = scene.edges.iter().map(route).collect();
    let mut rows = vec![Vec::new(); depths.iter().max().map_or(0, |deepest| deepest + 1)];
    depths.iter().enumerate().for_each(|(at, &depth)| rows[depth].push(at));
    arrange(&mut rows, &mut places, sizes.len());
    stack(&rows, &mut places);
    Ok(Placement { places, routes })
}

/// The row of each node. Arrows point down, and so do plain lines unless that makes a cycle.
fn depths(scene: &Scene) -> Vec<usize> {
    let count = scene.nodes.len();
    let sorted = |only_arrows: bool| {
        let mut above = vec![Vec::new(); count];
        let edges = scene.edges.iter().filter(|edge| edge.arrow || !only_arrows);
        edges.for_each(|edge| above[edge.to].push(edge.from));
        topological_order(&above)
    };
    let order = sorted(false).or_else(|_| sorted(true)).expect("arrows form no cycle");
    let (mut ranks, mut links) = (vec![0; count], vec![[Vec::new(), Vec::new()]; count]);
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    for &Edge { from, to, .. } in &scene.edges {
        links[from][usize::from(ranks[from] < ranks[to])].push(to);
        links[to][usize::from(ranks[to] < ranks[from])].push(from);
    }
    let mut depths = vec![0; count];
    for &node in &order {
        depths[node] = links[node][0].iter().map(|&above| depths[above] + 1).max().unwrap_or(0);
    }
    // Sinking a node shortens the edges below it, and lengthens those above.
    for &node in order.iter().rev().filter(|&&node| links[node][1].len() >= links[node][0].len()) {
        depths[node] =
            links[node][1].iter().map(|&below| depths[below] - 1).min().unwrap_or(depths[node]);
    }
    depths
}

/// Sorts each row by where the neighbours lie, keeps the order with the fewest crossings, and then
/// straightens the edges. The first `nodes` places are no waypoints.
fn arrange(rows: &mut Vec<Vec<usize>>, places: &mut [Place], nodes: usize) {
    let mean = |places: &[Place], at: usize, sides: &[usize]| {
        let links = sides.iter().flat_map(|&side| &places[at].links[side]);
        // Long edges pull harder, which keeps them straight.
        let pull = |&other: &usize| if at.min(other) >= nodes { 8.0 } else { 1.0 };
        let weight: f64 = links.clone().map(pull).sum();
        let sum: f64 = links.map(|other| pull(other) * places[*other].centre.x).sum();
        if weight > 0.0 { (sum / weight, weight) } else { (places[at].centre.x, 0.01) }
    };
    let mut best = (usize::MAX, Vec::new());
    for sweep in 0..SORTING_SWEEPS + SMOOTHING_SWEEPS {
        if sweep == SORTING_SWEEPS {
            *rows = std::mem::take(&mut best.1);
        }
        let (upwards, sorts) = (sweep % 2, sweep < SORTING_SWEEPS);
        let sides: &[usize] = if sorts && sweep % 6 < 4 { &[upwards] } else { &[0, 1] };
        for step in 0..rows.len() {
            let depth = if upwards == 1 { rows.len() - 1 - step } else { step };
            let mut wishes: Vec<_> =
                rows[depth].iter().map(|&at| (at, mean(places, at, sides))).collect();
            if sorts {
                wishes.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
                rows[depth] = wishes.iter().map(|wish| wish.0).collect();
            }
            spread(&wishes, places);
        }
        if let Some(count) = sorts.then(|| crossings(rows, places)).filter(|&count| count < best.0)
        {
            best = (count, rows.clone());
        }
    }
}

/// Moves a row's places as near to their weighted wishes as their order and room allow. Places that
/// would overlap are pooled, and move as one.
fn spread(wishes: &[(usize, (f64, f64))], places: &mut [Place]) {
    // Each pool's first member, and the sums of its weights and of its wishes for the row's left end.
    let (mut pools, mut end) = (Vec::<(usize, f64, f64)>::new(), 0.0);
    for (index, &(at, (wish, weight))) in wishes.iter().enumerate() {
        let place = &mut places[at];
        place.centre.x = end + place.room[0];
        end = place.centre.x + place.room[1];
        let mut pool = (index, weight, weight * (wish - place.centre.x));
        while let Some(left) = pools.pop_if(|left| left.2 / left.1 > pool.2 / pool.1) {
            pool = (left.0, left.1 + pool.1, left.2 + pool.2);
        }
        pools.push(pool);
    }
    let mut rest = wishes;
    for (first, weight, sum) in pools.into_iter().rev() {
        rest[first..].iter().for_each(|wish| places[wish.0].centre.x += sum / weight);
        rest = &rest[..first];
    }
}

fn crossings(rows: &[Vec<usize>], places: &[Place]) -> usize {
    let mut count = 0;
    for row in rows {
        // Where the edges so far end, in rising order.
        let mut ends: Vec<f64> = Vec::new();
        for &at in row {
            let below = places[at].links[1].iter().map(|&other| places[other].centre.x);
            count += below
                .clone()
                .map(|x| ends.len() - ends.partition_point(|&end| end <= x))
                .sum::<usize>();
            below.for_each(|x| ends.insert(ends.partition_point(|&end| end <= x), x));
        }
    }
    count
}

/// Puts the rows below each other, further apart where edges run far sideways.
fn stack(rows: &[Vec<usize>], places: &mut [Place]) {
    let mut top = 0.0;
    for row in rows {
        let reach = row.iter().map(|&at| places[at].reach).fold(0.0, f64::max);
        let mut widest = 0.0_f64;
        for &at in row {
            (places[at].centre.y, places[at].reach) = (top + reach, reach);
            let runs = places[at].links[1]
                .iter()
                .map(|&other| places[other].centre.x - places[at].centre.x);
            widest = runs.fold(widest, |widest, run| widest.max(run.abs()));
        }
        top += 2.0 * reach + (30.0 + 0.1 * widest).min(200.0);
    }
}

impl Point {
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    pub fn moved(self, x: f64, y: f64) -> Self {
        Self::new(self.x + x, self.y + y)
    }
}
