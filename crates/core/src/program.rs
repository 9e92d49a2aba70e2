use std::{path::PathBuf, process::Command};

/// A command from the configuration. It is run as it stands, with no shell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// The file, or a name to look for on the `PATH`.
    pub path: PathBuf,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The folder to run it in.
    pub folder: PathBuf,
}

impl Program {
    /// Ready to be given its environment and its input.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(&self.folder);
        command
    }
}
