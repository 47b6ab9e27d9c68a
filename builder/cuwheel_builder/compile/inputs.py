"""The record of what a wheel is built from, which goes inside it.

Apart from its list of restored APIs, it is a function of the recipe and its locks alone, so any machine can
tell without building whether a wheel is up to date. It holds no time, path, job count or cuwheel version.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from cuwheel.core.files import sha256_of
from cuwheel.projects.cache import digest
from cuwheel.wheel.metadata import RESTORED, record_bytes
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.recipe.targets import InstalledTorch, Target, needed_targets
from cuwheel_builder.source.prepare import directory_digest, patch_files, tracked_files_of
from cuwheel_builder.toolchain.locks import layers, read_lock
from cuwheel_builder.toolchain.policy import takes_a_seed

METHOD = 1
"""Raise this when a change to the builder's flags or finishing gives other bytes for the same recipe."""
PRUNING = 1
"""Raise this when a change to launcher/pruning keeps other headers for the same unit."""


def build_record(target: Target, restored: Sequence[str] = ()) -> bytes:
    """`restored` names the removed APIs that the build gave back to its source."""
    recipe = target.recipe
    record = {
        "format": 1,
        "recipe": recipe.name,
        "platform": target.platform,
        "python": target.python,
        "torch": target.torch,
        "cuda": target.cuda,
        "license": {"expression": recipe.license.expression, "commercial": recipe.license.commercial},
        "inputs": {
            "method": METHOD,
            **_given(anchored=not takes_a_seed(target.cuda)),
            **source_inputs(recipe),
            **_given(installed_torch=target.installed_torch and _torch_inputs(target.installed_torch)),
            **_given(recipes={each.recipe.name: inputs_digest(each) for each in needed_targets(target)}),
            "arch": str(recipe.arch),
            **_given(debug_info=recipe.build.debug_info, as_written=not recipe.build.restore_apis),
            **_given(
                pruned=target.prunes_headers and PRUNING,
                stable_torch=target.is_for_later_torches,
                abi3=bool(recipe.build.abi3),
            ),
            "finish": _given(
                libraries=recipe.build.libraries,
                optional_libraries=recipe.build.optional_libraries,
                bundle=recipe.build.bundle,
                license_files=recipe.license.files,
                license_packages=recipe.license.packages,
                **asdict(recipe.dependencies),
            ),
            "toolchain": {layer.role: read_lock(layer) or layer.asks for layer in layers(target)},
        },
        **_given(**{RESTORED: list(restored)}),
    }
    return record_bytes(record)


def inputs_digest(target: Target) -> str:
    """What a manifest keeps of the record."""
    return hashlib.sha256(build_record(target)).hexdigest()


def source_inputs(recipe: Recipe, *, with_native_code: bool = True) -> dict[str, Any]:
    """The inputs that decide what is compiled. Which units there are does not depend on their code."""
    # A URL or a path may hold a secret, and says nothing that the hash does not.
    source = asdict(recipe.source) | {
        "path": recipe.source.path
        and {"sha256": directory_digest(recipe, with_native_code=with_native_code)},
        # A git source's tracked files follow from its commit.
        "tracked": recipe.source.path and (names := tracked_files_of(recipe)) and digest(names),
        "archive": bool(recipe.source.archive),
        "downloads": [asdict(replace(each, url="")) for each in recipe.source.downloads],
    }
    return _given(
        source=_given(**source),
        patches=[sha256_of(file) for file in patch_files(recipe)],
        env=dict(recipe.build.env),
        own_arch=recipe.build.own_arch,
        config_settings=dict(recipe.build.config_settings),
        cmake=dict(recipe.build.cmake),
    )


def _torch_inputs(torch: InstalledTorch) -> dict[str, str]:
    """Two builds of torch may have one version, as conda's and pip's do. Their libraries differ in size."""
    sizes = {path.name: path.stat().st_size for path in torch.directory.glob("lib/*") if path.is_file()}
    return {"version": torch.version, "libraries": digest(sizes)}


def _given(**values: Any) -> dict[str, Any]:
    """Keep the values that are set, so that a key added in a later release changes no existing record."""
    return {key: value for key, value in values.items() if value}
