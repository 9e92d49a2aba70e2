//! The one table, in Markdown, with Doorman held against its targets.

use super::gateway::Gateway;
use super::measure::{Figure, Measured};
use super::row::{Row, Target};

const HEADINGS: [&str; 8] =
    ["", "Gateway", "Measured", "× nginx", "Target", "Calls/s", "× TensorZero", "Target"];

type Line = [String; HEADINGS.len()];

pub(super) fn table(results: &[Measured]) -> String {
    let mut lines = vec![HEADINGS.map(String::from)];
    for measured in results {
        for (index, &(gateway, figure)) in measured.figures.iter().enumerate() {
            let title = if index == 0 { &measured.title } else { "" };
            lines.push(line(title, measured, gateway, figure));
        }
    }
    markdown(lines)
}

/// The first line has the headings.
pub(super) fn markdown<const COLUMNS: usize>(mut lines: Vec<[String; COLUMNS]>) -> String {
    let widths: [_; COLUMNS] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let render = |line: &[String; COLUMNS]| {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!(" {cell:width$} |"));
        format!("|{}", cells.collect::<String>())
    };
    lines.iter().map(render).collect::<Vec<_>>().join("\n")
}

/// A cell stays empty if what it compares with was not measured.
fn line(title: &str, measured: &Measured, gateway: Gateway, figure: Figure) -> Line {
    let of = |wanted| measured.figures.iter().find(|(gateway, _)| *gateway == wanted);
    let nginx = of(Gateway::Nginx).map(|(_, figure)| figure.cost);
    let peer_rate = of(Gateway::TensorZero).and_then(|(_, figure)| figure.calls_per_second);
    let Figure { cost, calls_per_second } = figure;
    let times_peer = calls_per_second.zip(peer_rate).map(|(rate, peer)| rate / peer);

    let unit = measured.row.unit();
    let cost_verdict = match measured.row.target() {
        Target::TimesNginx(most) => {
            nginx.map(|nginx| verdict(&format!("≤ {most} ×"), cost <= nginx * most))
        }
        Target::AboveNginx(most) => {
            nginx.map(|nginx| verdict(&format!("≤ nginx + {most} {unit}"), cost <= nginx + most))
        }
        Target::TimesOneKey(most) => of(Gateway::Doorman).map(|(_, one)| {
            verdict(
                &format!("{:.2} × one key, ≤ {most} ×", cost / one.cost),
                cost <= one.cost * most,
            )
        }),
        Target::AtMost(most) => Some(verdict(&format!("≤ {most} {unit}"), cost <= most)),
    };
    let rate_verdict = (times_peer.zip(measured.row.rate_target()))
        .map(|(times, least)| verdict(&format!("≥ {least} ×"), times >= least));
    let is_doorman =
        gateway == if measured.row == Row::ManyKeys { Gateway::Crowded } else { Gateway::Doorman };
    [
        Some(title.to_owned()),
        Some(gateway.name().to_owned()),
        Some(format!("{cost:6.1} {unit}")),
        nginx.map(|nginx| format!("{:5.2}", cost / nginx)),
        cost_verdict.filter(|_| is_doorman),
        calls_per_second.map(|rate| format!("{rate:6.0}")),
        times_peer.map(|times| format!("{times:5.2}")),
        rate_verdict.filter(|_| is_doorman),
    ]
    .map(Option::unwrap_or_default)
}

pub(super) fn verdict(target: &str, is_met: bool) -> String {
    format!("{target}: {}", if is_met { "met" } else { "MISSED" })
}

#[cfg(test)]
mod tests {
    use super::Gateway::{Doorman, Nginx, TensorZero};
    use super::*;

    fn report(row: Row, figures: &[(Gateway, f64)]) -> String {
        let figure = |cost| Figure { cost, calls_per_second: Some(1e6 / cost) };
        let figures = figures.iter().map(|&(gateway, cost)| (gateway, figure(cost))).collect();
        table(&[Measured { row, title: String::new(), figures }])
    }

    #[test]
    fn each_kind_of_target_is_judged_on_its_own_terms() {
        let small = report(Row::Small, &[(Doorman, 37.0), (Nginx, 20.0), (TensorZero, 140.0)]);
        assert!(small.contains("≤ 1.8 ×: MISSED") && small.contains("≥ 3.5 ×: met"), "{small}");
        assert!(report(Row::Latency, &[(Doorman, 69.0), (Nginx, 20.0)]).contains("µs: met"));
        assert!(report(Row::IdleMemory, &[(Doorman, 21.0)]).contains("≤ 20 MB: MISSED"));
    }

    #[test]
    fn there_is_no_verdict_without_the_yardstick() {
        let alone = report(Row::Small, &[(Doorman, 1.0)]);
        assert!(!alone.contains("met") && !alone.contains("MISSED"), "{alone}");
    }
}
