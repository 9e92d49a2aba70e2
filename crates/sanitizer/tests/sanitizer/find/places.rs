use doorman_sanitizer::Kind::{Address, Coordinates, Postcode};

use super::{assert_finds, assert_marks};

#[test]
fn a_street_is_found_in_each_order_with_its_flat_and_town() {
    assert_finds(
        Address,
        &[
            "Send it to «1200 W. Lake Shore Dr., Apt 4B, Chicago, IL 60611-1234» today.",
            "«22 Kings Road\nBrighton BN1 1NA»\n\nThanks",
            "i live at «14 acacia avenue, london»",
            "Vivo en la «calle Mayor 15, 3º izq, 28013 Madrid». Gracias.",
            "«C/ Doctor Fleming, s/n»",
            "«Hauptstraße 5, 10115 Berlin, Germany»",
            "«12 rue Victor Hugo»",
            "«Carrera 7 # 45-10, Bogotá»",
            "She lives on «Maple Street» now.",
            "«PO Box 1234, Springfield, OR 97477»",
        ],
    );
}

#[test]
fn a_street_of_no_known_type_is_found_by_the_postcode_after_it() {
    assert_finds(
        Address,
        &[
            "to «Svojsíkova 86, 319 72 Hořovice» by noon",
            "«9 Kelly Glade\nWest Ian, TX 18794»",
            "«91 Alan Wynd, Lindsey, CA34 7GN»",
            "Chapter 3, 2019 Edition",
        ],
    );
}

#[test]
fn an_address_ends_before_the_next_field() {
    assert_marks(&[
        "«9 Elm Street» Phone: «555-0101»",
        "«9 Elm Street», «312-555-0142»",
        "«9 Elm Street». Parking is free.",
    ]);
}

#[test]
fn numbers_beside_words_are_not_addresses() {
    assert_marks(&[
        "Step 2 Create View",
        "a 3 hour drive",
        "Written in C/C++ 17, sent via HTTP 2",
        "address: 0x7ffe0010",
        "We must address 3 issues.",
    ]);
}

#[test]
fn postcodes_are_found_by_form_town_or_label() {
    assert_finds(
        Postcode,
        &[
            "near «SW1A 2AA»",
            "«K1A 0B1»",
            "Austin, TX «73301»",
            "«46001» Valencia",
            "zip code «90210»",
            "about 90210 rows",
        ],
    );
}

#[test]
fn coordinates_are_told_from_other_decimals() {
    assert_finds(
        Coordinates,
        &[
            "at «-33.8688, 151.2093»",
            "«40°26'46\"N»",
            "lat=«35.658»",
            "[0.1234, 0.5678] and [12.3456, 23.4567, 34.5678]",
        ],
    );
}

#[test]
fn an_address_needs_neither_capitals_nor_a_house_number() {
    super::assert_marks(&[
        "send it to «flat 3, 27 marlowe road, leeds ls6 2ab» pls",
        "at «940 larkin st san francisco 94109», come by",
        "en «Paseo de Errondo 7, 5.º izda., Donostia».",
        "Vivo en «c/ san vicente ferrer 23». Gracias",
        "To:\n«Rose Cottage, Mill Lane\nTelford TF6 5BE»",
    ]);
}

#[test]
fn an_address_of_a_loose_form_is_found_by_what_stands_around_it() {
    assert_finds(
        Address,
        &[
            "Send it to «Flat 3, Rosewood House, 18 Canal Side, Leeds LS1 4BR» by Friday",
            "Return to «1450 N 300 W, Provo, UT 84604».",
            "Post it to «Plot 14, Sector 21, Gurugram, Haryana 122016».",
            "Her flat is on «Marszałkowska 10/16, 00-590 Warszawa».",
            "Llegó a «Olmos 455, Ñuñoa» sin firma",
            "Pickup: «1200 Lakeshore, Oakland»",
            "Entrega en «Av. 9 de Julio 1250».",
            "«12 bis rue des Lilas, 69003 Lyon»",
            "im at «42 wallaby way sydney» lol",
            "the house on «Maple Avenue» is sold",
            "It is on Google Drive, and on Wall Street",
            "There is a 2 way switch",
        ],
    );
}
