"""A classifier as a graph for other runtimes, with what a caller needs to prepare its inputs."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.errors import UsageError, is_out_of_memory
from fewshot.inference.classifier import Classifier
from fewshot.inference.privacy import without_examples, without_folders
from fewshot.modalities.reader import Interface
from fewshot.runs.atomic import writing
from fewshot.runs.overwriting import publishing, require_replaceable

FORMAT = 2
_MOST_BYTES_IN_A_GRAPH = 2**31 - 2**27  # protobuf holds 2 GiB, the operations included
_OUTPUTS = ["probabilities", "known"]


class _Graph(nn.Module):
    def __init__(self, classifier: Classifier, interface: Interface) -> None:
        super().__init__()
        self.classifier, self.as_inputs = classifier, interface.as_inputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.classifier.logits(self.classifier.encoder(self.as_inputs(*tensors)))
        return self.classifier.confidence(logits), logits.amax(-1) >= self.classifier.threshold


def export_classifier(classifier: Classifier, out: Path, overwrite: bool) -> list[Path]:
    """It is on the CPU, in fp32. Returns the files that were written."""
    is_onnx, name = out.suffix.lower() == ".onnx", f"method={classifier.method_name}"
    if classifier.method.traits.transductive:
        raise UsageError(
            f"{name} is transductive: its answer to one input depends on the others in the batch, so a graph's answers "
            "would change with how it is called. Fit an inductive method."
        )
    if is_onnx and not find_spec("onnxscript"):
        raise UsageError("Writing ONNX needs the extra 'export': pip install '.[export]'")
    classifier = without_examples(classifier)
    interface = classifier.encoder.reader.interface()
    beside = {out.with_suffix(f".{end}"): text for end, text in interface.files.items()}
    beside[out.with_suffix(".json")] = _description(classifier, interface)
    for path in beside:
        require_replaceable(path, overwrite)

    tensors, axes = tuple(interface.example.values()), [dict(enumerate(own)) for own in interface.free_axes.values()]
    free = (tuple(dict.fromkeys(own, torch.export.Dim.DYNAMIC) for own in axes),)
    with _explaining_failure(name), torch.no_grad():
        graph = _Graph(classifier, interface)
        graph(*tensors)  # whatever is fitted must be so before it is traced
        program = torch.export.export(graph, tensors, dynamic_shapes=free, strict=False)
        for node in program.graph.nodes:  # the exporters would store where each line of our code lies on this machine
            node.meta.pop("stack_trace", None)
        keys: Any = {"input_names": list(interface.example), "output_names": _OUTPUTS, "dynamic_shapes": (tuple(axes),)}
        onnx = torch.onnx.export(program, tensors, dynamo=True, **keys) if is_onnx else None
    with writing(out), TemporaryDirectory(dir=out.parent, prefix=".") as folder:
        if onnx:  # the weights of a large graph lie in a second file, which the first one names
            size = sum(
                tensor.nbytes
                for tensor in (*program.state_dict.values(), *program.constants.values())
                if torch.is_tensor(tensor)
            )
            onnx.save(Path(folder, out.name), external_data=size > _MOST_BYTES_IN_A_GRAPH)
        else:
            torch.export.save(program, buffer := BytesIO())
            Path(folder, out.name).write_bytes(buffer.getbuffer())
        written = [out.with_name(path.name) for path in sorted(Path(folder).iterdir())]
        for path in written:
            require_replaceable(path, overwrite)
        for path in written:
            with publishing(path, overwrite) as partial:
                Path(folder, path.name).replace(partial)
    for path, text in beside.items():
        with publishing(path, overwrite) as partial:
            partial.write_text(text, encoding="utf-8")
    return [*written, *beside]


def _description(classifier: Classifier, interface: Interface) -> str:
    inputs = {
        name: {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": [*free, *tensor.shape[len(free) :]]}
        for (name, tensor), free in zip(interface.example.items(), interface.free_axes.values(), strict=True)
    }
    content = {"format": FORMAT, "inputs": inputs, "outputs": _OUTPUTS, **without_folders(interface.description)}
    content |= {"several_labels": bool(classifier.options.separator), "classes": classifier.classes}
    return json.dumps(content, indent=2) + "\n"


@contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    """The exporters print their progress, and pages about a failure."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            yield
    except Exception as error:  # the type depends on the operation that cannot be traced
        if is_out_of_memory(error):
            raise
        cause = " ".join(str(error.__cause__ or error).split())[:200]
        raise UsageError(
            f"{name} cannot be exported with a free batch size ({cause}). The heads that `fit` chooses can."
        ) from error
    finally:
        logging.disable(disabled)
