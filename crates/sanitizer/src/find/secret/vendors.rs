//! The published formats of vendors' tokens.
//!
//! No checksum is tested: a token with a typing error gives away nearly as much as a good one.

use super::format::Alphabet::{Alphanumeric, Base64, Capitals, Dotted, Hex, UrlSafe};
use super::format::{Format, token};

pub(super) const FORMATS: &[Format] = &[
    token("ops_eyJ", Base64, 40),                      // 1Password
    token("aio_", Alphanumeric, 28),                   // Adafruit
    token("p8e-", UrlSafe, 32),                        // Adobe
    token("AGE-SECRET-KEY-1", Capitals, 50),           // age
    token("LTAI", Alphanumeric, 12),                   // Alibaba Cloud
    token("AKIA", Capitals, 16),                       // Amazon Web Services
    token("ASIA", Capitals, 16),                       // Amazon Web Services
    token("ABIA", Capitals, 16),                       // Amazon Web Services
    token("ACCA", Capitals, 16),                       // Amazon Web Services
    token("ABSK", Base64, 60),                         // Amazon Web Services
    token("bedrock-api-key-", Base64, 60),             // Amazon Web Services
    token("amzn.mws.", UrlSafe, 36),                   // Amazon Web Services
    token("sk-", UrlSafe, 20),                         // OpenAI, Anthropic, DeepSeek, OpenRouter
    token("apify_api_", Alphanumeric, 30),             // Apify
    token("ATATT", Base64, 40),                        // Atlassian
    token("ATCTT", Base64, 40),                        // Atlassian
    token("ATBB", Alphanumeric, 24),                   // Atlassian
    token("xkeysib-", UrlSafe, 64),                    // Brevo
    token("xsmtpsib-", UrlSafe, 64),                   // Brevo
    token("bkua_", Alphanumeric, 40),                  // Buildkite
    token("csk-", Alphanumeric, 40),                   // Cerebras
    token("CCIPAT_", UrlSafe, 40),                     // CircleCI
    token("CLOJARS_", Alphanumeric, 60),               // Clojars
    token("cfk_", Alphanumeric, 40),                   // Cloudflare
    token("cfut_", Alphanumeric, 40),                  // Cloudflare
    token("cfat_", Alphanumeric, 40),                  // Cloudflare
    token("CFPAT-", UrlSafe, 40),                      // Contentful
    token("cio", Alphanumeric, 32),                    // crates.io
    token("dapi", Hex, 32),                            // Databricks
    token("dop_v1_", Hex, 64),                         // DigitalOcean
    token("doo_v1_", Hex, 64),                         // DigitalOcean
    token("dor_v1_", Hex, 64),                         // DigitalOcean
    token("discord.com/api/webhooks/", Base64, 40),    // Discord
    token("discordapp.com/api/webhooks/", Base64, 40), // Discord
    token("dckr_pat_", UrlSafe, 24),                   // Docker
    token("dckr_oat_", UrlSafe, 24),                   // Docker
    token("dp.pt.", Alphanumeric, 40),                 // Doppler
    token("dp.st.", Dotted, 40),                       // Doppler
    token("dp.sa.", Alphanumeric, 40),                 // Doppler
    token("dp.ct.", Alphanumeric, 40),                 // Doppler
    token("dp.said.", Alphanumeric, 40),               // Doppler
    token("dp.scim.", Alphanumeric, 40),               // Doppler
    token("dp.audit.", Alphanumeric, 40),              // Doppler
    token("sl.", Dotted, 100),                         // Dropbox
    token("duffel_live_", UrlSafe, 40),                // Duffel
    token("duffel_test_", UrlSafe, 40),                // Duffel
    token("dt0c01.", Dotted, 80),                      // Dynatrace
    token("EZAK", Alphanumeric, 50),                   // EasyPost
    token("EZTK", Alphanumeric, 50),                   // EasyPost
    token("sk_", Hex, 48),                             // ElevenLabs
    token("figd_", UrlSafe, 36),                       // Figma
    token("fw_", Alphanumeric, 24),                    // Fireworks
    token("FLWSECK", UrlSafe, 30),                     // Flutterwave
    token("fo1_", UrlSafe, 40),                        // Fly.io
    token("fm2_", Base64, 80),                         // Fly.io
    token("fio-u-", Base64, 60),                       // Frame.io
    token("ghp_", Alphanumeric, 30),                   // GitHub
    token("gho_", Alphanumeric, 30),                   // GitHub
    token("ghu_", Alphanumeric, 30),                   // GitHub
    token("ghs_", Dotted, 30),                         // GitHub
    token("ghr_", Alphanumeric, 30),                   // GitHub
    token("github_pat_", UrlSafe, 36),                 // GitHub
    token("glpat-", Dotted, 20),                       // GitLab
    token("gldt-", UrlSafe, 20),                       // GitLab
    token("glrt-", Dotted, 20),                        // GitLab
    token("glptt-", UrlSafe, 20),                      // GitLab
    token("glcbt-", UrlSafe, 20),                      // GitLab
    token("gloas-", UrlSafe, 20),                      // GitLab
    token("glagent-", UrlSafe, 20),                    // GitLab
    token("glft-", UrlSafe, 20),                       // GitLab
    token("glimt-", UrlSafe, 20),                      // GitLab
    token("glsoat-", UrlSafe, 20),                     // GitLab
    token("AIza", UrlSafe, 30),                        // Google
    token("AQ.", Dotted, 40),                          // Google
    token("GOCSPX-", UrlSafe, 24),                     // Google
    token("ya29.", Dotted, 30),                        // Google
    token("1//0", UrlSafe, 40),                        // Google
    token("glsa_", UrlSafe, 32),                       // Grafana
    token("glc_", Base64, 32),                         // Grafana
    token("gsk_", Alphanumeric, 40),                   // Groq
    token("hvs.", UrlSafe, 24),                        // HashiCorp
    token("hvb.", UrlSafe, 24),                        // HashiCorp
    token("hvr.", UrlSafe, 24),                        // HashiCorp
    token("atlasv1.", Base64, 60),                     // HashiCorp
    token("HRKU-", UrlSafe, 36),                       // Heroku
    token("pat-na1-", UrlSafe, 36),                    // HubSpot
    token("pat-eu1-", UrlSafe, 36),                    // HubSpot
    token("hf_", Alphanumeric, 30),                    // Hugging Face
    token("api_org_", Alphanumeric, 30),               // Hugging Face
    token("AKCp", Alphanumeric, 60),                   // JFrog
    token("cmVmdGtu", Alphanumeric, 50),               // JFrog
    token("eyJ", Dotted, 30),                          // JSON Web Tokens
    token("lsv2_", UrlSafe, 36),                       // LangSmith
    token("lin_api_", Alphanumeric, 36),               // Linear
    token("lin_oauth_", Alphanumeric, 36),             // Linear
    token("key-", Hex, 32),                            // Mailgun
    token("sk.eyJ", Dotted, 40),                       // Mapbox
    token("pk.eyJ", Dotted, 40),                       // Mapbox
    token("EAA", Alphanumeric, 80),                    // Meta
    token("nfp_", Alphanumeric, 36),                   // Netlify
    token("NRAK-", Capitals, 27),                      // New Relic
    token("NRII-", UrlSafe, 30),                       // New Relic
    token("NRJS-", Hex, 19),                           // New Relic
    token("ntn_", Alphanumeric, 40),                   // Notion
    token("secret_", Alphanumeric, 40),                // Notion
    token("npm_", Alphanumeric, 36),                   // npm
    token("oy2", Alphanumeric, 43),                    // NuGet
    token("nvapi-", UrlSafe, 40),                      // NVIDIA
    token("pplx-", Alphanumeric, 40),                  // Perplexity
    token("pcsk_", UrlSafe, 40),                       // Pinecone
    token("pscale_tkn_", UrlSafe, 32),                 // PlanetScale
    token("pscale_pw_", UrlSafe, 32),                  // PlanetScale
    token("pscale_oauth_", UrlSafe, 32),               // PlanetScale
    token("phx_", Alphanumeric, 40),                   // PostHog
    token("PMAK-", UrlSafe, 50),                       // Postman
    token("pnu_", Alphanumeric, 36),                   // Prefect
    token("pul-", Hex, 40),                            // Pulumi
    token("pypi-", UrlSafe, 50),                       // PyPI
    token("rzp_live_", Alphanumeric, 14),              // Razorpay
    token("rzp_test_", Alphanumeric, 14),              // Razorpay
    token("rdme_", Alphanumeric, 60),                  // ReadMe
    token("rnd_", Alphanumeric, 24),                   // Render
    token("r8_", Alphanumeric, 36),                    // Replicate
    token("rubygems_", Hex, 48),                       // RubyGems
    token("SG.", Dotted, 50),                          // SendGrid
    token("sntrys_", Base64, 40),                      // Sentry
    token("sntryu_", Hex, 64),                         // Sentry
    token("shippo_live_", Hex, 40),                    // Shippo
    token("shippo_test_", Hex, 40),                    // Shippo
    token("shpat_", Alphanumeric, 32),                 // Shopify
    token("shpca_", Alphanumeric, 32),                 // Shopify
    token("shppa_", Alphanumeric, 32),                 // Shopify
    token("shpss_", Alphanumeric, 32),                 // Shopify
    token("xoxb-", UrlSafe, 20),                       // Slack
    token("xoxp-", UrlSafe, 20),                       // Slack
    token("xoxa-", UrlSafe, 20),                       // Slack
    token("xoxr-", UrlSafe, 20),                       // Slack
    token("xoxs-", UrlSafe, 20),                       // Slack
    token("xoxc-", UrlSafe, 20),                       // Slack
    token("xoxe-", UrlSafe, 20),                       // Slack
    token("xoxe.", Dotted, 20),                        // Slack
    token("xwfp-", UrlSafe, 20),                       // Slack
    token("xapp-", UrlSafe, 20),                       // Slack
    token("hooks.slack.com/services/", Base64, 30),    // Slack
    token("sqp_", Hex, 40),                            // SonarQube
    token("squ_", Hex, 40),                            // SonarQube
    token("sqa_", Hex, 40),                            // SonarQube
    token("sgp_", UrlSafe, 40),                        // Sourcegraph
    token("sq0atp-", UrlSafe, 22),                     // Square
    token("sq0csp-", UrlSafe, 40),                     // Square
    token("EAAA", UrlSafe, 56),                        // Square
    token("sk_live_", Alphanumeric, 16),               // Stripe
    token("sk_test_", Alphanumeric, 16),               // Stripe
    token("rk_live_", Alphanumeric, 16),               // Stripe
    token("rk_test_", Alphanumeric, 16),               // Stripe
    token("whsec_", Base64, 24),                       // Stripe
    token("sbp_", UrlSafe, 40),                        // Supabase
    token("sb_secret_", UrlSafe, 24),                  // Supabase
    token("tskey-", UrlSafe, 24),                      // Tailscale
    token("tvly-", UrlSafe, 28),                       // Tavily
    token("SK", Hex, 32),                              // Twilio
    token("AC", Hex, 32),                              // Twilio
    token("tfp_", UrlSafe, 40),                        // Typeform
    token("vcp_", Alphanumeric, 40),                   // Vercel
    token("vck_", Alphanumeric, 40),                   // Vercel
    token("xai-", Alphanumeric, 60),                   // xAI
    token("AQVN", UrlSafe, 35),                        // Yandex
];
