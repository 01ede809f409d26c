//! Commit messages, and the trailer that links a commit to its phase.

use super::split_lines;
use crate::model::PhaseId;

const TRAILER: &str = "Stack-Phase:";

/// Marks a later commit of a phase, which was added because the first must not be rewritten.
const AMENDS: &str = "Stack-Amends:";

fn named_on(line: &[u8], trailer: &str) -> Option<PhaseId> {
    str::from_utf8(line.strip_prefix(trailer.as_bytes())?).ok()?.trim().parse().ok()
}

fn phase_on(line: &[u8]) -> Option<PhaseId> {
    named_on(line, TRAILER)
}

/// The phase that a commit adds to.
pub(crate) fn amended_phase(message: &[u8]) -> Option<PhaseId> {
    message.split(|&byte| byte == b'\n').find_map(|line| named_on(line, AMENDS))
}

/// Says that the commit adds to this phase. Call [`strip_space`] first.
pub(crate) fn with_amends(message: Vec<u8>, phase: PhaseId) -> Vec<u8> {
    with_trailer(message, AMENDS, phase)
}

/// The phases that a message names. A squash leaves trailers mid-message, so every line counts.
pub(crate) fn phases(message: &[u8]) -> impl Iterator<Item = PhaseId> {
    message.split(|&byte| byte == b'\n').filter_map(phase_on)
}

pub(crate) fn subject(message: &[u8]) -> String {
    let first = message.trim_ascii_start().split(|&byte| byte == b'\n').next();
    String::from_utf8_lossy(first.unwrap_or_default()).trim().to_owned()
}

/// A message without the trailers that name phases.
pub(crate) fn without_trailers(message: &[u8]) -> Vec<u8> {
    let lines = split_lines(message)
        .into_iter()
        .filter(|line| phase_on(line).or(named_on(line, AMENDS)).is_none());
    strip_space(&lines.collect::<Vec<_>>().concat())
}

/// Whether a message has nothing but phase trailers and sign-offs.
pub(crate) fn is_blank(message: &[u8]) -> bool {
    let has_no_text = |line: &&[u8]| {
        line.trim_ascii().is_empty()
            || phase_on(line).is_some()
            || line.starts_with(b"Signed-off-by:")
    };
    split_lines(message).iter().all(has_no_text)
}

/// Strips white space as `git commit` does: at line ends, and blank lines outside or repeated.
pub(crate) fn strip_space(message: &[u8]) -> Vec<u8> {
    let lines: Vec<&[u8]> =
        message.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty());
    let mut stripped =
        paragraphs.map(|lines| lines.join(&b'\n')).collect::<Vec<_>>().join(&b"\n\n"[..]);
    stripped.extend((!stripped.is_empty()).then_some(b'\n'));
    stripped
}

/// Adds a trailer for each of `ids` that `message` lacks. Call [`strip_space`] first.
pub(crate) fn with_trailers(mut message: Vec<u8>, ids: &[PhaseId]) -> Vec<u8> {
    for &id in ids {
        if phases(&message).all(|named| named != id) {
            message = with_trailer(message, TRAILER, id);
        }
    }
    message
}

fn with_trailer(mut message: Vec<u8>, trailer: &str, id: PhaseId) -> Vec<u8> {
    let lines = split_lines(&message);
    let last_paragraph =
        lines.iter().rposition(|line| *line == b"\n").map(|blank| &lines[blank + 1..]);
    let ends_in_trailers = last_paragraph.is_some_and(|lines| lines.iter().all(is_trailer));
    let gap = if ends_in_trailers { "" } else { "\n" };
    message.extend(format!("{gap}{trailer} {id}\n").bytes());
    message
}

fn is_trailer(line: &&[u8]) -> bool {
    let key = line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
    key > 0 && line[key..].starts_with(b": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trailer_joins_other_trailers_but_never_the_subject() {
        let id: PhaseId = "00000000000000ab".parse().unwrap();
        for (message, expected) in [
            ("fix: a thing", "fix: a thing\n\n@"),
            ("\n\nA  \n\n\n\n- b: c\n\n", "A\n\n- b: c\n\n@"),
            ("A\n\nSigned-off-by: T <t@example.test>", "A\n\nSigned-off-by: T <t@example.test>\n@"),
            ("A\n\nStack-Phase: 00000000000000ab\n\nB", "A\n\n@\nB\n"),
            ("#12 stays", "#12 stays\n\n@"),
        ] {
            let made = with_trailers(strip_space(message.as_bytes()), &[id]);
            assert_eq!(
                str::from_utf8(&made).unwrap(),
                expected.replace("\n@", "\nStack-Phase: 00000000000000ab\n")
            );
            assert_eq!(phases(&made).collect::<Vec<_>>(), [id]);
        }
    }

    #[test]
    fn trailers_alone_are_no_message() {
        assert!(is_blank(b"\nSigned-off-by: T\nStack-Phase: 00000000000000ab\n"));
        assert!(!is_blank(b"Stack-Phase: explain the trailer\n"));
    }
}
