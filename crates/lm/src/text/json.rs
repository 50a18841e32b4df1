//! Taking one field out of a JSON object, without building the others.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use credence_files::without_non_finite;
use serde::de::{
    Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor,
};
use serde_json::Value;

use super::BYTE_ORDER_MARK;
use crate::error::excerpt;

/// `record` without a byte-order mark or a line end.
pub(crate) fn trimmed(record: &[u8]) -> &[u8] {
    record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record).trim_ascii_end()
}

/// The bytes of the string in `field` of `record`, or what is wrong with the record.
pub(crate) fn text(record: &[u8], field: &str) -> Result<Vec<u8>, String> {
    struct Owned(Vec<u8>);
    impl<'de> Deserialize<'de> for Owned {
        fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
            Raw::deserialize(parser).map(|raw| Self(raw.0.into_owned()))
        }
    }
    Ok(value::<Owned>(record, field)?.map_or_else(Vec::new, |text| text.0))
}

/// The content of `field`, in which dots lead into nested objects. A blank line and `null` give `None`.
pub(crate) fn value<T: DeserializeOwned>(record: &[u8], field: &str) -> Result<Option<T>, String> {
    let record = trimmed(record);
    if record.is_empty() {
        return Ok(None);
    }
    match parse(record, field).or_else(|_| parse(&without_non_finite(record), field)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(names)) => {
            let hint = credence_files::did_you_mean(field, names.iter().map(AsRef::as_ref));
            Err(format!("the record has no field `{field}`{hint}"))
        }
        Err(error) => {
            let cause = described(&error);
            Err(format!("{} is not a JSON object with text in `{field}`: {cause}", excerpt(record)))
        }
    }
}

/// The field's content, or else the names of the other fields.
type Found<T, Name> = Result<Option<T>, Vec<Name>>;

fn parse<T: DeserializeOwned>(record: &[u8], field: &str) -> serde_json::Result<Found<T, String>> {
    let mut parser = serde_json::Deserializer::from_slice(record);
    let found = parser.deserialize_map(Object { field, content: PhantomData })?;
    parser.end()?;
    Ok(found
        .map_err(|names| names.iter().map(|name| String::from_utf8_lossy(name).into()).collect()))
}

struct Object<'a, T> {
    field: &'a str,
    content: PhantomData<T>,
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Object<'_, T> {
    type Value = Found<T, Cow<'de, [u8]>>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Object<'_, T> {
    type Value = Found<T, Cow<'de, [u8]>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Ok(None))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (mut found, mut others) = (None, Vec::new());
        while let Some(Raw(name)) = object.next_key()? {
            let rest = self.field.as_bytes().strip_prefix(&*name);
            if rest == Some(b"") {
                found = Some(object.next_value()?);
            } else if let Some([b'.', ..]) = rest {
                let inner = Object { field: &self.field[name.len() + 1..], ..self };
                match object.next_value_seed(inner)? {
                    Ok(value) => found = found.or(Some(value)),
                    Err(names) => {
                        others.extend(names.iter().map(|inner| [&*name, inner].join(&b'.').into()))
                    }
                }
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

/// `record` with quotes around each integer that does not fit an i64, since a parser would round it.
pub(crate) fn with_huge_integers_quoted(mut rest: &[u8]) -> Vec<u8> {
    let (mut quoted, mut in_string) = (Vec::with_capacity(rest.len()), false);
    while let [byte, ..] = *rest {
        let is_numeric = |byte: &&u8| !in_string && b"+-.0123456789Ee".contains(byte);
        let number = rest.iter().take_while(is_numeric).count();
        let token;
        (token, rest) =
            rest.split_at(number.max(if byte == b'\\' { 2 } else { 1 }).min(rest.len()));
        let parsed = str::from_utf8(token).map(str::parse::<i64>);
        let is_integer = token[1..].iter().all(u8::is_ascii_digit);
        let quote: &[u8] =
            if number > 18 && is_integer && !matches!(parsed, Ok(Ok(_))) { b"\"" } else { b"" };
        quoted.extend([quote, token, quote].into_iter().flatten());
        in_string ^= byte == b'"';
    }
    quoted
}

/// `record` in a form that columns can hold, or why there is none. An empty object becomes `null`.
pub(crate) fn for_table(record: &[u8]) -> Result<Vec<u8>, String> {
    fn drop_empty_objects(value: &mut Value) {
        match value {
            Value::Object(fields) if fields.is_empty() => *value = Value::Null,
            Value::Object(fields) => fields.values_mut().for_each(drop_empty_objects),
            Value::Array(items) => items.iter_mut().for_each(drop_empty_objects),
            _ => {}
        }
    }
    if record.is_empty() {
        return Ok(Vec::new());
    }
    let parsed = serde_json::from_slice(&with_huge_integers_quoted(&without_non_finite(record)));
    let mut value =
        parsed.map_err(|cause| format!("Parquet cannot hold the record: {}", described(&cause)))?;
    drop_empty_objects(&mut value);
    Ok(value.to_string().into())
}

fn described(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column", " at byte")
}
