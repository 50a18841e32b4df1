//! The `tables` experiment: who did it, and coin tosses.

use anyhow::Result;
use credence_cli::density_chart;
use prob::FactorGraph;
use prob::dist::{Bernoulli, Binomial, Univariate};

use crate::{Section, Setting};

/// These figures are exact but for rounding.
const EXACT: f64 = 1e-12;

pub fn run(_setting: &Setting) -> Result<Section> {
    let mut section = Section::new("the small tables shown below");
    murder(&mut section)?;
    weather(&mut section)?;
    tosses(&mut section)?;
    Ok(section)
}

fn murder(section: &mut Section) -> Result<()> {
    let mut graph = FactorGraph::new();
    let culprit = graph.add_variable("Culprit", ["Cook", "Servant"])?;
    let weapon = graph.add_variable("Weapon", ["Pistol", "Knife", "Rod"])?;
    graph.add_conditional(culprit, [], [0.8, 0.2])?;
    graph.add_conditional(weapon, [culprit], [0.05, 0.65, 0.30, 0.80, 0.10, 0.10])?;

    let joint = graph.query().joint([culprit, weapon])?;
    let prior = graph.query().exact()?;
    row(section, "P(Cook, Weapon)", &[0.04, 0.52, 0.24], &joint.values()[..3]);
    row(section, "P(Servant, Weapon)", &[0.16, 0.02, 0.02], &joint.values()[3..]);
    row(section, "P(Weapon)", &[0.20, 0.54, 0.26], prior.of(weapon)?);
    row(section, "P(Culprit)", &[0.8, 0.2], prior.of(culprit)?);
    let posterior = graph.query().observe(weapon, "Pistol").exact()?;
    section.near("P(Servant | Pistol)", 0.8, posterior.probability(culprit, "Servant")?, EXACT);
    let verdict = graph.query().independence(&[culprit], &[weapon], &[])?;
    section.equal("Culprit and Weapon are independent", false, verdict.independent);

    section.listing("The weapon depends on the culprit", format!("{:.2}", graph.table(weapon)?));
    section.listing("The joint table", format!("{joint:.2}"));
    section
        .listing("Turned round by Bayes' rule", format!("{:.3}", joint.conditional(["Weapon"])?));
    section.svg("The factor graph", graph.drawing().factors().to_svg()?);
    section.svg("After finding the pistol", graph.drawing().marginals(&posterior).to_svg()?);
    Ok(())
}

/// The tosses are given tables that mention the weather, so only the numbers show independence.
fn weather(section: &mut Section) -> Result<()> {
    let mut graph = FactorGraph::new();
    let weather = graph.add_variable("Weather", ["Rain", "Sun"])?;
    let first = graph.add_variable("First", ["Head", "Tail"])?;
    let second = graph.add_variable("Second", ["Head", "Tail"])?;
    graph.add_conditional(weather, [], [0.3, 0.7])?;
    graph.add_conditional(first, [weather], [0.5; 4])?;
    graph.add_conditional(second, [weather], [0.5; 4])?;

    let in_rain = graph.query().observe(weather, "Rain").joint([first, second])?;
    section.near("P(Head, Head | Rain)", 0.25, in_rain.probability(["Head", "Head"])?, EXACT);
    let verdict = graph.query().independence(&[first, second], &[weather], &[])?;
    section.equal("the tosses and the weather are independent", true, verdict.independent);
    Ok(())
}

fn tosses(section: &mut Section) -> Result<()> {
    section.near("Bernoulli(0.7) at 0", 0.3, Bernoulli::new(0.7)?.density(0.0), EXACT);

    let biased = Binomial::new(10, 0.25)?;
    let counts = (0..=10).map(f64::from);
    let peak =
        counts.max_by(|&a, &b| biased.density(a).total_cmp(&biased.density(b))).unwrap_or(0.0);
    section.equal("Binomial(10, 0.25) peaks at", 2, peak);
    section.near("its probability there", 0.281568, biased.density(peak), 5e-7);
    section.chart("Heads in ten tosses of a biased coin", &density_chart(&biased)?)?;

    let five = Binomial::new(10, 0.5)?.density(5.0);
    section.near("five heads in ten fair tosses", 252.0 / 1024.0, five, EXACT);
    section.note(
        "The tutorial that these examples come from gives 0.09% for five heads, because it takes \
         \"10 choose 5\" to be 1. It is 252.",
    );
    Ok(())
}

fn row(section: &mut Section, name: &str, reference: &[f64], ours: &[f64]) {
    let text = |row: &[f64]| row.iter().map(|p| format!("{p:.2}")).collect::<Vec<_>>().join(", ");
    let passed = reference.iter().zip(ours).all(|(a, b)| (a - b).abs() <= EXACT);
    section.check(name, text(reference), text(ours), passed);
}
