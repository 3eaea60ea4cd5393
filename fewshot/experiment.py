"""A method, data and a protocol, and what `train` and `eval` do with the three."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import torch

from fewshot import ranks
from fewshot.config.component import component, groups_of_objects
from fewshot.config.flat import flattened
from fewshot.config.job import Job, plain_values
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.loader import Loader
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.base_classes import show_base_classes
from fewshot.engine.batches import Batches
from fewshot.engine.devices import pick_device, require_a_gpu_for_each_rank
from fewshot.engine.episode_specs import training_spec
from fewshot.engine.probing import probed
from fewshot.engine.scores import Score
from fewshot.engine.signals import deferred_signals
from fewshot.engine.trainer import Trainer
from fewshot.engine.transduction import sees_other_queries
from fewshot.errors import UsageError
from fewshot.foreign.checkpoint import with_keys_of_its_checkpoint
from fewshot.hashing import DIGITS, fingerprint
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.metrics import Figure, Metric
from fewshot.modalities import modality_of
from fewshot.model import LoadedBackbone, Model, build_model, load_backbone
from fewshot.notes import Note
from fewshot.own_code import code_fingerprints, code_records, tracker_of
from fewshot.placement import SEPARATE_RUNS
from fewshot.protocols import protocol_for
from fewshot.protocols.base import Protocol
from fewshot.protocols.records import results_of, write_tables
from fewshot.protocols.requirements import require_fitting_episode, require_trainable
from fewshot.runs import provenance
from fewshot.runs.board import Board
from fewshot.runs.checkpoints import Checkpoint
from fewshot.runs.code_identity import built_in_fingerprint
from fewshot.runs.identity import differences, family_name
from fewshot.runs.layout import EVENTS
from fewshot.runs.lineage import Behaviour, Lineage
from fewshot.runs.results import Results
from fewshot.runs.run import Run
from fewshot.runs.stored_config import StoredConfig
from fewshot.sizing import sized_to
from fewshot.terminal import condition_name

UNTRAINED = Note("untrained", "Untrained: the weights are as they were initialised.")
KEPT_THE_START = Note("untrained", "No step of training beat its start on validation, so step 0 is tested.")
UNDECLARED = Note(
    "undeclared",
    "Warning: the method does not declare `transductive`, but its answer to a query changed with the other queries. "
    "It is reported as transductive.",
)


def load_backbone_and_data(
    settings: Settings, run: Run | None = None, first_stage: Run | None = None
) -> tuple[LoadedBackbone, Data]:
    """All that takes a download or a decoding. It needs no device."""
    method = component("method", settings.method, Method).cls
    dataset = component("dataset", settings.dataset, Dataset).build()
    source = component("source", settings.source, Dataset).build() if settings.source else None
    protocol = protocol_for(method, dataset, settings.eval.protocol)
    require_fitting_episode(settings, dataset, method.traits.has_support)
    if source or protocol.is_transfer:
        for each in (dataset, source or dataset):
            modality_of(each).require_transfer("source=" if source else f"method={settings.choices.method}")
    loaded = load_backbone(settings, dataset, run, first_stage)
    return loaded, protocol.load_data(settings, method, loaded.modality, dataset, source)


class Experiment:
    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.data, self.settings, self.method = model, data, model.settings, model.method
        inputs = model.modality.loader(data, model.device)
        self.loader: Loader = model.with_stored_features(inputs)
        protocol = protocol_for(type(model.method), data.dataset, model.settings.eval.protocol)
        self.protocol: Protocol = protocol(model, data, inputs, self.loader)

    @staticmethod
    def from_settings(settings: Settings, run: Run | None = None, first_stage: Run | None = None) -> "Experiment":
        """With `run`, the method is that run's, restored from its checkpoint."""
        # What can be checked without the data comes first: loading it may mean a download.
        device = pick_device(settings.device, settings.precision)
        loaded, data = load_backbone_and_data(settings, run, first_stage)
        settings = settings if run else sized_to(data, settings)
        of_data = loaded.earlier.record.setup_fields if run and loaded.earlier else data.setup_fields
        return Experiment(build_model(settings, loaded, device, of_data, run), data)

    @staticmethod
    def on_all_ranks(job: Job, first_stage: Run | None = None) -> "Experiment":
        settings, run = with_keys_of_its_checkpoint(job).settings, Run(job.run) if job.run else None
        ranks.join(settings.run_dir or job.outputs, use_cuda=settings.device != "cpu" and torch.cuda.is_available())
        require_a_gpu_for_each_rank(ranks.on_all(lambda: pick_device(settings.device, settings.precision)))
        return ranks.on_all(lambda: Experiment.from_settings(settings, run, first_stage))

    @property
    def trains(self) -> bool:
        has_weights = any(parameter.requires_grad for parameter in self.method.parameters())
        return has_weights and self.method.traits.trains_on != "nothing" and not self.only_tests

    @property
    def only_tests(self) -> str | None:
        """The key that leaves nothing to train on."""
        if self.protocol.only_tests:
            return f"eval.protocol={self.settings.eval.protocol}"
        return f"dataset={self.settings.choices.dataset}" if self.data.dataset.only_tests else None

    @property
    def validates(self) -> bool:
        return "val" in self.data.splits and bool(self.settings.train.val_every) and not self.protocol.only_tests

    def training_batches(self) -> Batches | None:
        """None where there is nothing to train."""
        settings, method, mixture = self.settings, self.method, self.data.mixture
        if self.only_tests:
            self.model.require_usable_untrained(f"{self.only_tests} has nothing to train it on.")
        if settings.train.steps == 0:
            self.model.require_usable_untrained("Raise train.steps.")
        if not self.trains:
            return None
        if settings.train.compile:
            self.loader.batching.require_compilable()
        require_trainable(self.model, self.data, split := self.protocol.split("train"))
        if (
            (spec := training_spec(settings, method))
            and mixture
            and (method.traits.fixed_way or settings.episode.train_way)
        ):
            mixture = replace(mixture, ways=[spec.way])
        loader = self.protocol.inputs if settings.augment.is_on else self.loader
        return Batches(loader, split, spec, settings, method, mixture, self.data.splits.get("target"))

    def check(self) -> Batches | None:
        """Refuse what does not fit, before the first step. Returns the training batches."""
        batches = self.training_batches()
        if self.validates:
            self.protocol.check_validation()
        self.protocol.check(self.settings.eval.split)
        tracker_of(self.settings)
        return batches

    def validate(self) -> Figure:
        return self._to_choose_by(self._measured(self.protocol.validation_scores))

    def test(self) -> list[Score]:
        return self._measured(partial(self.protocol.scores, self.settings.eval.split, self.settings.eval.episodes))

    @torch.no_grad()
    def _measured(self, scores: Callable[[], Iterable[Score]]) -> list[Score]:
        self.method.eval()
        torch.manual_seed(self.settings.eval.seed)
        if not (found := list(scores())) or not all(isinstance(each, Score) for each in found):
            raise UsageError(f"The protocol's `scores` must give one or more of `self.score(...)`, not {found!r:.80}.")
        return found

    def _to_choose_by(self, scores: Sequence[Score]) -> Figure:
        rows = [(str(each.condition.get("task", "")), each.metric) for each in scores]
        return self.protocol.record.to_choose_by(rows, [each.value for each in scores])

    def training_config(self, batches: Batches | None) -> StoredConfig:
        """What tells this run from every other."""
        model, code = self.model, code_fingerprints(self.settings, is_training=True)
        outputs = {"features": list(model.trial_features)}
        outputs |= probed(self.method, self.protocol.probe_episode(), batches)
        config = StoredConfig(
            settings=self.settings,
            data_fingerprint=self.data.fingerprint,
            verb="train",
            lineage=self._lineage(code),
            checkpoint_fingerprint=model.weights_id,
            code=code,
            behaviour=Behaviour(hardware=provenance.hardware(model.device), outputs=outputs),
        )
        return replace(config, lineage=replace(config.lineage, name=family_name(config)))

    def train(self, outputs: Path, **more: Any) -> Results:
        """Train, keep the best on validation, and test it once. `more` joins the results.

        The run goes below `outputs`, or to `run_dir`.
        """
        batches = self.check()
        return self._train(batches, partial(self.training_config, batches), outputs, more)

    def resume(self, run: Run) -> Results:
        """Go on with `run`, whose settings these are, and whose last weights the method has."""
        stored = run.config
        if stored.data_fingerprint != self.data.fingerprint:
            raise UsageError(f"The data differs from the copy that {run} began on. Name that copy with data_dir=.")
        notes = _notes_on_changes(stored.training_code, code_fingerprints(self.settings, is_training=True) or {})
        config = replace(stored, settings=self.settings)
        return self._train(self.check(), lambda: config, run, {}, [*notes])

    def _train(
        self,
        batches: Batches | None,
        config_of: Callable[[], StoredConfig],
        place: Path | Run,
        more: dict[str, Any],
        notes: Sequence[Note] = (),
    ) -> Results:
        protocol, settings = self.protocol, self.settings
        validate = self.validate if self.validates else None
        tracker, config = tracker_of(settings), ranks.on_all(config_of)
        protocol.export()

        with _locked(config, place) as run:
            if finished := ranks.on_first(lambda: run.results if run.is_finished else None):
                log.info("This run is finished. restart=true trains it anew.")
                return finished
            if not self.model.checkpoint:
                ranks.on_first(lambda: protocol.leakage.data_record().write(run.folder))
            trainer = Trainer(self.method, batches, validate, settings, run.checkpoints, self._show_base_classes)
            self._announce(batches)
            track = tracker(run.folder, flattened(plain_values(settings))) if tracker and ranks.is_first() else None
            board = Board(run.folder / EVENTS, trainer.step, track)
            if trainer.step == 0:
                self._show_episode(board)
            trainer.run(board)
            last, chosen = ranks.on_first(lambda: [*map(run.checkpoints.load, ("last", settings.eval.checkpoint))])
            chosen.restore(self.method)
            more = {"train_seconds": round(last.seconds, 1), **self._origins(config, batches), **more}
            notes = [*notes, *[KEPT_THE_START] * (trainer.steps > 0 and not chosen.step)]
            results = self._test(chosen, run, more, notes, last.validations)
            figures = {f"{row['split']}/{condition_name(row)}": row["value"] for row in results["results"]}
            board.hyperparameters(flattened(plain_values(settings)), figures, trainer.step)
        return results

    def evaluate(self, outputs: Path, trained: Run | None = None) -> Results:
        """Test the weights as they are: those of the run `trained`, or untrained ones."""
        self.protocol.check(self.settings.eval.split)
        weights_id = self.model.weights_id
        if trained:
            checkpoint_file = trained.checkpoints.path(self.settings.eval.checkpoint)
            weights_id = hashlib.sha256(checkpoint_file.read_bytes()).hexdigest()[:DIGITS]
        code = code_fingerprints(self.settings, is_training=False)
        notes, lineage = [], trained.config.lineage if trained else self._lineage(code)
        if trained:
            of_run = trained.config.training_code
            notes = [*self._notes_on(trained), *_notes_on_changes(of_run, code or {})]
            code = {key: digest for key, digest in of_run.items() if key == "episode.sampler"} | (code or {}) or None
        config = StoredConfig(
            settings=self.settings,
            data_fingerprint=self.data.fingerprint,
            verb="eval",
            lineage=lineage,
            checkpoint_fingerprint=weights_id,
            code=code,
        )
        more = self._origins(config, None) | {"run": str(trained) if trained else None}
        if trained and trained.is_finished and "examples_seen" in trained.results:
            more["examples_seen"] = trained.results["examples_seen"]
        self.protocol.export()
        with _locked(config, outputs) as run:
            if not trained:
                self._show_base_classes()
            return self._test(self.model.checkpoint, run, more, notes)

    def _show_base_classes(self) -> None:
        show_base_classes(self.method, self.loader, self.data.splits.get("train"))

    def _lineage(self, code: Mapping[str, str] | None) -> Lineage:
        model, own_code = self.model, {key: each for key, each in (code or {}).items() if not key.startswith("eval.")}
        parent = model.parent.config if model.parent else None
        return Lineage(
            data=self.data.fingerprint,
            seeds=(self.settings.seed, *(parent.lineage.seeds if parent else ())),
            parent=(parent.lineage.name or family_name(parent)) if parent else "",
            own_code=fingerprint(own_code) if own_code else "",
            built_in_code=built_in_fingerprint(type(self.method), type(self.method.backbone)),
            outside_weights="" if parent else model.weights_id or "",
        )

    def _origins(self, config: StoredConfig, batches: Batches | None) -> dict[str, Any]:
        """Where the weights and the code came from, for a reader of the results."""
        origins: dict[str, Any] = {"code": code_records(self.settings, config.verb == "train")}
        if config.lineage.parent:
            origins["parent"] = {"name": config.lineage.parent, "seeds": config.lineage.seeds[1:]}
        parent, seen = self.model.parent, batches.examples_in_all if batches else 0
        earlier = parent.results.get("examples_seen") if parent else None if config.lineage.parent else 0
        if earlier is not None and (batches or not self.model.checkpoint):
            origins["examples_seen"] = earlier + seen
        return origins

    def _test(
        self,
        checkpoint: Checkpoint | None,
        run: Run,
        more: dict[str, Any],
        more_notes: Sequence[Note],
        validations: Mapping[int, float] | None = None,
    ) -> Results:
        """`validations` are those of a job that has trained."""
        settings, data, device = self.settings, self.data, self.model.device
        step, started = checkpoint.step if checkpoint else 0, time.monotonic()
        is_undeclared = not self.method.traits.transductive and sees_other_queries(
            self.method, self.protocol.probe_episode()
        )
        scores, objects = self.test(), groups_of_objects(settings)
        metric = Metric(**checkpoint.metric) if checkpoint and checkpoint.metric else self._to_choose_by(scores).metric
        with torch.no_grad():
            details = self.protocol.details(scores, run, is_training=validations is not None)
        if validations is not None:
            details["validations"] = [{"step": step, **metric.entries(value)} for step, value in validations.items()]
        notes = [*self.protocol.notes(), *[UNDECLARED] * is_undeclared, *_notes_on_objects(objects), *more_notes]
        if not step and self.model.has_random_weights:
            notes.append(UNTRAINED)
        elif not step and self.model.untrained_note:
            notes.append(Note("untrained", self.model.untrained_note))
        results = {
            **vars(settings.choices),
            "recipe": plain_values(settings)["recipe"],
            "seed": settings.seed,
            "step": step,
            "transductive": self.method.traits.transductive or is_undeclared,
            "pretrained": self.protocol.leakage.outside_weights,
            "pretrained_revision": self.method.backbone.revision,
            **results_of(self.protocol, scores),
            "metrics": [asdict(each) for each in dict.fromkeys([*(score.metric for score in scores), metric])],
            "notes": [note.sentence for note in notes],
            "note_codes": [note.code for note in notes],
            "flags": sorted({note.code for note in notes}),
            "needs_objects": objects,
            "selection": self._selection(checkpoint, metric),
            "data": {
                "layout": data.layout,
                "benchmark": data.dataset.is_benchmark and not data.caveats,
                "fingerprint": data.fingerprint,
                "splits": {
                    name: {
                        "classes": len(split.classes),
                        "examples": len(split),
                        "fingerprint": split.class_fingerprint,
                    }
                    for name, split in data.splits.items()
                },
            },
            "eval_seed": settings.eval.seed,
            "device": device.type,
            "hardware": provenance.hardware(device),
            "ranks": ranks.count(),
            "precision": settings.precision,
            "deterministic": settings.deterministic,
            "versions": provenance.versions(),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "eval_seconds": round(time.monotonic() - started, 1),
            **details,
            **more,
        }
        write_tables(self.protocol, scores, run)
        return ranks.on_first(lambda: run.finish(results, settings.overwrite))

    def _selection(self, checkpoint: Checkpoint | None, metric: Metric) -> dict[str, Any]:
        rule, value = "given" if self.settings.weights else "untrained", None
        if checkpoint:
            is_the_best = self.settings.eval.checkpoint == "best" and checkpoint.validations
            rule = "best on validation" if is_the_best else "last step"
            value = checkpoint.validations.get(checkpoint.step)
        return {"rule": rule, "metric": metric.name, "val_value": value, f"val_{metric.key}": value}

    def _notes_on(self, trained: Run) -> Iterator[Note]:
        if not trained.is_finished:
            yield Note("unfinished", "The run is not finished.")
        if self.settings.train.steps and self.trains and not (self.model.checkpoint and self.model.checkpoint.step):
            yield KEPT_THE_START
        is_changed = self.model.earlier and self.model.earlier.data_fingerprint != self.data.fingerprint
        if is_changed and not self.protocol.leakage.is_other_domain and not self.data.dataset.only_tests:
            yield Note("other_data", "The data differs from the copy that the run was trained on.")

    def _announce(self, batches: Batches | None) -> None:
        train, names = self.settings.train, self.settings.choices
        parts = names.method, names.backbone, names.dataset
        if batches is None:
            log.info("%s has nothing to train here (%s on %s), and is only tested.", *parts)
        else:
            kept = "The best on validation" if self.validates else "With no validation, the last step"
            plan = self.model.device, train.steps, batches, kept
            log.info("Training %s (%s) on %s, on %s: %d steps of %s. %s is kept.", *parts, *plan)
            if batches.shape and train.tasks_per_step < ranks.count():
                log.info("Some of the %d ranks have no task in training. Raise train.tasks_per_step.", ranks.count())
        for note in self.protocol.notes():
            log.info("%s", note.sentence)

    def _show_episode(self, board: Board) -> None:
        settings, split = self.settings, self.data.splits.get("train")
        if not split or not (view := self.model.modality.viewer(self.model.device)):
            return
        # Training on plain batches asks nothing of class sizes, so the picture makes do with what there is.
        examples = min(settings.episode.shot + settings.episode.query, int(split.sizes.min()))
        shot = min(settings.episode.shot, examples - 1)
        spec = EpisodeSpec(min(settings.episode.way, len(split.classes)), shot, examples - shot)
        draw = draw_episodes(split, spec, settings.seed, range(1))
        episode, labels = self.protocol.inputs.episode(split, draw, settings.augment)
        board.episode(replace(episode, support=view(episode.support), query=view(episode.query)), labels)


def _notes_on_changes(in_training: Mapping[str, str], now: Mapping[str, str]) -> Iterator[Note]:
    if changed := [key for key in ("method", "backbone") if key in in_training and in_training[key] != now.get(key)]:
        parts = " and the ".join(changed)
        yield Note("changed_code", f"Warning: the code of the {parts} has changed since the run was trained.")


def _notes_on_objects(groups: Sequence[str]) -> Iterator[Note]:
    if groups:
        arguments = ", ".join(f"{group}=..." for group in groups)
        yield Note(
            "objects",
            f"The code of the {' and the '.join(groups)} is not stored. The command line cannot open this run, and "
            f"Python can: fewshot.load(RUN, {arguments}).",
        )


@contextmanager
def _locked(config: StoredConfig, place: Path | Run) -> Iterator[Run]:
    """The first rank holds the folder's lock for all. Meanwhile, signals wait until the work can be saved."""
    first, *others = ranks.gathered(config)
    for rank, other in enumerate(others, start=1):
        if changed := differences(first, replace(other, behaviour=None)):
            raise UsageError(f"Rank {rank} differs from the first ({'; '.join(changed)}). {SEPARATE_RUNS}")
    with deferred_signals(), ExitStack() as held:

        def lock() -> Run:
            run = place if isinstance(place, Run) else Run.of(config, place)
            return held.enter_context(run.lock(config, is_named=run is place))

        yield ranks.on_first(lock)
