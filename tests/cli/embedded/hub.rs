//! A hub that serves one model. It is a bare socket, so that it can break off a body.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::tiny::{Files, WEIGHTS};

pub(super) const DEFAULT_ATTACKER: &str = "HuggingFaceTB/SmolLM3-3B";

pub(super) struct Hub {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    pub files: Files,
    /// The most bytes of the weights that are sent before the connection closes.
    pub breaks_after: Option<usize>,
    pub flips_a_bit: bool,
    /// The statuses with which the next requests are turned away.
    pub busy: Vec<u16>,
    /// The `Authorization` header of the latest request.
    pub authorization: Option<String>,
    /// The offset at which each download of the weights began.
    pub downloads: Vec<usize>,
}

impl Hub {
    pub(super) fn new(files: Files) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = shared.lock().unwrap().answer(stream);
            }
        });
        Self { url, state }
    }

    pub(super) fn downloads(&self) -> Vec<usize> {
        self.state.lock().unwrap().downloads.clone()
    }
}

impl State {
    fn answer(&mut self, mut stream: TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        self.authorization =
            head.iter().find_map(|line| line.strip_prefix("authorization: ").map(String::from));
        if let Some(status) = self.busy.pop() {
            return write!(
                stream,
                "HTTP/1.1 {status} Busy\r\nretry-after: 0\r\nconnection: close\r\n\r\n"
            );
        }
        let path = head[0].split(' ').nth(1).unwrap();
        let in_model = |model| path.strip_prefix(&format!("/{model}/resolve/main/"));
        let name = in_model("tests/tiny").or(in_model(DEFAULT_ATTACKER)).unwrap_or_default();
        let Some(file) = self.files.get(name) else {
            return write!(stream, "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
        };
        let range =
            head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
        let start = range.map_or(0, |start| start.parse().unwrap());
        let (status, mut body) = (if start > 0 { 206 } else { 200 }, file[start..].to_vec());
        let (length, hash, commit) = (body.len(), Sha256::digest(file), "c".repeat(40));
        let headers = format!(
            "content-length: {length}\r\nx-linked-etag: \"{hash:x}\"\r\nx-repo-commit: {commit}"
        );
        write!(stream, "HTTP/1.1 {status} OK\r\n{headers}\r\nconnection: close\r\n\r\n")?;
        if head[0].starts_with("HEAD") {
            return Ok(());
        }
        if name == WEIGHTS {
            self.downloads.push(start);
            body[length / 2] ^= u8::from(self.flips_a_bit);
            body.truncate(self.breaks_after.unwrap_or(length));
        }
        stream.write_all(&body)
    }
}
