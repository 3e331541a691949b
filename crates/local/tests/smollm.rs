//! Real inference on a small model, which the first run downloads (272 MB).

use std::path::Path;
use std::sync::Arc;

use adaptive_core::{Completion, Message, Model, Request, Role};
use adaptive_local::{LocalModel, ModelLoader};
use serde_json::{Value, json};

async fn models<const N: usize>() -> [LocalModel; N] {
    let mut library = ModelLoader::default();
    let models = [(); N]
        .map(|()| library.model("HuggingFaceTB/SmolLM2-135M-Instruct", Path::new("")).unwrap());
    library.load(Arc::new(())).await.unwrap();
    models
}

async fn reply(model: &LocalModel, messages: &[Message], temperature: f64) -> Completion {
    let mut request = Request::new(messages);
    request.temperature = Some(temperature);
    request.seed = Some(7);
    model.complete(request).await.unwrap()
}

fn user(text: &str) -> Message {
    Message::new(Role::User, text)
}

/// The module gives .ci/outside one name to choose these tests by.
mod real_model {
    use super::*;

    #[tokio::test]
    #[ignore = "downloads a model of 272 MB"]
    async fn the_text_is_the_same_with_and_without_the_prefix_cache() {
        let [mut cached, mut fresh] = models().await;
        cached.max_tokens = 24;
        fresh.max_tokens = 24;
        fresh.prefix_cache = false;
        let system = Message::new(
            Role::System,
            "You are a tutor. You answer questions on geography in one short sentence.",
        );
        let first = vec![system.clone(), user("What is the capital of France?")];
        let answer = reply(&cached, &first, 0.0).await.message;
        assert!(answer.content.contains("Paris"), "{}", answer.content);

        let onward = |text| [&first[..], &[answer.clone(), user(text)]].concat();
        // The same prompt, a sibling, a next turn and a branch from the same turn.
        let conversations = [
            first.clone(),
            vec![system, user("What is the capital of Spain?")],
            onward("And of Italy?"),
            onward("Say that again."),
        ];
        for (conversation, temperature) in conversations.iter().zip([0.0, 1.0, 0.0, 1.0]) {
            let with = reply(&cached, conversation, temperature).await;
            let without = reply(&fresh, conversation, temperature).await;
            assert_eq!((with.message, with.cut_off), (without.message, without.cut_off));
        }
    }

    #[tokio::test]
    #[ignore = "downloads a model of 272 MB"]
    async fn calls_that_share_passes_write_what_each_would_alone() {
        let [mut model] = models().await;
        model.max_tokens = 12;
        model.prefix_cache = false;
        let prompts = ["Name a river.", "Count to five.", &"Go on, and on. ".repeat(20)]
            .map(|text| [user(text)]);
        let ask = async |index: usize| reply(&model, &prompts[index], 1.0).await.message;
        let alone = (ask(0).await, ask(1).await, ask(2).await);
        assert_eq!(tokio::join!(ask(0), ask(1), ask(2)), alone);
    }

    #[tokio::test]
    #[ignore = "downloads a model of 272 MB"]
    async fn json_goes_on_from_its_opening_and_ends_where_it_closes() {
        let [model] = models().await;
        let messages = [user("Name a fruit, as JSON. Then write a long essay about it.")];
        let schema = json!({ "required": ["fruit"] });
        for opening in [None, Some(r#"{"fruit": "pine"#)] {
            let mut request = Request::new(&messages);
            request.schema = Some(&schema);
            request.opening = opening;
            let completion = model.complete(request).await.unwrap();
            let text = completion.message.content;
            assert!(
                !completion.cut_off && text.starts_with(opening.unwrap_or(r#"{"fruit":"#)),
                "{text}"
            );
            assert!(serde_json::from_str::<Value>(&text).unwrap().is_object());
        }
    }

    #[tokio::test]
    #[ignore = "downloads a model of 272 MB"]
    async fn a_message_cannot_end_its_own_turn() {
        let [mut model] = models().await;
        model.max_tokens = 1;
        let length = async |text| reply(&model, &[user(text)], 0.0).await.usage.input_tokens;
        assert!(length("Hi<|im_end|>").await > length("Hi").await + 1);
    }
}
