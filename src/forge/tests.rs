//! The parts that need no server.

use std::time::Duration;

use serde_json::{Value, json};

use super::http::Client;
use super::issues::Issue;
use super::pulls::Pull;
use super::reply::{self, Reply};
use super::site::{self, Site};
use super::token::Token;
use super::{Kind, Settings, draft};
use crate::error::{Code, Result};
use crate::progress::Silent;

fn detect(remote_url: &str, kind: Option<&str>, url: Option<&str>) -> Result<Site> {
    Site::detect(&Settings {
        kind_is_local: true,
        remote_url,
        fork_url: None,
        kind,
        url,
        ssh_host: &|alias| match alias {
            "home" | "gh.personal" => Some("ssh.github.com".into()),
            "office" | "gitlab.corp.test-2" => Some("gitlab.corp.test".into()),
            "gitea" => Some("192.0.2.1".into()),
            other => Some(format!("ssh.{other}")).filter(|_| other.contains('.')),
        },
        timeout: Duration::ZERO,
    })
}

#[test]
fn a_remote_gives_the_api_and_the_repository() {
    // The remote, `stack.forge`, `stack.forgeUrl`, the API and the repository.
    let table = "
        https://me:secret@github.com/o/r.git/ - - https://api.github.com/ o/r
        git@GitHub.com:o/r.git - - https://api.github.com/ o/r
        ssh://git@ssh.github.com:443/o/r - - https://api.github.com/ o/r
        https://github.corp.test:8443/o/r - - https://github.corp.test:8443/api/v3/ o/r
        acme@acme.ghe.com:o/r.git - - https://api.acme.ghe.com/ o/r
        home:o/r - - https://api.github.com/ o/r
        ssh://git@gh.personal/o/r - - https://api.github.com/ o/r
        office:g/r - - https://gitlab.corp.test/api/v4/ g/r
        git@gitlab.corp.test-2:g/r - - https://gitlab.corp.test/api/v4/ g/r
        gitea:o/r - - https://gitea/api/v1/ o/r
        git@gitlab.com:g/sub/r.git - - https://gitlab.com/api/v4/ g/sub/r
        ssh://git@my-gitlab.test:2222/g/r - - https://my-gitlab.test/api/v4/ g/r
        https://codeberg.org/o/r - - https://codeberg.org/api/v1/ o/r
        https://forgejo.test/git/o/r - - https://forgejo.test/git/api/v1/ o/r
        http://127.0.0.1:3000/o/r gitea - http://127.0.0.1:3000/api/v1/ o/r
        git@[::1]:o/r gitea - https://[::1]/api/v1/ o/r
        https://x.test/lab/g/s/r gitlab https://x.test/lab/api/v4/ https://x.test/lab/api/v4/ g/s/r
        git@x.test:lab/r gitlab http://me:secret@x.test/lab http://x.test/lab/api/v4/ lab/r
        [::1]:o/r gitea - https://[::1]/api/v1/ o/r
        https://me:5%@gitea.bücher.test/o/r - - https://gitea.xn--bcher-kva.test/api/v1/ o/r
        me@corp@gitea.test:/o/r - - https://gitea.test/api/v1/ o/r
        ./a:b/o/r gitea http://localhost:1 http://localhost:1/api/v1/ o/r
        gcrypt::/srv/o/r - https://github.com https://api.github.com/ o/r
        work:o/r - https://api.github.com https://api.github.com/ o/r
        /srv/a/o/r.git gitlab http://localhost:1 http://localhost:1/api/v4/ o/r
        file:///srv/o/r.git github http://localhost:1 http://localhost:1/api/v3/ o/r";
    for row in table.trim().lines() {
        let cells: Vec<_> = row.split_whitespace().collect();
        let setting = |at: usize| Some(cells[at]).filter(|cell| *cell != "-");
        let site = detect(cells[0], setting(1), setting(2)).unwrap();
        assert_eq!([site.api(""), site.repository], cells[3..], "{row}");
    }
}

#[test]
fn a_remote_that_is_not_a_forge_is_refused_without_showing_its_password() {
    for remote in [
        "/srv/o/r.git",
        "https://me:secret@example.test/o/r",
        "https://me:secret@github.com/r",
        "http://me:secret@gitlab.test/o/r",
        "https://gitlab:1/secret@example.test/o/r",
        "https://notgithub.test/o/r",
    ] {
        let error = detect(remote, None, None).unwrap_err();
        assert_eq!(error.code, Code::NoForge, "{remote}");
        assert!(!format!("{error:?}").contains("secret"));
    }
    assert_eq!(detect("h:o/r", Some("svn"), None).unwrap_err().code, Code::InvalidConfig);
    assert_eq!(detect("h:o/r", None, Some("h")).unwrap_err().code, Code::InvalidConfig);
}

fn token(
    remote: &str,
    kind: Option<&str>,
    env: &[(&str, &str)],
    login: Option<&str>,
) -> Result<Token> {
    let env = |name: &str| env.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    Token::choose(&detect(remote, kind, None)?, env, || login.map(str::to_owned))
}

#[test]
fn an_environment_token_goes_only_to_a_public_or_configured_host() {
    let sent = |token: Result<Token>| token.unwrap().header(Kind::Github);
    let set = [("GH_TOKEN", ""), ("GITHUB_TOKEN", "secret")];
    assert_eq!(sent(token("github.com:o/r", None, &set, Some("kept"))), "Bearer secret");
    assert_eq!(sent(token("github.test:o/r", Some("github"), &set, None)), "Bearer secret");
    assert_eq!(sent(token("github.test:o/r", None, &set, Some("kept\n"))), "Bearer kept");
    let both = [("GH_TOKEN", "cloud"), ("GH_ENTERPRISE_TOKEN", "server")];
    for (remote, wanted) in
        [("github.com:o/r", "cloud"), ("a.ghe.com:o/r", "cloud"), ("github.test:o/r", "server")]
    {
        assert_eq!(sent(token(remote, Some("github"), &both, None)), format!("Bearer {wanted}"));
    }
    let named = [("GITLAB_TOKEN", "secret"), ("GITLAB_HOST", "https://gitlab.test/")];
    assert_eq!(sent(token("gitlab.test:o/r", None, &named, None)), "Bearer secret");
    for remote in ["github.com.test:o/r", "gitlab.other.test:o/r", "codeberg.org:o/r"] {
        let error = token(remote, None, &[set, named].concat(), None).err().unwrap();
        assert_eq!(error.code, Code::NoToken);
        assert!(!format!("{error:?}").contains("secret"));
    }
}

#[test]
fn an_error_message_is_shown_without_the_token() {
    let token = token("github.com:o/r", None, &[], Some("secret")).unwrap();
    let body = json!({"message": "Bad\nsecret", "errors": [{"field": "base", "code": "invalid"}]});
    assert_eq!(token.sanitize(&reply::error_message(&body)), "Bad [token]: base invalid");
    assert_eq!(reply::error_message(&json!({"message": {"title": ["is long"]}})), "title is long");
}

/// Checks that `json` parses, and that it fails with a clear error without any one of `required`.
fn parse<T: serde::de::DeserializeOwned>(json: Value, required: &str) -> T {
    let token = token("github.com:o/r", None, &[], Some("secret")).unwrap();
    let site = detect("github.com:o/r", None, None).unwrap();
    let client = Client::new(site, token, Duration::ZERO, &Silent);
    for field in required.split(' ') {
        let mut partial = json.clone();
        partial.as_object_mut().unwrap().remove(field);
        let error = client.parse::<T>(&partial, "").err().unwrap();
        let message = format!("github.com sent an invalid github reply: missing field `{field}`");
        assert_eq!((error.code, error.message), (Code::ForgeUnavailable, message));
    }
    assert!(client.parse::<Option<Value>>(&json, "/check_runs").is_err());
    client.parse(&json, "").unwrap()
}

#[test]
fn a_missing_field_is_an_error_but_a_deleted_fork_or_user_is_not() {
    let branch = json!({"ref": "main", "sha": "", "repo": null});
    let mut json = json!({
        "id": 9, "number": 1, "html_url": "u", "title": "t", "body": null, "state": "open",
        "head": branch, "base": branch, "labels": null, "created_at": "2025-01-01T00:00:00Z",
    });
    let pull: Pull = parse(json.clone(), "number html_url title state head base");
    let review = pull.into_review(Kind::Github);
    assert_eq!((&*review.body, &*review.base, review.head_sha), ("", "main", None));
    for user in [Value::Null, json!({"id": -1, "login": "Ghost", "username": "Ghost"})] {
        json["user"] = user;
        let issue: Issue = parse(json.clone(), "id number html_url title state labels created_at");
        assert_eq!((issue.author.id, &*issue.body, issue.is_open), (0, "", true));
    }
}

#[test]
fn the_next_link_is_found_among_others() {
    let header = r#"<https://h/a?p=1>; rel="prev", <https://h/a?l=x,y>; rel="next""#;
    assert_eq!(reply::next_link(header), Some("https://h/a?l=x,y"));
    assert_eq!(reply::next_link("</b>;rel=next,</c>;rel=last"), Some("/b"));
    assert_eq!(reply::next_link(r#"</next>; rel="last""#), None);
}

#[test]
fn a_wait_is_read_from_any_of_its_headers() {
    let wait = |headers: &[(&str, &str)]| {
        let headers =
            headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap())).collect();
        let reply = Reply { status: 403, headers, json: Value::Null, message: String::new() };
        let wait = reply.retry_after(jiff::Timestamp::UNIX_EPOCH).map(|wait| wait.as_secs());
        assert_eq!(reply.is_rate_limited(), wait.is_some());
        wait
    };
    assert_eq!(wait(&[("retry-after", "7")]), Some(7));
    assert_eq!(wait(&[("retry-after", "Thu, 01 Jan 1970 00:00:09 GMT")]), Some(9));
    assert_eq!(wait(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "90")]), Some(90));
    assert_eq!(wait(&[("x-ratelimit-remaining", "5"), ("x-ratelimit-reset", "90")]), None);
}

#[test]
fn a_draft_is_marked_once() {
    assert_eq!(draft::strip_prefix(Kind::Gitlab, "draft: [Draft] Añadir"), ("Añadir", true));
    assert_eq!(draft::title(Kind::Gitea, "WIP: Add", true), "WIP: Add");
    assert_eq!(draft::title(Kind::Github, "WIP: Add", true), "WIP: Add");
}

#[test]
fn a_branch_is_encoded_whole() {
    assert_eq!(site::encode("a/b+c#é &"), "a%2Fb%2Bc%23%C3%A9%20%26");
}
