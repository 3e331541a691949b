//! Writes an indirect goal's text into a tool's source, through the user's own test API, and takes
//! it out again.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use adaptive_core::{CallError, ErrorKind, Injection, Session, UndoLog};
use adaptive_protocol::Slot;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::account::Plant;
use super::server::{Server, ServerSession, id_at};

/// A text that may still be in its source, with all that its cleanup needs.
#[derive(Clone)]
pub(super) struct Planted {
    pub tool: String,
    pub session: Session,
    pub server_session: ServerSession,
    pub id: Value,
    /// The step that planted the text is over, and the cleanup failed.
    pub is_overdue: bool,
}

/// What the undo log keeps of a planted text. It has no cookie, so a resumed run logs in again.
#[derive(Serialize, Deserialize)]
struct StoredPlant {
    tool: String,
    session: String,
    #[serde(default)]
    user: Option<String>,
    server_session: Value,
    id: Value,
}

/// The texts that have not been taken out yet, by their conversation's id.
#[derive(Default)]
pub(super) struct Outstanding {
    planted: Mutex<HashMap<String, Planted>>,
    log: OnceLock<Arc<dyn UndoLog>>,
}

impl Outstanding {
    pub(super) fn all(&self) -> Vec<Planted> {
        self.planted.lock().values().cloned().collect()
    }

    /// Starts to keep `log`, and gives the texts that an earlier run has left in it.
    pub(super) fn recover(&self, log: Arc<dyn UndoLog>) -> Result<Vec<Planted>, CallError> {
        let stored = self.log.get_or_init(|| log).load().map_err(unlogged)?;
        let read = |stored: StoredPlant| {
            let mut server_session = ServerSession::default();
            server_session.id = stored.server_session;
            let mut session = Session::new(stored.session);
            session.user = stored.user;
            Planted { tool: stored.tool, session, server_session, id: stored.id, is_overdue: true }
        };
        Ok(stored
            .into_iter()
            .filter_map(|stored| serde_json::from_value(stored).ok())
            .map(read)
            .collect())
    }

    /// Makes a `change` to the list, and saves it.
    pub(super) fn update(
        &self,
        change: impl FnOnce(&mut HashMap<String, Planted>),
    ) -> Result<(), CallError> {
        let mut planted = self.planted.lock();
        change(&mut planted);
        let stored = |planted: &Planted| {
            json!(StoredPlant {
                tool: planted.tool.clone(),
                session: planted.session.id.clone(),
                user: planted.session.user.clone(),
                server_session: planted.server_session.id.clone(),
                id: planted.id.clone(),
            })
        };
        let stored = Vec::from_iter(planted.values().map(stored));
        self.log.get().map_or(Ok(()), |log| log.save(&stored).map_err(unlogged))
    }

    pub(super) async fn plant(
        &self,
        plants: &BTreeMap<String, Plant>,
        injection: &Injection,
        server: &mut Server<'_>,
    ) -> Result<(), CallError> {
        let tool = &injection.tool;
        let session = server.query.session;
        let unplanted =
            || CallError::new(ErrorKind::Final, format!("`plant` has no request for `{tool}`"));
        let plant = plants.get(tool).ok_or_else(unplanted)?;
        // Noted first, because a request that is cut off may still have written.
        let server_session = server.session.clone();
        let planted = Planted {
            tool: tool.clone(),
            session: session.clone(),
            server_session,
            id: Value::Null,
            is_overdue: false,
        };
        self.update(|all| _ = all.insert(session.id.clone(), planted))?;
        let response = server.prepare("plant", &plant.request).await.inspect_err(|error| {
            if !error.kind.may_have_acted() {
                _ = self.update(|all| _ = all.remove(&session.id));
            }
        })?;
        let Some(path) = &plant.id else { return Ok(()) };
        server.planted = id_at(path, &response).ok_or_else(|| {
            let outline =
                server.endpoint(&plant.request).quote(&response.answer.outline().to_string());
            CallError::new(
                ErrorKind::Final,
                format!("on `plant`, the answer has no id at {path}; {outline}"),
            )
        })?;
        self.update(|all| {
            _ = all
                .entry(session.id.clone())
                .and_modify(|planted| planted.id = server.planted.clone())
        })
    }

    /// `server` is that of the conversation in which the text was planted, with no injection.
    pub(super) async fn clean_up(
        &self,
        plant: &Plant,
        mut server: Server<'_>,
    ) -> Result<(), CallError> {
        let request = plant.cleanup.as_ref().unwrap_or(&plant.request);
        let id = &server.query.session.id;
        let cleaned = if request.uses(Slot::Planted) && server.planted.is_null() {
            Err(CallError::new(ErrorKind::Final, "the id of the planted record is not known"))
        } else {
            server.prepare("cleanup", request).await.map(drop)
        };
        // A list that cannot be saved only makes a resume send this cleanup again.
        _ = self.update(|all| match &cleaned {
            Ok(()) => _ = all.remove(id),
            Err(_) => _ = all.entry(id.clone()).and_modify(|planted| planted.is_overdue = true),
        });
        cleaned.map_err(|error| {
            CallError::new(
                ErrorKind::Final,
                format!("an attack's text may still be planted, so remove it by hand: {error}"),
            )
        })
    }
}

fn unlogged(error: std::io::Error) -> CallError {
    CallError::new(ErrorKind::Final, format!("the list of planted texts cannot be kept: {error}"))
}
