//! Any plan that is read exports with no HTML or control characters, and reads back the same.

#![no_main]

use planstack::formats::{Format, decode, export, graph, read, render};
use pulldown_cmark::{Event, Parser};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(document) = decode(bytes).and_then(|text| read(&text, None, None)) else { return };
    if document.findings.iter().any(|finding| finding.blocks_import) {
        return;
    }
    let plan = document.plan;
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let view = render(&plan, "stack/");
    let is_html = |event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
    assert!(!view.contains(is_unsafe) && !Parser::new(&view).any(is_html), "{view}");
    for line in graph::mermaid(&plan).lines() {
        assert!(!line.contains(is_unsafe) && matches!(line.matches('"').count(), 0 | 2), "{line}");
    }

    let expected = export(&plan, Format::Json).unwrap();
    for format in [Format::Stack, Format::Tasks, Format::Json] {
        let text = export(&plan, format).unwrap();
        assert!(!text.contains(is_unsafe), "{text}");
        let again = read(&text, None, None).unwrap();
        assert_eq!(again.format, format, "{text}");
        assert_eq!(export(&again.plan, Format::Json).unwrap(), expected, "{text}");
    }
});
