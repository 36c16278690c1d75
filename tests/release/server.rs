//! A release folder on loopback, which can misbehave.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub enum Reply {
    File(Arc<Vec<u8>>),
    /// Half of what it promises, then the connection closes.
    CutOff(Arc<Vec<u8>>),
    /// Half of what it promises, then silence.
    Stalled(Arc<Vec<u8>>),
    Redirect(String),
    Missing,
}

impl Reply {
    pub fn file(content: impl Into<Vec<u8>>) -> Self {
        Self::File(Arc::new(content.into()))
    }
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    replies: Arc<Mutex<HashMap<String, Reply>>>,
    asked_for: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, replies: Arc::default(), asked_for: Arc::default() };
        let serving = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                std::thread::spawn(move || serving.answer(stream));
            }
        });
        server
    }

    pub fn of_folder(folder: &Path) -> Self {
        let server = Self::new();
        for file in std::fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.path().is_file()) {
            server.set(file.file_name().to_str().unwrap(), Reply::file(std::fs::read(file.path()).unwrap()));
        }
        server
    }

    pub fn set(&self, name: &str, reply: Reply) {
        self.replies.lock().unwrap().insert(name.to_owned(), reply);
    }

    pub fn file(&self, name: &str) -> Arc<Vec<u8>> {
        match &self.replies.lock().unwrap()[name] {
            Reply::File(content) => content.clone(),
            _ => panic!("{name} is no file"),
        }
    }

    pub fn asked_for(&self) -> Vec<String> {
        self.asked_for.lock().unwrap().clone()
    }

    /// Makes `archive` the release of `version`, and returns its name.
    pub fn publish(&self, version: &str, archive: &[u8]) -> String {
        let (name, checksum) = (archive_name(version), format!("{:x}", Sha256::digest(archive)));
        let asset = json!({"name": name, "url": name, "digest": format!("sha256:{checksum}")});
        let manifest = json!({"schema": 1, "releases": [{"version": version, "assets": [asset]}]});
        self.set("manifest.json", Reply::file(manifest.to_string()));
        self.set("SHA256SUMS", Reply::file(format!("{checksum}  {name}\n")));
        self.set(&name, Reply::file(archive));
        name
    }

    pub fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let name = read_head(&mut stream)?.split(' ').nth(1).unwrap_or_default().trim_start_matches('/').to_owned();
        let reply = self.replies.lock().unwrap().get(&name).cloned().unwrap_or(Reply::Missing);
        self.asked_for.lock().unwrap().push(name);
        let (status, body) = match &reply {
            Reply::File(body) | Reply::CutOff(body) | Reply::Stalled(body) => ("200 OK".to_owned(), &body[..]),
            Reply::Redirect(to) => (format!("302 Found\r\nLocation: {to}"), &[][..]),
            Reply::Missing => ("404 Not Found".to_owned(), &[][..]),
        };
        write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
        stream.write_all(if matches!(reply, Reply::File(_)) { body } else { &body[..body.len() / 2] })?;
        stream.flush()?;
        if matches!(reply, Reply::Stalled(_)) {
            stream.read_exact(&mut [0])?;
        }
        Ok(())
    }
}

pub fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(String::from_utf8_lossy(&head).into_owned())
}

pub fn archive_name(version: &str) -> String {
    format!("ctx-{version}-{}.tar.gz", self_update::get_target())
}

pub fn pack(program: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(program.len() as u64);
    header.set_mode(0o755);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    archive.append_data(&mut header, crate::home::BINARY_NAME, program).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}
