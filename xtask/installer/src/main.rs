//! `doorman-installer CACHE PREFIX SPEC...` installs conda-forge packages into `PREFIX`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [cache, prefix, specs @ ..] = arguments.as_slice() else {
        bail!("usage: doorman-installer CACHE PREFIX SPEC...");
    };
    let cache = PathBuf::from(cache);
    let specs = specs
        .iter()
        .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient))
        .collect::<Result<Vec<_>, _>>()?;
    #[expect(deprecated, reason = "ring has no post-quantum exchange, but builds much faster")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().map_err(|_| anyhow!("a TLS provider was already chosen"))?;

    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let channel =
        Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(cache.clone()))?;
    eprintln!("Reading conda-forge's index");
    let index = Gateway::builder()
        .with_cache_dir(cache.join("index"))
        .finish()
        .query([channel], [platform, Subdir::NoArch], specs.clone())
        .recursive(true)
        .await?;

    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let solution = resolvo::Solver.solve(SolverTask {
        specs,
        virtual_packages: machine.into_generic_virtual_packages().collect(),
        ..SolverTask::from_iter(&index.repodata)
    })?;

    let bytes: u64 = solution.records.iter().filter_map(|record| record.package_record.size).sum();
    eprintln!("Installing {} packages ({} MB)", solution.records.len(), bytes.div_ceil(1_000_000));
    Installer::new()
        .with_package_cache(PackageCache::new(cache.join("packages")))
        .with_reporter(IndicatifReporter::builder().finish())
        .install(prefix, solution.records)
        .await?;
    Ok(())
}
