import wandb

import mage_core


def test_an_offline_run_holds_the_figures(short, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for folder in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path))
    options = [*short, "trackers=[{name: wandb, mode: offline}]"]
    run = mage_core.train("quickstart", options, out=tmp_path / "run").path
    wandb.teardown()
    (log,) = run.glob(f"wandb/offline-*/run-{(run / 'wandb-id').read_text()}.wandb")
    assert log.read_bytes().count(b"train/gradient_norm") >= 4
    assert b"eval/attempts/3/success" in log.read_bytes()
