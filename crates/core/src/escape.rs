//! Escapes control characters, so that a model's text cannot move the cursor, reorder a line or
//! forge one.

fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}

/// One line, with control characters written as escapes.
pub fn escape_control(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    // CI runners obey "##[command]" anywhere in a line.
    line.replace("##[", "## [").replace("##vso[", "##vso [")
}

/// Like [`escape_control`], with line breaks and tabs kept.
pub fn escape_control_in_lines(text: &str) -> String {
    let line = |line: &str| {
        let line = line.split('\t').map(escape_control).collect::<Vec<_>>().join("\t");
        // CI runners obey "::command" at the start of one.
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
    };
    text.split('\n')
        .map(|part| line(part.strip_suffix('\r').unwrap_or(part)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The same JSON, with escapes for the control characters that JSON allows as they are.
pub fn escape_control_in_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_control(character) {
            escaped += &format!("\\u{:04x}", character as u32);
        } else {
            escaped.push(character);
        }
    }
    escaped.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b")
}
