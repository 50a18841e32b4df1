//! A scene as an SVG document.

use super::place::{Place, Placement, Point, place};
use super::scene::{BAR, INK, Mark, Node, Scene, background, escape, percent};
use crate::Result;

const LINE: f64 = 17.0;
const PAD: f64 = 8.0;
const SQUARE: f64 = 16.0;
const BAR_WIDTH: f64 = 70.0;
const PERCENT_WIDTH: f64 = 56.0;

/// Longer labels of tables show only under the pointer.
const LONGEST_LABEL: usize = 28;

pub(super) fn write(scene: &Scene) -> Result<String> {
    let sizes: Vec<_> = scene.nodes.iter().map(size).collect();
    let placement = place(scene, &sizes)?;

    let mut body = String::new();
    for (edge, route) in scene.edges.iter().zip(&placement.routes) {
        let head = if edge.arrow { r#" marker-end="url(#arrowhead)""# } else { "" };
        let dots = if edge.is_cut { r#" stroke-dasharray="1 4""# } else { "" };
        let path = path(scene, &sizes, &placement, route);
        body += &format!("<path d=\"{path}\" fill=\"none\" stroke=\"{INK}\"{dots}{head}/>\n");
    }
    let mut corners: Vec<_> = placement.places.iter().map(|place| place.centre).collect();
    for (index, (place, &(size, margin))) in placement.places.iter().zip(&sizes).enumerate() {
        let corner = place.centre.moved(-0.5 * size.x, -0.5 * size.y);
        corners.extend([corner, corner.moved(size.x + margin, size.y)]);
        body += &shape(&scene.nodes[index], scene.mark(index), place.centre, size);
    }
    let span = |part: fn(&Point) -> f64| {
        let low = corners.iter().map(part).reduce(f64::min).unwrap_or(0.0) - PAD;
        (low.floor(), (corners.iter().map(part).reduce(f64::max).unwrap_or(0.0) + PAD - low).ceil())
    };
    let ((x, width), (y, height)) = (span(|point| point.x), span(|point| point.y));
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">
<marker id="arrowhead" viewBox="0 0 10 8" refX="10" refY="4" markerWidth="9" markerHeight="7" orient="auto"><path d="M0 0L10 4L0 8z"/></marker>
<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="white"/>
{body}</svg>
"#
    ))
}

/// Where the nodes go, with the picture's corner at the origin.
pub(super) fn centres(scene: &Scene) -> Option<Vec<[f64; 2]>> {
    let sizes: Vec<_> = scene.nodes.iter().map(size).collect();
    let places = place(scene, &sizes).ok()?.places;
    let left =
        places.iter().zip(&sizes).map(|(it, size)| it.centre.x - size.0.x).fold(0.0, f64::min);
    let centre =
        |place: &Place| [place.centre.x - left, place.centre.y + 4.0 * PAD].map(f64::round);
    Some(places[..sizes.len()].iter().map(centre).collect())
}

/// A generous guess, since the reader's font is unknown.
fn text_width(text: &str) -> f64 {
    let width = |c: char| match c {
        'M' | 'W' | 'm' | 'w' => 12.0,
        'A'..='Z' => 9.5,
        '\u{2e80}'.. => 14.0,
        _ => 7.8,
    };
    text.chars().map(width).sum()
}

/// A node's size, and the room for a label on its right.
fn size(node: &Node) -> (Point, f64) {
    match node {
        Node::Oval(name) => (Point::new(1.1 * text_width(name) + 3.0 * PAD, 36.0), 0.0),
        Node::Circle(name) => {
            let side = text_width(name).max(20.0) + 2.0 * PAD;
            (Point::new(side, side), 0.0)
        }
        Node::Square(label) if label.chars().count() > LONGEST_LABEL => {
            (Point::new(SQUARE, SQUARE), 0.0)
        }
        Node::Square(label) => (Point::new(SQUARE, SQUARE), text_width(label) + PAD),
        Node::Bars(title, states, probabilities) => {
            let widest = states.iter().map(|state| text_width(state)).fold(0.0, f64::max);
            let rows = widest + PAD + BAR_WIDTH + PERCENT_WIDTH;
            let width = rows.max(1.15 * text_width(title)) + 2.0 * PAD;
            (Point::new(width, LINE * (probabilities.len() + 1) as f64 + 1.5 * PAD), 0.0)
        }
    }
}

fn shape(node: &Node, mark: Mark, centre: Point, size: Point) -> String {
    let stroke = match mark {
        Mark::None => format!(r#"stroke="{INK}""#),
        Mark::Forced => format!(r#"stroke="{INK}" stroke-width="3""#),
        Mark::Soft => format!(r#"stroke="{INK}" stroke-width="2" stroke-dasharray="6 3""#),
    };
    let corner = centre.moved(-0.5 * size.x, -0.5 * size.y);
    match node {
        Node::Oval(name) | Node::Circle(name) => {
            let (Point { x, y }, rx, ry) = (centre, 0.5 * size.x, 0.5 * size.y);
            let outline = match node {
                Node::Circle(_) => format!(r#"circle r="{rx:.1}""#),
                _ => format!(r#"ellipse rx="{rx:.1}" ry="{ry:.1}""#),
            };
            format!(r#"<{outline} cx="{x:.1}" cy="{y:.1}" fill="white" {stroke}/>"#)
                + &text(centre, "middle", "", name)
        }
        Node::Square(label) => {
            let square =
                format!("<g><title>{}</title>{}</g>\n", escape(label), rectangle(corner, size, ""));
            match label.chars().count() > LONGEST_LABEL {
                true => square,
                false => square + &text(centre.moved(SQUARE, 0.0), "start", "", label),
            }
        }
        Node::Bars(title, states, probabilities) => {
            let frame = format!(r#" rx="5" fill="{}" {stroke}"#, background(probabilities));
            rectangle(corner, size, &frame) + &bars(title, states, probabilities, corner, size)
        }
    }
}

fn bars(
    title: &str,
    states: &[String],
    probabilities: &[f64],
    corner: Point,
    size: Point,
) -> String {
    let at = |x: f64, line: usize| corner.moved(x, LINE * (line as f64 + 0.5) + 0.75 * PAD);
    let mut svg = text(at(0.5 * size.x, 0), "middle", r#" font-weight="bold""#, title);
    let start = size.x - PAD - PERCENT_WIDTH - BAR_WIDTH;
    for (line, (state, &p)) in (1..).zip(states.iter().zip(probabilities)) {
        let top = at(start, line).moved(0.0, -5.0);
        svg += &text(at(start - PAD, line), "end", "", state);
        svg += &rectangle(top, Point::new(BAR_WIDTH, 10.0), r#" fill-opacity="0.08""#);
        svg += &rectangle(top, Point::new(BAR_WIDTH * p, 10.0), &format!(r#" fill="{BAR}""#));
        svg += &text(at(size.x - PAD, line), "end", "", &percent(p));
    }
    svg
}

fn rectangle(Point { x, y }: Point, size: Point, style: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}"{style}/>"#, size.x, size.y)
}

fn text(Point { x, y }: Point, anchor: &str, style: &str, text: &str) -> String {
    let (baseline, text) = (y + 4.5, escape(text));
    format!(
        "<text x=\"{x:.1}\" y=\"{baseline:.1}\" text-anchor=\"{anchor}\"{style}>{text}</text>\n"
    )
}

/// An edge: straight down within a row, and in a curve from each row to the next.
fn path(scene: &Scene, sizes: &[(Point, f64)], placement: &Placement, route: &[usize]) -> String {
    // Where it meets the top (side 0) or bottom of a place. A node's edges fan out along its outline.
    let port = |at: usize, side: usize, other: usize| {
        let Place { centre, links, .. } = &placement.places[at];
        let Some(&(size, _)) = sizes.get(at) else { return *centre };
        let key = |&link: &usize| (placement.places[link].centre.x, link);
        // Beyond this many they would touch anyway.
        let links = &links[side][..links[side].len().min(32)];
        let before =
            links.iter().filter(|link| key(link) < key(&other)).count().min(links.len() - 1);
        let x = (before as f64 - 0.5 * (links.len() - 1) as f64)
            * (0.9 * size.x / links.len() as f64).min(14.0);
        let is_round = matches!(scene.nodes[at], Node::Oval(_) | Node::Circle(_));
        let height = if is_round { (1.0 - (2.0 * x / size.x).powi(2)).sqrt() } else { 1.0 };
        centre.moved(x, (side as f64 - 0.5) * size.y * height)
    };
    let start = port(route[0], 1, route[1]);
    let (mut path, mut end) = (format!("M{:.1} {:.1}", start.x, start.y), start);
    for pair in route.windows(2) {
        let [upper, lower] = [0, 1].map(|at| &placement.places[pair[at]]);
        // The curve ends early, to leave a straight piece for the arrowhead.
        let (top, bottom) = (upper.centre.y + upper.reach, lower.centre.y - lower.reach - 8.0);
        let (from, middle) = (end.x, 0.5 * (top + bottom));
        end = port(pair[1], 0, pair[0]);
        path += &format!(
            "V{top:.1}C{from:.1} {middle:.1} {0:.1} {middle:.1} {0:.1} {bottom:.1}",
            end.x
        );
    }
    path + &format!("V{:.1}", end.y)
}
