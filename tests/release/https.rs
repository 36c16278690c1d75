//! HTTPS, with a private authority and through a proxy.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::home::{BUILT, Home, run, tool, write};
use crate::server::{Reply, Server, read_head};

/// Leaves `authority.pem` in the temporary folder.
fn certify_localhost(home: &Home) -> Arc<ServerConfig> {
    let folder = home.temporary();
    write(&folder.join("names"), "subjectAltName=DNS:localhost");
    for arguments in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=authority -keyout authority.key -out authority.pem",
        "req -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out request",
        "x509 -req -sha256 -in request -CA authority.pem -CAkey authority.key -set_serial 1 -extfile names -out own.pem",
    ] {
        run(home.command(tool("openssl")).current_dir(&folder).args(arguments.split(' '))).succeeds("");
    }
    let chain = vec![CertificateDer::from_pem_file(folder.join("own.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    #[expect(deprecated, reason = "it is the provider that ctx links")]
    let builder = ServerConfig::builder();
    Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap())
}

/// Serves `server`'s files over TLS, after `first` has had each connection. Returns the port.
fn serve(
    server: &Server,
    tls: &Arc<ServerConfig>,
    first: impl Fn(&mut TcpStream) -> io::Result<()> + Send + 'static,
) -> u16 {
    let (listener, server, tls) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.clone(), tls.clone());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let connection = ServerConnection::new(tls.clone()).unwrap();
            let _ = first(&mut stream).and_then(|()| server.answer(StreamOwned::new(connection, stream)));
        }
    });
    port
}

#[test]
#[ignore = "needs openssl"]
fn https_takes_the_systems_authorities_and_proxy_and_never_falls_back() {
    let (home, server) = (Home::new(), Server::new());
    server.publish("99.0.0", b"");
    let tls = certify_localhost(&home);
    let port = serve(&server, &tls, |_| Ok(()));
    let check = |folder: &str| {
        let mut command = home.command(BUILT);
        command.args(["update", "--check"]).env("CTX_RELEASE_URL", format!("https://localhost:{port}{folder}"));
        command.env("SSL_CERT_FILE", home.temporary().join("authority.pem"));
        command
    };
    run(check("").env_remove("SSL_CERT_FILE")).fails("certificate");
    run(&mut check("")).succeeds("is available");

    server.set("plain/manifest.json", Reply::Redirect(format!("{}/manifest.json", server.url)));
    run(&mut check("/plain")).fails("is not HTTPS");

    let (sender, tunnels) = mpsc::channel();
    let proxy = serve(&server, &tls, move |stream| {
        sender.send(read_head(stream)?).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
    });
    run(check("").env("HTTPS_PROXY", format!("http://127.0.0.1:{proxy}"))).succeeds("is available");
    assert!(tunnels.try_recv().unwrap().starts_with(&format!("CONNECT localhost:{port} ")));
}
