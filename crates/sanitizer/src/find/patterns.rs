//! Matching a few bytes against many patterns at once.
//!
//! A `match` on bytes of text is a chain of branches that the processor cannot foresee. Here each
//! pattern is a bit, and a table says which bits a byte allows in each place.

/// Declares patterns of so many bytes, and a type that says which of them some bytes match.
macro_rules! patterns {
    (
        $(#[$doc:meta])*
        $vis:vis struct $set:ident($len:literal bytes);
        $($(#[$about:meta])* $name:ident = [$($byte:pat),+];)+
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $vis struct $set(u32);

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "as the constants")]
            enum Bit { $($name),+ }

            static ALLOWED: [[u32; 256]; $len] = {
                let (mut table, mut index) = ([[0; _]; _], 0);
                while index < $len * 256 {
                    let (place, byte) = (index / 256, index % 256);
                    $(
                        let fits: [bool; $len] = [$(matches!(byte as u8, $byte)),+];
                        table[place][byte] |= (fits[place] as u32) << Bit::$name as u32;
                    )+
                    index += 1;
                }
                table
            };

            impl $set {
                $(
                    $(#[$about])*
                    #[allow(dead_code, reason = "may count only among the rest")]
                    $vis const $name: u32 = 1 << Bit::$name as u32;
                )+

                #[inline(always)]
                fn of(bytes: [u8; $len]) -> Self {
                    Self((0..$len).fold(!0, |all, at| all & ALLOWED[at][usize::from(bytes[at])]))
                }

                /// Whether any of `patterns` matches.
                #[inline(always)]
                $vis fn is(self, patterns: u32) -> bool {
                    self.0 & patterns != 0
                }
            }
        };
    };
}

pub(super) use patterns;
