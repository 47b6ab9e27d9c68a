"""sync with the package index's real torch. It downloads about 3 GB, so it runs only on request."""

import os

import pytest

from tests.support.syncing import Pipeline


@pytest.mark.index
@pytest.mark.slow
@pytest.mark.skipif("CUWHEEL_TEST_REAL_TORCH" not in os.environ, reason="set CUWHEEL_TEST_REAL_TORCH")
def test_torchvision_gets_its_torch_and_an_upgrade_is_rolled_back(cli, tmp_path):
    pipeline = Pipeline(tmp_path, cli)
    report = "import torch, torchvision, einops; print(torch.__version__, torchvision.extension._has_ops())"

    def write(torchvision, requirements):
        pipeline.manifest.write_text(f'torch: ">=2.8"\nrequirements: [{requirements}]\n')
        assert cli("pin", f"torchvision=={torchvision}", "--manifest", pipeline.manifest).status == 0
        return pipeline.manifest.read_text()

    first = write("0.26.0", "einops, trimesh")
    pipeline.sync()
    assert pipeline.env.run(f"import trimesh; {report}") == "2.11.0+cu130 True"
    before = pipeline.env.installed()

    write("0.27.0", "einops, trimesh")
    pipeline.sync()
    assert pipeline.env.run(report) == "2.12.0+cu130 True"

    pipeline.manifest.write_text(first)
    pipeline.sync("--offline")
    assert (pipeline.env.run(report), pipeline.env.installed()) == ("2.11.0+cu130 True", before)

    pipeline.manifest.write_text(first.replace(", trimesh", ""))
    assert pipeline.sync("--offline").did == {"trimesh": "removed"}
