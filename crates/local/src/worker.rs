//! The thread that owns a model and answers its calls. A pass waits mostly for the weights to come
//! from memory, so the calls that are open share each pass.

use std::sync::mpsc::Receiver;

use adaptive_core::Completion;
use tokenizers::Result;
use tokio::sync::oneshot;

use crate::chat_format::ChatFormat;
use crate::generate::{Job, Writer};
use crate::llama::Llama;
use crate::prefix_cache::PrefixCache;

/// Each open call has its keys and values in memory, and more would gain little.
const MOST_TOGETHER: usize = 8;

pub(crate) struct Call {
    pub job: Job,
    pub is_cached: bool,
    /// Dropping its other end abandons the call.
    pub answer: oneshot::Sender<Result<Completion>>,
}

struct OpenCall<'a> {
    writer: Writer<'a>,
    is_cached: bool,
    answer: oneshot::Sender<Result<Completion>>,
}

/// Answers `calls`, until nobody is left who could make one.
pub(crate) fn serve(
    llama: &Llama,
    format: &ChatFormat,
    mut cache: PrefixCache,
    calls: &Receiver<Call>,
) {
    let mut open = Vec::<OpenCall>::new();
    loop {
        // Prompts are read in turn, so that each can start from what the one before has read.
        let has_room =
            open.len() < MOST_TOGETHER && open.iter().all(|call| call.writer.has_read_prompt());
        let next = if open.is_empty() {
            let Ok(call) = calls.recv() else { return };
            Some(call)
        } else {
            has_room.then(|| calls.try_recv().ok()).flatten()
        };
        if let Some(Call { job, is_cached, answer }) = next {
            match Writer::new(llama, format, job, is_cached.then_some(&cache)) {
                Ok(writer) => open.push(OpenCall { writer, is_cached, answer }),
                Err(error) => _ = answer.send(Err(error)),
            }
        }
        open.retain(|call| !call.answer.is_closed());
        if !open.is_empty() {
            // On a thread of the pool, each of a pass's many parallel steps starts at once.
            open = rayon::scope(|_| pass(llama, &mut cache, open));
        }
    }
}

/// Takes each call one step further, and gives those that are still open.
fn pass<'a>(
    llama: &Llama,
    cache: &mut PrefixCache,
    mut open: Vec<OpenCall<'a>>,
) -> Vec<OpenCall<'a>> {
    let input = |call: &OpenCall| call.writer.next_input(call.is_cached.then_some(cache));
    let inputs = Vec::from_iter(open.iter().map(input));
    let in_prompt = Vec::from_iter(open.iter().map(|call| !call.writer.has_read_prompt()));
    let sequences = open.iter_mut().map(|call| &mut call.writer.sequence);
    let states = llama.read(&mut Vec::from_iter(sequences.zip(inputs.iter().map(Vec::as_slice))));

    let mut logits = states.and_then(|states| {
        // The vocabulary's matrix is the largest, so the calls share that too.
        let mut rows = states.chunks_exact(llama.shape.width);
        let mut chosen_from = Vec::new();
        for (call, input) in open.iter().zip(&inputs) {
            let own = rows.by_ref().take(input.len());
            own.skip(input.len() - call.writer.choices()).for_each(|row| chosen_from.extend(row));
        }
        llama.logits(&chosen_from).map(Vec::into_iter)
    });

    let mut still_open = Vec::new();
    for (mut call, is_in_prompt) in open.into_iter().zip(in_prompt) {
        let reply = match &mut logits {
            Ok(rows) => call.writer.advance(rows.take(call.writer.choices()).collect()).transpose(),
            Err(error) => Some(Err(error.to_string().into())),
        };
        let is_worth_keeping = reply.as_ref().map_or(is_in_prompt, Result::is_ok);
        if call.is_cached && is_worth_keeping {
            cache.keep(call.writer.sequence.clone());
        }
        match reply {
            Some(reply) => _ = call.answer.send(reply),
            None => still_open.push(call),
        }
    }
    still_open
}
