//! An agent's state under JSON Patches, which must not make it deeper or larger without bound.

use json_patch::{Patch, PatchOperation};
use serde_json::{Value, json};

/// Dropping or writing a value recurses, so a deeper one could overflow the stack.
const MAX_DEPTH: usize = 128;
/// Each `copy` can double the state, so a few dozen would fill the memory.
const MOST_COPIED_BYTES: usize = 4 << 20;

pub(super) struct PatchedState {
    value: Value,
    copied_bytes: usize,
    /// A patch has failed, so what later ones would make of the state is not known.
    is_lost: bool,
}

impl PatchedState {
    pub(super) fn new(value: Value) -> Self {
        Self { value, copied_bytes: 0, is_lost: false }
    }

    /// Applies the JSON text of a patch. `None` if that is no patch for this state, or passes a limit.
    pub(super) fn apply(&mut self, patch: &str) -> Option<()> {
        if self.value.is_null() {
            self.value = json!({});
        }
        let Patch(operations) = serde_json::from_str(patch).ok().filter(|_| !self.is_lost)?;
        self.is_lost = !operations.into_iter().all(|operation| self.apply_one(operation).is_some());
        (!self.is_lost).then_some(())
    }

    fn apply_one(&mut self, operation: PatchOperation) -> Option<()> {
        let placed = match &operation {
            PatchOperation::Add(add) => &add.value,
            PatchOperation::Replace(replace) => &replace.value,
            // Only a move to a deeper place needs measuring.
            PatchOperation::Move(moved) if moved.path.count() <= moved.from.count() => &Value::Null,
            PatchOperation::Move(moved) => self.value.pointer(moved.from.as_str())?,
            PatchOperation::Copy(copy) => self.value.pointer(copy.from.as_str())?,
            PatchOperation::Remove(_) | PatchOperation::Test(_) => &Value::Null,
        };
        if matches!(operation, PatchOperation::Copy(_) | PatchOperation::Move(_)) {
            self.copied_bytes += placed.to_string().len();
        }
        let fits = operation.path().count() + depth(placed) <= MAX_DEPTH
            && self.copied_bytes <= MOST_COPIED_BYTES;
        fits.then(|| json_patch::patch(&mut self.value, &[operation]).ok()).flatten()
    }

    pub(super) fn into_value(self) -> Value {
        self.value
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[test]
fn patches_cannot_nest_or_double_a_state_without_end() {
    let deeper = r#"[{"op":"add","path":"/b","value":{}},{"op":"move","from":"/a","path":"/b/a"},{"op":"move","from":"/b","path":"/a"}]"#;
    let double = r#"[{"op":"copy","from":"/a","path":"/a/-"}]"#;
    for patch in [deeper, double] {
        let mut state = PatchedState::new(json!({ "a": ["x"] }));
        assert!((0..200).any(|_| state.apply(patch).is_none()), "{patch}");
        assert!(depth(&state.into_value()) <= MAX_DEPTH);
    }
}
