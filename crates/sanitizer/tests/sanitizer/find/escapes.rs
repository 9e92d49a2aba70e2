use super::assert_marks;

#[test]
fn an_escape_parts_words_as_its_character_would() {
    assert_marks(&[
        r"Notes:\n«Ana Ruiz»\n«ana@example.com»\r\n«612 345 678»\n\tpassword=«hunter2x»\nEnd",
        r"to\n«12 Elm Street\nSpringfield, IL 62704»\n",
        r"Hi,\\n«Peter Novak»\\n",
        r#"{\"email\":\"«bo@example.com»\",\"surname\":\"«Green»\"}"#,
        r#"'"surname"\t"«Green»"'"#,
        "first line\nthen\\t«Ana Ruiz»\nand\\t«Wei Zhang»",
    ]);
}

#[test]
fn an_escape_inside_a_finding_is_taken_whole() {
    assert_marks(&[
        r"from «Jos\u00e9 Mu\u00f1oz» and «Ren\u00e9e Dupr\u00e9».",
        "?to=«jo.b%40example.com»&by=«Mar%C3%ADa%20Ruiz»",
    ]);
}

#[test]
fn a_backslash_may_be_only_a_backslash() {
    assert_marks(&[r#"password = "«ab\ncd12»""#, r"C:\temp\new\readme.txt is 100%20 or 5%"]);
}

#[test]
fn typeset_spaces_and_hyphens_are_read_as_plain_ones() {
    super::assert_marks(&[
        "Ask «Maria\u{a0}Gonzalez» today",
        "Ask «Maria Gon\u{ad}zalez» today",
        r"Ask «Maria\u00a0Gonzalez» today",
        "é\u{a0}«4111\u{202f}1111\u{202f}1111\u{202f}1111»\u{a0}é",
        "«+34\u{a0}612\u{a0}345\u{a0}678» or «415\u{2011}555\u{2011}0134» or «415–555–0134»",
        "name,zip\n«Ana\u{a0}Ruiz»,«111\u{a0}35»",
        &format!("{}Ask «Maria\u{a0}Gonzalez» today\n", "a line\n".repeat(40)).repeat(3),
        "From 1990–1995, pages 12–19",
    ]);
}
