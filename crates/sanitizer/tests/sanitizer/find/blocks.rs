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
