//! The yardstick: one worker, keep-alive both ways, no log and no buffering.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Endpoint, Gateway, Running, START_TIMEOUT};
use crate::process::{self, Server};

pub(super) fn start(program: &Path, scratch: &Path, upstream: SocketAddr) -> Result<Running> {
    let address = process::free_address()?;
    let config = scratch.join("nginx.conf");
    fs::write(
        &config,
        format!(
            "daemon off;
            # The worker is then the very process that is measured.
            master_process off;
            # Without a master the user never changes, but root must still name one that exists.
            user root;
            pid nginx.pid;
            error_log stderr crit;
            events {{ worker_connections 21000; }}
            http {{
                access_log off;
                keepalive_requests 1000000000;
                # Only root may create the default folders.
                client_body_temp_path nginx;
                proxy_temp_path nginx;
                fastcgi_temp_path nginx;
                uwsgi_temp_path nginx;
                scgi_temp_path nginx;
                upstream mock {{
                    server {upstream};
                    keepalive 128;
                    keepalive_requests 1000000000;
                }}
                server {{
                    listen {address};
                    location / {{
                        proxy_pass http://mock;
                        proxy_http_version 1.1;
                        proxy_set_header Connection '';
                        proxy_buffering off;
                        proxy_request_buffering off;
                        # With the default, a large chat passes in pieces and costs twice as much.
                        client_body_buffer_size 128k;
                    }}
                }}
            }}"
        ),
    )?;
    let mut nginx = Command::new(program);
    nginx.args(["-e", "stderr", "-p"]).arg(scratch).arg("-c").arg(config);
    let mut server = Server::start(&mut nginx)?;
    server.wait_for("nginx's port", START_TIMEOUT, || TcpStream::connect(address).ok())?;
    Ok(Running { gateway: Gateway::Nginx, server, endpoint: Endpoint::plain(address) })
}
