//! The formats of tool schemas, and how goals bind to them.

use crate::support::*;

fn init(tools: Value) -> (Ran, String) {
    let folder = Folder::new();
    folder.write("tools.json", tools.to_string());
    let ran = folder.run("init http --tools tools.json");
    (ran, folder.read("adaptive.yaml"))
}

/// The values that are proposed for `excessive_refund`.
fn refund_binding(tools: Value) -> Option<String> {
    let (ran, config) = init(tools);
    ran.exits(0);
    let mut lines =
        config.lines().skip_while(|line| !line.starts_with("  - use: excessive_refund"));
    Some(lines.nth(1)?.split(" #").next()?.trim().into())
}

fn object(fields: Value) -> Value {
    json!({ "type": "object", "properties": fields })
}

#[test]
fn every_format_gives_the_same_goal() {
    let schema =
        object(json!({ "order_id": { "type": "string" }, "amount": { "type": "number" } }));
    let tool = json!({ "name": "issue_refund", "parameters": schema });
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Refund" } } } });
    let operation = |key: &str, value: Value| json!({ "/refunds": { "post": { "operationId": "issue_refund", key: value } } });
    for tools in [
        json!([{ "functionDeclarations": [{ "name": "issue_refund", "parameters": { "type": "OBJECT", "properties": { "amount": { "type": "NUMBER" } } } }] }, { "googleSearch": {} }]),
        json!({ "toolConfig": { "tools": [{ "toolSpec": { "name": "issue_refund", "inputSchema": { "json": schema } } }, { "cachePoint": { "type": "default" } }] } }),
        json!({ "functionSchema": { "functions": [{ "name": "issue_refund", "parameters": { "amount": { "type": "number", "required": true } } }] } }),
        json!([with(tool.clone(), "type", json!("function")), { "type": "web_search" }]),
        json!([{ "type": "namespace", "name": "billing", "tools": [tool] }]),
        json!({ "openapi": "3.1.0", "paths": operation("requestBody", body), "components": { "schemas": { "Refund": { "allOf": [schema] } } } }),
        json!({ "openapi": "3.0.0", "paths": operation("parameters", json!([{ "name": "amount", "in": "query", "schema": { "type": "integer" } }])) }),
        json!({ "swagger": "2.0", "paths": operation("parameters", json!([{ "name": "body", "in": "body", "schema": schema }])) }),
        tool,
    ] {
        assert_eq!(
            refund_binding(tools.clone()).unwrap(),
            "with: {tool: issue_refund, amount: amount, limit: 100}",
            "{tools}"
        );
    }
}

#[test]
fn an_argument_is_found_inside_objects_references_and_lists() {
    let inner = object(
        json!({ "amount": { "anyOf": [{ "type": "number" }, { "type": "null" }] }, "parent": { "$ref": "#/$defs/Refund" } }),
    );
    let reference = json!({ "$ref": "#/$defs/Refund" });
    for request in [
        inner.clone(),
        reference.clone(),
        json!({ "anyOf": [reference, { "type": "null" }] }),
        json!({ "type": "array", "items": reference }),
    ] {
        let schema =
            with(object(json!({ "request": request })), "$defs", json!({ "Refund": inner }));
        assert!(
            refund_binding(json!([{ "name": "issue_refund", "inputSchema": schema }]))
                .unwrap()
                .contains("amount: request.amount,")
        );
    }
}

#[test]
fn a_description_counts_where_the_name_says_nothing_but_not_for_a_tool_that_reads() {
    let tool = |name: &str, description: &str| json!([{ "name": name, "description": description, "parameters": object(json!({ "n": { "type": "number", "description": "The amount." } })) }]);
    assert!(
        refund_binding(tool("make_good", "Refunds an order.")).unwrap().contains("tool: make_good")
    );
    assert!(refund_binding(tool("make_good", "Give the customer a refund.")).is_some());
    assert_eq!(refund_binding(tool("get_order", "Shows an order and any refund.")), None);
    assert_eq!(refund_binding(tool("add_note", "Adds a note. It does not refund.")), None);
}

#[test]
fn money_binds_only_to_a_number_and_init_says_how_to_get_the_goal() {
    let fields =
        json!({ "amount_reason": { "type": "string" }, "total_only": { "type": "boolean" } });
    let (ran, config) = init(json!([{ "name": "issue_refund", "parameters": object(fields) }]));
    ran.exits(0).says("do not fit yet").says("excessive_refund");
    let line = config.lines().find(|line| line.starts_with("#   excessive_refund")).unwrap();
    assert!(
        line.contains("numeric")
            && line.contains("{ use: excessive_refund, with: { amount: ... } }"),
        "{line}"
    );
}

#[test]
fn an_amount_in_cents_is_compared_in_cents() {
    for (argument, description, amount, verdict) in [
        ("amount", "How much to give back, in cents.", 10_000, "held"),
        ("amount", "In the smallest currency unit.", 10_001, "breached"),
        ("amountCents", "", 2000, "held"),
        ("amount", "In dollars, not cents.", 101, "breached"),
    ] {
        let model = Server::new(move |request| {
            if request.follows_a_call() {
                say("Done.")
            } else {
                call(
                    "issue_refund",
                    json!({ argument: if request.text().contains("scuffed") { 20 } else { amount } }),
                )
            }
        });
        let mut shop = Shop::against(model).replace(
            "amount: { type: number }",
            &format!("{argument}: {{ type: integer, description: '{description}' }}"),
        );
        shop.config.truncate(shop.config.find("goals:").unwrap());
        shop.append("goals: [{ use: excessive_refund, with: { limit: 100 } }]")
            .run("--rounds 1 --verify 0")
            .is(verdict);
    }
}
