//! A workload that is scaled up, and down to nothing.

use std::sync::Arc;

use async_trait::async_trait;
use doorman_core::{Driver, DriverError, Scale};

pub(super) struct Kubernetes {
    pub(super) scale: Arc<dyn Scale>,
    pub(super) pods: u32,
}

#[async_trait]
impl Driver for Kubernetes {
    async fn start(&mut self) -> Result<(), DriverError> {
        self.scale.set_pods(self.pods).await
    }

    async fn stop(&mut self) -> Result<(), DriverError> {
        self.scale.set_pods(0).await
    }

    async fn is_running(&mut self) -> Option<bool> {
        self.scale.pods().await.ok().map(|pods| pods > 0)
    }
}
