//! Runs artefacts in another process, which may be emulated or on another machine.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Error, Result};
use borsh::BorshDeserialize;
use laneway_fuzz_runner::outcome::Outcome;
use laneway_fuzz_runner::{Reply, Request};

pub struct Runner {
    command: Vec<String>,
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    pub targets: Vec<String>,
}

impl Runner {
    pub fn start(command: &[String]) -> Result<Runner> {
        let started =
            Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.with_context(|| format!("cannot start {}", command[0]))?;
        let (requests, replies) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let mut replies = BufReader::new(replies);
        let targets = Vec::deserialize_reader(&mut replies).context("the runner does not answer")?;
        Ok(Runner { command: command.to_vec(), process, requests, replies, targets })
    }

    pub fn run(&mut self, request: &Request) -> Result<Outcome> {
        let sent = self.requests.write_all(&borsh::to_vec(request)?);
        match sent.and_then(|()| Reply::deserialize_reader(&mut self.replies)) {
            Ok(reply) => reply.map_err(Error::msg),
            Err(_) => {
                let status = self.process.wait()?;
                // Shrinking goes on with the next one.
                *self = Runner::start(&self.command)?;
                anyhow::bail!("the runner ended with {status}")
            }
        }
    }
}
