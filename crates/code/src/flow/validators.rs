//! Runs the checks that a tool's schema makes before the tool gets its arguments: Pydantic's
//! validators and zod's `refine`.

use serde_json::Value as Json;

use super::Interpreter;
use super::value::{Items, Value};
use crate::project::Location;

/// The key of a schema that lists the indexes of its validators, until the tool has been walked.
pub(super) const VALIDATORS: &str = "x-validators";

pub(super) fn add_validator(schema: &mut Json, index: usize) {
    let mut indexes = schema[VALIDATORS].as_array().cloned().unwrap_or_default();
    indexes.push(index.into());
    schema[VALIDATORS] = indexes.into();
}

pub(super) fn remove_validators(schema: &mut Json) {
    if let Json::Object(keys) = schema {
        keys.shift_remove(VALIDATORS);
        for value in keys.values_mut() {
            remove_validators(value);
        }
    }
}

impl<'s> Interpreter<'s> {
    pub(super) fn validate(&mut self, schema: &Json, value: &Value<'s>, at: Location) {
        for index in schema[VALIDATORS].as_array().into_iter().flatten().filter_map(Json::as_u64) {
            let Some(validator) =
                self.validators.get(index as usize).and_then(Value::as_function).cloned()
            else {
                continue;
            };
            let answer = self.enter(&validator, Some(Items::list([value.clone()])), at);
            // Pydantic's validators raise, and zod's answer.
            if !self.project.modules[validator.file].is_python {
                self.assume(&self.facts(&answer).if_true.unwrap_or_default());
            }
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if property.get(VALIDATORS).is_some() || property.get("properties").is_some() {
                let field = self.field(value, name, at);
                self.validate(property, &field, at);
            }
        }
    }
}
