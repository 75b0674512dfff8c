//! The `portico` binary: the controller, and the commands that work on manifests with no cluster.

mod cluster;
mod code;

mod render;
mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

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
    portico_admin::log::init();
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
