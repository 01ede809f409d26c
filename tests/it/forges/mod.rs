//! Forges on loopback for the tests: a real Gitea, and fakes of GitHub and GitLab that keep state.
