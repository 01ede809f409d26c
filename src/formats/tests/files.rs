//! Files as people save them, files past the limits, and noise.

use proptest::prelude::*;

use super::*;
use crate::error::Code;
use crate::formats::{Format, MAX_BYTES, Outline, decode, export, render};

fn refusal(bytes: &[u8]) -> String {
    let error = decode(bytes).and_then(|text| read(&text, None, None)).unwrap_err();
    assert_eq!(error.code, Code::InvalidPlanFile);
    error.message
}

#[test]
fn every_encoding_gives_the_same_text() {
    for text in SAMPLES {
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        let marked = format!("\u{feff}{text}");
        let saved: [Vec<u8>; 7] = [
            marked.clone().into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
        ];
        saved.iter().for_each(|bytes| assert_eq!(decode(bytes).unwrap(), text));
    }
    assert_eq!(decode(b"# Caf\xe9 \x93menu\x94").unwrap(), "# Café “menu”");
}

#[test]
fn legacy_encodings_are_detected() {
    let russian = "# Новый поиск\n\n## Индекс\n- [ ] Добавить проверку запросов\n";
    for (label, text) in [
        ("windows-1251", russian),
        ("koi8-r", russian),
        ("gbk", "# 用户登录\n\n## 接口\n- [ ] 添加密码检查\n"),
        ("shift_jis", "# 検索の改善\n\n## 索引\n- [ ] テストを追加する\n"),
        ("windows-1252", "# Search\n- [ ] Replace the naïve scan\n"),
        ("windows-1252", "# Shop\n- [ ] Charge £5\n"),
    ] {
        let bytes = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0;
        assert_eq!(decode(&bytes).unwrap(), text, "{label}");
    }
}

#[test]
fn a_terminal_code_with_no_end_hides_only_its_own_line() {
    let plan = plan("## A\n- \u{1b}[32mb\u{1b}[0m \u{1b}]0;title\n- c\n");
    assert_eq!(shape(&plan), ["A / A: b, c"]);
}

#[test]
fn every_way_of_typing_gives_the_same_tasks() {
    for text in SAMPLES {
        let typed = [
            text.replace("\n- ", "\n* "),
            text.replace("\n#", "\n\u{1b}[1;32m#"),
            text.replace("\n- ", "\n+\t").replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
            text.replace(' ', "\u{a0}"),
            text.replace('\n', "  \n"),
            text.replace("\n  ", "\n    "),
        ];
        typed
            .iter()
            .for_each(|other| assert_eq!(shape(&plan(other)), shape(&plan(text)), "{other}"));
    }
    let setext = plan("Title\n=====\n\nWhy.\n\nTicket\n------\n- a\n");
    assert_eq!(comparable(&setext), comparable(&plan("# Title #\n\nWhy.\n\n## Ticket\n- a")));
}

#[test]
fn a_file_that_is_not_a_plan_is_refused() {
    assert!(refusal(b"").contains("empty"));
    assert!(refusal(b"\xef\xbb\xbf \r\n").contains("empty"));
    assert!(refusal(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").contains("binary"));
    assert!(refusal(&Vec::from_iter((1..=255).cycle().take(4096))).contains("binary"));
    assert!(refusal(b"# Plan\n- a\0\n\n").contains("line 2 has a NUL"));
    assert!(refusal(&["# 計画\n- ".as_bytes(), b"\xff"].concat()).contains("line 2"));
    assert!(refusal(br#"{"name": "a package"}"#).contains("stack_plan"));
    assert!(refusal(br#"{"stack_plan": 2, "new": 1}"#).contains("version 2"));
    assert!(refusal(br#"{"stack_plan": 1, "intent": "x", "tikets": []}"#).contains("tikets"));
}

#[test]
fn limits_are_exact() {
    let nested = |levels| String::from_iter((0..levels).map(|level| "  ".repeat(level) + "- a\n"));
    assert_eq!(plan(&nested(64)).tickets[0].phases[0].tasks[63].depth, 63);
    assert!(refusal(nested(65).as_bytes()).contains("line 65"));
    assert!(refusal(">".repeat(50_000).as_bytes()).contains("64 levels"));
    assert!(refusal("-\n".repeat(100_001).as_bytes()).contains("100,000"));
    assert!(refusal(&vec![b'a'; MAX_BYTES + 1]).contains("10 MB"));
}

#[test]
fn yaml_aliases_cannot_blow_up() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = format!("---\na0: &a0 x\n{}---\n- a\n", String::from_iter((1..10).map(level)));
    assert!(refusal(laughs.as_bytes()).contains("aliases"));
    let wide = format!("---\na: &a {}\nb: [{}]\n---\n- a\n", "x".repeat(9_000), "*a,".repeat(90));
    assert!(refusal(wide.as_bytes()).contains("aliases"));
    let deep = format!("---\na: {}\n---\n- a\n", "[".repeat(100) + &"]".repeat(100));
    assert!(refusal(deep.as_bytes()).contains("nests"));
}

#[rustfmt::skip]
const NOISE: &[&str] = &[
    "\n", "\n", "\n", "\n\n", " ", "  ", "\t", "# ", "## ", "### ", "\n## ", "- ", "\n- ", "1. ", "[ ] ",
    "\n- [ ] ", "[x]", "[-]*", "> ", "```", "```yaml\n", "~~~", "~~", "---\n", "===", "**", "_", "`", "\\",
    "[", "]", "(", ":", "<div>", "<!--", "-->", "&#10;", "[a]: b", "é", "語", "\u{3000}", "\u{c}", "a", "1",
    "1.1 ", "T001 ", "Task 1: ", "Phase 2", "Step 1: Commit", "_Requirements: 1_", "[P]", "[approval]",
    "`accept: x`", "**Acceptance:**", "depends_on: [1]\n", "write_scope: [a/*]\n", "slug: ", "$",
    "\n- **Slug:** ", "\n- **On:** ", "\n- **Depends on:** ", "\n- **Write scope:** ", "{", "(dropped)",
];

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn noise_gives_a_plan_that_can_be_exported_or_an_error(
        pieces in proptest::collection::vec(proptest::sample::select(NOISE), 0..40),
    ) {
        let text = pieces.concat();
        for name in <Format as strum::VariantNames>::VARIANTS {
            let Ok(mut document) = read(&text, None, name.parse().ok()) else { continue };
            let lines = 1..=text.split('\n').count();
            prop_assert!(document.findings.iter().all(|finding| lines.contains(&finding.line)));
            let written = export(&document.plan, Format::Stack).unwrap();
            prop_assert_eq!(comparable(&plan(&written)), comparable(&document.plan));
            document.skip_done();
            prop_assert_eq!(shape(&plan(&render(&document.plan, "stack/"))), shape(&document.plan));
        }
        if let Ok(outline) = Outline::parse(&text) {
            prop_assert!(outline.ids().all(|id| outline.step(id).is_some_and(|step| step.id == *id)));
        }
    }

    #[test]
    fn any_bytes_give_unix_text_or_a_refusal(bytes in proptest::collection::vec(any::<u8>(), 0..12)) {
        match decode(&bytes) {
            Ok(text) => prop_assert!(!text.contains(['\r', '\0'])),
            Err(error) => prop_assert_eq!(error.code, Code::InvalidPlanFile),
        }
    }
}
