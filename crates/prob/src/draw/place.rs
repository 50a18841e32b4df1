//! Where the shapes go, by the layered layout of the layout-rs crate.

use layout::core::base::Orientation::TopToBottom;
use layout::core::format::{ClipHandle, RenderBackend};
pub(super) use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, LineEndKind, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::scene::{Node, Scene};
use crate::{Error, Result};

/// The most nodes and edges that are laid out.
const MAX_SHAPES: usize = 3000;

/// Above this many, crossings are left alone: reducing them takes cubic time.
const MAX_TIDIED: usize = 150;

#[derive(Default)]
pub(super) struct Placement {
    /// The centre of each node.
    pub centres: Vec<Point>,
    pub curves: Vec<Curve>,
}

pub(super) struct Curve {
    /// A start and its control point, then each further point after its own control point.
    pub path: Vec<(Point, Point)>,
    /// Whether there is an arrowhead at the start, and at the end.
    pub heads: (bool, bool),
}

/// `sizes` gives each node's size, and the room that it needs on its right.
pub(super) fn place(scene: &Scene, sizes: &[(Point, f64)]) -> Result<Placement> {
    let shapes = scene.nodes.len() + scene.edges.len();
    if shapes > MAX_SHAPES {
        return Err(Error::model(format!(
            "the picture has {shapes} nodes and edges, and SVG is laid out for up to {MAX_SHAPES}; \
             write DOT and give it to Graphviz"
        )));
    }
    let mut placement = Placement::default();
    if scene.nodes.is_empty() {
        return Ok(placement);
    }
    let mut graph = VisualGraph::new(TopToBottom);
    let add = |(node, &(size, margin)): (&Node, &(Point, f64))| {
        let shape = match node {
            Node::Oval(_) | Node::Circle(_) => ShapeKind::new_circle(""),
            Node::Bars(..) | Node::Square(_) => ShapeKind::new_box(""),
        };
        let mut element = Element::create(shape, StyleAttr::simple(), TopToBottom, size);
        let halo = Point::new(20.0 + 2.0 * margin, 40.0);
        element.pos =
            layout::core::geometry::Position::new(Point::zero(), size, Point::zero(), halo);
        graph.add_node(element)
    };
    let handles: Vec<_> = scene.nodes.iter().zip(sizes).map(add).collect();
    for edge in &scene.edges {
        let end = if edge.arrow { LineEndKind::Arrow } else { LineEndKind::None };
        graph.add_edge(Arrow { end, ..Arrow::default() }, handles[edge.from], handles[edge.to]);
    }
    graph.do_it(false, shapes > MAX_TIDIED, false, &mut placement);
    placement.centres = handles.iter().map(|&handle| graph.pos(handle).center()).collect();
    Ok(placement)
}

/// Takes down the edges' curves, and leaves all drawing to [`svg`](super::svg).
impl RenderBackend for Placement {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _dashed: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        self.curves.push(Curve { path: path.into(), heads });
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
