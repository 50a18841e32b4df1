//! The report as one HTML page that needs no other file.

use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::{encode_double_quoted_attribute, encode_text};

use crate::section::{Exhibit, Figure, Section};

/// The page for `sections`, each under its heading.
pub fn html(title: &str, summary: &str, sections: &[(String, Section)]) -> String {
    let (title, summary) = (encode_text(title), encode_text(summary));
    let body: String = sections.iter().map(|(heading, body)| section(heading, body)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n\
         <h1>{title}</h1>\n<p>{summary}</p>\n{body}</html>\n"
    )
}

const STYLE: &str = "
body { font: 15px/1.5 sans-serif; color: #222; background: #fff; max-width: 1160px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc }
table { border-collapse: collapse; margin-bottom: 1.5em }
th, td { text-align: left; padding: 2px 16px 2px 0; border-bottom: 1px solid #eee }
.pass td:last-child { color: #067a46 }
.FAIL { color: #b3261e; font-weight: bold }
figure { display: inline-block; vertical-align: top; margin: 0 12px 20px 0; max-width: 564px }
figcaption { color: #555; font-size: 13px }
img { max-width: 100% }
img[src^='data:image/png'] { image-rendering: pixelated; width: 560px }
pre { background: #f5f5f5; padding: 8px; margin: 0; overflow-x: auto; font-size: 12px }
";

fn section(heading: &str, section: &Section) -> String {
    let row = |tag: &str, cells: [&str; 4]| {
        let text: String =
            cells.map(|cell| format!("<{tag}>{}</{tag}>", encode_text(cell))).concat();
        format!("<tr class=\"{}\">{text}</tr>\n", cells[3])
    };
    let mut html = format!("<h2>{}</h2>\n", encode_text(heading));
    html += &format!("<p>{}</p>\n", encode_text(&section.data));
    if !section.figures.is_empty() {
        let rows: String = section.figures.iter().map(|figure| row("td", figure.cells())).collect();
        html += &format!("<table>\n{}{rows}</table>\n", row("th", Figure::HEADER));
    }
    html.extend(section.exhibits.iter().map(exhibit));
    html
}

fn exhibit(exhibit: &Exhibit) -> String {
    let image = |caption: &str, kind: &str, bytes: &[u8]| {
        let (alt, data) = (encode_double_quoted_attribute(caption), BASE64_STANDARD.encode(bytes));
        format!("<img alt=\"{alt}\" src=\"data:image/{kind};base64,{data}\">")
    };
    let (caption, content) = match exhibit {
        Exhibit::Note(text) => return format!("<p>{}</p>\n", encode_text(text)),
        Exhibit::Listing(caption, text) => (caption, format!("<pre>{}</pre>", encode_text(text))),
        Exhibit::Svg(caption, svg) => (caption, image(caption, "svg+xml", svg.as_bytes())),
        Exhibit::Png(caption, png) => (caption, image(caption, "png", png)),
    };
    format!("<figure>{content}<figcaption>{}</figcaption></figure>\n", encode_text(caption))
}
