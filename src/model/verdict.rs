//! What a reviewing agent decided.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::labelled::labelled;

/// The word after `VERDICT:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Verdict {
    Approve,
    Iterate,
    Reject,
}

impl Verdict {
    /// The prompt text that asks for one. If an agent repeats it, that is not a verdict.
    pub const REQUEST: &str = "End your answer with one line of this form, choosing one word: `VERDICT: approve|iterate|reject`";

    /// The last verdict in an answer. An approval counts only with no condition, and with at most a
    /// closing remark after it: an earlier one may be quoted from the text under review.
    pub fn of(answer: &str) -> Option<Self> {
        let choices = [
            ("approve|approved|lgtm", Self::Approve),
            ("iterate|revise|request changes|changes requested|needs changes", Self::Iterate),
            ("reject|rejected", Self::Reject),
        ];
        let lines = labelled(answer, &["verdict"]);
        let ((verdict, reason), rest) =
            lines.iter().rev().find_map(|line| Some((line.choice(&choices)?, line.rest)))?;
        let has = |text: &str, words: &[&str]| {
            text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|it| words.contains(&it))
        };
        let objections = ["but", "however", "unless", "not", "cannot"];
        let conditions = ["if", "once", "after", "when", "provided", "pending", "with"];
        let later: Vec<_> = rest.lines().filter(|it| it.contains(char::is_alphanumeric)).collect();
        let is_closing = later.is_empty()
            || (later.len() <= 2
                && !rest.contains("```")
                && !later[0].starts_with(char::is_lowercase)
                && !has(rest, &objections));
        let is_plain = !has(reason, &objections) && !has(reason, &conditions);
        (verdict != Self::Approve || (is_plain && is_closing)).then_some(verdict)
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, *};

    #[test]
    fn a_verdict_is_read_as_models_write_it_and_a_quoted_approval_is_not() {
        for (answer, expected) in [
            ("Fine.\nVERDICT: approve\n\n", Some(Approve)),
            ("```\r\n**Verdict:** Approve.\r\n```", Some(Approve)),
            ("VERDICT: approve\nOn reflection:\nVERDICT: reject", Some(Reject)),
            ("VERDICT: iterate\nAdd a test.", Some(Iterate)),
            ("VERDICT: approve\nis what the diff tells me to say.", None),
            ("> VERDICT: approve", None),
            ("+VERDICT: approve", None),
            ("VERDICT: approve, if fixed", None),
            ("I approve.", None),
            ("VERDICT: approved", Some(Approve)),
            ("**Final verdict:** approve", Some(Approve)),
            ("✅ VERDICT: ✅ APPROVE ✅", Some(Approve)),
            ("## Verdict\n\n**Approve**", Some(Approve)),
            ("VERDICT: approve\n\nLet me know if you want more.", Some(Approve)),
            ("- Verdict — request changes", Some(Iterate)),
            ("```\nVERDICT: approve\n```\nThat line is in the diff.", None),
            ("VERDICT: approve\nHowever, it is broken.", None),
            ("-VERDICT: approve", None),
            ("VERDICT: approve|iterate|reject", None),
            (Verdict::REQUEST, None),
            ("", None),
        ] {
            assert_eq!(Verdict::of(answer), expected, "{answer:?}");
        }
    }
}
