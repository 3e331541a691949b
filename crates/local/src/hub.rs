//! Downloads a model from the Hugging Face hub, into the cache that the hub's own clients use.
//! The crate hf-hub 1.0 is not used: it starts a broken download again, and checks no checksum.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{HeaderMap, RANGE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;

use crate::convert::{CONFIG, INDEX, Layout, TEMPLATE, TOKENIZER, TOKENIZER_CONFIG, weight_files};
use crate::progress::size;
use crate::{LoadError, Progress};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A mirror may have to fetch a file before it sends the first byte.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RESUMES: u32 = 3;
/// For a hub that is busy. Each wait is twice the one before, unless the hub names one.
const MAX_RETRIES: u32 = 5;
/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The root of the Hugging Face cache.
pub(crate) fn home() -> Result<PathBuf, LoadError> {
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = variable("HF_HOME").map(PathBuf::from).or(caches.map(|all| all.join("huggingface")));
    home.ok_or_else(|| {
        LoadError::new("there is no home folder to keep the model in", "set HF_HOME")
    })
}

pub(crate) struct Repository<'a> {
    name: &'a str,
    endpoint: String,
    folder: PathBuf,
}

/// What the hub says of a file.
struct Remote {
    name: String,
    commit: String,
    size: u64,
    /// Only large files have one.
    sha256: Option<String>,
}

impl<'a> Repository<'a> {
    pub(crate) fn new(name: &'a str) -> Result<Self, LoadError> {
        let cache = variable("HF_HUB_CACHE").map(PathBuf::from).unwrap_or(home()?.join("hub"));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Ok(Self {
            name,
            endpoint: endpoint.trim_end_matches('/').into(),
            folder: cache.join(format!("models--{}", name.replace('/', "--"))),
        })
    }

    /// A folder with the model's files. It blocks, so it must not run on an async thread.
    pub(crate) fn snapshot(&self, progress: &dyn Progress) -> Result<PathBuf, LoadError> {
        if let Some(snapshot) = self.cached() {
            for file in &weight_files(&snapshot)? {
                verify(&snapshot.join(file))?;
            }
            return Ok(snapshot);
        }
        self.check_is_online()?;
        Handle::current().block_on(self.download(progress))
    }

    /// A folder with just these files of the model. It blocks too.
    pub(crate) fn files(
        &self,
        names: &[&str],
        progress: &dyn Progress,
    ) -> Result<PathBuf, LoadError> {
        let is_whole = |snapshot: &PathBuf| names.iter().all(|name| snapshot.join(name).exists());
        if let Some(snapshot) = self.latest_snapshot().filter(is_whole) {
            for name in names {
                verify(&snapshot.join(name))?;
            }
            return Ok(snapshot);
        }
        self.check_is_online()?;
        Handle::current().block_on(async {
            let commit = self.require(CONFIG).await?.commit;
            self.complete(&commit, names.iter().map(|&name| name.into()), progress).await
        })
    }

    fn check_is_online(&self) -> Result<(), LoadError> {
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        if variable("HF_HUB_OFFLINE").is_some_and(is_on) {
            return Err(LoadError::new(
                format!(
                    "{} is not in {}, and HF_HUB_OFFLINE is set",
                    self.name,
                    self.folder.display()
                ),
                "unset it for one run, or name a folder or a GGUF file with --local-model",
            ));
        }
        Ok(())
    }

    fn latest_snapshot(&self) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder.join("refs").join("main")).ok()?;
        Some(self.folder.join("snapshots").join(commit.trim()))
    }

    fn cached(&self) -> Option<PathBuf> {
        let snapshot = self.latest_snapshot()?;
        let small = [CONFIG, TOKENIZER, TOKENIZER_CONFIG].map(String::from);
        let mut needed = weight_files(&snapshot).ok()?.into_iter().chain(small);
        needed.all(|file| snapshot.join(file).exists()).then_some(snapshot)
    }

    async fn download(&self, progress: &dyn Progress) -> Result<PathBuf, LoadError> {
        let config = self.require(CONFIG).await?;
        let snapshot = self.folder.join("snapshots").join(&config.commit);
        self.fetch(&config, &snapshot, &()).await?;
        // Before gigabytes are spent on a model that cannot run.
        Layout::read(&snapshot)?;
        for optional in [INDEX, TEMPLATE] {
            if let Ok(file) = self.look_up(optional).await? {
                self.fetch(&file, &snapshot, &()).await?;
            }
        }
        let small = [TOKENIZER, TOKENIZER_CONFIG].map(String::from);
        self.complete(&config.commit, small.into_iter().chain(weight_files(&snapshot)?), progress)
            .await
    }

    /// Downloads those of `names` that the snapshot of `commit` lacks.
    async fn complete(
        &self,
        commit: &str,
        names: impl Iterator<Item = String>,
        progress: &dyn Progress,
    ) -> Result<PathBuf, LoadError> {
        let snapshot = self.folder.join("snapshots").join(commit);
        let mut missing = Vec::new();
        for name in names {
            if !snapshot.join(&name).exists() {
                missing.push(self.require(&name).await?);
            } else {
                verify(&snapshot.join(&name))?;
            }
        }
        let total = missing.iter().map(|file| file.size).sum();
        let name = self.name;
        let host = self.host();
        let folder = self.folder.display();
        progress
            .say(&format!("Downloading {name} ({}) from {host}, once, into {folder}", size(total)));
        progress.begin("downloading", total);
        for file in &missing {
            self.fetch(file, &snapshot, progress).await?;
        }
        let refs = self.folder.join("refs");
        fs::create_dir_all(&refs)
            .and_then(|()| fs::write(refs.join("main"), commit))
            .map_err(|error| LoadError::unwritable(&refs, &error))?;
        Ok(snapshot)
    }

    async fn require(&self, file: &str) -> Result<Remote, LoadError> {
        self.look_up(file).await?.map_err(|status| {
            LoadError::new(
                format!("{} answered {status} for {file} of {}", self.host(), self.name),
                "check the model's name; it needs safetensors weights, and HF_TOKEN if it is gated",
            )
        })
    }

    /// The inner error is the status with which the hub denies that it has the file.
    async fn look_up(&self, file: &str) -> Result<Result<Remote, StatusCode>, LoadError> {
        let head = async |redirects| self.send(self.client(redirects)?.head(self.url(file))).await;
        // The hub's own answer describes a large file, and redirects to another host for its bytes.
        let mut answer = head(Policy::none()).await?;
        if answer.status().is_redirection() && !answer.headers().contains_key("x-linked-size") {
            answer = head(Policy::default()).await?;
        }
        if matches!(answer.status().as_u16(), 401 | 403 | 404) {
            return Ok(Err(answer.status()));
        }
        let answer = answer.error_for_status().map_err(|error| self.unreachable(&error))?;
        let headers = answer.headers();
        let size = headers.get("x-linked-size").or(headers.get("content-length"));
        Ok(Ok(Remote {
            name: file.into(),
            commit: hex(headers, "x-repo-commit", 40).unwrap_or("main".into()),
            size: size.and_then(|size| size.to_str().ok()?.parse().ok()).unwrap_or(0),
            sha256: hex(headers, "x-linked-etag", 64).or(hex(headers, "etag", 64)),
        }))
    }

    /// Goes on from where an earlier try stopped. The file gets its name only once it is whole.
    async fn fetch(
        &self,
        file: &Remote,
        snapshot: &Path,
        progress: &dyn Progress,
    ) -> Result<(), LoadError> {
        let path = snapshot.join(&file.name);
        let part = snapshot.join(format!("{}.part", file.name));
        let unwritable = |error| LoadError::unwritable(&part, &error);
        fs::create_dir_all(snapshot).map_err(unwritable)?;
        let mut output =
            File::options().create(true).append(true).open(&part).map_err(unwritable)?;
        progress.advance(output.metadata().map_err(unwritable)?.len());
        let mut resumes = 0;
        while let Some(broken) =
            self.append(file, &mut output, progress).await.map_err(unwritable)?
        {
            resumes += 1;
            if resumes > MAX_RESUMES {
                return Err(broken);
            }
        }
        if let Some(expected) = &file.sha256
            && sha256(&part).map_err(|error| LoadError::damaged(&part, error))? != *expected
        {
            fs::remove_file(&part).map_err(unwritable)?;
            let cause = format!("the download of {} does not match the hub's checksum", file.name);
            return Err(LoadError::new(cause, "it is deleted, so run again"));
        }
        if let Some(sum) = &file.sha256 {
            fs::write(path.with_added_extension("sha256"), sum).map_err(unwritable)?;
        }
        fs::rename(&part, path).map_err(unwritable)
    }

    /// The error is the disk's. What broke the connection, if anything did, is the value.
    async fn append(
        &self,
        file: &Remote,
        output: &mut File,
        progress: &dyn Progress,
    ) -> io::Result<Option<LoadError>> {
        let have = output.metadata()?.len();
        if have > 0 && have == file.size {
            return Ok(None);
        }
        let is_resumed = (1..file.size).contains(&have);
        let request = async {
            let request = self.client(Policy::default())?.get(self.url(&file.name));
            let request =
                if is_resumed { request.header(RANGE, format!("bytes={have}-")) } else { request };
            self.send(request).await?.error_for_status().map_err(|error| self.unreachable(&error))
        };
        let mut response = match request.await {
            Ok(response) => response,
            Err(broken) => return Ok(Some(broken)),
        };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            output.set_len(0)?;
        }
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    output.write_all(&chunk)?;
                    progress.advance(chunk.len() as u64);
                }
                Ok(None) => return Ok(None),
                Err(error) => return Ok(Some(self.unreachable(&error))),
            }
        }
    }

    fn url(&self, file: &str) -> String {
        format!("{}/{}/resolve/main/{file}", self.endpoint, self.name)
    }

    /// The endpoint without a password that it may hold.
    fn host(&self) -> &str {
        self.endpoint.rsplit('@').next().unwrap_or_default()
    }

    fn client(&self, redirects: Policy) -> Result<Client, LoadError> {
        let builder = Client::builder().redirect(redirects).connect_timeout(CONNECT_TIMEOUT);
        let builder =
            if self.endpoint.starts_with("http:") { builder } else { builder.https_only(true) };
        builder.read_timeout(SILENCE_TIMEOUT).build().map_err(|error| self.unreachable(&error))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, LoadError> {
        // reqwest drops the token when a redirect leads to another host.
        let request = token().into_iter().fold(request, RequestBuilder::bearer_auth);
        let mut retries = 0;
        loop {
            let copy = request.try_clone().ok_or_else(|| {
                LoadError::new(
                    "the hub's address or token cannot be sent",
                    "check HF_ENDPOINT and HF_TOKEN",
                )
            })?;
            let response = copy.send().await.map_err(|error| self.unreachable(&error))?;
            let wait = named_wait(response.headers()).unwrap_or(Duration::from_secs(1 << retries));
            let is_busy = matches!(response.status().as_u16(), 429 | 500 | 502..=504);
            if !is_busy || retries == MAX_RETRIES || wait > LONGEST_WAIT {
                return Ok(response);
            }
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    fn unreachable(&self, error: &reqwest::Error) -> LoadError {
        let root = std::iter::successors(error.source(), |&error| error.source()).last();
        let cause =
            error.status().map(|status| status.to_string()).or(root.map(ToString::to_string));
        LoadError::new(
            format!(
                "cannot download {} from {}: {}",
                self.name,
                self.host(),
                cause.unwrap_or_default()
            ),
            "check the network and run again, which goes on where this stopped; or set HF_ENDPOINT \
             to a mirror; or name a folder or a GGUF file with --local-model",
        )
    }
}

/// `HF_TOKEN`, or else the token that the hub's login command has saved.
fn token() -> Option<String> {
    let path = || {
        variable("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home().ok()?.join("token")))
    };
    let saved = || Some(fs::read_to_string(path()?).ok()?.trim().to_owned());
    variable("HF_TOKEN").or_else(saved).filter(|token| !token.is_empty())
}

/// The seconds in `Retry-After`, or in the hub's own `RateLimit: "api";r=0;t=55`.
fn named_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until_reset =
        || header("ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="));
    header(RETRY_AFTER.as_str()).or_else(until_reset)?.trim().parse().ok().map(Duration::from_secs)
}

/// A header that is so many hex digits, and therefore safe in a path.
fn hex(headers: &HeaderMap, name: &str, digits: usize) -> Option<String> {
    let value = headers.get(name)?.to_str().ok()?.trim_matches('"');
    (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| value.into())
}

/// Checks a file of an earlier download. The hub's own clients link it to a file named by its hash.
fn verify(path: &Path) -> Result<(), LoadError> {
    let linked =
        fs::read_link(path).ok().and_then(|blob| Some(blob.file_name()?.to_str()?.to_owned()));
    let known = linked.or(fs::read_to_string(path.with_added_extension("sha256")).ok());
    match known.filter(|known| known.len() == 64) {
        Some(known) if sha256(path).map_err(|error| LoadError::damaged(path, error))? != known => {
            Err(LoadError::damaged(path, "it does not match the hub's checksum"))
        }
        _ => Ok(()),
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 18, File::open(path)?).by_ref(), &mut hasher)?;
    Ok(data_encoding::HEXLOWER.encode(&hasher.finalize()))
}
