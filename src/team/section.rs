//! The marked part of a review's or an issue's description, which `stack` generates.

const BEGIN: &str =
    "<!-- stack:begin: this section is generated, and edits to it are overwritten -->";

const BEGIN_MARK: &str = "<!-- stack:begin";

const END: &str = "<!-- stack:end -->";

const TRUNCATED: &str = "\n_Cut to fit. `stack plan show` has the rest._\n";

/// `body` with `text` as its section, truncated at a line to fit `limit` characters. `None` if it
/// has that already, or leaves no room.
pub(super) fn rewrite(body: &str, text: &str, limit: usize) -> Option<String> {
    let (before, after) = around(body);
    let size = |parts: &[&str]| parts.iter().map(|part| part.chars().count()).sum::<usize>();
    let room = limit.checked_sub(size(&[before, BEGIN, "\n\n\n", END, &after]))?;
    let mut text = text.to_owned();
    if size(&[&text]) > room {
        let (end, _) = text.char_indices().nth(room.checked_sub(size(&[TRUNCATED]))?)?;
        text.truncate(text[..end].rfind('\n').map_or(0, |line| line + 1));
        text += TRUNCATED;
    }
    let new = format!("{before}{BEGIN}\n\n{text}\n{END}{after}");
    // A browser saves a description with CRLF.
    (new.replace("\r\n", "\n").trim() != body.replace("\r\n", "\n").trim()).then_some(new)
}

pub(super) fn is_marked(body: &str) -> bool {
    body.contains(BEGIN_MARK)
}

/// The text before and after the section. With no section, it goes first.
fn around(body: &str) -> (&str, String) {
    // The last opening before the first closing, so that a stray marker deletes nobody's text.
    let marks =
        body.match_indices(END).find_map(|(end, _)| Some((body[..end].rfind(BEGIN_MARK)?, end)));
    match marks {
        Some((begin, end)) => (&body[..begin], body[end + END.len()..].to_owned()),
        None if body.trim().is_empty() => ("", String::new()),
        None => ("", format!("\n\n{body}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_section_changes_and_only_if_it_differs() {
        let first = rewrite("Template", "one\n", 1000).unwrap();
        let edited = format!("Mine {BEGIN_MARK}\r\n{}\r\nMore", first.replace('\n', "\r\n"));
        assert_eq!(rewrite(&edited, "one\n", 1000), None);
        let second = rewrite(&edited, "two\n", 1000).unwrap();
        assert_eq!(
            second,
            format!("Mine {BEGIN_MARK}\r\n{BEGIN}\n\ntwo\n\n{END}\r\n\r\nTemplate\r\nMore")
        );
    }

    #[test]
    fn a_lost_closing_mark_deletes_no_text() {
        let damaged = format!("{BEGIN}\nold\nMine");
        let repaired = rewrite(&damaged, "new\n", 1000).unwrap();
        assert!(repaired.ends_with("old\nMine") && rewrite(&repaired, "new\n", 1000).is_none());
    }

    #[test]
    fn it_is_cut_to_the_limit_and_then_stays() {
        let text = "é line\n".repeat(100);
        for limit in 0..400 {
            if let Some(body) = rewrite("Mine", &text, limit) {
                assert!(
                    body.chars().count() <= limit && body.ends_with("Mine") && body.contains(END)
                );
                assert_eq!(rewrite(&body, &text, limit), None);
            }
        }
        assert!(rewrite("Mine", &text, 399).unwrap().contains("é line"));
    }
}
