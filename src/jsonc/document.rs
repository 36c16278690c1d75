//! A settings file that can be changed without disturbing the bytes around the change.
//!
//! Places are JSON pointers. Of duplicate keys the last one counts, as it does for the hosts.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::{Value, json};

use super::layout::{self, Container, Style};
use super::syntax::{self, Quirk, SyntaxError};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, Clone)]
pub struct Document {
    mark: &'static str,
    body: String,
    /// Shared, because plans copy documents and this is the bulk of one.
    value: Rc<Value>,
    quirks: Vec<Quirk>,
}

/// The pointer to `key` inside `parent`.
pub fn child(parent: &str, key: impl ToString) -> String {
    format!("{parent}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
}

fn unescape(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

fn split(pointer: &str) -> (&str, String) {
    let (parent, key) = pointer.rsplit_once('/').unwrap_or(("", pointer));
    (parent, unescape(key))
}

impl Default for Document {
    fn default() -> Self {
        Self { mark: "", body: String::new(), value: Rc::new(json!({})), quirks: Vec::new() }
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        (self.mark, &self.body) == (other.mark, &other.body)
    }
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let body = &text[mark.len()..];
        let (value, mut quirks) = syntax::check(body)?;
        quirks.extend((!mark.is_empty()).then_some(Quirk::ByteOrderMark));
        Ok(Self { mark, body: body.to_owned(), value: Rc::new(value), quirks })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.mark, self.body)
    }

    pub fn quirks(&self) -> &[Quirk] {
        &self.quirks
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    pub fn get_str(&self, pointer: &str) -> Option<&str> {
        self.get(pointer)?.as_str()
    }

    /// The value as the file spells it.
    pub fn spelling(&self, pointer: &str) -> Option<&str> {
        self.with_node(pointer, |_, node| span(node)).map(|range| &self.body[range])
    }

    /// Sets a value, creating the objects that lead to it.
    pub fn set(&mut self, pointer: &str, value: Value) -> Result<()> {
        let (parent, key) = split(pointer);
        match (self.get(pointer), self.get(parent)) {
            (Some(old), _) if *old == value => Ok(()),
            (Some(_), _) => self.respell(pointer, &value.to_string()),
            (None, Some(Value::Object(_))) => self.append(parent, Some(&key), &value),
            (None, Some(_)) => bail!("`{parent}` is not an object"),
            (None, None) => self.set(parent, json!({ key: value })),
        }
    }

    /// Replaces an existing value with the given JSON text.
    pub fn respell(&mut self, pointer: &str, spelling: &str) -> Result<()> {
        let range = self.with_node(pointer, |_, node| span(node)).with_context(|| missing(pointer))?;
        self.change(|body| body.replace_range(range, spelling))
    }

    /// Appends to an array, creating it if need be.
    pub fn push(&mut self, pointer: &str, value: Value) -> Result<()> {
        match self.get(pointer) {
            Some(Value::Array(_)) => self.append(pointer, None, &value),
            Some(_) => bail!("`{pointer}` is not an array"),
            None => self.set(pointer, json!([value])),
        }
    }

    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let (parent, key) = split(pointer);
        let found = self.with_node(parent, |_, node| Some((container(node), member(node, &key)?.0)));
        let (container, index) = found.flatten().with_context(|| missing(pointer))?;
        self.change(|body| layout::remove(body, &container, index))
    }

    fn append(&mut self, pointer: &str, key: Option<&str>, value: &Value) -> Result<()> {
        if syntax::tree(&self.body)?.is_none() {
            let newline = layout::newline_of(&self.body);
            let open_line = !self.body.is_empty() && !self.body.ends_with('\n');
            self.body += &format!("{}{{}}{newline}", if open_line { newline } else { "" });
        }
        let found = self.with_node(pointer, |root, node| (Style::of(&self.body, &container(root)), container(node)));
        let (style, container) = found.with_context(|| missing(pointer))?;
        self.change(|body| layout::append(body, &container, &style, key, value))
    }

    /// Every edit is parsed again, so a fault in the splicing can never reach a file.
    fn change(&mut self, edit: impl FnOnce(&mut String)) -> Result<()> {
        let mut body = self.body.clone();
        edit(&mut body);
        *self = Self::parse(&format!("{}{body}", self.mark)).context("the edit would not leave valid JSON")?;
        Ok(())
    }

    fn with_node<T>(&self, pointer: &str, read: impl FnOnce(&ast::Value<'_>, &ast::Value<'_>) -> T) -> Option<T> {
        let root = syntax::tree(&self.body).ok()??;
        let node = pointer.split('/').skip(1).try_fold(&root, |node, token| Some(member(node, &unescape(token))?.1))?;
        Some(read(&root, node))
    }
}

fn missing(pointer: &str) -> String {
    format!("there is nothing at `{pointer}`")
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn member<'n, 't>(node: &'n ast::Value<'t>, key: &str) -> Option<(usize, &'n ast::Value<'t>)> {
    match node {
        ast::Value::Object(object) => {
            let index = object.properties.iter().rposition(|property| property.name.as_str() == key)?;
            Some((index, &object.properties[index].value))
        }
        ast::Value::Array(array) => {
            let index: usize = key.parse().ok()?;
            Some((index, array.elements.get(index)?))
        }
        _ => None,
    }
}

fn container(node: &ast::Value<'_>) -> Container {
    let members = match node {
        ast::Value::Object(object) => object.properties.iter().map(span).collect(),
        ast::Value::Array(array) => array.elements.iter().map(span).collect(),
        _ => Vec::new(),
    };
    Container { whole: span(node), members }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_key(text: &str) -> String {
        let mut document = Document::parse(text).unwrap();
        document.set("/k", json!([1])).unwrap();
        document.text()
    }

    fn without(text: &str, pointer: &str) -> String {
        let mut document = Document::parse(text).unwrap();
        document.remove(pointer).unwrap();
        document.text()
    }

    #[test]
    fn an_addition_follows_the_file_and_its_removal_undoes_it() {
        for (before, after) in [
            ("{}\n", "{\n  \"k\": [\n    1\n  ]\n}\n"),
            (r#"{"a":1}"#, r#"{"a":1,"k":[1]}"#),
            (r#"{ "a": 1 }"#, r#"{ "a": 1, "k": [ 1 ] }"#),
            ("{\r\n\t\"a\": 1\r\n}", "{\r\n\t\"a\": 1,\r\n\t\"k\": [\r\n\t\t1\r\n\t]\r\n}"),
            ("{\n \"a\": 1 // why\n\n}", "{\n \"a\": 1, // why\n \"k\": [\n  1\n ]\n\n}"),
            ("{\n \"a\": 1,\n}", "{\n \"a\": 1,\n \"k\": [\n  1\n ],\n}"),
            ("{\n \"a\": 1}", "{\n \"a\": 1,\n \"k\": [\n  1\n ]}"),
        ] {
            assert_eq!(with_key(before), after);
            assert_eq!(without(after, "/k"), before);
        }
    }

    #[test]
    fn a_removal_keeps_comments_and_neighbours() {
        assert_eq!(without("{\n \"a\": 1, // mine\n \"b\": 2\n}", "/a"), "{\n // mine\n \"b\": 2\n}");
        assert_eq!(without("{\"a\": 1, // mine\n \"b\": 2}", "/b"), "{\"a\": 1 // mine\n }");
        assert_eq!(without(r#"{"a": [1, 2, 3]}"#, "/a/1"), r#"{"a": [1, 3]}"#);
    }

    #[test]
    fn the_last_duplicate_is_the_one_edited() {
        let mut document = Document::parse(r#"{"a":1,"a":2}"#).unwrap();
        document.set("/a", json!(3)).unwrap();
        assert_eq!(document.text(), r#"{"a":1,"a":3}"#);
    }

    #[test]
    fn what_a_host_would_reject_is_refused_with_its_place() {
        for (text, line, column) in [
            ("{\n\"a\": \"x\ty\"}", 2, 7),
            ("{\u{a0}}", 1, 2),
            ("\t\u{2028}", 1, 2),
            ("\u{c}", 1, 1),
            ("{a: 1}", 1, 2),
            ("\n[]", 2, 1),
        ] {
            let error = Document::parse(text).unwrap_err();
            assert_eq!((error.at.line, error.at.column), (line, column), "{text}");
        }
    }

    #[test]
    fn nesting_is_accepted_up_to_the_limit() {
        let nested = |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
        assert!(Document::parse(&nested(128)).is_ok());
        for depth in [129, 100_000] {
            assert!(Document::parse(&nested(depth)).unwrap_err().cause.contains("128 levels"));
        }
    }
}
