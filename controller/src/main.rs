//! The `portico` binary: the controller, and the commands that work on manifests with no cluster.

mod cluster;
mod code;
mod manifests;
mod render;
mod run;

use std::{io::IsTerminal, process::ExitCode};

use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Portico, a Kubernetes Gateway API implementation.
#[derive(Parser)]
#[command(name = "portico", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve manifests from files on this machine, and follow their changes.
    Run(run::Arguments),
    /// Print the objects and statuses that the controller would write for some manifests.
    Render(render::Arguments),
    /// Run the controller. The Helm chart does this.
    Controller(cluster::Arguments),
}

fn main() -> ExitCode {
    portico_wasm::compiler_main();
    let command = Arguments::parse().command;
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into()))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
    // It fails only if there is one already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let result = match command {
        Command::Run(arguments) => block_on(run::main(arguments)),
        Command::Render(arguments) => render::main(&arguments),
        Command::Controller(arguments) => block_on(cluster::main(arguments)),
    };
    result.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Translation runs on this thread, so a long one holds up no watch, probe or stream.
fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

/// The handlers are in place once this returns.
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Keeps users' text from forging a log line.
fn one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}
