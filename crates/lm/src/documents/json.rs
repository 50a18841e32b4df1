//! Taking one field out of a JSON object, without building the others.

use std::borrow::Cow;
use std::fmt;

use credence_files::without_non_finite;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::error::excerpt;
use crate::text::BYTE_ORDER_MARK;

/// The bytes of the string in `field` of `record`, or what is wrong with the record.
pub(super) fn field(record: &[u8], field: &str) -> Result<Vec<u8>, String> {
    let record = record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record).trim_ascii_end();
    if record.is_empty() {
        return Ok(Vec::new());
    }
    match parse(record, field).or_else(|_| parse(&without_non_finite(record), field)) {
        Ok(Ok(text)) => Ok(text),
        Ok(Err(names)) => {
            let hint = credence_files::did_you_mean(field, names.iter().map(AsRef::as_ref));
            Err(format!("the record has no field `{field}`{hint}"))
        }
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column", " at byte");
            Err(format!("{} is not a JSON object with text in `{field}`: {cause}", excerpt(record)))
        }
    }
}

/// The field's content, or else the names of the other fields.
fn parse(record: &[u8], field: &str) -> serde_json::Result<Result<Vec<u8>, Vec<String>>> {
    let mut parser = serde_json::Deserializer::from_slice(record);
    let found = parser.deserialize_map(Object { field })?;
    parser.end()?;
    Ok(found
        .map_err(|names| names.iter().map(|name| String::from_utf8_lossy(name).into()).collect()))
}

struct Object<'a> {
    field: &'a str,
}

impl<'de> Visitor<'de> for Object<'_> {
    /// The field's content, or else the names of the other fields.
    type Value = Result<Vec<u8>, Vec<Cow<'de, [u8]>>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (mut found, mut others) = (None, Vec::new());
        while let Some(Raw(name)) = object.next_key()? {
            if name == self.field.as_bytes() {
                let text = object.next_value::<Option<Raw>>()?;
                found = Some(text.map_or_else(Vec::new, |text| text.0.into_owned()));
            } else {
                object.next_value::<IgnoredAny>()?;
                others.push(name);
            }
        }
        Ok(found.ok_or(others))
    }
}

/// A JSON string as bytes, so that a stray byte or half a surrogate pair stops nothing.
struct Raw<'de>(Cow<'de, [u8]>);

impl<'de> Deserialize<'de> for Raw<'de> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_bytes(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Raw<'de>, E> {
        Ok(Raw(bytes.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Raw<'de>, E> {
        Ok(Raw(bytes.to_vec().into()))
    }
}
