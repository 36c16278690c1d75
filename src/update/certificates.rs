//! Whom HTTPS trusts: the system's authorities, which include a company proxy's, and Mozilla's list.
//!
//! The system's alone would not do: Windows fetches roots on first use, and a container may have none.

use ureq::tls::Certificate;

use crate::env::Env;

pub fn trusted(env: &Env) -> Vec<Certificate<'static>> {
    let bundled = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| Certificate::from_der(root));
    bundled.chain(of_the_system(env)).collect()
}

/// `SSL_CERT_FILE` and `SSL_CERT_DIR` take the place of the system's store.
#[cfg(not(target_os = "macos"))]
fn of_the_system(_env: &Env) -> Vec<Certificate<'static>> {
    rustls_native_certs::load_native_certs().certs.iter().map(|root| Certificate::from_der(root).to_owned()).collect()
}

/// Asks the `security` program: linking its framework would slow every hook.
#[cfg(target_os = "macos")]
fn of_the_system(env: &Env) -> Vec<Certificate<'static>> {
    use std::process::Command;

    use ureq::tls::{PemItem, parse_pem};

    let parse = |pem: &[u8]| -> Vec<_> {
        let items = parse_pem(pem).map_while(Result::ok);
        items.filter_map(|item| if let PemItem::Certificate(root) = item { Some(root) } else { None }).collect()
    };
    if let Some(file) = env.path_var("SSL_CERT_FILE") {
        return parse(&std::fs::read(file).unwrap_or_default());
    }
    let security = || Command::new("/usr/bin/security");
    // A keychain also holds certificates that nobody has marked as trusted.
    let is_trusted = |root: &Certificate<'_>| {
        let verify = || {
            let file = tempfile::Builder::new().suffix(".cer").tempfile()?;
            std::fs::write(&file, root.der())?;
            security().args(["verify-cert", "-q", "-l", "-L", "-p", "ssl", "-c"]).arg(file.path()).output()
        };
        verify().is_ok_and(|verdict| verdict.status.success())
    };
    let listed = security().args(["find-certificate", "-a", "-p", "/Library/Keychains/System.keychain"]).output();
    parse(&listed.map(|listed| listed.stdout).unwrap_or_default()).into_iter().filter(is_trusted).collect()
}
