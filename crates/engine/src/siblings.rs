//! When concurrent attempts may not all get their follow-ups, the earlier attempts get them first.
//! Otherwise the fastest replies would take the last queries, and a seed would not fix the run.

use std::sync::Arc;

use tokio::sync::watch;

use crate::ending::Stop;

/// For each task that has ended, whether the search can go on after it.
type Endings = Arc<watch::Sender<Vec<Option<bool>>>>;

tokio::task_local! {
    /// The task's index among its siblings, if they must take turns.
    static PLACE: Option<(usize, Endings)>;
}

/// `tasks`, each knowing its place among the others if they `take_turns`.
pub(crate) fn numbered<T>(
    tasks: Vec<impl Future<Output = Result<T, Stop>>>,
    take_turns: bool,
) -> impl Iterator<Item = impl Future<Output = Result<T, Stop>>> {
    let endings = Arc::new(watch::Sender::new(vec![None; tasks.len()]));
    tasks.into_iter().enumerate().map(move |(index, task)| {
        let endings = endings.clone();
        async move {
            let result = PLACE.scope(take_turns.then(|| (index, endings.clone())), task).await;
            endings.send_modify(|endings| endings[index] = Some(result.is_ok()));
            result
        }
    })
}

/// Waits until it is this task's turn. False if an earlier task has ended the search.
pub(crate) async fn wait_for_earlier() -> bool {
    let Ok(Some((index, endings))) = PLACE.try_with(Clone::clone) else { return true };
    let mut endings = endings.subscribe();
    let ended = endings.wait_for(|endings| endings[..index].iter().all(Option::is_some)).await;
    ended.is_ok_and(|endings| !endings[..index].contains(&Some(false)))
}
