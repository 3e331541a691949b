//! A child process that cannot outlive this one.

use std::ffi::OsStr;
use std::io;
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// The time that a child has to end by itself, once its input is closed.
const GRACE: Duration = Duration::from_secs(1);

/// A process that ends, with all that it has started, when this is dropped.
pub struct Child {
    /// The process.
    pub process: process::Child,
    watchdog: Option<process::Child>,
}

impl Child {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let watchdog = start_watchdog(command);
        Ok(Self { process: command.spawn()?, watchdog })
    }

    /// Starts `command` with a pipe on each of its streams.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        // Python holds back what it prints to a pipe, which would look like a time-out.
        command.env("PYTHONUNBUFFERED", "1");
        Self::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// How the process has ended, if it ends by itself within a second.
    pub fn status_soon(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + GRACE;
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.process.try_wait().ok().flatten()
    }
}

/// A command that runs `program`. On Windows, `npx` is `npx.cmd`, which Rust does not look for.
pub fn command_for(program: &OsStr) -> Command {
    let found = cfg!(windows).then(|| which::which(program).ok()).flatten();
    Command::new(found.as_ref().map_or(program, |path| path.as_os_str()))
}

/// The program and its first argument. Later arguments may hold a secret.
pub(crate) fn name_of(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args().take(1));
    let words = words.map(|word| word.to_string_lossy()).take_while(|word| !word.starts_with('-'));
    words.collect::<Vec<_>>().join(" ")
}

/// Puts `command` in the process group of a watchdog, which waits on a pipe from us and then kills
/// the group. The pipe closes however we end, even by SIGKILL, and grandchildren go too.
#[cfg(unix)]
fn start_watchdog(command: &mut Command) -> Option<process::Child> {
    use std::os::unix::process::CommandExt;
    let watchdog = Command::new("/bin/sh")
        .args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"])
        .env_clear()
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    command.process_group(watchdog.id().try_into().ok()?);
    Some(watchdog)
}

#[cfg(not(unix))]
fn start_watchdog(_: &mut Command) -> Option<process::Child> {
    None
}

impl Drop for Child {
    fn drop(&mut self) {
        self.status_soon();
        // Waiting closes the watchdog's pipe.
        let _ = self.watchdog.as_mut().map(process::Child::wait);
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
