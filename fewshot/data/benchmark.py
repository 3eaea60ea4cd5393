"""What the published sets of images share: their class lists, and checking that a copy is complete."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from fewshot.data.dataset import ImageDataset
from fewshot.data.published import Published
from fewshot.data.source import Source
from fewshot.errors import UsageError, first_few


def packaged_split(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / "splits" / f"{name}.yaml").read_bytes())


@dataclass(kw_only=True)
class Benchmark(Published[Source], ImageDataset):
    allow_incomplete: bool = False

    images_per_class: ClassVar[int]
    most_images_per_class: ClassVar[int | None] = None  # where the classes differ in size

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        return self.located(data_dir, cache_dir)

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        expected = [name for names in self.splits().values() for name in names]
        wanted, most = self.images_per_class, self.most_images_per_class or self.images_per_class
        missing = [name for name in expected if name not in counts]
        short = [f"{name} ({counts[name]})" for name in expected if 0 < counts.get(name, 0) < wanted]
        surplus = [name for name in expected if counts.get(name, 0) > most]
        lacks = {
            f"{len(missing)} of {len(expected)} classes are missing": missing,
            f"{len(short)} classes have fewer than {wanted} images": short,
            f"{len(source.absent)} listed images are missing": list(source.absent),
        }
        gaps = {gap: examples for gap, examples in lacks.items() if examples}
        if gaps and not self.allow_incomplete:
            details = "".join(f"  {gap}: {first_few(examples)}\n" for gap, examples in gaps.items())
            raise UsageError(
                f"This copy of {self.name} ({source.layout}) is incomplete:\n{details}"
                f"A whole copy is {self.accepted}. To go on with this one, set dataset.allow_incomplete=true; "
                "every result then says that it is not the benchmark."
            )
        reasons = [*gaps, *([f"{len(surplus)} classes have more than {most} images"] if surplus else [])]
        return [f"Not the {self.name} benchmark: {'; '.join(reasons)}."] if reasons else []
