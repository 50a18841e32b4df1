//! `prob` beside its peers.

pub fn run(_args: &super::Args) -> anyhow::Result<()> {
    anyhow::bail!("not written yet")
}
