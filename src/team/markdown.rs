//! Builds the markdown of issues and prompts.

/// Blocks with a blank line between them. Empty blocks and sections are left out.
#[derive(Default)]
pub(crate) struct Markdown(Vec<String>);

impl Markdown {
    pub fn add(&mut self, block: impl Into<String>) {
        self.0.extend(Some(block.into()).filter(|block| !block.is_empty()));
    }

    pub fn section(&mut self, heading: &str, body: impl AsRef<str>) {
        if !body.as_ref().trim().is_empty() {
            self.add(format!("{heading}\n\n{}", body.as_ref().trim_end()));
        }
    }

    pub fn list(&mut self, heading: &str, lines: impl Iterator<Item = String>) {
        self.section(heading, lines.collect::<Vec<_>>().join("\n"));
    }

    pub fn text(&self) -> String {
        self.0.join("\n\n") + "\n"
    }
}
