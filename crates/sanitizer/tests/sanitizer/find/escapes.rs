use super::assert_marks;

#[test]
fn an_escape_parts_words_as_its_character_would() {
    assert_marks(&[
        r"Notes:\n«Ana Ruiz»\n«ana@example.com»\r\n«612 345 678»\n\tpassword=«hunter2x»\nEnd",
        r"to\n«12 Elm Street\nSpringfield, IL 62704»\n",
        r"Hi,\\n«Peter Novak»\\n",
        r#"{\"email\":\"«bo@example.com»\",\"surname\":\"«Green»\"}"#,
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
