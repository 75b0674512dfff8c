//! Writes each CRD to the folder given, as `<plural>.yaml`.

use std::{error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: generate FOLDER")?);
    fs::create_dir_all(&folder)?;
    for crd in portico_crds::definitions() {
        let yaml = serde_saphyr::to_string(&crd)?;
        let path = folder.join(format!("{}.yaml", crd.spec.names.plural));
        fs::write(path, format!("# Generated from crds/ by `make crds`.\n{yaml}"))?;
    }
    Ok(())
}
