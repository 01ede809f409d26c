//! Any bytes, read as any format, give an error or a plan that is safe to store and show.

#![no_main]

use std::collections::HashSet;

use planstack::formats::{Format, Outline, decode, read};
use planstack::naming::{Slug, is_valid_branch};
use strum::VariantNames;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = decode(bytes) else { return };
    if let Ok(outline) = Outline::parse(&text) {
        outline.ready(&[]);
    }
    // The length picks the second format, so that a plan file can be a seed unchanged.
    for format in [None, Format::VARIANTS[bytes.len() % Format::VARIANTS.len()].parse().ok()] {
        let Ok(mut document) = read(&text, Some("01-02-PLAN.md"), format) else { continue };
        for finding in &document.findings {
            assert!((1..=text.split('\n').count()).contains(&finding.line), "{finding:?}");
            assert!(!finding.message.contains(char::is_control), "{finding:?}");
        }
        if document.findings.iter().any(|finding| finding.blocks_import) {
            continue;
        }
        let (plan, mut slugs) = (&document.plan, HashSet::new());
        assert!(plan.slug.parse::<Slug>().is_ok() && plan.slug.len() < 128, "{}", plan.slug);
        for ticket in &plan.tickets {
            assert!(is_valid_branch(&ticket.slug) && slugs.insert(&ticket.slug), "{}", ticket.slug);
            for glob in &ticket.write_scope {
                assert!(!glob.starts_with('/') && glob.trim().split('/').all(|part| part != ".."));
            }
        }
        document.skip_done();
    }
});
