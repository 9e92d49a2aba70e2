//! Text is marked in blocks and sifted in batches, and neither may show in what is found.

use super::assert_marks;

const LINES: &str = "Write to «Ana Ruiz», or to «Nguyễn Văn Minh» on «612 345 678».\n\
    The dbPassword = \"«hunter2x»\" opens «AKIAQWERTYUIOP234567» for «GARCÍA LÓPEZ».\n";

#[test]
fn findings_are_the_same_at_every_offset_in_a_block() {
    for offset in 0..=64 {
        assert_marks(&[&format!("{}{LINES}", " ".repeat(offset))]);
    }
}

#[test]
fn nothing_is_lost_between_batches() {
    // As many capitalised words as a block can hold.
    let crowd = "Q ".repeat(47) + "and so on\n";
    assert_marks(&[&LINES.repeat(200), &(crowd + LINES).repeat(200)]);
}

#[test]
fn codes_with_few_digits_pass_the_sieve() {
    for code in ["M1 1AE", "W1A 0AX", "K1A 0B1", "ABCPE1234F", "FDAB::A1", "FDAB::ABC1", "40°25'N"]
    {
        assert_marks(&[&format!("«{code}»"), &format!("see («{code}») there")]);
    }
}

#[test]
fn a_quoted_delimiter_parts_no_cells_at_any_offset() {
    for offset in 0..=130 {
        let note = format!("\"{}, and, so, on\"", "x".repeat(offset));
        assert_marks(&[&format!("note,zip,size\n{note},«90210»,3\n{note},«10001»,4")]);
    }
}
