//! Downloads: over HTTPS, or plain HTTP on loopback, and never without a limit on time and size.

use std::io::Read;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::config::AutoHeaderValue;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

const MAX_REDIRECTS: usize = 8;
const MAX_SILENCE: Duration = Duration::from_secs(20);
const MAX_DURATION: Duration = Duration::from_secs(15 * 60);

fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

/// Whether nobody on the network can alter what comes from `url`.
pub fn is_protected(url: &str) -> bool {
    let is_loopback = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
    url.parse::<Uri>()
        .is_ok_and(|url| is_https(&url) || (url.scheme_str() == Some("http") && url.host().is_some_and(is_loopback)))
}

/// `url` without a password or a query, either of which may be a secret.
pub fn shown(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    match url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.split_once('@')?))) {
        Some((scheme, (user, rest))) if !user.contains('/') => format!("{scheme}://{rest}"),
        _ => url.to_owned(),
    }
}

fn silence() -> Duration {
    let for_tests = crate::env::var("CTX_TEST_SILENCE_MS").filter(|_| cfg!(debug_assertions));
    for_tests.and_then(|ms| ms.parse().ok()).map_or(MAX_SILENCE, Duration::from_millis)
}

pub struct Client(Agent);

impl Client {
    pub fn new() -> Self {
        #[expect(deprecated, reason = "the other provider slows every start of the binary")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots = RootCerts::new_with_certs(&super::certificates::trusted());
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots).build())
            .user_agent(concat!("ctx/", env!("CARGO_PKG_VERSION")))
            .accept_encoding(AutoHeaderValue::None)
            .max_redirects(0)
            .max_idle_connections(0)
            .timeout_resolve(Some(silence()))
            .timeout_connect(Some(silence()))
            .timeout_per_read(Some(silence()))
            .timeout_global(Some(MAX_DURATION));
        Self(config.build().new_agent())
    }

    /// At most `limit` bytes. `progress` is told how many have arrived, and of how many.
    pub fn get(&self, url: &str, limit: u64, mut progress: impl FnMut(u64, Option<u64>)) -> Result<Vec<u8>> {
        let mut download = || {
            let body = self.follow(url)?.into_body();
            let (total, mut reader) = (body.content_length(), body.into_reader());
            let mut bytes = Vec::new();
            while reader.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
                let arrived = bytes.len() as u64;
                ensure!(arrived.max(total.unwrap_or(0)) <= limit, "it is larger than the limit of {} MiB", limit >> 20);
                progress(arrived, total);
            }
            Ok(bytes)
        };
        download().with_context(|| format!("could not download {}", shown(url)))
    }

    /// Redirects are followed here, so that each one is checked before it is asked for.
    fn follow(&self, url: &str) -> Result<Response<Body>> {
        let (mut url, mut was_https) = (url.to_owned(), false);
        for _ in 0..=MAX_REDIRECTS {
            let parsed: Uri = url.parse().context("that is not a valid address")?;
            ensure!(is_protected(&url) && (is_https(&parsed) || !was_https), "{} is not HTTPS", shown(&url));
            was_https = is_https(&parsed);
            let request = self.0.get(&parsed);
            // A proxy would take plain HTTP off this machine.
            let response = if was_https { request.call() } else { request.config().proxy(None).build().call() }?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let location = response.headers().get("location").context("a redirect names no address")?;
            url = resolve(&parsed, location.to_str()?);
        }
        bail!("it is redirected more than {MAX_REDIRECTS} times")
    }
}

fn resolve(base: &Uri, location: &str) -> String {
    let scheme = base.scheme_str().unwrap_or_default();
    let authority = base.authority().map(ToString::to_string).unwrap_or_default();
    if location.split('/').next().is_some_and(|first| first.ends_with(':')) {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else {
        let folder = base.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        format!("{scheme}://{authority}{folder}/{location}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for url in ["https://a.invalid/x", "http://127.0.0.1:80/x", "http://localhost", "http://[::1]:9/"] {
            assert!(is_protected(url), "{url}");
        }
        for url in [
            "http://a.invalid",
            "http://127.0.0.1.a.invalid",
            "http://localhost:80@a.invalid/",
            "http://a.invalid/localhost",
            "ftp://127.0.0.1/",
            "127.0.0.1",
        ] {
            assert!(!is_protected(url), "{url}");
        }
    }

    #[test]
    fn a_redirect_may_be_relative() {
        let base = "https://a.invalid:8/b/c?d".parse().unwrap();
        assert_eq!(resolve(&base, "e"), "https://a.invalid:8/b/e");
        assert_eq!(resolve(&base, "/e?from=http://f"), "https://a.invalid:8/e?from=http://f");
        assert_eq!(resolve(&base, "//e.invalid/f"), "https://e.invalid/f");
        assert_eq!(resolve(&base, "http://e.invalid/"), "http://e.invalid/");
    }

    #[test]
    fn messages_hold_no_secret() {
        assert_eq!(shown("https://me:s3cret@a.invalid/b?token=s3cret"), "https://a.invalid/b");
        assert_eq!(shown("https://a.invalid/b@c"), "https://a.invalid/b@c");
    }
}
