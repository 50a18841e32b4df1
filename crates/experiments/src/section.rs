//! What an experiment reports: figures beside their references, notes and pictures.

use std::fmt::Display;

use credence_cli::Chart;

/// One experiment's part of the report.
#[derive(Debug, Default)]
pub struct Section {
    /// Which data the experiment used, with its credit.
    pub data: String,
    /// The rows of its table.
    pub figures: Vec<Figure>,
    /// What follows the table, in order.
    pub exhibits: Vec<Exhibit>,
}

/// One number or phrase, beside what it should be.
#[derive(Debug)]
pub struct Figure {
    /// What was measured.
    pub name: String,
    /// The published value, or the bound to meet.
    pub reference: String,
    /// Our value.
    pub ours: String,
    /// `None` for a figure that is only reported.
    pub passed: Option<bool>,
}

/// Something to look at.
#[derive(Debug)]
pub enum Exhibit {
    /// A paragraph.
    Note(String),
    /// Text whose layout matters, such as a table, under a caption.
    Listing(String, String),
    /// An SVG document over a caption.
    Svg(String, String),
    /// A PNG file over a caption.
    Png(String, Vec<u8>),
}

impl Section {
    /// An empty section that says which `data` was used.
    pub fn new(data: impl Into<String>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// A figure with its own rule for passing.
    pub fn check(&mut self, name: &str, reference: impl Display, ours: impl Display, passed: bool) {
        self.add(name, reference, ours, Some(passed));
    }

    /// A figure that must print exactly as its reference does.
    pub fn equal(&mut self, name: &str, reference: impl Display, ours: impl Display) {
        let passed = reference.to_string() == ours.to_string();
        self.check(name, reference, ours, passed);
    }

    /// A number that must lie within `tolerance` of its reference.
    pub fn near(&mut self, name: &str, reference: f64, ours: f64, tolerance: f64) {
        let digits = (1.0 - tolerance.log10()).ceil().clamp(0.0, 15.0) as usize;
        let passed = (ours - reference).abs() <= tolerance;
        let reference = format!("{reference} ± {tolerance:e}");
        self.check(name, reference, format!("{ours:.digits$}"), passed);
    }

    /// A figure that neither passes nor fails. `reference` may be empty.
    pub fn report(&mut self, name: &str, reference: impl Display, ours: impl Display) {
        self.add(name, reference, ours, None);
    }

    /// Adds a paragraph.
    pub fn note(&mut self, text: impl Display) {
        self.exhibits.push(Exhibit::Note(text.to_string()));
    }

    /// Adds text whose layout matters.
    pub fn listing(&mut self, caption: &str, text: impl Display) {
        self.exhibits.push(Exhibit::Listing(caption.into(), text.to_string()));
    }

    /// Adds a drawing.
    pub fn svg(&mut self, caption: &str, svg: String) {
        self.exhibits.push(Exhibit::Svg(caption.into(), svg));
    }

    /// Adds a chart.
    pub fn chart(&mut self, caption: &str, chart: &Chart) -> anyhow::Result<()> {
        self.svg(caption, chart.to_svg()?);
        Ok(())
    }

    /// Adds an image.
    pub fn png(&mut self, caption: &str, png: Vec<u8>) {
        self.exhibits.push(Exhibit::Png(caption.into(), png));
    }

    fn add(
        &mut self,
        name: &str,
        expected: impl Display,
        ours: impl Display,
        passed: Option<bool>,
    ) {
        let (reference, ours) = (expected.to_string(), ours.to_string());
        self.figures.push(Figure { name: name.into(), reference, ours, passed });
    }
}

impl Figure {
    /// The headings of [`cells`](Self::cells).
    pub const HEADER: [&str; 4] = ["figure", "reference", "ours", "result"];

    /// The figure as a row of a table.
    pub fn cells(&self) -> [&str; 4] {
        let verdict = self.passed.map_or("", |passed| if passed { "pass" } else { "FAIL" });
        [&self.name, &self.reference, &self.ours, verdict]
    }
}
