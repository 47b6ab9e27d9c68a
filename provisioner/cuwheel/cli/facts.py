"""A wheel's facts as `inspect` shows them."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from cuwheel.core.formatting import counted
from cuwheel.fit.cards import describe_code
from cuwheel.fit.format import gpu_summary
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants.versions import highest
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Fatbins, Library, WheelFacts

_Rows = Iterable[tuple[str, str | None]]
_ABI = {True: "new (cxx11)", False: "old", None: None}
_INTERFACES = {"full": "C++ interface", "stable": "stable interface"}
_NO_CODE = (
    "no device code: it compiles its kernels at first use, takes them from another package, or has none"
)


def facts_json(wheel: WheelFacts) -> dict[str, Any]:
    from cuwheel.wheel.schema import FACTS

    return {
        "file": wheel.file,
        "sha256": wheel.sha256,
        "size": wheel.size,
        "glibc": wheel.glibc,
        "glibcxx": wheel.glibcxx,
        "gpus": gpu_summary(wheel),
        **FACTS.dump(wheel),
        "label": {name: claim for name, claim in asdict(wheel.label).items() if name != "expects"},
        "libraries": {library.path: _library_json(library) for library in wheel.libraries},
    }


def facts_text(wheel: WheelFacts) -> str:
    shown = [library for library in wheel.libraries if library.uses_cuda_or_torch]
    plain = len(wheel.libraries) - len(shown)
    blocks = [_block(wheel.file, _wheel_rows(wheel))]
    blocks += [
        _block(library.path + " (bundled)" * library.bundled, _library_rows(library)) for library in shown
    ]
    blocks += [f"Libraries that use neither CUDA nor torch: {plain}"] if plain else []
    return "\n\n".join(blocks)


def _library_json(library: Library) -> dict[str, Any]:
    from cuwheel.wheel.schema import FATBINS

    every = library.fatbins + library.kernelless
    plain = {name: value for name, value in vars(library).items() if name != "other_symbols"}
    return plain | {
        "cubin": list(map(str, library.cubin)),
        "ptx": list(map(str, library.ptx)),
        "ptx_isa": highest(code.ptx_isa for code in every),
        "fatbins": list(map(FATBINS.dump, library.fatbins)),
        "kernelless": list(map(FATBINS.dump, library.kernelless)),
        "torch_symbols": sorted(library.torch_symbols),
    }


def _wheel_rows(wheel: WheelFacts) -> _Rows:
    label = wheel.label
    claims = (
        label.cuda and f"CUDA {label.cuda}",
        label.torch and f"torch {label.torch}" + " or later" * label.torch_or_later,
        _ABI[label.cxx11abi] and f"the {_ABI[label.cxx11abi]} string ABI",
    )
    yield "runs", gpu_summary(wheel) if any(library.fatbins for library in wheel.libraries) else _NO_CODE
    yield "name says", _joined(claims) or "nothing of CUDA or torch"
    yield "system", _floors(wheel)
    yield "python", wheel.requires_python
    yield "requires", _joined(line for line in wheel.requirements if "extra" not in line.partition(";")[2])
    yield "licence", wheel.license
    yield "built by", f"cuwheel, from the recipe {wheel.build.recipe}" if wheel.build else None
    yield "not read", _joined(wheel.unread)
    yield "sha256", wheel.sha256
    verdict = fit(wheel, Machine())
    yield from ((problem.code, problem.message) for problem in verdict.problems + verdict.warnings)


def _library_rows(library: Library) -> _Rows:
    for code in library.fatbins:
        yield "code", _code(code)
    if idle := sum(code.count for code in library.kernelless):
        yield "no kernel", counted(idle, "fatbin")
    yield "CUDA", library.cuda
    if library.torch_abi:
        yield "torch", f"{len(library.torch_symbols)} symbols of its {_INTERFACES[library.torch_abi]}"
    yield "string ABI", _ABI[library.cxx11abi]
    yield "system", _floors(library)
    yield "links", _joined(sorted(library.needed, key=lambda name: not linked.is_cuda_or_torch(name)))


def _code(code: Fatbins) -> str:
    notes = _joined([code.ptx_isa and f"PTX {code.ptx_isa}", code.compression or "not compressed"])
    return f"{describe_code([code])} in {counted(code.count, 'fatbin')} ({notes})"


def _floors(of: WheelFacts | Library) -> str:
    return _joined([of.glibc and f"glibc {of.glibc}", of.glibcxx and f"GLIBCXX_{of.glibcxx}"])


def _joined(parts: Iterable[str | None]) -> str:
    return ", ".join(filter(None, parts))


def _block(title: str, rows: _Rows) -> str:
    return "\n".join([title, *(f"  {name:<12}{value}" for name, value in rows if value)])
